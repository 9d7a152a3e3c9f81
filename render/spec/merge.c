#include "render/spec/merge.h"

#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/spec/config.h"

struct merge_style {
    bool is_layer;
    bool by_name;
    bool by_position;
};

/* What tells a list's items apart, or NULL if some item lacks it. */
static const char *identity_key(const char *list_key, const struct node *list,
                                struct merge_style style)
{
    /* One volume may be mounted in several places. */
    const char *key = style.is_layer && text_equal(list_key, "volumeMounts") ? "mountPath" : "name";
    for (size_t i = 0; i < list->count; i++) {
        if (map_scalar(list->items[i], key) == NULL) {
            return NULL;
        }
    }
    return key;
}

static struct node *merge(struct arena *arena, struct node *lower, const struct node *upper,
                          const char *key, struct merge_style style);

static struct node *merge_lists(struct arena *arena, struct node *lower, const struct node *upper,
                                const char *key, struct merge_style style)
{
    const char *identity = style.by_name && identity_key(key, lower, style) != NULL
                               ? identity_key(key, upper, style)
                               : NULL;
    if ((identity == NULL && !style.by_position) || (style.is_layer && upper->count == 0)) {
        return tree_clone(arena, upper);
    }
    size_t lower_count = lower->count;
    for (size_t i = 0; i < upper->count; i++) {
        const struct node *item = upper->items[i];
        struct node *twin = i < lower_count ? lower->items[i] : NULL;
        if (identity != NULL) {
            twin = list_find(lower, identity, map_scalar(item, identity));
        }
        if (twin == NULL) {
            list_add(arena, lower, tree_clone(arena, item));
        } else if (style.is_layer && !text_equal(key, "containers") &&
                   !text_equal(key, "initContainers")) {
            /* A variable or a volume has one source, so the upper one replaces the lower. */
            *twin = *tree_clone(arena, item);
        } else if (twin->kind == NODE_MAP) {
            merge(arena, twin, item, NULL, style);
        }
    }
    return lower;
}

static void merge_entry(struct arena *arena, struct node *lower, struct entry entry,
                        struct merge_style style)
{
    struct entry *twin = map_entry(lower, entry.key);
    style.by_name = style.by_name || (style.is_layer && text_equal(entry.key, "podTemplate"));
    if (twin == NULL) {
        entry.value = tree_clone(arena, entry.value);
        map_append(arena, lower, entry);
    } else if (entry.value->kind != NODE_NULL || entry.value->text[0] != '\0') {
        twin->value = merge(arena, twin->value, entry.value, entry.key, style);
        twin->at = entry.at;
    }
}

/* Changes `lower`, and gives the result. */
static struct node *merge(struct arena *arena, struct node *lower, const struct node *upper,
                          const char *key, struct merge_style style)
{
    if (upper == NULL) {
        return lower;
    }
    if (lower == NULL || lower->kind != upper->kind || node_is_scalar(upper)) {
        return tree_clone(arena, upper);
    }
    if (upper->kind == NODE_LIST) {
        return merge_lists(arena, lower, upper, key, style);
    }
    for (size_t i = 0; i < upper->count; i++) {
        merge_entry(arena, lower, upper->entries[i], style);
    }
    lower->at = upper->at;
    return lower;
}

static bool states(const struct node *value)
{
    return value != NULL && value->kind != NODE_NULL;
}

static void drop_rival(struct node *lower, const struct node *upper, const char *left,
                       const char *right)
{
    if (states(node_find(upper, left))) {
        tree_take(lower, right);
    }
    if (states(node_find(upper, right))) {
        tree_take(lower, left);
    }
}

/* Where there are two ways to say one thing, the upper layer wins whichever way each took. */
static void drop_rivals(struct node *lower, const struct node *upper)
{
    static const char *const role_rivals[][2] = {
        {"resource.cpu", "resources.requests.cpu"},
        {"resource.memory", "resources.requests.memory"},
        {"resource.ephemeralStorage", "resources.requests.ephemeral-storage"},
    };
    static const char *const of_a_jar[] = {"job.jarURI", "job.entryClass"};
    for (size_t i = 0; i < ARRAY_LENGTH(role_rivals); i++) {
        const char *const *pair = role_rivals[i];
        drop_rival(map_get(lower, "jobManager"), map_get(upper, "jobManager"), pair[0], pair[1]);
        drop_rival(map_get(lower, "taskManager"), map_get(upper, "taskManager"), pair[0], pair[1]);
    }
    drop_rival(lower, upper, "taskManager.replicas", "job.parallelism");
    drop_rival(lower, upper, "podDisruptionBudget.minAvailable",
               "podDisruptionBudget.maxUnavailable");
    drop_rival(lower, upper, "job.sql", "job.sqlFile");
    for (size_t i = 0; i < ARRAY_LENGTH(of_a_jar); i++) {
        drop_rival(lower, upper, "job.sql", of_a_jar[i]);
        drop_rival(lower, upper, "job.sqlFile", of_a_jar[i]);
    }
    const struct node *config = map_get(upper, "flinkConfiguration");
    for (const struct key_alias *alias = key_aliases; alias->key != NULL; alias++) {
        if (states(map_get(config, alias->key))) {
            tree_take(lower, alias->field);
        } else if (states(node_find(upper, alias->field))) {
            map_remove(map_get(lower, "flinkConfiguration"), alias->key);
        }
    }
    for (size_t i = 0; i < map_count(config); i++) {
        map_remove(map_get(lower, "flinkConfigurationFrom"), config->entries[i].key);
    }
    const struct node *sources = map_get(upper, "flinkConfigurationFrom");
    for (size_t i = 0; i < map_count(sources); i++) {
        map_remove(map_get(lower, "flinkConfigurationFrom"), sources->entries[i].key);
        map_remove(map_get(lower, "flinkConfiguration"), sources->entries[i].key);
    }
}

struct node *merge_specs(struct arena *arena, const struct node *lower, const struct node *upper)
{
    struct node *result = tree_clone(arena, lower);
    if (result != NULL) {
        drop_rivals(result, upper);
    }
    return merge(arena, result, upper, NULL, (struct merge_style){.is_layer = true});
}

struct node *merge_pod_templates(struct arena *arena, const struct node *shared,
                                 const struct node *role, bool by_name)
{
    struct merge_style style = {.by_name = by_name, .by_position = true};
    return merge(arena, tree_clone(arena, shared), role, NULL, style);
}
