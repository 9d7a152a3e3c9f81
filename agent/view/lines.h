/* A list of sentences, in an arena. Zeroed is empty. */
#pragma once

#include "render/base/arena.h"

struct lines {
    const char **items;
    size_t count;
};

void lines_add(struct arena *arena, struct lines *lines, const char *format, ...) PRINTF_LIKE(3, 4);

const char *lines_joined(struct arena *arena, const struct lines *lines, const char *separator);

/* "a, b and 7 more": at most `most` of them by name. */
const char *lines_sample(struct arena *arena, const struct lines *lines, size_t most);

/* "1 cluster", "3 clusters". */
const char *count_text(struct arena *arena, size_t count, const char *noun);
