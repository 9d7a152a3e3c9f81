/* A drift report for people and for programs. */
#include "agent/drift/report.h"
#include "agent/view/columns.h"
#include "agent/view/json.h"
#include "agent/view/markdown.h"
#include "render/base/text.h"

static const char *summary_of(struct arena *arena, const struct drift_report *report)
{
    size_t deployed = 0;
    for (size_t i = 0; i < report->count; i++) {
        deployed += report->clusters[i].is_deployed;
    }
    const char *all = text_of_count(arena, deployed, "deployed cluster");
    const char *gaps =
        report->unchecked_count == 0
            ? ""
            : arena_printf(arena, "; %zu could not be checked in full", report->unchecked_count);
    if (report->unchecked_object_count > 0) {
        gaps = arena_printf(arena, "%s; %s could not be checked", gaps,
                            text_of_count(arena, report->unchecked_object_count, "object"));
    }
    if (report->drifted_object_count > 0) {
        return arena_printf(arena, "Drift in %zu of %s, and in %s beside them%s",
                            report->drifted_count, all,
                            text_of_count(arena, report->drifted_object_count, "object"), gaps);
    }
    if (report->drifted_count == 0) {
        return arena_printf(arena, "No drift in %s%s", all, gaps);
    }
    return arena_printf(arena, "Drift in %zu of %s%s", report->drifted_count, all, gaps);
}

static const char *writer_of(struct arena *arena, const struct drift_finding *finding)
{
    if (finding->manager == NULL || finding->at == 0) {
        return text_or(finding->manager, "not recorded");
    }
    return arena_printf(arena, "%s, %s", finding->manager, moment_text(arena, finding->at));
}

static const char *object_of(struct arena *arena, const struct drift_finding *finding)
{
    return arena_printf(arena, "%s %s", finding->object.kind, finding->object.name);
}

static const char *why_it_stays(const struct cluster_drift *cluster)
{
    if (cluster->is_held) {
        return "is on hold, so nothing is healed";
    }
    return cluster->policy == DRIFT_REPORT ? "has drift: report, so nothing is healed" : NULL;
}

static struct texts notes_of(struct arena *arena, const struct drift_report *report)
{
    struct texts notes = {0};
    for (size_t i = 0; i < report->count; i++) {
        const struct cluster_drift *cluster = &report->clusters[i];
        if (cluster->unchecked != NULL) {
            texts_printf(arena, &notes, "%s: could not check %s", cluster->label,
                         cluster->unchecked);
        }
        if (cluster->findings.count > 0 && why_it_stays(cluster) != NULL) {
            texts_printf(arena, &notes, "%s %s", cluster->label, why_it_stays(cluster));
        } else if (cluster->is_held) {
            texts_printf(arena, &notes, "%s is on hold", cluster->label);
        }
        if (!cluster->is_deployed) {
            texts_printf(arena, &notes, "%s is not deployed", cluster->label);
        } else if (cluster->awaits_commit) {
            texts_printf(arena, &notes, "%s is not at this spec yet, which is no drift",
                         cluster->label);
        }
    }
    for (size_t i = 0; i < report->objects.count; i++) {
        const struct object_status *object = &report->objects.items[i];
        if (object->state != OBJECT_IN_SYNC && object->state != OBJECT_DRIFTED) {
            texts_printf(arena, &notes, "%s: %s", object_label(arena, object),
                         text_or(object->message, "not as in Git yet, which is no drift"));
        }
    }
    if (report->objects.trouble != NULL) {
        texts_add(arena, &notes, report->objects.trouble);
    }
    return notes;
}

static void print_value(const char *title, enum style style, const char *text)
{
    SCOPED_ARENA(scratch);
    output_printf(stdout, STYLE_FAINT, "      %-9s ", title);
    output_text(stdout, style, output_one_line(&scratch, text));
    output_text(stdout, STYLE_PLAIN, "\n");
}

static const char *group_of(struct arena *arena, const struct object_status *object)
{
    return text_is_empty(object->namespace)
               ? "objects without a namespace"
               : arena_printf(arena, "objects in %s", object->namespace);
}

static bool has_drift(const struct drift_report *report)
{
    return report->drifted_count + report->drifted_object_count > 0;
}

static void print_findings(const char *label, const struct drift_findings *findings)
{
    SCOPED_ARENA(scratch);
    const char *last_object = NULL;
    if (findings->count == 0) {
        return;
    }
    output_printf(stdout, STYLE_STRONG, "%s", label);
    output_text(stdout, STYLE_PLAIN, "\n");
    for (size_t i = 0; i < findings->count; i++) {
        const struct drift_finding *finding = &findings->items[i];
        const char *object = output_one_line(&scratch, object_of(&scratch, finding));
        if (finding->kind == DRIFT_MISSING) {
            output_printf(stdout, STYLE_PLAIN, "  %s is missing\n", object);
            continue;
        }
        if (!text_equal(object, last_object)) {
            output_printf(stdout, STYLE_PLAIN, "  %s\n", object);
        }
        last_object = object;
        output_printf(stdout, STYLE_PLAIN, "    %s\n", output_one_line(&scratch, finding->field));
        print_value("expected", STYLE_GOOD,
                    finding->expected != NULL ? finding->expected : "(none)");
        print_value("live", STYLE_BAD, finding->live != NULL ? finding->live : "(none)");
        print_value("by", STYLE_PLAIN, writer_of(&scratch, finding));
    }
    output_text(stdout, STYLE_PLAIN, "\n");
}

