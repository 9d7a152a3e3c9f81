#include "render/spec/fields.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "render/base/names.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/base/units.h"
#include "render/spec/kubernetes.h"
#include "render/yaml/expand.h"

struct decoder {
    struct report *report;
    struct arena *arena;
    bool is_partial;
};

static struct node *refuse(const struct decoder *decoder, const struct field *field,
                           const struct node *value, const char *expected)
{
    report_error(decoder->report, value->at, "%s must be %s, not %s", field->path, expected,
                 report_value(decoder->arena, value));
    return NULL;
}

static struct node *decode_integer(const struct decoder *decoder, const struct field *field,
                                   const struct node *value)
{
    int64_t number = 0;
    if (!text_to_integer(scalar_text(value), &number)) {
        return refuse(decoder, field, value, "a whole number");
    }
    if (number == 0 && field->minimum > 0 && strcasestr(field->path, "replicas") != NULL) {
        report_error(decoder->report, value->at,
                     "%s cannot be 0; to stop a job and keep its state, set job.state: suspended",
                     field->path);
        return NULL;
    }
    if (number < field->minimum || (field->maximum != 0 && number > field->maximum)) {
        return refuse(decoder, field, value,
                      arena_printf(decoder->arena, "from %" PRId64 " to %" PRId64, field->minimum,
                                   field->maximum));
    }
    return scalar_at(decoder->arena, value, NODE_NUMBER,
                     node_integer(decoder->arena, number)->text);
}

static struct node *decode_count_or_percent(const struct decoder *decoder,
                                            const struct field *field, const struct node *value)
{
    const char *text = text_or(scalar_text(value), "");
    size_t digits = strspn(text, "0123456789");
    if (digits > 0 && strcmp(text + digits, "%") == 0) {
        return strtol(text, NULL, 10) <= 100 ? (struct node *)value
                                             : refuse(decoder, field, value, "at most 100%");
    }
    return decode_integer(decoder, field, value);
}

static struct node *decode_choice(const struct decoder *decoder, const struct field *field,
                                  const struct node *value)
{
    const char *text = text_or(scalar_text(value), "");
    for (const char *const *choice = field->choices; *choice != NULL; choice++) {
        if (strcasecmp(text, *choice) == 0) {
            return scalar_at(decoder->arena, value, NODE_STRING, *choice);
        }
    }
    report_error(decoder->report, value->at, "%s must be %s, not %s%s", field->path,
                 names_text(decoder->arena, field->choices), report_value(decoder->arena, value),
                 name_suggestion(decoder->arena, names_closest(field->choices, text)));
    return NULL;
}

static bool is_bare_number(const char *text)
{
    return text[strspn(text, "0123456789.")] == '\0';
}

/* The kept spelling of a value with a unit, or NULL. */
static const char *respell(struct arena *arena, const struct field *field, enum field_type type,
                           const char *text)
{
    int64_t amount = 0;
    int version = 0;
    bool is_good = false;
    switch (type) {
    case FIELD_DURATION:
        /* Flink would take a bare 600 for milliseconds, which is seldom what was meant. */
        is_good = duration_parse(text, &amount) && amount >= field->minimum &&
                  (amount == 0 || !is_bare_number(text));
        return is_good ? duration_flink_text(arena, amount) : NULL;
    case FIELD_MEMORY:
        is_good = memory_parse(text, &amount) && amount > 0;
        return is_good ? quantity_text(arena, amount * 1000) : NULL;
    case FIELD_CPU:
        is_good = quantity_parse(text, &amount) && amount > 0 &&
                  (is_bare_number(text) || text_ends_with(text, "m"));
        return is_good ? quantity_text(arena, amount) : NULL;
    case FIELD_QUANTITY:
        return quantity_parse(text, &amount) ? quantity_text(arena, amount) : NULL;
    default:
        return version_parse(text, &version) ? version_text(arena, version) : NULL;
    }
}

static struct node *decode_amount(const struct decoder *decoder, const struct field *field,
                                  enum field_type type, const struct node *value)
{
    static const char *const expected[] = {
        [FIELD_DURATION] = "a duration such as 30s, 10m or 6h",
        [FIELD_MEMORY] = "a size such as 2048m, 2g or 2Gi",
        [FIELD_CPU] = "a number of cores such as 2, 0.5 or 500m",
        [FIELD_QUANTITY] = "a quantity such as 10Gi",
        [FIELD_VERSION] = "a version such as \"2.1\" or v2_1",
    };
    const char *given = text_or(scalar_text(value), "");
    millis span = 0;
    if (type == FIELD_DURATION && !is_bare_number(given) && duration_parse(given, &span) &&
        span < field->minimum) {
        return refuse(decoder, field, value,
                      arena_printf(decoder->arena, "at least %s",
                                   duration_text(decoder->arena, field->minimum)));
    }
    const char *text = respell(decoder->arena, field, type, given);
    return text == NULL ? refuse(decoder, field, value, expected[type])
                        : scalar_at(decoder->arena, value, NODE_STRING, text);
}

