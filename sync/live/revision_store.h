/*
 * Writes and reads stored releases, in a form that costs the API server little.
 *
 * The companion's jar is ten times the rest of a stored release, and the same for all that one
 * flinksync makes. So a namespace holds it once, in the ControllerRevision
 * flinksync-companion-<digest>, for as long as one of its stored releases names that digest.
 */
#pragma once

#include "sync/live/world.h"

/* Creates a new stored release, which lives in the arena. Its jar stays in it only if that cannot
 * be stored apart. */
enum kube_result revision_store_create(struct world *world, struct arena *arena,
                                       struct kube_ref ref, struct node *revision,
                                       struct error *error);

/*
 * Reads a stored release, with its jar put back. If the jar is lost, so is the part that held it,
 * since another jar may not suit the files beside it.
 */
enum kube_result revision_store_get(struct world *world, struct arena *arena, struct kube_ref ref,
                                    struct node **out, struct error *error);

enum kube_result revision_store_remove_unused_jars(struct world *world, const char *namespace,
                                                   struct error *error);
