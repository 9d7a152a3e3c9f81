#include "render/base/tree_edit.h"
#include "render/spec/secrets.h"
#include "sync/live/apply_copy.h"

/* Tells an agent that lacks the values whether they are the ones that were applied. */
#define ANNOTATION_SEAL "flinksync.dev/seal"

static enum result check_stub(struct world *world, struct cluster_id id,
                              const struct effect *effect, struct kube_ref ref, const char *seal,
                              struct error *error)
{
    SCOPED_ARENA(scratch);
    struct node *live = NULL;
    enum kube_result result = kube_get(world->kube, &scratch, ref, &live, error);
    const char *applied = map_string(node_find(live, "metadata.annotations"), ANNOTATION_SEAL);
    if (owned_by(live, id) && text_equal(applied, seal)) {
        return RESULT_DONE;
    }
    if (result == KUBE_OK || result == KUBE_NOT_FOUND) {
        error_set(error,
                  "it was left as it is, since only Git holds its values, and this agent has "
                  "not found this spec's there. Push a valid spec, or revert to this one");
    }
    error_wrap(error, "Secret %s", ref.name);
    /* Git may yet be read, but the way back to a running job must not wait for that. */
    return effect->is_best_effort && result != KUBE_FAILED ? RESULT_REJECTED : RESULT_UNKNOWN;
}

enum result owned_apply_secret(struct world *world, struct cluster_id id,
                               const struct effect *effect, const struct kube_type *type,
                               const struct node *manifest, struct error *error)
{
    if (secret_stub_seal(manifest) != NULL) {
        struct kube_ref ref = owned_ref(type, id, node_string_at(manifest, "metadata.name"));
        return check_stub(world, id, effect, ref, secret_stub_seal(manifest), error);
    }
    SCOPED_ARENA(scratch);
    struct node *sealed = tree_clone(&scratch, manifest);
    map_set_string(&scratch, tree_ensure(&scratch, sealed, "metadata.annotations", NODE_MAP),
                   ANNOTATION_SEAL, spec_seal(effect->spec));
    return owned_apply_original(world, id, effect->spec, type, sealed, error);
}
