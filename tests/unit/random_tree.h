/* Seeded random trees and texts, full of what YAML and templates could take for syntax. */
#pragma once

#include <stdint.h>

#include "render/base/tree.h"

/* A number below `bound`. Advances the seed. */
size_t random_below(uint64_t *seed, size_t bound);
const char *random_awkward_text(struct arena *arena, uint64_t *seed);
struct node *random_tree(struct arena *arena, uint64_t *seed, int depth);
