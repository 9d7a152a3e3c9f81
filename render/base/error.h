/*
 * The one error type. A function that can fail returns false (or NULL) and fills in the
 * `struct error` that it takes last. A message says what happened, to what, and what to do.
 */
#pragma once

#include <stdbool.h>

#include "render/base/memory.h"

struct error {
    char *message; /* NULL while there is no error */
};

/* Declares an error that is released when it goes out of scope. */
#define SCOPED_ERROR(name) CLEANUP(error_clear) struct error name = {0}

/* Replaces the message. Returns false, for `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "context: " before the message. Returns false. */
bool error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

void error_clear(struct error *error);
