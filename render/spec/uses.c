#include "render/spec/uses.h"

#include "render/base/text.h"

/* Where Kubernetes names another object: in the field `name` of what stands under `key`. */
static const struct reference {
    const char *key;
    const char *name;
    const char *kind;
    bool is_read;
    const char *within; /* the key above `key`; NULL: any */
} references[] = {
    {"configMap", "name", "ConfigMap", .is_read = true},
    {"configMapRef", "name", "ConfigMap", .is_read = true},
    {"configMapKeyRef", "name", "ConfigMap", .is_read = true},
    {"secret", "secretName", "Secret", .is_read = true},
    {"secret", "name", "Secret", .is_read = true},
    {"secretKeyRef", "name", "Secret", .is_read = true},
    {"restTLS", "secretName", "Secret", .is_read = true},
    {"secretRef", "name", "Secret", .is_read = true, .within = "envFrom"},
    {"secretRef", "name", .kind = "Secret"},
    {"azureFile", "secretName", .kind = "Secret"},
    {"nodePublishSecretRef", "name", .kind = "Secret"},
    {"imagePullSecrets", "name", .kind = "Secret"},
    {"tls", "secretName", .kind = "Secret"},
    {"persistentVolumeClaim", "claimName", .kind = "PersistentVolumeClaim"},
    {"spec", "serviceAccountName", .kind = "ServiceAccount"},
    {"", "serviceAccount", .kind = "ServiceAccount"},
};

const char *uses_kind_named(const char *key, const char *field)
{
    for (size_t i = 0; i < ARRAY_LENGTH(references); i++) {
        if (text_equal(key, references[i].key) && text_equal(field, references[i].name)) {
            return references[i].kind;
        }
    }
    return NULL;
}

struct mention {
    const struct reference *reference;
    struct node *holder;
};

struct mentions {
    struct mention *items;
    size_t count;
};

static void find_mentions(struct arena *arena, struct mentions *found, const char *within,
                          const char *key, struct node *node)
{
    for (size_t i = 0; i < list_count(node); i++) {
        find_mentions(arena, found, within, key, node->items[i]);
    }
    for (size_t i = 0; map_count(node) > 0 && i < ARRAY_LENGTH(references); i++) {
        const struct reference *reference = &references[i];
        if (text_equal(key, reference->key) && map_string(node, reference->name) != NULL &&
            (reference->within == NULL || text_equal(within, reference->within))) {
            *ARENA_PUSH(arena, found->items, found->count) = (struct mention){reference, node};
        }
    }
    for (size_t i = 0; i < map_count(node); i++) {
        if (within != NULL || !text_equal(node->entries[i].key, "manifests")) {
            find_mentions(arena, found, key, node->entries[i].key, node->entries[i].value);
        }
    }
}

static struct mentions mentions_in(struct arena *arena, struct node *tree)
{
    struct mentions found = {0};
    find_mentions(arena, &found, NULL, "", tree);
    return found;
}

static struct object_use *find_use(struct object_uses uses, const char *kind, const char *name)
{
    for (size_t i = 0; i < uses.count; i++) {
        if (text_equal(uses.items[i].kind, kind) && text_equal(uses.items[i].name, name)) {
            return &uses.items[i];
        }
    }
    return NULL;
}

/* For each mention in turn, the index of its reference and then the name. */
struct node *uses_find(struct arena *arena, struct node *resolved)
{
    struct node *found = node_list(arena);
    struct mentions mentions = mentions_in(arena, resolved);
    for (size_t i = 0; i < mentions.count; i++) {
        const struct mention *mention = &mentions.items[i];
        list_add(arena, found, node_integer(arena, mention->reference - references));
        list_add(arena, found, map_get(mention->holder, mention->reference->name));
    }
    return found;
}

struct object_uses uses_decode(struct arena *arena, const struct node *found)
{
    struct object_uses uses = {0};
    for (size_t i = 0; i < found->count; i += 2) {
        const struct reference *reference = &references[node_as_integer(found->items[i], 0)];
        const char *name = found->items[i + 1]->text;
        struct object_use *use = find_use(uses, reference->kind, name);
        if (use == NULL) {
            use = ARENA_PUSH(arena, uses.items, uses.count);
        }
        *use = (struct object_use){reference->kind, name, use->is_read || reference->is_read};
    }
    return uses;
}

bool uses_reads(struct object_uses uses, const char *kind, const char *name)
{
    const struct object_use *use = find_use(uses, kind, name);
    return use != NULL && use->is_read;
}

void uses_redirect(struct arena *arena, struct node *tree, const char *kind, const char *original,
                   const char *name)
{
    struct mentions mentions = mentions_in(arena, tree);
    for (size_t i = 0; i < mentions.count; i++) {
        const struct reference *reference = mentions.items[i].reference;
        struct node *holder = mentions.items[i].holder;
        if (reference->is_read && text_equal(reference->kind, kind) &&
            text_equal(map_string(holder, reference->name), original)) {
            map_set_string(arena, holder, reference->name, name);
        }
    }
}
