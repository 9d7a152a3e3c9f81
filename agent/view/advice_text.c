#include <math.h>

#include "agent/view/advice.h"
#include "agent/view/forecast.h"
#include "agent/view/json.h"

#define LONGEST_REASON_IN_TABLE 100

/* To the second at first, and to the minute later. */
static const char *span_text(struct arena *arena, double seconds)
{
    if (!(seconds >= 0 && seconds < INT32_MAX)) {
        return NULL;
    }
    millis span = (millis)round(seconds) * SECOND;
    return span == 0 ? "0s"
                     : duration_text(arena, span < 10 * MINUTE ? span : span / MINUTE * MINUTE);
}

static const char *window_text(struct arena *arena, const struct node *advice)
{
    struct load_window window = load_window_from_json(map_get(advice, "window"));
    return window.to == window.from ? NULL
                                    : span_text(arena, (double)(window.to - window.from) / SECOND);
}

static const char *records_text(struct arena *arena, double records)
{
    if (isnan(records)) {
        return NULL;
    }
    return arena_printf(arena, records > 0 && records < 10 ? "%.2g" : "%.0f", records);
}

static const char *size_text(struct arena *arena, const struct node *map, const char *key,
                             const char *advised_key)
{
    int64_t size = map_integer(map, key, 0);
    return size == 0 ? NULL : load_step_text(arena, size, map_integer(map, advised_key, size));
}

static enum style verdict_style(const struct node *advice)
{
    const char *verdict = map_string(advice, "verdict");
    if (map_string(advice, "limit") != NULL) {
        return STYLE_BAD;
    }
    if (text_equal(verdict, "unknown")) {
        return STYLE_FAINT;
    }
    return text_equal(verdict, "keep") ? STYLE_GOOD : STYLE_BUSY;
}

struct capacity advice_total(const struct node *list)
{
    struct capacity total = {0};
    for (size_t i = 0; i < list_count(list); i++) {
        total = capacity_sum(total, capacity_from_json(map_get(list_at(list, i), "capacity")));
    }
    return total;
}

static void add_row(struct columns *table, const struct node *advice)
{
    struct arena *arena = table->arena;
    struct capacity capacity = capacity_from_json(map_get(advice, "capacity"));
    const char *reason = text_or(map_string(advice, "limit"), map_string(advice, "reason"));
    const char *slots = size_text(arena, advice, "slots", "advisedSlots");
    columns_add(table, STYLE_PLAIN, map_string(advice, "name"));
    columns_add(table, verdict_style(advice), map_string(advice, "verdict"));
    columns_add(table, STYLE_PLAIN,
                slots != NULL
                    ? arena_printf(arena, "%s slot%s", slots, text_equal(slots, "1") ? "" : "s")
                    : size_text(arena, advice, "replicas", "advisedReplicas"));
    columns_add(table, STYLE_PLAIN, text_or(capacity_change_text(arena, capacity), NULL));
    columns_add(table, STYLE_PLAIN, load_percent_text(arena, json_figure(advice, "busy")));
    columns_add(table, STYLE_PLAIN, span_text(arena, json_figure(advice, "lagSeconds")));
    columns_add(table, STYLE_PLAIN, window_text(arena, advice));
    columns_add(
        table, STYLE_PLAIN,
        text_shorten(arena, output_one_line(arena, text_or(reason, "")), LONGEST_REASON_IN_TABLE));
}

static void print_total(struct arena *arena, const struct node *list)
{
    size_t resized = 0;
    size_t unknown = 0;
    for (size_t i = 0; i < list_count(list); i++) {
        const char *verdict = map_string(list_at(list, i), "verdict");
        resized += text_equal(verdict, "resize");
        unknown += text_equal(verdict, "unknown");
    }
    const char *change = capacity_change_words(arena, advice_total(list));
    output_printf(stdout, STYLE_STRONG, "Total: %zu to resize, %zu to keep, %zu not known.",
                  resized, list_count(list) - resized - unknown, unknown);
    if (!text_is_empty(change)) {
        output_printf(stdout, STYLE_STRONG, " That %s.", change);
    }
    output_text(stdout, STYLE_PLAIN, "\n");
}

