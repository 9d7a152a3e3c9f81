#include "render/base/map_index.h"

/* Up to here, a search costs less than a table. */
#define LARGEST_SEARCHED_MAP 64

void map_index_release(struct map_index *index)
{
    table_release(&index->places);
    arena_release(&index->arena);
}

struct entry *map_index_entry(struct map_index *index, const char *key)
{
    const struct node *map = index->map;
    if (map_count(map) <= LARGEST_SEARCHED_MAP) {
        return map_entry(map, key);
    }
    for (; index->count < map->count; index->count++) {
        size_t *place = ARENA_NEW(&index->arena, size_t);
        *place = index->count;
        table_put(&index->places, map->entries[index->count].key, place);
    }
    const size_t *place = table_get(&index->places, key);
    return place != NULL ? &map->entries[*place] : NULL;
}

struct node *map_index_get(struct map_index *index, const char *key)
{
    const struct entry *entry = map_index_entry(index, key);
    return entry != NULL ? entry->value : NULL;
}

void map_index_set(struct arena *arena, struct map_index *index, const char *key,
                   struct node *value)
{
    struct entry *known = map_index_entry(index, key);
    if (known != NULL) {
        known->value = value;
    } else {
        map_append(arena, (struct node *)index->map, (struct entry){key, value, value->at});
    }
}
