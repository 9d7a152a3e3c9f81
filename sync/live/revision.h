/*
 * A stored release: the ControllerRevision <name>-r<number>, which never changes. It holds what a
 * lost record is rebuilt from, and the parts as they were rendered, so that a part which is made
 * again by a newer flinksync is the same as before. Pure.
 */
#pragma once

#include "sync/kube/objects.h"
#include "sync/model/observed.h"

#define REVISION_FORMAT 1

/* Spares the search for Secrets, which 0.1.0 stored, from fetching those that were made since. */
#define LABEL_NO_SECRETS "flinksync.dev/no-secrets"

/* The name lives in the arena. */
struct kube_ref revision_ref(struct arena *arena, struct cluster_id id, int number);

struct release_identity revision_identity(const struct release *release);

/* Renders all of the release's parts into it. */
struct node *revision_new(struct arena *arena, struct cluster_id id, const struct release *release);

/* NULL if it cannot be read, as with a newer format. */
const struct stored_release *revision_read(struct arena *arena, const struct node *revision);

/* False for one that an earlier release of the same number has left behind. */
bool revision_is_of(const struct node *revision, const struct release *release);

/* A part's manifest, with that many TaskManagers; or NULL. It borrows from the revision. */
struct node *revision_part(struct arena *arena, const struct node *revision, enum release_part part,
                           int replicas);
