/* Secrets in trees, where a key or a neighbour tells what a value is. */
#include <string.h>

#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/mask/mask.h"
#include "render/mask/scan.h"

bool manifest_is_secret(const struct node *manifest)
{
    return text_equal(map_string(manifest, "kind"), "Secret");
}

bool mask_hides_name(const char *name)
{
    return name != NULL && scan_name(name, strlen(name)) != SECRECY_NONE;
}

static bool is_reference(const char *text)
{
    size_t length = scan_reference_length(text);
    return length > 0 && text[length] == '\0';
}

/* Flink's ParameterTool reads "--password" and its value as two arguments. */
static bool is_secret_argument(const struct node *before, const struct node *argument)
{
    const char *option = node_as_string(before);
    const char *text = scalar_text(argument);
    if (!text_starts_with(option, "-") || strpbrk(option, "= ") != NULL || text == NULL) {
        return false;
    }
    if (text_equal(option, "-u") || text_equal(option, "--user")) {
        return text_contains(text, ":");
    }
    return mask_hides_name(option) && !text_starts_with(text, "--") && !is_reference(text);
}

static struct node *masked_list(struct arena *arena, const struct node *list, bool is_secret)
{
    struct node *copy = node_list(arena);
    for (size_t i = 0; i < list->count; i++) {
        const struct node *item = list->items[i];
        bool follows_option = i > 0 && is_secret_argument(list->items[i - 1], item);
        list_add(arena, copy, mask_value(arena, item, is_secret || follows_option));
    }
    return copy;
}

/* A map under a secret name is a reference to one, like a volume's `secret`. */
static bool is_secret_under(const char *name, const struct node *value)
{
    const struct node *first = value->kind == NODE_LIST ? list_at(value, 0) : value;
    return (node_is(first, NODE_STRING) || node_is(first, NODE_NUMBER)) &&
           !is_reference(first->text) && mask_hides_name(name);
}

static bool holds_secret(const struct node *map, const struct entry *entry)
{
    if (text_equal(entry->key, "data") || text_equal(entry->key, "stringData")) {
        return manifest_is_secret(map);
    }
    bool is_variable = text_equal(entry->key, "value");
    return is_secret_under(is_variable ? map_string(map, "name") : entry->key, entry->value) ||
           /* kubectl keeps a copy of a whole Secret there. */
           (text_ends_with(entry->key, "/last-applied-configuration") &&
            text_contains(node_as_string(entry->value), "\"Secret\""));
}

bool mask_hides_entry(const struct node *map, const char *key)
{
    const struct entry *entry = map_entry(map, key);
    return entry != NULL && holds_secret(map, entry);
}

static struct node *masked_map(struct arena *arena, const struct node *map, bool is_secret)
{
    struct node *copy = node_map(arena);
    for (size_t i = 0; i < map->count; i++) {
        struct entry entry = map->entries[i];
        entry.value = mask_value(arena, entry.value, is_secret || holds_secret(map, &entry));
        map_append(arena, copy, entry);
    }
    return copy;
}

struct node *mask_value(struct arena *arena, const struct node *node, bool is_secret)
{
    if (node->kind == NODE_MAP) {
        return masked_map(arena, node, is_secret);
    }
    if (node->kind == NODE_LIST) {
        return masked_list(arena, node, is_secret);
    }
    if (is_secret) {
        return node_string(arena, MASK);
    }
    const char *text = node->kind == NODE_STRING ? mask_text(arena, node->text) : node->text;
    return text == node->text ? (struct node *)node : node_string(arena, text);
}

struct node *mask_tree(struct arena *arena, const struct node *node)
{
    return node == NULL ? NULL : mask_value(arena, node, false);
}
