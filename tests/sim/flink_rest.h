/* Flink's REST API, as the agent meets it through a release's Service. */
#pragma once

#include "sync/model/effect.h"

struct cluster;
struct workload;

/* Describes the record's current release. */
struct flink_view rest_observe(struct cluster *cluster, struct arena *arena,
                               const struct record *record, unsigned looks);

/* Describes the Flink of its next release, and no job. */
struct flink_view rest_observe_next(struct cluster *cluster, struct arena *arena,
                                    const struct record *record);

enum result rest_perform(struct cluster *cluster, const struct effect *effect, struct error *error);

/* Fills Flink's caches now, as an open dashboard does, so that the next answers are old. */
void rest_fill_caches(struct workload *workload);

/* For a pod beside it, and for the agent. These two take NULL. */
bool rest_is_serving(const struct workload *workload);
bool rest_is_reachable(const struct workload *workload);
