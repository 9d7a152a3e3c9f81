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

const char *replicas_describe(const struct context *context, int replicas)
{
    return context_printf(context, "%d → %d %ss", context->record.current.replicas, replicas,
                          spec_unit(context->record.current.spec));
}
