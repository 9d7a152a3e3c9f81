/* Whether Kubernetes would admit a release's pods, found out without making any. */
#pragma once

#include "sync/live/world.h"

/* Carries out EFFECT_TRY_PODS. */
enum result admission_try_pods(struct world *world, struct cluster_id id,
                               const struct effect *effect, struct error *error);
