#include "sync/live/digest_key.h"

#include <inttypes.h>

#include "render/base/table.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "sync/io/clock.h"

struct known_key {
    const char *text;
    bool is_stored;    /* if not, its namespace did not exist, and another process may store one */
    bool was_replaced; /* by that other process's */
};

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
    struct known_key *known = table_get(&keys.by_namespace, namespace);
    if (known != NULL && known->is_stored) {
        *key = known->text;
        return KUBE_OK;
    }
    SCOPED_ARENA(scratch);
    const char *found = NULL;
    enum kube_result result = fetch(kube, &scratch, namespace, &found, error);
    if (result == KUBE_NOT_FOUND && may_create && known == NULL) {
        found = new_key(&scratch);
        result = create(kube, namespace, found, error);
    }
    if (result == KUBE_CONFLICT) {
        result = fetch(kube, &scratch, namespace, &found, error);
    }
    /* Another task may have got there while this one waited. */
    known = table_get(&keys.by_namespace, namespace);
    if (result != KUBE_OK && (result != KUBE_NOT_FOUND || (known == NULL && found == NULL))) {
        return result;
    }
    error_clear(error);
    if (known == NULL) {
        known = ARENA_NEW(&keys.arena, struct known_key);
        known->text = arena_text(&keys.arena, found);
        table_put(&keys.by_namespace, namespace, known);
    } else if (result == KUBE_OK && !text_equal(known->text, found)) {
        known->text = arena_text(&keys.arena, found);
        known->was_replaced = true;
    }
    known->is_stored = known->is_stored || result == KUBE_OK;
    *key = known->text;
    return KUBE_OK;
}

bool digest_key_is_firm(const char *namespace)
{
    const struct known_key *known = table_get(&keys.by_namespace, namespace);
    return known == NULL || (known->is_stored && !known->was_replaced);
}

enum kube_result digest_key_store(struct kube *kube, const char *namespace, struct error *error)
{
    SCOPED_ARENA(scratch);
    const struct known_key *known = table_get(&keys.by_namespace, namespace);
    const char *found = NULL;
    enum kube_result result =
        known != NULL ? fetch(kube, &scratch, namespace, &found, error) : KUBE_OK;
    if (known != NULL && result == KUBE_NOT_FOUND) {
        return create(kube, namespace, known->text, error);
    }
    if (known != NULL && result == KUBE_OK && !known->is_stored &&
        !text_equal(known->text, found)) {
        error_set(error, "another agent has just made it, and its key is yet to be taken up");
        return KUBE_FAILED;
    }
    return result;
}