void advice_print_table(const struct node *list, bool with_namespace)
{
    const char *const *titles =
        TITLES("Namespace", "Name", "Advice", "Replicas", "Capacity", "Busy", "Lag", "Seen", "Why");
    SCOPED_ARENA(arena);
    struct columns table = {.arena = &arena};
    struct columns proposals = {.arena = &arena};
    columns_add_titles(&table, with_namespace ? titles : titles + 1);
    for (size_t i = 0; i < list_count(list); i++) {
        const struct node *advice = list_at(list, i);
        columns_add_row(&table);
        if (with_namespace) {
            columns_add(&table, STYLE_PLAIN, map_string(advice, "namespace"));
        }
        add_row(&table, advice);
        if (map_get(advice, "proposal") != NULL) {
            columns_add_row(&proposals);
            columns_add(&proposals, STYLE_PLAIN,
                        arena_printf(&arena, "%s/%s:", map_string(advice, "namespace"),
                                     map_string(advice, "name")));
            columns_add(&proposals, STYLE_PLAIN, node_string_at(advice, "proposal.message"));
            columns_add(&proposals, STYLE_PLAIN,
                        text_or(node_string_at(advice, "proposal.url"), ""));
        }
    }
    columns_print(&table, stdout);
    output_text(stdout, STYLE_PLAIN, "\n");
    columns_print(&proposals, stdout);
    print_total(&arena, list);
}

static void add_fact(struct columns *facts, const char *name, enum style style, const char *text)
{
    if (!text_is_empty(text)) {
        columns_add_row(facts);
        columns_add(facts, STYLE_STRONG, name);
        columns_add(facts, style, text);
    }
}

static const char *next_step(const struct node *advice)
{
    const char *setter = map_string(advice, "countSetBy");
    if (!text_equal(map_string(advice, "verdict"), "resize") ||
        map_get(advice, "proposal") != NULL) {
        return NULL;
    }
    if (text_equal(setter, "git")) {
        return "Git keeps the count, so a commit changes it";
    }
    if (text_equal(setter, "hold")) {
        return "nothing, while the cluster is on hold";
    }
    return text_equal(setter, "agent") ? "the agent sets the count, once its advice has held"
                                       : "nothing; another autoscaler sets the count";
}

static void print_vertices(struct arena *arena, const struct node *vertices)
{
    struct columns table = {.arena = arena};
    columns_add_titles(&table, TITLES("Parallelism", "Busy", "Records/s", "Backlog", "Vertex"));
    for (size_t i = 0; i < list_count(vertices); i++) {
        const struct node *vertex = list_at(vertices, i);
        columns_add_row(&table);
        columns_add(&table, STYLE_PLAIN,
                    size_text(arena, vertex, "parallelism", "advisedParallelism"));
        columns_add(&table, STYLE_PLAIN, load_percent_text(arena, json_figure(vertex, "busy")));
        columns_add(&table, STYLE_PLAIN, records_text(arena, json_figure(vertex, "rate")));
        columns_add(&table, STYLE_PLAIN, records_text(arena, json_figure(vertex, "backlog")));
        columns_add(&table, STYLE_PLAIN,
                    load_vertex_text(arena, map_string(vertex, "name"),
                                     text_or(map_string(vertex, "id"), "")));
    }
    if (list_count(vertices) > 0) {
        output_text(stdout, STYLE_PLAIN, "\n");
        columns_print(&table, stdout);
    }
}

void advice_print_detail(const struct node *advice)
{
    SCOPED_ARENA(arena);
    struct columns facts = {.arena = &arena};
    struct capacity capacity = capacity_from_json(map_get(advice, "capacity"));
    add_fact(
        &facts, map_get(advice, "cluster") != NULL ? "Session job" : "Cluster", STYLE_PLAIN,
        arena_printf(&arena, "%s/%s", map_string(advice, "namespace"), map_string(advice, "name")));
    add_fact(&facts, "Runs on", STYLE_PLAIN, map_string(advice, "cluster"));
    add_fact(&facts, "Advice", verdict_style(advice), map_string(advice, "verdict"));
    add_fact(&facts, "Why", STYLE_PLAIN, map_string(advice, "reason"));
    add_fact(&facts, "Limit", STYLE_BAD, map_string(advice, "limit"));
    add_fact(&facts, "TaskManagers", STYLE_PLAIN,
             size_text(&arena, advice, "replicas", "advisedReplicas"));
    add_fact(&facts, "Slots", STYLE_PLAIN, size_text(&arena, advice, "slots", "advisedSlots"));
    add_fact(&facts, "Capacity", STYLE_PLAIN, capacity_change_words(&arena, capacity));
    add_fact(&facts, "Lag", STYLE_PLAIN, span_text(&arena, json_figure(advice, "lagSeconds")));
    add_fact(&facts, "Seen for", STYLE_PLAIN, window_text(&arena, advice));
    add_fact(&facts, "Next", STYLE_PLAIN, next_step(advice));
    add_fact(&facts, "Proposal", STYLE_PLAIN, node_string_at(advice, "proposal.message"));
    add_fact(&facts, "", STYLE_PLAIN, node_string_at(advice, "proposal.url"));
    columns_print(&facts, stdout);
    print_vertices(&arena, map_get(advice, "vertices"));
}
