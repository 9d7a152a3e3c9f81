/* The count that the cluster should have when no commit is changing it. */
#include "sync/decide/edit/edit.h"

static void note_asked(struct context *context, int asked, int usable)
{
    struct outside_count *outside = &context->record.outside;
    if (asked != outside->asked) {
        *outside = (struct outside_count){.asked = asked, .asked_at = context->now};
    }
    if (outside->failed == 0) {
        const char *clamped =
            asked == usable
                ? NULL
                : context_printf(context, "asked for %s, but the job can use %d",
                                 context_count(context, asked, spec_unit(context->record.applied)),
                                 usable);
        text_update(&outside->problem, clamped);
    }
}

struct wanted_count replicas_note_wanted(struct context *context)
{
    const struct record *record = &context->record;
    const struct overrides *overrides = &context->in->overrides;
    const struct cluster_spec *spec = record->applied;
    struct size_limits limits = record_size_limits(record);
    bool is_held = overrides->hold.on;
    int asked = is_held ? overrides->hold.replicas : 0;
    if (!is_held && spec_follows_scale(spec) && overrides->replicas > 0) {
        asked = overrides->replicas;
    }
    if (asked == 0) {
        note_asked(context, 0, 0);
        bool git_owns_it = !is_held && !spec->autoscaling.enabled;
        return (struct wanted_count){git_owns_it ? size_replicas_in_git(spec, &limits)
                                                 : record->current.replicas,
                                     CAUSE_HOLD, record_caps_under(record, spec)};
    }
    /* The caps follow from the count, so the count must not follow from them. */
    limits.caps = (struct vertex_caps){0};
    int usable = size_replicas(spec, asked, &limits, !is_held);
    note_asked(context, asked, usable);
    if (!is_held && !spec->job.present) {
        /* An autoscaler takes no slots away from a session cluster's jobs. */
        int needed = session_replicas_for_all(record, context->in->fleet.jobs);
        usable = MAX(usable, MIN(needed, record->current.replicas));
    }
    struct vertex_caps caps = vertex_caps_scaled(context->arena, record_caps_under(record, spec),
                                                 record->current.replicas, usable);
    return (struct wanted_count){usable, is_held ? CAUSE_HOLD : CAUSE_AUTOSCALER, caps};
}

void replicas_note_outcome(struct context *context, const struct operation *ended,
                           enum outcome outcome, const char *message)
{
    struct outside_count *outside = &context->record.outside;
    bool was_about_count = ended->cause == CAUSE_AUTOSCALER || ended->cause == CAUSE_HOLD ||
                           ended->kind == OPERATION_SCALE;
    if (!ended->for_attempt && outcome == OUTCOME_FAILED && was_about_count) {
        outside->failed = ended->replicas;
        outside->failed_at = context->now;
        outside->problem = message;
    }
    /* By load, it may be other caps at the same count that a rollback has gone back from. */
    bool proves_count = spec_should_run(ended->spec) && ended->kind != OPERATION_UPDATE &&
                        ended->kind != OPERATION_SAVEPOINT &&
                        !(ended->kind == OPERATION_ROLLBACK && spec_follows_load(ended->spec));
    if (outcome == OUTCOME_SUCCEEDED && outside->failed != 0 &&
        outside->failed == ended->replicas && proves_count) {
        outside->failed = 0;
        outside->problem = NULL;
    }
}

const char *replicas_describe(const struct context *context, int replicas)
{
    return context_printf(context, "%d → %d %ss", context->record.current.replicas, replicas,
                          spec_unit(context->record.current.spec));
}
