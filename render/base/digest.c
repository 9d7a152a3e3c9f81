#include "render/base/digest.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

const char *digest_hex(struct arena *arena, const unsigned char *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    char *text = arena_alloc(arena, 2 * length + 1);
    for (size_t i = 0; i < length; i++) {
        text[2 * i] = digits[bytes[i] / 16];
        text[2 * i + 1] = digits[bytes[i] % 16];
    }
    return text;
}

const char *digest_of_text(struct arena *arena, const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)text, strlen(text), digest);
    return digest_hex(arena, digest, sizeof(digest));
}

const char *digest_keyed(struct arena *arena, const char *key, const char *bytes, size_t length)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)bytes, length, digest,
             NULL) == NULL) {
        memory_exhausted();
    }
    return digest_hex(arena, digest, sizeof(digest));
}
