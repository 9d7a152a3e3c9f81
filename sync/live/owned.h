/*
 * Writes that touch only a cluster's own objects, which are those with its labels. The server
 * checks that it is still the object that was judged, so no other can be hit in between.
 */
#pragma once

#include "sync/live/world.h"

/*
 * An apply with a resourceVersion creates an object that is missing, and conflicts with one that
 * has another version. No object has this one, since the server's own come first.
 */
#define NO_SUCH_VERSION "1"

bool owned_by(const struct node *object, struct cluster_id id);

/* A kind without a namespace is not, unless the agent was told so. */
bool owned_type_is_allowed(const struct world *world, const struct kube_type *type);

/* Where the cluster's object of that name is: in its namespace, if the kind has one. */
struct kube_ref owned_ref(const struct kube_type *type, struct cluster_id id, const char *name);

/* Makes or updates it. Someone else's object is RESULT_REJECTED. Errors name the object. */
enum result owned_apply(struct world *world, struct cluster_id id, const struct kube_type *type,
                        const struct node *manifest, struct error *error);

/* Makes ours the fields that others have added, so that the next apply removes them. */
enum result owned_claim_additions(struct world *world, struct cluster_id id,
                                  const struct kube_type *type, const struct node *manifest,
                                  struct error *error);

/* Likewise for an object that was fetched and is known to be ours. It replaces `live`. */
enum kube_result owned_claim_from(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                  const struct node *manifest, struct node **live,
                                  struct error *error);

/* An object that is gone, or is someone else's, counts as done. */
enum result owned_delete(struct world *world, struct cluster_id id, const struct kube_type *type,
                         const char *name, struct error *error);

/* Merges `patch` into one that the cache knows. RESULT_CONFLICT if that one is gone. */
enum result owned_patch(struct world *world, struct cluster_id id, const struct kube_type *type,
                        const char *name, const struct node *patch, struct error *error);

/* A pod that is gone needs no annotation. */
enum result owned_annotate_pod(struct world *world, struct cluster_id id, const char *pod,
                               const char *key, const char *value, struct error *error);

/* The results of writes that go on whatever became of the others. Zeroed is empty. */
struct tally {
    enum result result;
    struct error error;
    size_t first_failure;
    size_t failures;
};

/* `position` orders the writes, so that the same failure is told whichever of them ends first. */
void tally_add(struct tally *tally, size_t position, enum result result, const struct error *error);

/* A rejection outweighs what may pass. Releases the tally. */
enum result tally_finish(struct tally *tally, struct error *error);

/* Carries out EFFECT_APPLY. */
enum result owned_apply_all(struct world *world, struct cluster_id id, const struct effect *effect,
                            struct error *error);

/*
 * Applying a Secret, whose values a stored spec does not hold: see render/spec/secrets.h.
 * `owned_apply` for one of the effect's Secrets, or for its stub, which is never written.
 */
enum result owned_apply_secret(struct world *world, struct cluster_id id,
                               const struct effect *effect, const struct kube_type *type,
                               const struct node *manifest, struct error *error);

/*
 * Takes the Secrets out of the ControllerRevisions that 0.1.0 wrote. Call it between a cluster's
 * steps, as its agent. It looks once in the life of the process; after a failure, which it logs, it
 * tries again at a later call.
 */
void owned_clean_up_revisions(struct world *world, struct cluster_id id);
