/*
 * Builds trees from libyaml's events. Its own loader lets duplicate keys pass, knows no merge keys,
 * and puts no bound on nesting or on aliases.
 */
#include <string.h>
#include <yaml.h>

#include "render/base/map_index.h"
#include "render/base/names.h"
#include "render/base/table.h"
#include "render/base/text.h"
#include "render/yaml/source.h"
#include "render/yaml/yaml.h"

struct yaml_reader {
    struct arena *home;
    const char *file;
    struct source_text text;
    yaml_parser_t parser;
    yaml_event_t event;
    bool ended;
    struct diagnostic failure;
    size_t aliased_nodes;
    size_t aliased_bytes;

    /* These belong to the document being read. */
    struct arena *arena;
    struct diagnostics *flaws;
    struct table anchors;
};

static void fail(struct yaml_reader *reader, struct position at, const char *message)
{
    reader->failure = (struct diagnostic){.at = at, .message = arena_text(reader->home, message)};
    reader->ended = true;
}

static struct position position_of(const struct yaml_reader *reader, yaml_mark_t mark)
{
    return (struct position){reader->file, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}

static void fail_on_encoding(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *message = "this is not UTF-8; save the file as UTF-8";
    if (text_contains(parser->problem, "control characters") && parser->problem_value != 0) {
        message = arena_printf(reader->home, "the control character U+%04X is not allowed in YAML",
                               (unsigned)parser->problem_value);
    }
    fail(reader, source_position(reader->file, reader->text, parser->problem_offset), message);
}

static void fail_on_syntax(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *message = arena_printf(reader->home, "not valid YAML: %s", parser->problem);
    if (parser->context != NULL) {
        message = arena_printf(reader->home, "%s %s that starts on line %zu", message,
                               parser->context, parser->context_mark.line + 1);
    }
    struct position at = position_of(reader, parser->problem_mark);
    if (text_contains(parser->problem, "could not find expected ':'")) {
        /* libyaml notices this only at the next token. */
        at = position_of(reader, parser->context_mark);
        message = "expected \"key: value\", with a space after the colon";
    }
    fail(reader, at, message);
    source_explain(reader->home, reader->text, &reader->failure);
}

static bool advance(struct yaml_reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) {
        return true;
    }
    if (reader->parser.error == YAML_MEMORY_ERROR) {
        memory_exhausted();
    } else if (reader->parser.error == YAML_READER_ERROR) {
        fail_on_encoding(reader);
    } else {
        fail_on_syntax(reader);
    }
    return false;
}

static struct position here(const struct yaml_reader *reader)
{
    return position_of(reader, reader->event.start_mark);
}

static bool check_depth(struct yaml_reader *reader, int depth)
{
    if (depth > YAML_DEEPEST_NESTING) {
        fail(reader, here(reader),
             arena_printf(reader->home, "nesting is deeper than the limit of %d levels",
                          YAML_DEEPEST_NESTING));
    }
    return !reader->ended;
}

static void check_tag(struct yaml_reader *reader, const yaml_char_t *tag)
{
    static const char *const known[] = {"!",           YAML_STR_TAG,  YAML_INT_TAG, YAML_FLOAT_TAG,
                                        YAML_BOOL_TAG, YAML_NULL_TAG, YAML_SEQ_TAG, YAML_MAP_TAG,
                                        NULL};
    if (tag != NULL && !names_contain(known, (const char *)tag)) {
        diagnostics_error(reader->arena, reader->flaws, here(reader),
                          "this tag has no meaning here; write the value itself, in quotes if it "
                          "starts with \"!\"");
    }
}

static struct node *read_scalar(struct yaml_reader *reader)
{
    const char *value = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    size_t length = reader->event.data.scalar.length;
    check_tag(reader, reader->event.data.scalar.tag);
    if (strlen(value) != length) {
        diagnostics_error(reader->arena, reader->flaws, here(reader),
                          "a value cannot hold the character NUL");
    }
    struct node *node = node_string(reader->arena, arena_text_sized(reader->arena, value, length));
    bool is_bare = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (tag == NULL ? is_bare : !text_equal(tag, YAML_STR_TAG) && !text_equal(tag, "!")) {
        node->kind = scalar_kind(value);
    }
    return node;
}

