/* Writing a release's gate, and getting that to its JobManagers. */
#pragma once

#include "sync/live/world.h"

enum result gate_write(struct world *world, struct cluster_id id, const struct effect *effect,
                       struct error *error);
