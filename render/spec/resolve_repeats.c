/* Server-side apply refuses a pod in which two items of a list have the same key. */
#include "render/base/table.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/spec/resolution.h"

struct keyed_list {
    const char *name;
    const char *key;
    const char *second_key; /* or NULL */
    const char *second_default;
};

static const char *second_key_of(const struct keyed_list *keyed, const struct node *item)
{
    return keyed->second_key == NULL
               ? NULL
               : text_or(map_scalar(item, keyed->second_key), keyed->second_default);
}

/* The index of the next item with the key of the one at `index`, or 0. */
static size_t next_twin(const struct keyed_list *keyed, const struct node *list, size_t index)
{
    const struct node *item = list->items[index];
    const char *key = map_scalar(item, keyed->key);
    for (size_t i = index + 1; key != NULL && i < list->count; i++) {
        if (text_equal(map_scalar(list->items[i], keyed->key), key) &&
            text_equal(second_key_of(keyed, list->items[i]), second_key_of(keyed, item))) {
            return i;
        }
    }
    return 0;
}

/* The kubelet gives $(NAME) the value that the variable has at that point of the list. */
static bool is_used_before(struct arena *arena, const struct node *list, size_t index, size_t twin)
{
    const char *reference = arena_printf(arena, "$(%s)", map_scalar(list->items[index], "name"));
    for (size_t i = index + 1; i <= twin; i++) {
        if (text_contains(map_scalar(list->items[i], "value"), reference)) {
            return true;
        }
    }
    return false;
}

/* Spares a long list the comparison of each item with each. */
static bool has_repeated_key(const struct keyed_list *keyed, const struct node *list)
{
    SCOPED_TABLE(seen);
    for (size_t i = 0; i < list_count(list); i++) {
        const char *key = map_scalar(list->items[i], keyed->key);
        if (key != NULL && table_put(&seen, key, list->items[i]) != NULL) {
            return true;
        }
    }
    return false;
}

static void drop_repeats(struct resolution *resolution, const struct keyed_list *keyed,
                         struct node *list)
{
    if (!has_repeated_key(keyed, list)) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < list_count(list); i++) {
        struct node *item = list->items[i];
        const char *key = map_scalar(item, keyed->key);
        size_t twin = next_twin(keyed, list, i);
        if (twin == 0) {
            list->items[kept++] = item;
        } else if (text_equal(keyed->name, "env") &&
                   is_used_before(resolution->arena, list, i, twin)) {
            report_error(resolution->report, item->at,
                         "%s is set twice, which Kubernetes refuses, and this first value is used "
                         "too; give it another name",
                         key);
        } else {
            report_warning(resolution->report, item->at,
                           "this has no effect, since %s has the %s %s again, and the last one "
                           "counts; keep one of them",
                           keyed->name, keyed->key, key);
        }
    }
    list->count = (uint32_t)kept;
}

static void resolve_containers(struct resolution *resolution, const struct node *containers)
{
    static const struct keyed_list lists[] = {
        {"env", .key = "name"},
        {"ports", "containerPort", "protocol", "TCP"},
        {"volumeDevices", .key = "devicePath"},
    };
    for (size_t i = 0; i < list_count(containers); i++) {
        for (size_t j = 0; j < ARRAY_LENGTH(lists); j++) {
            drop_repeats(resolution, &lists[j], map_get(containers->items[i], lists[j].name));
        }
    }
}

void resolve_repeats(struct resolution *resolution, const struct node *pod)
{
    static const struct keyed_list lists[] = {
        {"hostAliases", .key = "ip"},
        {"imagePullSecrets", .key = "name"},
        {"resourceClaims", .key = "name"},
        {"schedulingGates", .key = "name"},
        {"topologySpreadConstraints", "topologyKey", "whenUnsatisfiable", NULL},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        drop_repeats(resolution, &lists[i], map_get(pod, lists[i].name));
    }
    resolve_containers(resolution, map_get(pod, "containers"));
    resolve_containers(resolution, map_get(pod, "initContainers"));
}
