#include "render/spec/contents.h"

#include <stdlib.h>
#include <string.h>

#include "render/base/base64.h"
#include "render/base/json.h"
#include "render/base/map_index.h"
#include "render/base/table.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"

struct held_content {
    char *digest;
    char *content;
    size_t holders;
};

static struct table by_digest;

/* Kubernetes reads base64 across line ends, and gives it back without them. */
static const char *on_one_line(struct arena *arena, const char *text)
{
    char *joined = arena_text(arena, text);
    char *end = joined;
    for (; *text != '\0'; text++) {
        if (*text != '\n' && *text != '\r') {
            *end++ = *text;
        }
    }
    *end = '\0';
    return joined;
}

static const char *encoded(struct arena *arena, const char *text)
{
    return base64_encode(arena, text, strlen(text));
}

/* What is no text stays as it is, for Kubernetes to refuse. */
static void add_entries(struct arena *arena, struct node *content, const char *field,
                        struct node *entries, const char *(*spell)(struct arena *, const char *))
{
    if (entries != NULL && entries->kind != NODE_MAP && entries->kind != NODE_NULL) {
        map_set(arena, content, field, tree_clone(arena, entries));
    }
    SCOPED_MAP_INDEX(keys, map_count(entries) > 0 ? map_ensure(arena, content, field) : NULL);
    for (size_t i = 0; entries != NULL && i < map_count(entries); i++) {
        struct node *value = tree_clone(arena, entries->entries[i].value);
        if (node_is_scalar(value)) {
            const char *text = text_or(scalar_text(value), "");
            value = node_string(arena, spell != NULL ? spell(arena, text) : text);
        }
        map_index_set(arena, &keys, entries->entries[i].key, value);
    }
}

const char *contents_of(struct arena *arena, const char *kind, const struct node *object)
{
    SCOPED_ARENA(scratch);
    struct node *content = node_map(&scratch);
    if (text_equal(kind, "Secret")) {
        add_entries(&scratch, content, "data", map_get(object, "data"), on_one_line);
        add_entries(&scratch, content, "data", map_get(object, "stringData"), encoded);
    } else {
        add_entries(&scratch, content, "data", map_get(object, "data"), NULL);
        add_entries(&scratch, content, "binaryData", map_get(object, "binaryData"), on_one_line);
    }
    tree_sort(content);
    return map_count(content) > 0 ? json_text(arena, content) : NULL;
}

static void let_go(void *subject)
{
    struct held_content *held = subject;
    if (--held->holders == 0) {
        table_remove(&by_digest, held->digest);
        free(held->digest);
        free(held->content);
        free(held);
    }
}

void contents_hold(struct arena *arena, const char *digest)
{
    struct held_content *held = table_get(&by_digest, digest);
    if (held == NULL) {
        held = memory_alloc(sizeof(*held));
        held->digest = memory_copy_text(digest);
        table_put(&by_digest, digest, held);
    }
    held->holders++;
    arena_defer(arena, let_go, held);
}

void contents_learn(const char *digest, const char *content)
{
    struct held_content *held = table_get(&by_digest, digest);
    if (held != NULL && held->content == NULL) {
        memory_replace_text(&held->content, content);
    }
}

const char *contents_find(const char *digest)
{
    const struct held_content *held = digest != NULL ? table_get(&by_digest, digest) : NULL;
    return held != NULL ? held->content : NULL;
}
