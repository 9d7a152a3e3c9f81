/* A hash table from strings to pointers. It copies keys and borrows values. Zeroed is empty. */
#pragma once

#include <stddef.h>

#include "render/base/arena.h"

struct table {
    struct table_item **buckets;
    size_t bucket_count;
    size_t count;
};

/* Declares a table that is released when it goes out of scope. */
#define SCOPED_TABLE(name) CLEANUP(table_release) struct table name = {0}

/* Walks a table in no particular order. Starts zeroed. Only the item last given may be removed. */
struct table_cursor {
    size_t next_bucket;
    struct table_item *next_item;
    const char *key;
};

void table_release(struct table *table);

/* Likewise, for a table whose owner owns the values too. */
void table_release_with(struct table *table, void (*release_value)(void *));
/* Has it released together with the arena, before which it must not move. */
void table_defer_release(struct arena *arena, struct table *table);

/* NULL if the key is missing. */
void *table_get(const struct table *table, const char *key);
/* `value` must not be NULL. These two return the value that the key had, or NULL. */
void *table_put(struct table *table, const char *key, void *value);
void *table_remove(struct table *table, const char *key);
/* The next value, or NULL at the end. */
void *table_next(const struct table *table, struct table_cursor *cursor);