/* Counts what an alias expands to, and stops at the first limit. */
static bool charge(struct yaml_reader *reader, const struct node *node, int depth)
{
    reader->aliased_nodes++;
    reader->aliased_bytes += node_is_scalar(node) ? strlen(node->text) : 0;
    if (reader->aliased_nodes > YAML_MAX_ALIASED_NODES ||
        reader->aliased_bytes > YAML_MAX_ALIASED_BYTES) {
        fail(reader, here(reader),
             arena_printf(reader->home, "aliases expand past the limit of %d values or %d MiB",
                          YAML_MAX_ALIASED_NODES, YAML_MAX_ALIASED_BYTES / 1024 / 1024));
    }
    bool fits = check_depth(reader, depth);
    for (size_t i = 0; fits && i < list_count(node); i++) {
        fits = charge(reader, node->items[i], depth + 1);
    }
    for (size_t i = 0; fits && i < map_count(node); i++) {
        reader->aliased_bytes += strlen(node->entries[i].key);
        fits = charge(reader, node->entries[i].value, depth + 1);
    }
    return fits;
}

static struct node *read_alias(struct yaml_reader *reader, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct node *target = table_get(&reader->anchors, name);
    if (target == NULL) {
        /* Neither this nor a tag is quoted, since it may be a password that lacks its quotes. */
        fail(reader, here(reader),
             "no anchor of this name ends before this alias in the same document; quote a value "
             "that starts with \"*\"");
        return NULL;
    }
    return charge(reader, target, depth) ? node_copy(reader->arena, target) : NULL;
}

static struct node *read_node(struct yaml_reader *reader, int depth);

static struct node *read_list(struct yaml_reader *reader, int depth)
{
    struct node *list = node_list(reader->arena);
    check_tag(reader, reader->event.data.sequence_start.tag);
    while (!reader->ended && advance(reader) && reader->event.type != YAML_SEQUENCE_END_EVENT) {
        list_add(reader->arena, list, read_node(reader, depth + 1));
    }
    return list;
}

/* Keys that the map has, or that an earlier source brought, win. */
static void merge_into(struct yaml_reader *reader, struct node *map, const struct node *source)
{
    for (size_t i = 0; i < list_count(source); i++) {
        merge_into(reader, map, source->items[i]);
    }
    if (node_is_scalar(source)) {
        diagnostics_error(reader->arena, reader->flaws, source->at,
                          "\"<<\" merges a map or a list of maps, such as *defaults");
    }
    for (size_t i = 0; i < map_count(source) && map->count <= YAML_MAX_KEYS; i++) {
        if (map_entry(map, source->entries[i].key) == NULL) {
            map_append(reader->arena, map, source->entries[i]);
        }
    }
}

static void add_entry(struct yaml_reader *reader, struct node *map, struct map_index *keys,
                      const struct node *key, struct node *value)
{
    if (!node_is_scalar(key)) {
        diagnostics_error(reader->arena, reader->flaws, key->at,
                          "a key must be text; if this is a {{ }} placeholder, put it in quotes");
        return;
    }
    const struct entry *earlier = map_index_entry(keys, key->text);
    if (earlier != NULL) {
        diagnostics_error(reader->arena, reader->flaws, key->at,
                          "duplicate key \"%s\", first given on line %u; keep one of them",
                          key->text, earlier->at.line);
        return;
    }
    map_append(reader->arena, map, (struct entry){key->text, value, key->at});
}

static bool is_at_merge_key(const struct yaml_reader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT &&
           reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           text_equal((const char *)reader->event.data.scalar.value, "<<");
}