static bool is_ignored(const struct decoder *decoder, const struct node *value)
{
    return value->kind == NODE_NULL || (decoder->is_partial && template_has_reference(value));
}

static struct node *decode_text_list(const struct decoder *decoder, const struct field *field,
                                     const struct node *value)
{
    if (value->kind != NODE_LIST) {
        return refuse(decoder, field, value, "a list, such as [--topic, orders]");
    }
    struct node *list = scalar_at(decoder->arena, value, NODE_LIST, NULL);
    for (size_t i = 0; i < value->count; i++) {
        const struct node *item = value->items[i];
        if (node_is_scalar(item) && item->kind != NODE_NULL) {
            list_add(decoder->arena, list,
                     scalar_at(decoder->arena, item, NODE_STRING, item->text));
        } else if (!decoder->is_partial) {
            report_error(decoder->report, item->at,
                         "each of %s must be text, not %s; put it in quotes", field->path,
                         report_value(decoder->arena, item));
        }
    }
    return list->count == 0 ? NULL : list;
}

static struct node *decode_map_value(const struct decoder *decoder, const struct field *field,
                                     const struct entry *entry)
{
    static const char *const names[] = {"cpu", "memory", "ephemeral-storage", NULL};
    static const enum field_type types[] = {FIELD_CPU, FIELD_MEMORY, FIELD_QUANTITY};
    struct field inner = {.path = arena_printf(decoder->arena, "%s.%s", field->path, entry->key)};
    if (field->type == FIELD_TEXT_MAP) {
        return node_is_scalar(entry->value)
                   ? scalar_at(decoder->arena, entry->value, NODE_STRING, entry->value->text)
                   : refuse(decoder, &inner, entry->value, "text");
    }
    int known = text_index(entry->key, names, ARRAY_LENGTH(types));
    if (known < 0 && strchr(entry->key, '/') == NULL &&
        !text_starts_with(entry->key, "hugepages-")) {
        report_error(decoder->report, entry->at, "unknown resource \"%s\"%s", entry->key,
                     name_suggestion(decoder->arena, names_closest(names, entry->key)));
        return NULL;
    }
    return decode_amount(decoder, &inner, known < 0 ? FIELD_QUANTITY : types[known], entry->value);
}

static struct node *decode_map(const struct decoder *decoder, const struct field *field,
                               const struct node *value)
{
    struct node *map = scalar_at(decoder->arena, value, NODE_MAP, NULL);
    for (size_t i = 0; i < value->count; i++) {
        struct entry entry = value->entries[i];
        entry.value =
            is_ignored(decoder, entry.value) ? NULL : decode_map_value(decoder, field, &entry);
        if (entry.value != NULL) {
            map_append(decoder->arena, map, entry);
        }
    }
    return map->count == 0 ? NULL : map;
}

static struct node *decode_object_list(const struct decoder *decoder, const struct field *field,
                                       const struct node *value)
{
    if (value->kind != NODE_LIST) {
        return refuse(decoder, field, value, "a list");
    }
    for (size_t i = 0; i < value->count; i++) {
        if (value->items[i]->kind != NODE_MAP) {
            return refuse(decoder, field, value->items[i], "a list of maps");
        }
    }
    return value->count == 0 || decoder->is_partial ? NULL
                                                    : kubernetes_retype(decoder->report, value);
}

static struct node *decode_block(const struct decoder *decoder, const char *path,
                                 const struct node *block);

static struct node *decode_any_map(const struct decoder *decoder, const struct field *field,
                                   const struct node *value)
{
    if (value->kind != NODE_MAP) {
        return refuse(decoder, field, value, "a map");
    }
    if (field_is_block(field)) {
        return decode_block(decoder, field->path, value);
    }
    if (field->type == FIELD_FREE_MAP) {
        return tree_clone(decoder->arena, value);
    }
    if (field->type == FIELD_OBJECT) {
        return decoder->is_partial ? NULL : kubernetes_retype(decoder->report, value);
    }
    return decode_map(decoder, field, value);
}

