/* What lies under a session job's own spec: FlinkDefaults, and its cluster's policies for jobs. */
#pragma once

#include "render/catalog/loader.h"

/*
 * The spec of the defaults, without what only a cluster can have. Those that the job's cluster has
 * had reach the job through that, with the cluster's own values over them, so they give the job
 * no Flink key, no storage and no such policy a second time.
 */
struct node *job_defaults_of(struct arena *arena, const struct shared *defaults,
                             const struct catalog_cluster *session);

/* What the cluster's spec says of savepoints and health, which it has no job to apply to. */
struct node *job_defaults_from_session(struct arena *arena, const struct cluster_spec *session);
