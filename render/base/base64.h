#pragma once

#include "render/base/arena.h"

const char *base64_encode(struct arena *arena, const void *bytes, size_t size);

/* With a NUL after the bytes; NULL if the text is not base64. `size` may be NULL. */
const char *base64_decode(struct arena *arena, const char *text, size_t *size);