void drift_report_print(const struct drift_report *report)
{
    SCOPED_ARENA(scratch);
    for (size_t i = 0; i < report->count; i++) {
        print_findings(report->clusters[i].label, &report->clusters[i].findings);
    }
    for (size_t i = 0; i < report->objects.count; i++) {
        const struct object_status *object = &report->objects.items[i];
        print_findings(group_of(&scratch, object), &object->findings);
    }
    struct texts notes = notes_of(&scratch, report);
    for (size_t i = 0; i < notes.count; i++) {
        output_printf(stdout, STYLE_PLAIN, "note: %s\n", output_one_line(&scratch, notes.items[i]));
    }
    output_printf(stdout, has_drift(report) ? STYLE_BAD : STYLE_STRONG, "%s.",
                  summary_of(&scratch, report));
    output_text(stdout, STYLE_PLAIN, "\n");
}

static void add_row(struct columns *table, const char *label, const struct drift_finding *finding)
{
    columns_add_row(table);
    columns_add(table, STYLE_PLAIN, label);
    columns_add(table, STYLE_PLAIN, object_of(table->arena, finding));
    columns_add_code(table, finding->field);
    columns_add_code(table, finding->expected);
    if (finding->kind == DRIFT_MISSING || finding->live == NULL) {
        columns_add(table, STYLE_BAD, drift_kind_name(finding->kind));
    } else {
        columns_add_code(table, finding->live);
    }
    columns_add(table, STYLE_PLAIN, writer_of(table->arena, finding));
}

const char *drift_report_markdown(struct arena *arena, const struct drift_report *report)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUFFER(text);
    struct columns table = {.arena = &scratch};
    columns_add_titles(&table, TITLES("Cluster", "Object", "Field", "Expected", "Live", "By"));
    for (size_t i = 0; i < report->count; i++) {
        const struct cluster_drift *cluster = &report->clusters[i];
        for (size_t each = 0; each < cluster->findings.count; each++) {
            add_row(&table, cluster->label, &cluster->findings.items[each]);
        }
    }
    for (size_t i = 0; i < report->objects.count; i++) {
        const struct object_status *object = &report->objects.items[i];
        for (size_t each = 0; each < object->findings.count; each++) {
            add_row(&table, group_of(&scratch, object), &object->findings.items[each]);
        }
    }
    size_t shown = 0;
    buffer_printf(&text, "### %s\n\n%s\n", summary_of(&scratch, report),
                  columns_markdown(&table, SIZE_MAX, &shown));
    struct texts notes = notes_of(&scratch, report);
    for (size_t i = 0; i < notes.count; i++) {
        buffer_printf(&text, "- %s.\n", markdown_text(&scratch, notes.items[i]));
    }
    return buffer_copy_to(&text, arena);
}

static struct node *finding_json(struct arena *arena, const struct drift_finding *finding)
{
    struct node *map = node_map(arena);
    map_set_string(arena, map, "change", drift_kind_name(finding->kind));
    map_set_string(arena, map, "kind", finding->object.kind);
    map_set_string(arena, map, "name", finding->object.name);
    map_set_string(arena, map, "field", finding->field);
    map_set_string(arena, map, "expected", finding->expected);
    map_set_string(arena, map, "live", finding->live);
    map_set_string(arena, map, "manager", finding->manager);
    json_set_moment(arena, map, "at", finding->at);
    return map;
}

static struct node *findings_json(struct arena *arena, const struct drift_findings *findings)
{
    struct node *list = node_list(arena);
    for (size_t i = 0; i < findings->count; i++) {
        list_add(arena, list, finding_json(arena, &findings->items[i]));
    }
    return list;
}

static struct node *cluster_json(struct arena *arena, const struct cluster_drift *cluster)
{
    struct node *map = cluster_id_json(arena, cluster->id);
    map_set_bool(arena, map, "drifted", cluster->findings.count > 0);
    map_set_bool(arena, map, "deployed", cluster->is_deployed);
    map_set_bool(arena, map, "awaitsCommit", cluster->awaits_commit);
    map_set_bool(arena, map, "held", cluster->is_held);
    map_set_string(arena, map, "policy", cluster->policy == DRIFT_HEAL ? "heal" : "report");
    map_set_string(arena, map, "unchecked", cluster->unchecked);
    map_set(arena, map, "findings", findings_json(arena, &cluster->findings));
    return map;
}

struct node *drift_report_json(struct arena *arena, const struct drift_report *report)
{
    struct node *clusters = node_list(arena);
    for (size_t i = 0; i < report->count; i++) {
        list_add(arena, clusters, cluster_json(arena, &report->clusters[i]));
    }
    struct node *objects = node_list(arena);
    for (size_t i = 0; i < report->objects.count; i++) {
        const struct object_status *status = &report->objects.items[i];
        struct node *object = object_status_json(arena, status);
        map_set(arena, object, "findings", findings_json(arena, &status->findings));
        list_add(arena, objects, object);
    }
    struct node *map = node_map(arena);
    map_set_string(arena, map, "summary", summary_of(arena, report));
    map_set_bool(arena, map, "drifted", has_drift(report));
    map_set(arena, map, "clusters", clusters);
    map_set(arena, map, "objects", objects);
    return map;
}
