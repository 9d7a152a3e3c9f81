#include "agent/plan/reads.h"

#include "render/spec/contents.h"
#include "sync/live/reads.h"

#define SOME_OTHER_DIGEST "changed"

bool plan_look_up_reads(struct arena *arena, struct kube *kube, const struct plan_request *request,
                        struct catalog *head, struct error *error)
{
    if (request->base == NULL && !reads_bind(kube, arena, head, false, error)) {
        return false;
    }
    for (size_t i = 0; i < request->live_count; i++) {
        const struct record *record = request->live[i].record;
        reads_recall(kube, record != NULL ? record_running_spec(record) : NULL);
    }
    return true;
}

const struct cluster_spec *plan_goal_of(struct arena *arena, const struct record *record,
                                        const struct cluster_spec *base,
                                        const struct cluster_spec *head)
{
    struct object_reads reads = spec_reads(head);
    if (reads.count == 0) {
        return change_goal_of(arena, record, head);
    }
    struct object_read *edited = reads_edit(arena, reads);
    for (size_t i = 0; i < reads.count; i++) {
        struct object_read *read = &edited[i];
        const struct object_read *old = reads_find(spec_reads(base), read->kind, read->name);
        if (read_is_in_git(read) && read->digest == NULL && read_differs(old, read)) {
            read->digest = SOME_OTHER_DIGEST;
        }
    }
    return change_goal_of(arena, record,
                          spec_with_reads(arena, head, (struct object_reads){edited, reads.count}));
}

static void note_change(struct arena *arena, struct planned_cluster *cluster,
                        const struct object_read *read, bool is_live)
{
    const struct object_read *old =
        reads_find(spec_reads(cluster->change.from), read->kind, read->name);
    if (!read_is_in_git(old) || !read_is_in_git(read)) {
        return;
    }
    if (contents_find(read->private_digest) == NULL) {
        texts_printf(arena, &cluster->assumptions,
                     "the encrypted %s %s has new values; if it was only encrypted again, nothing "
                     "restarts",
                     read->kind, read->name);
    }
    if (is_live && old->source == READ_CONTESTED && !read->is_bound) {
        texts_printf(arena, &cluster->assumptions,
                     "the tool that owns the live %s %s applies this change; until then the agent "
                     "refuses it",
                     read->kind, read->name);
    }
}

void plan_note_reads(struct arena *arena, struct plan *plan, const struct plan_request *request,
                     struct planned_cluster *cluster, const struct cluster_spec *head)
{
    const struct spec_changes *fields = &cluster->change.fields;
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i].read != NULL) {
            note_change(arena, cluster, fields->items[i].read, request->is_live);
        }
    }
    struct object_reads reads = spec_reads(head);
    for (size_t i = 0; request->base == NULL && i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        if (!read_is_in_git(read) || read->digest != NULL ||
            !read_is_copied(reads_find(spec_reads(cluster->change.from), read->kind, read->name))) {
            continue;
        }
        const char *note = arena_printf(
            arena,
            "Whether the %s %s/%s has changed is not known, since %s. Give --base to see it.",
            read->kind, cluster->id.namespace, read->name,
            contents_find(read->private_digest) == NULL ? "it is encrypted"
                                                        : "you may not read the Secrets there");
        if (!texts_has(plan->notes, note)) {
            texts_add(arena, &plan->notes, note);
        }
    }
}
