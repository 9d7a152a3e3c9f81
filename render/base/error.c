#include "render/base/error.h"

#include <stdarg.h>
#include <stdlib.h>

#include "render/base/buffer.h"

static void replace_message(struct error *error, const struct buffer *message)
{
    free(error->message);
    error->message = memory_copy_text(buffer_text(message));
}

bool error_set(struct error *error, const char *format, ...)
{
    SCOPED_BUFFER(message);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    replace_message(error, &message);
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    SCOPED_BUFFER(message);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&message, format, arguments);
    va_end(arguments);
    if (error->message != NULL) {
        buffer_printf(&message, ": %s", error->message);
    }
    replace_message(error, &message);
    return false;
}

void error_clear(struct error *error)
{
    free(error->message);
    error->message = NULL;
}
