/*
 * The key of the digests of a namespace's Secrets. It is random, and is kept in a Secret there, so
 * only those can test a guess against a digest who may read the values anyway.
 */
#pragma once

#include "sync/kube/objects.h"

#define DIGEST_KEY_SECRET "flinksync-digest-key"

/*
 * The key lasts as long as the process. With `may_create`, a missing one is made; if the namespace
 * is missing too, `digest_key_store` has to follow.
 */
enum kube_result digest_key_get(struct kube *kube, const char *namespace, bool may_create,
                                const char **key, struct error *error);

/* Makes sure that the key which this process goes by outlasts it. */
enum kube_result digest_key_store(struct kube *kube, const char *namespace, struct error *error);
