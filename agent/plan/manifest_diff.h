/* How a cluster's Kubernetes objects differ between its two specs. Private to this folder. */
#pragma once

#include "agent/plan/plan.h"

/*
 * A unified diff with secrets masked; "" if there is nothing to show. Both sides are rendered as
 * the same release, so that new names and ids do not bury the change.
 */
const char *manifest_diff(struct arena *arena, const struct planned_cluster *cluster);
