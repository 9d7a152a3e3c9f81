/* What a FlinkDefaults means for a session job. */
#pragma once

#include "render/catalog/loader.h"

/*
 * Its spec, without what only a cluster can have. Defaults that the job's cluster has had reach the
 * job through that, with the cluster's own values over them, so they give it no Flink key again.
 */
struct node *job_defaults_of(struct arena *arena, const struct shared *defaults,
                             const struct catalog_cluster *session);
