#include "agent/view/lines.h"

#include "render/base/buffer.h"

void lines_add(struct arena *arena, struct lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    *ARENA_PUSH(arena, lines->items, lines->count) = line;
}

const char *lines_joined(struct arena *arena, const struct lines *lines, const char *separator)
{
    SCOPED_BUFFER(text);
    for (size_t i = 0; i < lines->count; i++) {
        buffer_printf(&text, "%s%s", i > 0 ? separator : "", lines->items[i]);
    }
    return buffer_copy_to(&text, arena);
}

const char *lines_sample(struct arena *arena, const struct lines *lines, size_t most)
{
    if (lines->count <= most) {
        return lines_joined(arena, lines, ", ");
    }
    struct lines first = {lines->items, most};
    return arena_printf(arena, "%s and %zu more", lines_joined(arena, &first, ", "),
                        lines->count - most);
}

const char *count_text(struct arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}
