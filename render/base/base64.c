#include "render/base/base64.h"

#include <openssl/evp.h>
#include <stdbool.h>
#include <string.h>

const char *base64_encode(struct arena *arena, const void *bytes, size_t size)
{
    unsigned char *text = arena_alloc(arena, size / 3 * 4 + 5);
    (void)EVP_EncodeBlock(text, bytes, (int)size);
    return (const char *)text;
}

const char *base64_decode(struct arena *arena, const char *text, size_t *size)
{
    int length = (int)strlen(text);
    unsigned char *out = arena_alloc(arena, (size_t)length + 4);
    int written = 0;
    int tail = 0;
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    if (context == NULL) {
        memory_exhausted();
    }
    EVP_DecodeInit(context);
    bool ok = EVP_DecodeUpdate(context, out, &written, (const unsigned char *)text, length) >= 0 &&
              EVP_DecodeFinal(context, out + written, &tail) >= 0;
    EVP_ENCODE_CTX_free(context);
    out[written + tail] = '\0';
    if (size != NULL) {
        *size = (size_t)written + (size_t)tail;
    }
    return ok ? (const char *)out : NULL;
}
