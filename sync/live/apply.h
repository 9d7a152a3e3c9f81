/* Carries out EFFECT_APPLY. */
#pragma once

#include "sync/live/world.h"

enum result apply_objects(struct world *world, struct cluster_id id, const struct effect *effect,
                          struct error *error);
