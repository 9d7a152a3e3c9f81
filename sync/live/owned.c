#include "sync/live/owned.h"

#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "sync/drift/compare.h"
#include "sync/live/resources.h"

#define MAX_TRIES 3

/* Clusters of one name in two namespaces must not both claim an object that is in neither. */
#define LABEL_NAMESPACE "flinksync.dev/namespace"

bool owned_by(const struct node *object, struct cluster_id id)
{
    const char *namespace = kube_label(object, LABEL_NAMESPACE);
    return text_equal(kube_label(object, LABEL_MANAGED_BY), MANAGER_NAME) &&
           text_equal(kube_label(object, LABEL_INSTANCE), id.name) &&
           (namespace == NULL || text_equal(namespace, id.namespace));
}

bool owned_type_is_allowed(const struct world *world, const struct kube_type *type)
{
    return !type->cluster_scoped || texts_has(world->cluster_scoped_kinds, type->kind);
}

struct kube_ref owned_ref(const struct kube_type *type, struct cluster_id id, const char *name)
{
    return (struct kube_ref){type, type->cluster_scoped ? NULL : id.namespace, name, NULL};
}

static const char *cached_uid(struct world *world, struct arena *arena, struct cluster_id id,
                              struct kube_ref ref)
{
    const struct summary *known = cache_find(world->cache, id, ref.type, ref.name);
    return known != NULL ? arena_text(arena, known->uid) : NULL;
}

/* A copy that shares all but the top of `object`, with one more field in its metadata. */
static struct node *with_metadata(struct arena *arena, const struct node *object, const char *key,
                                  const char *value)
{
    struct node *copy = node_map(arena);
    for (size_t i = 0; i < map_count(object); i++) {
        map_append(arena, copy, object->entries[i]);
    }
    const struct node *metadata = map_get(object, "metadata");
    map_set(arena, copy, "metadata",
            metadata != NULL ? node_copy(arena, metadata) : node_map(arena));
    map_set_string(arena, map_get(copy, "metadata"), key, value);
    return copy;
}

/* With a uid that is not the object's, the server says that this field cannot be changed. */
static bool is_another_object(enum kube_result result, const struct error *error)
{
    return result == KUBE_CONFLICT ||
           (result == KUBE_REJECTED && text_contains(error->message, "metadata.uid"));
}

static enum result apply_if_ours(struct world *world, struct cluster_id id, struct kube_ref ref,
                                 const struct node *manifest, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *uid = cached_uid(world, &scratch, id, ref);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        const struct node *guarded =
            uid != NULL ? with_metadata(&scratch, manifest, "uid", uid)
                        : with_metadata(&scratch, manifest, "resourceVersion", NO_SUCH_VERSION);
        struct node *live = NULL;
        enum kube_result result = kube_apply(world->kube, &scratch, ref, guarded, &live, error);
        if (result == KUBE_OK) {
            cache_note_object(world->cache, ref.type, live);
        }
        if (!is_another_object(result, error)) {
            return resource_write_result(result);
        }
        result = kube_get(world->kube, &scratch, ref, &live, error);
        if (result != KUBE_OK && result != KUBE_NOT_FOUND) {
            return resource_write_result(result);
        }
        if (live != NULL && !owned_by(live, id)) {
            error_set(error, "it exists and flinksync did not make it for this cluster; delete "
                             "it, or give the cluster another name");
            return RESULT_REJECTED;
        }
        uid = node_string_at(live, "metadata.uid");
    }
    error_set(error, "someone else keeps replacing it");
    return RESULT_UNKNOWN;
}

static enum result conclude(enum result result, struct kube_ref ref, struct error *error)
{
    if (result == RESULT_DONE) {
        error_clear(error);
    } else {
        error_wrap(error, "%s %s", ref.type->kind, ref.name);
    }
    return result;
}

enum result owned_apply(struct world *world, struct cluster_id id, const struct kube_type *type,
                        const struct node *manifest, struct error *error)
{
    const char *name = text_or(node_string_at(manifest, "metadata.name"), "");
    struct kube_ref ref = owned_ref(type, id, name);
    SCOPED_ARENA(scratch);
    if (type->cluster_scoped) {
        struct node *copy = node_copy(&scratch, manifest);
        struct node *metadata = map_ensure(&scratch, copy, "metadata");
        map_remove(metadata, "namespace");
        map_set_string(&scratch, map_ensure(&scratch, metadata, "labels"), LABEL_NAMESPACE,
                       id.namespace);
        manifest = copy;
    }
    return conclude(apply_if_ours(world, id, ref, manifest, error), ref, error);
}

