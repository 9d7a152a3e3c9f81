/*
 * For a loop that looks up many keys in a map which may be large, such as a ConfigMap's data.
 * Meanwhile the map may get more keys, but must lose none.
 */
#pragma once

#include "render/base/table.h"
#include "render/base/tree.h"

struct map_index {
    const struct node *map; /* may be NULL */
    struct table places;    /* of its first `count` keys */
    size_t count;
    struct arena arena;
};

#define SCOPED_MAP_INDEX(name, of) CLEANUP(map_index_release) struct map_index name = {.map = (of)}

void map_index_release(struct map_index *index);

/* As `map_entry` and `map_get`. */
struct entry *map_index_entry(struct map_index *index, const char *key);
struct node *map_index_get(struct map_index *index, const char *key);
/* As `map_set`. */
void map_index_set(struct arena *arena, struct map_index *index, const char *key,
                   struct node *value);
