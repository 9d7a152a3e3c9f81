/* Where a token comes from. It is asked for before each use, so that tokens can rotate. */
#pragma once

#include "render/base/arena.h"
#include "render/base/error.h"

struct token_source {
    const char *(*get)(void *context, struct arena *arena, struct error *error); /* may wait */
    void (*refused)(void *context); /* the last one was no good; may be NULL */
    void *context;
};

/* Borrows the path. */
struct token_source token_source_for_file(const char *path);