static struct node *decode_value(const struct decoder *decoder, const struct field *field,
                                 const struct node *value)
{
    bool truth = false;
    switch (field->type) {
    case FIELD_TEXT:
        if (!node_is_scalar(value)) {
            return refuse(decoder, field, value, "text");
        }
        return value->text[0] == '\0' ? NULL
                                      : scalar_at(decoder->arena, value, NODE_STRING, value->text);
    case FIELD_INTEGER:
        return decode_integer(decoder, field, value);
    case FIELD_BOOLEAN:
        if (!boolean_parse(text_or(scalar_text(value), ""), &truth)) {
            return refuse(decoder, field, value, "true or false");
        }
        return scalar_at(decoder->arena, value, NODE_BOOL, truth ? "true" : "false");
    case FIELD_CHOICE:
        return decode_choice(decoder, field, value);
    case FIELD_COUNT_OR_PERCENT:
        return decode_count_or_percent(decoder, field, value);
    case FIELD_DURATION:
    case FIELD_MEMORY:
    case FIELD_CPU:
    case FIELD_QUANTITY:
    case FIELD_VERSION:
        return decode_amount(decoder, field, field->type, value);
    case FIELD_TEXT_LIST:
        return decode_text_list(decoder, field, value);
    case FIELD_OBJECT_LIST:
        return decode_object_list(decoder, field, value);
    default:
        return decode_any_map(decoder, field, value);
    }
}

static const struct field *field_in(const char *parent, const char *name)
{
    for (const struct field *field = spec_fields; name != NULL && field->path != NULL; field++) {
        if (text_equal(field_name_in(field, parent), name)) {
            return field;
        }
    }
    return NULL;
}

/* Reports the key, and gives the field that it is a near miss of, or NULL. */
static const struct field *report_unknown(const struct decoder *decoder, const char *parent,
                                          const struct entry *entry)
{
    struct suggestion suggestion = {.typed = entry->key};
    const char *elsewhere = NULL;
    for (const struct field *field = spec_fields; field->path != NULL; field++) {
        const char *dot = strrchr(field->path, '.');
        if (field_name_in(field, parent) != NULL) {
            suggestion_offer(&suggestion, field_name_in(field, parent));
        } else if (text_equal(dot == NULL ? field->path : dot + 1, entry->key) &&
                   (elsewhere == NULL ||
                    text_starts_with(field->path, text_or(parent, "taskManager")))) {
            elsewhere = field->path;
        }
    }
    const char *advice = name_suggestion(decoder->arena, suggestion.best);
    if (suggestion.best == NULL && elsewhere != NULL) {
        advice = arena_printf(decoder->arena, "; did you mean spec.%s?", elsewhere);
    } else if (suggestion.best == NULL && strchr(entry->key, '.') != NULL) {
        advice = "; Flink's own keys go under spec.flinkConfiguration";
    }
    report_error(decoder->report, entry->at, "unknown field \"%s\"%s", entry->key, advice);
    return field_in(parent, suggestion.best);
}

static struct node *decode_block(const struct decoder *decoder, const char *path,
                                 const struct node *block)
{
    struct node *decoded = scalar_at(decoder->arena, block, NODE_MAP, NULL);
    for (size_t i = 0; i < map_count(block); i++) {
        struct entry entry = block->entries[i];
        const struct field *field = field_in(path, entry.key);
        if (field == NULL && decoder->is_partial && entry.key[0] == '$') {
            continue;
        }
        /* A near miss is read as what it meant, so that it is not also reported as missing. */
        field = field != NULL ? field : report_unknown(decoder, path, &entry);
        if (field == NULL || is_ignored(decoder, entry.value)) {
            continue;
        }
        entry.key = field_name_in(field, path);
        entry.value = decode_value(decoder, field, entry.value);
        if (entry.value != NULL && map_entry(decoded, entry.key) == NULL) {
            map_append(decoder->arena, decoded, entry);
        }
    }
    return decoded;
}

struct node *decode_spec(struct report *report, const struct node *spec, bool is_partial)
{
    struct decoder decoder = {.report = report, .arena = report->arena, .is_partial = is_partial};
    return decode_block(&decoder, "", spec);
}

void decode_add_defaults(struct arena *arena, struct node *spec, bool is_operators,
                         bool is_session_job)
{
    struct report unused = {.arena = arena};
    struct decoder decoder = {.report = &unused, .arena = arena};
    const char *absent_block = NULL;
    for (const struct field *field = spec_fields; field->path != NULL; field++) {
        if (field->type == FIELD_OPTIONAL_BLOCK && map_get(spec, field->path) == NULL) {
            absent_block = field->path;
        }
        const char *text =
            is_operators ? text_or(field->operator_fallback, field->fallback) : field->fallback;
        if (text == NULL || (absent_block != NULL && field_name_in(field, absent_block) != NULL) ||
            !field_is_for(field, is_session_job) || node_find(spec, field->path) != NULL) {
            continue;
        }
        tree_set(arena, spec, field->path, decode_value(&decoder, field, node_string(arena, text)));
    }
}
