/* Edits of a release's objects, and the findings that a comparison would make of the model. */
#pragma once

#include "tests/sim/world.h"

/* Someone changes a field of that part. In a pod template, it takes a new release to undo. */
void drift_edit(struct workload *workload, enum release_part part, bool in_pod_template);

/* A healing apply has reached that part. */
void drift_undo(struct workload *workload, enum release_part part);

/* The real one asks the API server before it reports anything, so this is never out of date. */
struct drift_view drift_observe(const struct cluster *cluster, struct arena *arena,
                                const struct record *record);
