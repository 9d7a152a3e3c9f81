/* What the agent learns from the log of a JobManager's main container. */
#pragma once

#include "sync/live/world.h"

/* An empty view for a NULL `pod`. */
struct companion_view logs_read_companion(struct world *world, struct arena *arena,
                                          struct cluster_id id, const struct pod_view *pod);

/*
 * Why the pod's main container last ended, or NULL if its log does not say. A pod's status holds
 * only the last few lines, which are those of the shutdown.
 */
const char *logs_read_crash(struct world *world, struct arena *arena, struct cluster_id id,
                            const struct pod_view *pod);
