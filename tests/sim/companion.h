/* The companion in a JobManager's pod: its preflight, its labels, and its word on main(). */
#pragma once

#include "sync/model/observed.h"
#include "tests/sim/kubernetes.h"

/* True for as long as it holds the pod at its gate. */
bool companion_runs_preflight(struct workload *workload, struct pod *pod);
/* The container has been restarted, and has a new log. */
void companion_restart(struct workload *workload, struct pod *pod);

/* What a vertex is submitted at: as its code pins it, or as the release caps it. */
int companion_parallelism(const struct workload *workload, int vertex);
/* A vertex with its id, its name and its label. */
struct vertex_view companion_vertex(const struct workload *workload, int vertex);

/* What main() has thrown after it had submitted the job; or NULL. */
const char *companion_main_failure(const struct workload *workload);

/* What the logs say, for the `looks` that ask. */
void companion_observe(struct cluster *cluster, const struct record *record, unsigned looks,
                       struct observed *out);
