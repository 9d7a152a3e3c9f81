#include "render/diagnostics.h"

const char *position_text(struct arena *arena, struct position at)
{
    if (at.file == NULL) {
        return "(no file)";
    }
    return arena_printf(arena, "%s:%u:%u", at.file, at.line, at.column);
}

const char *diagnostic_text(struct arena *arena, const struct diagnostic *diagnostic)
{
    const char *text = diagnostic->message;
    if (diagnostic->severity == SEVERITY_WARNING) {
        text = arena_printf(arena, "warning: %s", text);
    }
    if (diagnostic->at.file != NULL) {
        text = arena_printf(arena, "%s: %s", position_text(arena, diagnostic->at), text);
    }
    if (diagnostic->via.file != NULL) {
        text = arena_printf(arena, "%s (for the cluster at %s)", text,
                            position_text(arena, diagnostic->via));
    }
    return text;
}

void diagnostics_add(struct arena *arena, struct diagnostics *list, struct diagnostic diagnostic)
{
    *ARENA_PUSH(arena, list->items, list->count) = diagnostic;
    if (diagnostic.severity == SEVERITY_ERROR) {
        list->error_count++;
    }
}

bool diagnostics_error(struct arena *arena, struct diagnostics *list, struct position at,
                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    diagnostics_add(arena, list, (struct diagnostic){.at = at, .message = message});
    return false;
}
