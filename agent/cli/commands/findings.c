#include "agent/cli/commands/findings.h"

#include <string.h>
#include <unistd.h>

#include "agent/view/output.h"
#include "render/base/text.h"
#include "render/base/utf8.h"
#include "render/mask/mask.h"
#include "render/yaml/source.h"

#define WIDEST_EXCERPT 200

static struct position shown(struct arena *arena, const struct spec_files *files,
                             struct position at)
{
    if (at.file != NULL) {
        at.file = spec_files_shown_path(arena, files, at.file);
    }
    return at;
}

static const char *line_at(struct arena *arena, const struct spec_files *files, struct position at)
{
    for (size_t i = 0; i < files->files.count; i++) {
        const struct source_file *file = &files->files.items[i];
        if (file->unreadable == NULL && text_equal(file->path, at.file)) {
            return source_line(arena, source_decode(arena, file->bytes, file->size), at.line);
        }
    }
    return NULL;
}

static void print_excerpt(FILE *stream, const char *line, struct position at, enum style style)
{
    SCOPED_BUFFER(indent);
    uint32_t column = 1;
    for (const char *each = line; *each != '\0' && column < at.column; each++) {
        /* Columns count characters, and a tab stays one so that the caret lines up. */
        if (utf8_starts_character(*each)) {
            buffer_add_char(&indent, *each == '\t' ? '\t' : ' ');
            column++;
        }
    }
    output_printf(stream, STYLE_FAINT, "%5u | ", at.line);
    output_printf(stream, STYLE_PLAIN, "%s\n", line);
    output_text(stream, STYLE_FAINT, "      | ");
    output_printf(stream, style, "%s^\n", buffer_text(&indent));
}

void findings_print(FILE *stream, const struct spec_files *files,
                    const struct diagnostics *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        SCOPED_ARENA(arena);
        struct diagnostic finding = findings->items[i];
        enum style style = finding.severity == SEVERITY_ERROR ? STYLE_BAD : STYLE_BUSY;
        const char *line = isatty(fileno(stream)) ? line_at(&arena, files, finding.at) : NULL;
        finding.at = shown(&arena, files, finding.at);
        finding.via = shown(&arena, files, finding.via);
        output_printf(stream, style, "%s\n",
                      output_one_line(&arena, diagnostic_text(&arena, &finding)));
        if (line != NULL && strlen(line) <= WIDEST_EXCERPT && !mask_hides_name(line) &&
            mask_text(&arena, line) == line) {
            print_excerpt(stream, line, finding.at, style);
        }
    }
}

/* In a workflow command, these characters are written as percent escapes. */
static const char *escaped(struct arena *arena, const char *text, const char *special)
{
    SCOPED_BUFFER(out);
    for (; *text != '\0'; text++) {
        if (strchr(special, *text) != NULL) {
            buffer_printf(&out, "%%%02X", (unsigned)*text);
        } else {
            buffer_add_char(&out, *text);
        }
    }
    return buffer_copy_to(&out, arena);
}

void findings_print_for_github(const struct diagnostics *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        SCOPED_ARENA(arena);
        const struct diagnostic *finding = &findings->items[i];
        struct diagnostic bare = {.message = finding->message, .via = finding->via};
        const char *place = "";
        if (finding->at.file != NULL) {
            place = arena_printf(&arena, " file=%s,line=%u,col=%u",
                                 escaped(&arena, finding->at.file, "%\r\n:,"), finding->at.line,
                                 finding->at.column);
        }
        output_printf(stdout, STYLE_PLAIN, "::%s%s::%s\n",
                      finding->severity == SEVERITY_ERROR ? "error" : "warning", place,
                      escaped(&arena, diagnostic_text(&arena, &bare), "%\r\n"));
    }
}

void findings_add_position(struct arena *arena, const struct spec_files *files, struct node *map,
                           struct position at)
{
    if (at.file != NULL) {
        map_set_string(arena, map, "file", shown(arena, files, at).file);
        map_set_integer(arena, map, "line", at.line);
        map_set_integer(arena, map, "column", at.column);
    }
}

struct node *findings_json(struct arena *arena, const struct spec_files *files,
                           const struct diagnostics *findings)
{
    struct node *list = node_list(arena);
    for (size_t i = 0; i < findings->count; i++) {
        const struct diagnostic *finding = &findings->items[i];
        struct node *item = node_map(arena);
        map_set_string(arena, item, "severity",
                       finding->severity == SEVERITY_ERROR ? "error" : "warning");
        findings_add_position(arena, files, item, finding->at);
        map_set_string(arena, item, "message", finding->message);
        if (finding->via.file != NULL) {
            findings_add_position(arena, files, map_ensure(arena, item, "via"), finding->via);
        }
        list_add(arena, list, item);
    }
    return list;
}
