#include "sync/model/objects.h"

#include "render/base/text.h"

const char *object_state_name(enum object_state state)
{
    static const char *const names[] = {
        [OBJECT_IN_SYNC] = "applied",     [OBJECT_TO_CREATE] = "create",
        [OBJECT_TO_UPDATE] = "update",    [OBJECT_DRIFTED] = "drifted",
        [OBJECT_DEFERRED] = "deferred",   [OBJECT_FOREIGN] = "foreign",
        [OBJECT_UNCHECKED] = "unchecked", [OBJECT_RETRYING] = "retrying",
        [OBJECT_FAILED] = "failed",       [OBJECT_TO_DELETE] = "delete",
        [OBJECT_KEPT] = "kept",           [OBJECT_AWAITS_PRUNE] = "awaitsPrune",
    };
    return names[state];
}

const char *object_label(struct arena *arena, const struct object_status *status)
{
    return arena_printf(arena, "%s %s%s%s", status->ref.kind, status->namespace,
                        text_is_empty(status->namespace) ? "" : "/", status->ref.name);
}

struct node *object_status_json(struct arena *arena, const struct object_status *status)
{
    struct node *map = node_map(arena);
    map_set_string(arena, map, "kind", status->ref.kind);
    map_set_string(arena, map, "namespace", text_or(status->namespace, NULL));
    map_set_string(arena, map, "name", status->ref.name);
    map_set_string(arena, map, "state", object_state_name(status->state));
    map_set_string(arena, map, "message", status->message);
    return map;
}

const char *object_report_text(struct arena *arena, const struct object_report *report,
                               enum object_state state)
{
    const struct object_status *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < report->count; i++) {
        if (report->items[i].state == state && count++ == 0) {
            first = &report->items[i];
        }
    }
    if (first == NULL) {
        return NULL;
    }
    const char *others = count == 1 ? "" : arena_printf(arena, " (and %zu more)", count - 1);
    return arena_printf(arena, "%s%s: %s", object_label(arena, first), others,
                        text_or(first->message, object_state_name(state)));
}

const char *object_report_note(struct arena *arena, const struct object_report *report)
{
    static const enum object_state states[] = {OBJECT_UNCHECKED, OBJECT_AWAITS_PRUNE,
                                               OBJECT_DEFERRED, OBJECT_FOREIGN};
    const char *note = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(states) && note == NULL; i++) {
        note = object_report_text(arena, report, states[i]);
    }
    return note;
}
