/*
 * The companion's jar is ten times the rest of a stored release, and the same for all that one
 * flinksync makes. So a namespace holds it once, in the ControllerRevision
 * flinksync-companion-<digest>, for as long as one of its stored releases names that digest.
 */
#pragma once

#include "sync/live/world.h"

/* Creates a new stored release, which lives in the arena. Its jar stays in it only if that cannot
 * be stored apart. */
enum kube_result stored_jar_create_revision(struct world *world, struct arena *arena,
                                            struct kube_ref ref, struct node *revision,
                                            struct error *error);

/*
 * Reads a stored release, with its jar put back. If the jar is lost, so is the part that held it,
 * since another jar may not suit the files beside it.
 */
enum kube_result stored_jar_get_revision(struct world *world, struct arena *arena,
                                         struct kube_ref ref, struct node **out,
                                         struct error *error);

/* What this fails to remove is left to the next call. */
void stored_jar_remove_unused(struct world *world, const char *namespace);
