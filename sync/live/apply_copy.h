/* Applying the copies of what pods read, and their originals among a template's manifests. */
#pragma once

#include "sync/live/owned.h"

/* For what `manifests_render_copy` gives. */
enum result owned_apply_copy(struct world *world, struct cluster_id id,
                             const struct kube_type *type, const struct node *copy,
                             struct error *error);

/* `owned_apply`, but an immutable object of which the spec's pods read a copy is made anew. */
enum result owned_apply_original(struct world *world, struct cluster_id id,
                                 const struct cluster_spec *spec, const struct kube_type *type,
                                 const struct node *manifest, struct error *error);

/* If the manifest is a Secret's, masks its values in the error. */
void owned_hide_values(const struct node *manifest, struct error *error);
