/*
 * The key of the digests of a namespace's Secrets. It is random, and is kept in a Secret there, so
 * only those can test a guess against a digest who may read the values anyway.
 */
#pragma once

#include "sync/kube/objects.h"

#define DIGEST_KEY_SECRET "flinksync-digest-key"

/*
 * A stored key lasts as long as the process. With `may_create`, a missing one is made; if the
 * namespace is missing too, `digest_key_store` has to follow, and the first to store one wins.
 */
enum kube_result digest_key_get(struct kube *kube, const char *namespace, bool may_create,
                                const char **key, struct error *error);

/* False if a digest that was made earlier may have another key than the one that is stored. */
bool digest_key_is_firm(const char *namespace);

/* Makes sure that the key which this process goes by outlasts it. */
enum kube_result digest_key_store(struct kube *kube, const char *namespace, struct error *error);
