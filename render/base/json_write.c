#include "render/base/json.h"

#include "render/base/utf8.h"

enum {
    COMPACT = -1,
};

/* The API server reads apply bodies as YAML, which refuses or folds these when they stand bare. */
static bool needs_unicode_escape(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 ||
           code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

/* Writes the character at `text`, and returns how many bytes it took. */
static size_t write_special_character(struct buffer *out, const char *text)
{
    size_t length = 0;
    uint32_t code = utf8_decode(text, &length);
    if (code == UTF8_NO_CHARACTER) {
        buffer_add(out, "\\ufffd");
        return 1;
    }
    if (code == '"' || code == '\\') {
        buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    } else if (code == '\n') {
        buffer_add(out, "\\n");
    } else if (code == '\t') {
        buffer_add(out, "\\t");
    } else if (needs_unicode_escape(code)) {
        buffer_printf(out, "\\u%04x", code);
    } else {
        buffer_add_sized(out, text, length);
    }
    return length;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void json_write_string(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    while (*text != '\0') {
        size_t plain = 0;
        while (is_plain(text[plain])) {
            plain++;
        }
        buffer_add_sized(out, text, plain);
        text += plain;
        if (*text != '\0') {
            text += write_special_character(out, text);
        }
    }
    buffer_add_char(out, '"');
}

static void start_line(struct buffer *out, int depth)
{
    if (depth == COMPACT) {
        return;
    }
    buffer_add_char(out, '\n');
    for (int i = 0; i < depth; i++) {
        buffer_add(out, "  ");
    }
}

static void write_value(struct buffer *out, const struct node *node, int depth);

static void write_collection(struct buffer *out, const struct node *node, int depth)
{
    bool is_map = node->kind == NODE_MAP;
    int inner = depth == COMPACT ? COMPACT : depth + 1;
    buffer_add_char(out, is_map ? '{' : '[');
    for (size_t i = 0; i < node->count; i++) {
        if (i > 0) {
            buffer_add_char(out, ',');
        }
        start_line(out, inner);
        if (is_map) {
            json_write_string(out, node->entries[i].key);
            buffer_add(out, depth == COMPACT ? ":" : ": ");
        }
        write_value(out, is_map ? node->entries[i].value : node->items[i], inner);
    }
    if (node->count > 0) {
        start_line(out, depth);
    }
    buffer_add_char(out, is_map ? '}' : ']');
}

static void write_value(struct buffer *out, const struct node *node, int depth)
{
    switch (node == NULL ? NODE_NULL : node->kind) {
    case NODE_NULL:
        buffer_add(out, "null");
        break;
    case NODE_BOOL:
        buffer_add(out, node_as_bool(node, false) ? "true" : "false");
        break;
    case NODE_NUMBER:
        buffer_add(out, node->text);
        break;
    case NODE_STRING:
        json_write_string(out, node->text);
        break;
    case NODE_LIST:
    case NODE_MAP:
        write_collection(out, node, depth);
        break;
    }
}

void json_write(struct buffer *out, const struct node *node)
{
    write_value(out, node, COMPACT);
}

void json_write_pretty(struct buffer *out, const struct node *node)
{
    write_value(out, node, 0);
    buffer_add_char(out, '\n');
}

char *json_text(struct arena *arena, const struct node *node)
{
    SCOPED_BUFFER(text);
    json_write(&text, node);
    return buffer_copy_to(&text, arena);
}
