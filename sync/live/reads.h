/* Adds to Git's specs what only Kubernetes can tell of the objects that their pods read. */
#pragma once

#include "render/catalog/catalog.h"
#include "sync/kube/objects.h"

/*
 * Gives each Secret its keyed digest, where the rights allow, and marks the objects that another
 * tool has filled with something else. Replaces the catalog's specs by ones that the arena holds.
 * What is not settled is asked again at a later call, but not often. False for an error that may
 * pass; the specs must not be acted on then.
 */
bool reads_bind(struct kube *kube, struct arena *arena, struct catalog *catalog, bool may_write,
                struct error *error);

/* Has the process learn, from the live copies, the content that only a stored spec names. */
void reads_recall(struct kube *kube, const struct cluster_spec *spec);
