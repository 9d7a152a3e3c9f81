/* A string that grows. A zeroed `struct buffer` is empty and ready for use. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "render/base/arena.h"

struct buffer {
    char *bytes; /* NUL-terminated, or NULL while nothing has been added */
    size_t length;
    size_t capacity;
};

/* Declares a buffer that is released when it goes out of scope. */
#define SCOPED_BUFFER(name) CLEANUP(buffer_release) struct buffer name = {0}

void buffer_release(struct buffer *buffer);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_add_sized(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Keeps the first `length` bytes. */
void buffer_truncate(struct buffer *buffer, size_t length);

/* Never NULL. Borrowed until the buffer changes. */
const char *buffer_text(const struct buffer *buffer);
char *buffer_copy_to(const struct buffer *buffer, struct arena *arena);
