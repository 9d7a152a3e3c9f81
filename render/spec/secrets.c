#include "render/spec/secrets.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "render/base/digest.h"
#include "render/base/json.h"
#include "render/base/table.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/mask/mask.h"

/* Stored seals depend on this, on the costs below and on the JSON that `secrets_take` makes. */
#define SEAL_PREFIX "scrypt:"
#define KEYED_PREFIX "hmac:"

/* Each guess at a value takes 16 MiB. */
enum {
    SCRYPT_COST = 1 << 14,
    SCRYPT_BLOCK_SIZE = 8,
    SEAL_BYTES = 16,
};

/* Kept for the life of the process: a rollback may need values that Git has no longer. */
static struct {
    struct arena arena;
    struct table seal_by_secrets;
    struct table secrets_by_seal;
} sealed;

bool seal_is_keyed(const char *seal)
{
    return text_starts_with(seal, KEYED_PREFIX);
}

static bool is_seal(const char *secrets)
{
    return text_starts_with(secrets, SEAL_PREFIX) || seal_is_keyed(secrets);
}

const char *secret_stub_seal(const struct node *manifest)
{
    const char *data = map_string(manifest, "data");
    return is_seal(data) && manifest_is_secret(manifest) ? data : NULL;
}

/* Even annotations may repeat a value, so nothing but the name is kept. */
static struct node *stub_for(struct arena *arena, const struct node *secret, const char *seal)
{
    struct node *stub = node_map(arena);
    map_set(arena, stub, "apiVersion", map_get(secret, "apiVersion"));
    map_set_string(arena, stub, "data", seal);
    map_set_string(arena, stub, "kind", "Secret");
    tree_set(arena, stub, "metadata.name", node_find(secret, "metadata.name"));
    return stub;
}

const char *secrets_take(struct arena *arena, struct node *resolved)
{
    const struct node *manifests = map_get(resolved, "manifests");
    struct node *secrets = node_map(arena);
    const char *seal = NULL;
    for (size_t i = 0; i < map_count(manifests); i++) {
        struct entry *entry = &manifests->entries[i];
        if (manifest_is_secret(entry->value)) {
            seal = text_or(secret_stub_seal(entry->value), seal);
            map_append(arena, secrets, *entry);
            entry->value = stub_for(arena, entry->value, SEAL_PREFIX);
        }
    }
    if (secrets->count == 0 || seal != NULL) {
        return seal;
    }
    map_set(arena, secrets, "namespace", map_get(resolved, "namespace"));
    map_set(arena, secrets, "name", map_get(resolved, "name"));
    return json_text(arena, secrets);
}

static const char *in_clear_if_known(const char *secrets)
{
    return is_seal(secrets) ? text_or(table_get(&sealed.secrets_by_seal, secrets), secrets)
                            : secrets;
}

void secrets_put_back(struct arena *arena, struct node *resolved, const char *secrets)
{
    secrets = in_clear_if_known(secrets);
    const struct node *known = is_seal(secrets) ? NULL : json_try_parse(arena, secrets);
    const struct node *manifests = map_get(resolved, "manifests");
    for (size_t i = 0; i < map_count(manifests); i++) {
        struct entry *entry = &manifests->entries[i];
        struct node *secret = map_get(known, entry->key);
        if (secret != NULL) {
            entry->value = secret;
        } else if (manifest_is_secret(entry->value)) {
            entry->value = stub_for(arena, entry->value, secrets_seal(secrets));
        }
    }
}

/* Every process must come to the same seal, so the salt is the cluster's name. */
static const char *compute_seal(struct arena *arena, const char *secrets)
{
    SCOPED_ARENA(scratch);
    const struct node *tree = json_try_parse(&scratch, secrets);
    const char *salt =
        arena_printf(&scratch, "flinksync/%s/%s", text_or(map_string(tree, "namespace"), ""),
                     text_or(map_string(tree, "name"), ""));
    unsigned char digest[SEAL_BYTES];
    if (EVP_PBE_scrypt(secrets, strlen(secrets), (const unsigned char *)salt, strlen(salt),
                       SCRYPT_COST, SCRYPT_BLOCK_SIZE, 1, 0, digest, sizeof(digest)) != 1) {
        memory_exhausted();
    }
    return arena_printf(arena, SEAL_PREFIX "%s", digest_hex(&scratch, digest, sizeof(digest)));
}

static void remember(const char *secrets, const char *seal)
{
    table_put(&sealed.seal_by_secrets, secrets, (void *)seal);
    table_put(&sealed.secrets_by_seal, seal, arena_text(&sealed.arena, secrets));
}

const char *secrets_seal(const char *secrets)
{
    secrets = in_clear_if_known(secrets);
    if (secrets == NULL || is_seal(secrets)) {
        return secrets;
    }
    const char *seal = table_get(&sealed.seal_by_secrets, secrets);
    if (seal == NULL) {
        seal = compute_seal(&sealed.arena, secrets);
        remember(secrets, seal);
    }
    return seal;
}

/* The seal without a key stays known, since a stored spec may still have it. */
void secrets_key_seal(const char *secrets, const char *key)
{
    if (secrets != NULL && !is_seal(secrets) && !seal_is_keyed(secrets_seal(secrets))) {
        SCOPED_ARENA(scratch);
        remember(secrets, arena_printf(&sealed.arena, KEYED_PREFIX "%s",
                                       digest_keyed(&scratch, key, secrets, strlen(secrets))));
    }
}

/* Sealing is slow, so it is the last resort. */
bool secrets_equal(const char *left, const char *right)
{
    left = in_clear_if_known(left);
    right = in_clear_if_known(right);
    if (left == NULL || right == NULL || is_seal(left) == is_seal(right)) {
        return text_equal(left, right);
    }
    const char *stored = is_seal(left) ? left : right;
    const char *fresh = secrets_seal(is_seal(left) ? right : left);
    return text_equal(stored, fresh) || (seal_is_keyed(stored) && !seal_is_keyed(fresh));
}

const char *secrets_withhold(struct arena *arena, const char *stored_text, const char *secrets)
{
    SCOPED_ARENA(scratch);
    const struct node *document = json_try_parse(&scratch, stored_text);
    const struct node *manifests = map_get(document, "manifests");
    for (size_t i = 0; i < list_count(manifests); i++) {
        if (manifest_is_secret(manifests->items[i])) {
            manifests->items[i] = stub_for(&scratch, manifests->items[i], secrets_seal(secrets));
        }
    }
    return json_text(arena, document);
}

bool secrets_in_stored_text(const char *text)
{
    SCOPED_ARENA(scratch);
    const struct node *manifests = text_contains(text, "\"Secret\"")
                                       ? map_get(json_try_parse(&scratch, text), "manifests")
                                       : NULL;
    for (size_t i = 0; i < list_count(manifests); i++) {
        const struct node *manifest = list_at(manifests, i);
        if (manifest_is_secret(manifest) && secret_stub_seal(manifest) == NULL) {
            return true;
        }
    }
    return false;
}