enum kube_result owned_claim_from(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                  const struct node *manifest, struct node **live,
                                  struct error *error)
{
    struct node *claim = drift_claim_additions(arena, manifest, *live);
    if (claim == NULL) {
        return KUBE_OK;
    }
    struct node *patch = node_map(arena);
    struct node *metadata = map_ensure(arena, patch, "metadata");
    map_set(arena, metadata, "resourceVersion", node_find(*live, "metadata.resourceVersion"));
    map_set(arena, metadata, "managedFields", claim);
    return kube_patch(kube, arena, ref, patch, live, error);
}

enum result owned_claim_additions(struct world *world, struct cluster_id id,
                                  const struct kube_type *type, const struct node *manifest,
                                  struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *name = text_or(node_string_at(manifest, "metadata.name"), "");
    struct kube_ref ref = owned_ref(type, id, name);
    struct node *live = NULL;
    enum kube_result result = kube_get(world->kube, &scratch, ref, &live, error);
    if (result == KUBE_OK && owned_by(live, id)) {
        result = owned_claim_from(world->kube, &scratch, ref, manifest, &live, error);
    }
    return conclude(result == KUBE_NOT_FOUND ? RESULT_DONE : resource_write_result(result), ref,
                    error);
}

static enum result delete_if_ours(struct world *world, struct cluster_id id, struct kube_ref ref,
                                  struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *uid = cached_uid(world, &scratch, id, ref);
    enum kube_result result =
        uid != NULL ? kube_delete(world->kube, ref, uid, error) : KUBE_CONFLICT;
    if (result == KUBE_CONFLICT) {
        struct node *live = NULL;
        result = kube_get(world->kube, &scratch, ref, &live, error);
        if (result == KUBE_OK && owned_by(live, id)) {
            uid = node_string_at(live, "metadata.uid");
            result = kube_delete(world->kube, ref, uid, error);
        }
    }
    if (result == KUBE_OK || result == KUBE_NOT_FOUND || result == KUBE_UNKNOWN_TYPE) {
        cache_note_deletion(world->cache, id, ref.type, ref.name, uid);
        return RESULT_DONE;
    }
    return result == KUBE_CONFLICT ? RESULT_UNKNOWN : resource_write_result(result);
}

enum result owned_delete(struct world *world, struct cluster_id id, const struct kube_type *type,
                         const char *name, struct error *error)
{
    struct kube_ref ref = owned_ref(type, id, name);
    return conclude(delete_if_ours(world, id, ref, error), ref, error);
}

enum result owned_patch(struct world *world, struct cluster_id id, const struct kube_type *type,
                        const char *name, const struct node *patch, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct kube_ref ref = {type, id.namespace, name, NULL};
    const char *uid = cached_uid(world, &scratch, id, ref);
    /* A version pins the object as well as a uid does. */
    if (uid == NULL && node_string_at(patch, "metadata.resourceVersion") == NULL) {
        error_set(error, "it is not there");
        return conclude(RESULT_CONFLICT, ref, error);
    }
    struct node *live = NULL;
    enum kube_result result = kube_patch(world->kube, &scratch, ref,
                                         with_metadata(&scratch, patch, "uid", uid), &live, error);
    if (result == KUBE_OK) {
        cache_note_object(world->cache, type, live);
    }
    bool is_gone = result == KUBE_NOT_FOUND || is_another_object(result, error);
    return conclude(is_gone ? RESULT_CONFLICT : resource_write_result(result), ref, error);
}

enum result owned_annotate_pod(struct world *world, struct cluster_id id, const char *pod,
                               const char *key, const char *value, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct node *patch = node_map(&scratch);
    map_set_string(&scratch, tree_ensure(&scratch, patch, "metadata.annotations", NODE_MAP), key,
                   value);
    enum result result = owned_patch(world, id, &KUBE_POD, pod, patch, error);
    return result == RESULT_CONFLICT ? RESULT_DONE : result;
}

void tally_add(struct tally *tally, size_t position, enum result result, const struct error *error)
{
    if (result == RESULT_DONE) {
        return;
    }
    bool is_rejection = result == RESULT_REJECTED;
    bool has_rejection = tally->result == RESULT_REJECTED;
    bool goes_first =
        is_rejection == has_rejection ? position < tally->first_failure : is_rejection;
    if (tally->failures++ == 0 || goes_first) {
        tally->result = is_rejection ? RESULT_REJECTED : RESULT_UNKNOWN;
        tally->first_failure = position;
        error_set(&tally->error, "%s", error->message);
    }
}

enum result tally_finish(struct tally *tally, struct error *error)
{
    if (tally->failures == 1) {
        error_set(error, "%s", tally->error.message);
    } else if (tally->failures > 1) {
        error_set(error, "%s (and %zu more failed)", tally->error.message, tally->failures - 1);
    }
    error_clear(&tally->error);
    return tally->result;
}
