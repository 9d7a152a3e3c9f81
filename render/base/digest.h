/* Digests, as hex digits. */
#pragma once

#include "render/base/arena.h"

const char *digest_hex(struct arena *arena, const unsigned char *bytes, size_t length);

/* SHA-256. Whoever sees it can test guesses at the text. */
const char *digest_of_text(struct arena *arena, const char *text);

/* HMAC-SHA-256. Without the key, nobody can. */
const char *digest_keyed(struct arena *arena, const char *key, const char *bytes, size_t length);
