#include "sync/live/digest_key.h"

#include <inttypes.h>

#include "render/base/table.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "sync/io/clock.h"

static struct {
    struct arena arena;
    struct table by_namespace;
} keys;

static struct kube_ref key_ref(const char *namespace)
{
    return (struct kube_ref){&KUBE_SECRET, namespace, DIGEST_KEY_SECRET, NULL};
}

/* The key is the text as Kubernetes gives it. Hex digits are good base64. */
static const char *new_key(struct arena *arena)
{
    return arena_printf(arena, "%016" PRIx64 "%016" PRIx64 "%016" PRIx64 "%016" PRIx64,
                        clock_random_bits(), clock_random_bits(), clock_random_bits(),
                        clock_random_bits());
}

static enum kube_result create(struct kube *kube, const char *namespace, const char *key,
                               struct error *error)
{
    SCOPED_ARENA(scratch);
    struct node *secret = kube_new_object(&scratch, key_ref(namespace));
    map_set_string(&scratch, tree_ensure(&scratch, secret, "metadata.labels", NODE_MAP),
                   LABEL_MANAGED_BY, MANAGER_NAME);
    map_set_bool(&scratch, secret, "immutable", true);
    tree_set_string(&scratch, secret, "data.key", key);
    return kube_create(kube, &scratch, key_ref(namespace), secret, NULL, error);
}

static enum kube_result fetch(struct kube *kube, struct arena *arena, const char *namespace,
                              const char **key, struct error *error)
{
    struct node *secret = NULL;
    enum kube_result result = kube_get(kube, arena, key_ref(namespace), &secret, error);
    *key = node_string_at(secret, "data.key");
    if (result == KUBE_OK && text_is_empty(*key)) {
        error_set(error, "the Secret " DIGEST_KEY_SECRET " in %s has no key; delete it", namespace);
        return KUBE_REJECTED;
    }
    return result;
}

enum kube_result digest_key_get(struct kube *kube, const char *namespace, bool may_create,
                                const char **key, struct error *error)
{
    *key = table_get(&keys.by_namespace, namespace);
    if (*key != NULL) {
        return KUBE_OK;
    }
    SCOPED_ARENA(scratch);
    const char *found = NULL;
    enum kube_result result = fetch(kube, &scratch, namespace, &found, error);
    if (result == KUBE_NOT_FOUND && may_create) {
        found = new_key(&scratch);
        result = create(kube, namespace, found, error);
        result = result == KUBE_NOT_FOUND ? KUBE_OK : result;
    }
    if (result == KUBE_CONFLICT) {
        result = fetch(kube, &scratch, namespace, &found, error);
    }
    if (result != KUBE_OK) {
        return result;
    }
    error_clear(error);
    /* Another task may have got there while this one waited. */
    if (table_get(&keys.by_namespace, namespace) == NULL) {
        table_put(&keys.by_namespace, namespace, arena_text(&keys.arena, found));
    }
    *key = table_get(&keys.by_namespace, namespace);
    return KUBE_OK;
}

enum kube_result digest_key_store(struct kube *kube, const char *namespace, struct error *error)
{
    const char *key = table_get(&keys.by_namespace, namespace);
    enum kube_result result =
        key != NULL ? kube_get(kube, NULL, key_ref(namespace), NULL, error) : KUBE_OK;
    if (result == KUBE_NOT_FOUND) {
        result = create(kube, namespace, key, error);
    }
    return result == KUBE_CONFLICT ? KUBE_OK : result;
}
