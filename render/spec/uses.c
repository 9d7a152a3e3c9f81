#include "render/spec/uses.h"

#include "render/base/text.h"
#include "render/spec/details.h"

/* Where Kubernetes names another object: in the field `name` of what stands under `key`. */
static const struct reference {
    const char *key;
    const char *name;
    const char *kind;
} references[] = {
    {"configMap", "name", "ConfigMap"},
    {"configMapRef", "name", "ConfigMap"},
    {"configMapKeyRef", "name", "ConfigMap"},
    {"secret", "secretName", "Secret"},
    {"secret", "name", "Secret"},
    {"secretRef", "name", "Secret"},
    {"secretKeyRef", "name", "Secret"},
    {"nodePublishSecretRef", "name", "Secret"},
    {"imagePullSecrets", "name", "Secret"},
    {"tls", "secretName", "Secret"},
    {"persistentVolumeClaim", "claimName", "PersistentVolumeClaim"},
    {"spec", "serviceAccountName", "ServiceAccount"},
    {"", "serviceAccount", "ServiceAccount"},
};

static void add_use(struct arena *arena, struct object_uses *uses, struct object_use use)
{
    for (size_t i = 0; i < uses->count; i++) {
        if (text_equal(uses->items[i].kind, use.kind) &&
            text_equal(uses->items[i].name, use.name)) {
            return;
        }
    }
    *ARENA_PUSH(arena, uses->items, uses->count) = use;
}

static void find_uses(struct arena *arena, struct object_uses *uses, const char *key,
                      const struct node *node)
{
    for (size_t i = 0; i < list_count(node); i++) {
        find_uses(arena, uses, key, node->items[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(references); i++) {
        const char *name = map_string(node, references[i].name);
        if (name != NULL && text_equal(key, references[i].key)) {
            add_use(arena, uses, (struct object_use){.kind = references[i].kind, .name = name});
        }
    }
    for (size_t i = 0; i < map_count(node); i++) {
        find_uses(arena, uses, node->entries[i].key, node->entries[i].value);
    }
}

struct object_uses spec_uses(struct arena *arena, const struct cluster_spec *spec)
{
    struct object_uses uses = {0};
    struct node *tree = spec_resolved_tree(arena, spec);
    map_remove(tree, "manifests");
    find_uses(arena, &uses, "", tree);
    return uses;
}
