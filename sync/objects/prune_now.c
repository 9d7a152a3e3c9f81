#include "sync/objects/prune_now.h"

#include <strings.h>

#include "sync/objects/pass.h"

static const struct inventory_entry *find_entry(const struct inventory *inventory,
                                                const struct object_status *object)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_entry *entry = inventory->entries[i];
        if (strcasecmp(entry->ref.kind, object->ref.kind) == 0 &&
            text_equal(entry->ref.name, object->ref.name) &&
            (entry->is_cluster_scoped || text_equal(entry->home, object->namespace))) {
            return entry;
        }
    }
    return NULL;
}

/* A Namespace takes all that it holds with it, so each claim needs a word of its own first. */
static const char *why_not(struct arena *arena, const struct inventory *inventory,
                           const struct inventory_entry *entry, const struct object_users *users)
{
    const char *user = object_users_using(users, entry->ref.kind, entry->ref.name);
    if (user != NULL) {
        return arena_printf(arena, "the cluster %s uses it", user);
    }
    if (!entry->awaits_prune) {
        return "it does not wait for that; take it out of Git, and let the agent see the commit";
    }
    for (size_t i = 0; object_is_namespace(entry->ref) && i < inventory->count; i++) {
        const struct inventory_entry *other = inventory->entries[i];
        if (other != entry && text_equal(other->home, entry->home)) {
            return arena_printf(arena, "it holds the %s %s, which must go first", other->ref.kind,
                                other->ref.name);
        }
    }
    return NULL;
}

static enum prune_result delete_listed(struct arena *arena, struct kube *kube,
                                       const struct inventory_entry *entry, struct error *error)
{
    struct kube_ref ref = {.namespace = entry->home, .name = entry->ref.name};
    struct node *live = NULL;
    enum kube_result result =
        kube_find_type(kube, entry->ref.api_version, entry->ref.kind, &ref.type, error);
    if (result == KUBE_OK) {
        result = kube_get(kube, arena, ref, &live, error);
    }
    if (result == KUBE_OK && !text_equal(kube_label(live, LABEL_OWNER), entry->agent)) {
        error_set(error, "it no longer has the label " LABEL_OWNER "=%s", entry->agent);
        return PRUNE_REFUSED;
    }
    if (result == KUBE_OK) {
        result = kube_delete(kube, ref, node_string_at(live, "metadata.uid"), error);
    }
    return result == KUBE_OK || result == KUBE_NOT_FOUND ? PRUNE_DONE : PRUNE_FAILED;
}

enum prune_result object_prune_now(struct arena *arena, struct kube *kube,
                                   struct object_status *object, struct error *error)
{
    SCOPED_ERROR(ignored);
    CLEANUP(inventory_release) struct inventory inventory = {.arena = arena};
    if (strcasecmp(object->ref.kind, "Namespace") == 0) {
        object->namespace = object->ref.name;
    }
    /* An object without a namespace may be listed in any, if the user may look there. */
    if (inventory_read(&inventory, kube, NULL, (struct texts){0}, &ignored) != KUBE_OK &&
        inventory_read(&inventory, kube, NULL, (struct texts){&object->namespace, 1}, error) !=
            KUBE_OK) {
        return PRUNE_FAILED;
    }
    const struct inventory_entry *entry = find_entry(&inventory, object);
    if (entry == NULL) {
        error_set(error, "no agent has applied it; check --kind and -n");
        return PRUNE_FAILED;
    }
    object->ref = entry->ref;
    object->namespace = entry->is_cluster_scoped ? "" : entry->home;
    const struct object_users *users = object_users_read(arena, kube, entry->home, error);
    if (users == NULL) {
        return PRUNE_FAILED;
    }
    const char *objection = why_not(arena, &inventory, entry, users);
    if (objection != NULL) {
        error_set(error, "%s", objection);
        return PRUNE_REFUSED;
    }
    return delete_listed(arena, kube, entry, error);
}