static struct node *read_map(struct yaml_reader *reader, int depth)
{
    struct node *map = node_map(reader->arena);
    struct node merged = {.kind = NODE_LIST};
    SCOPED_MAP_INDEX(keys, map);
    check_tag(reader, reader->event.data.mapping_start.tag);
    while (map->count <= YAML_MAX_KEYS && advance(reader) &&
           reader->event.type != YAML_MAPPING_END_EVENT) {
        bool is_merge = is_at_merge_key(reader);
        struct node *key = read_node(reader, depth + 1);
        struct node *value = key != NULL && advance(reader) ? read_node(reader, depth + 1) : NULL;
        if (value == NULL) {
            return NULL;
        }
        if (is_merge) {
            list_add(reader->arena, &merged, value);
        } else {
            add_entry(reader, map, &keys, key, value);
        }
    }
    merge_into(reader, map, &merged);
    if (map->count > YAML_MAX_KEYS) {
        fail(reader, here(reader),
             arena_printf(reader->home, "a map has more than the limit of %d keys", YAML_MAX_KEYS));
    }
    return map;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    default:
        return (const char *)event->data.mapping_start.anchor;
    }
}

/* Reads the node that starts at the current event. NULL after a failure. */
static struct node *read_node(struct yaml_reader *reader, int depth)
{
    if (!check_depth(reader, depth)) {
        return NULL;
    }
    if (reader->event.type == YAML_ALIAS_EVENT) {
        return read_alias(reader, depth);
    }
    struct position at = here(reader);
    const char *anchor = arena_text(reader->arena, anchor_of(&reader->event));
    struct node *node = NULL;
    if (reader->event.type == YAML_SCALAR_EVENT) {
        node = read_scalar(reader);
    } else if (reader->event.type == YAML_SEQUENCE_START_EVENT) {
        node = read_list(reader, depth);
    } else {
        node = read_map(reader, depth);
    }
    if (node == NULL || reader->ended) {
        return NULL;
    }
    node->at = at;
    /* An anchor counts only once its node is whole, so an alias cannot make a loop. */
    if (anchor != NULL) {
        table_put(&reader->anchors, anchor, node);
    }
    return node;
}

static void close_reader(void *subject)
{
    struct yaml_reader *reader = subject;
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

struct yaml_reader *yaml_open(struct arena *arena, const char *file, const char *bytes, size_t size)
{
    struct yaml_reader *reader = ARENA_NEW(arena, struct yaml_reader);
    reader->home = arena;
    reader->file = file;
    reader->text = source_join_surrogates(arena, source_decode(arena, bytes, size));
    if (!yaml_parser_initialize(&reader->parser)) {
        memory_exhausted();
    }
    arena_defer(arena, close_reader, reader);
    yaml_parser_set_encoding(&reader->parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)reader->text.bytes,
                                 reader->text.size);
    /* Some conflicts parse, as text that runs over several lines. */
    struct position conflict = source_find_conflict(file, reader->text);
    if (conflict.line != 0) {
        fail(reader, conflict,
             "a marker of a merge conflict was left in the file; finish the merge");
    }
    return reader;
}

struct node *yaml_next(struct yaml_reader *reader, struct arena *arena, struct diagnostics *flaws)
{
    do {
        if (reader->ended || !advance(reader) || reader->event.type == YAML_STREAM_END_EVENT) {
            reader->ended = true;
            return NULL;
        }
    } while (reader->event.type != YAML_DOCUMENT_START_EVENT);
    reader->arena = arena;
    reader->flaws = flaws;
    struct node *document = advance(reader) ? read_node(reader, 1) : NULL;
    table_release(&reader->anchors);
    return document;
}

const struct diagnostic *yaml_failure(const struct yaml_reader *reader)
{
    return reader->failure.message == NULL ? NULL : &reader->failure;
}

struct node *yaml_parse(struct arena *arena, const char *file, const char *bytes, size_t size,
                        struct error *error)
{
    SCOPED_ARENA(scratch);
    struct yaml_reader *reader = yaml_open(&scratch, file, bytes, size);
    struct diagnostics flaws = {0};
    struct node *result = node_null(arena);
    for (struct node *each = yaml_next(reader, arena, &flaws); each != NULL;
         each = yaml_next(reader, arena, &flaws)) {
        if (result->kind == NODE_NULL) {
            result = each;
        } else if (each->kind != NODE_NULL) {
            diagnostics_error(arena, &flaws, each->at, "only one document is expected here");
        }
    }
    const struct diagnostic *problem = flaws.count > 0 ? flaws.items : yaml_failure(reader);
    if (problem != NULL) {
        error_set(error, "%s", diagnostic_text(&scratch, problem));
        return NULL;
    }
    return result;
}
