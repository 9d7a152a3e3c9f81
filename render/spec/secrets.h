/*
 * The Secrets among a spec's manifests. Their values are in Git and in the Secrets themselves, and
 * never in a stored spec. That has a stub for each Secret, with a seal: a salted scrypt digest of
 * them all, by which a change is known. A stub's `data` is no map, so Kubernetes would refuse it.
 * Where pods read a Secret from Git, the agent has a key, and the seal is a keyed digest instead.
 *
 * The process remembers what it has sealed, so a stored spec has its values back once the same
 * values have been read from Git.
 */
#pragma once

#include "render/base/tree.h"
#include "render/spec/spec.h"

/* The seal of a stub, which must never be applied. NULL for any other manifest. */
const char *secret_stub_seal(const struct node *manifest);

/* NULL without a spec or a Secret. The first call for new values takes tens of milliseconds. */
const char *spec_seal(const struct cluster_spec *spec);

/* From now on, the process seals this spec's values with the key. */
void spec_key_seal(const struct cluster_spec *spec, const char *key);
bool seal_is_keyed(const char *seal);

/* Whether a stored spec holds a Secret in clear, as those of 0.1.0 do. */
bool secrets_in_stored_text(const char *text);

/* The rest is for render/spec. A spec's `secrets` are a seal, or all of them in clear as JSON. */

/* Leaves stubs without a seal in a sorted, resolved tree. NULL if it has no Secret. */
const char *secrets_take(struct arena *arena, struct node *resolved);

/* Puts them back, or else their seal. */
void secrets_put_back(struct arena *arena, struct node *resolved, const char *secrets);

/* Lasts as long as the process or, if it is a seal already, as `secrets`. Takes NULL. */
const char *secrets_seal(const char *secrets);

void secrets_key_seal(const char *secrets, const char *key);

/* Also true if that cannot be told without the key. */
bool secrets_equal(const char *left, const char *right);

/* The stored text with stubs for its Secrets. */
const char *secrets_withhold(struct arena *arena, const char *stored_text, const char *secrets);
