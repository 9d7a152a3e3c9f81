#include "sync/live/apply_copy.h"

#include <string.h>

#include "render/base/tree_edit.h"
#include "render/mask/mask.h"
#include "render/spec/contents.h"
#include "sync/live/digest_key.h"
#include "sync/live/resources.h"
#include "sync/model/objects.h"

#define SHORTEST_VALUE_HIDDEN 4 /* a shorter one would be found in any word */

/* The API server and its webhooks may quote what they refuse, under any name or none. */
static void hide_values(const struct node *node, struct error *error)
{
    for (size_t i = 0; node != NULL && !node_is_scalar(node) && i < node->count; i++) {
        hide_values(node->kind == NODE_MAP ? node->entries[i].value : node->items[i], error);
    }
    const char *value = text_or(scalar_text(node), "");
    if (strlen(value) < SHORTEST_VALUE_HIDDEN || error->message == NULL) {
        return;
    }
    SCOPED_BUFFER(message);
    const char *rest = error->message;
    for (const char *at = NULL; (at = strstr(rest, value)) != NULL; rest = at + strlen(value)) {
        buffer_printf(&message, "%.*s" MASK, (int)(at - rest), rest);
    }
    buffer_add(&message, rest);
    error_set(error, "%s", buffer_text(&message));
}

void owned_hide_values(const struct node *manifest, struct error *error)
{
    if (manifest_is_secret(manifest)) {
        hide_values(map_get(manifest, "data"), error);
        hide_values(map_get(manifest, "stringData"), error);
    }
}

static enum result apply_discreetly(struct world *world, struct cluster_id id,
                                    const struct kube_type *type, const struct node *manifest,
                                    struct error *error)
{
    enum result result = owned_apply(world, id, type, manifest, error);
    owned_hide_values(manifest, error);
    return result;
}

static enum result apply_or_replace(struct world *world, struct cluster_id id,
                                    const struct kube_type *type, const struct node *manifest,
                                    struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(ignored);
    const char *name = node_string_at(manifest, "metadata.name");
    struct node *live = NULL;
    enum result result = apply_discreetly(world, id, type, manifest, error);
    if (result != RESULT_REJECTED ||
        kube_get(world->kube, &scratch, owned_ref(type, id, name), &live, &ignored) != KUBE_OK ||
        !owned_by(live, id) || !map_bool(live, "immutable", false) ||
        text_equal(contents_of(&scratch, type->kind, live),
                   contents_of(&scratch, type->kind, manifest))) {
        return result;
    }
    result = owned_delete(world, id, type, name, error);
    return result == RESULT_DONE ? apply_discreetly(world, id, type, manifest, error) : result;
}

enum result owned_apply_original(struct world *world, struct cluster_id id,
                                 const struct cluster_spec *spec, const struct kube_type *type,
                                 const struct node *manifest, struct error *error)
{
    const char *name = node_string_at(manifest, "metadata.name");
    return read_is_copied(reads_find(spec_reads(spec), type->kind, name))
               ? apply_or_replace(world, id, type, manifest, error)
               : apply_discreetly(world, id, type, manifest, error);
}

/* It is immutable, so one that is there and is ours will do. */
static enum result check_copy(struct world *world, struct cluster_id id, struct kube_ref ref,
                              struct error *error)
{
    SCOPED_ARENA(scratch);
    struct node *live = NULL;
    enum kube_result result = kube_get(world->kube, &scratch, ref, &live, error);
    if (result == KUBE_OK && owned_by(live, id)) {
        return RESULT_DONE;
    }
    if (result == KUBE_OK || result == KUBE_NOT_FOUND) {
        /* Git may yet be read, and no pod can start without it. */
        error_set(error, "this copy is missing, and this agent has not found its content in Git. "
                         "Revert to that content, or push a spec that works");
        result = KUBE_FAILED;
    }
    error_wrap(error, "%s %s", ref.type->kind, ref.name);
    return resource_write_result(result);
}

enum result owned_apply_copy(struct world *world, struct cluster_id id,
                             const struct kube_type *type, const struct node *copy,
                             struct error *error)
{
    bool is_secret = manifest_is_secret(copy);
    struct kube_ref ref = owned_ref(type, id, node_string_at(copy, "metadata.name"));
    enum kube_result stored =
        is_secret ? digest_key_store(world->kube, id.namespace, error) : KUBE_OK;
    enum result result = resource_write_result(stored);
    if (stored != KUBE_OK) {
        error_wrap(error, "Secret " DIGEST_KEY_SECRET);
    } else if (map_get(copy, "data") == NULL && map_get(copy, "binaryData") == NULL) {
        result = check_copy(world, id, ref, error);
    } else {
        result = apply_or_replace(world, id, ref.type, copy, error);
    }
    if (is_secret && result == RESULT_REJECTED && text_contains(error->message, "in API group")) {
        error_set(error,
                  "the agent may not copy the Secret %s; install it with --" FLAG_FOR_SECRETS,
                  map_string(node_find(copy, "metadata.annotations"), ANNOTATION_COPY_OF));
    }
    return result;
}
