/* The operation under way, and what may come in its way. */
#include "sync/decide/query/query.h"

millis operation_time_in_step(const struct context *context)
{
    return context->in->looked_at - context->record.operation.step_at;
}

const char *operation_commit(const struct context *context)
{
    const struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    if (operation->for_attempt) {
        return record->attempt.commit;
    }
    bool takes_way_back = operation->kind == OPERATION_ROLLBACK &&
                          record->way_back.commit != NULL &&
                          !spec_equal(operation->spec, record->applied);
    return takes_way_back ? record->way_back.commit : record->applied_commit;
}

bool operation_has_newer_goal(const struct context *context)
{
    const struct desired *desired = &context->in->desired;
    const struct attempt *attempt = &context->record.attempt;
    if (desired->desire != DESIRE_PRESENT && desired->desire != DESIRE_ABSENT) {
        return false;
    }
    return attempt->commit == NULL || !spec_equal(desired->spec, attempt->spec);
}

struct operation operation_back_to_applied(const struct context *context, enum operation_kind kind,
                                           enum cause cause)
{
    const struct record *record = &context->record;
    return (struct operation){
        .kind = kind,
        .cause = cause,
        .spec = record->applied,
        .replicas = record->applied_replicas,
        .parallelism = record->applied_parallelism,
    };
}

const char *operation_wave_message(const struct context *context)
{
    return context_printf(context, "this commit's upgrade of %s failed, so this one was not begun",
                          context->in->fleet.rolled_back);
}

struct session_state context_session(const struct context *context, const struct cluster_spec *job)
{
    return session_state_of(&context->in->fleet, job->session, &context->record);
}

const char *context_why_no_session(const struct context *context, const struct cluster_spec *spec)
{
    if (!spec_should_run(spec) || spec->session == NULL) {
        return NULL;
    }
    struct session_state session = context_session(context, spec);
    return session.spec == NULL ? session_why_unavailable(context->arena, &session) : NULL;
}

struct change context_change_to(const struct context *context, const struct cluster_spec *goal)
{
    struct change_request request = {
        .id = context->in->id,
        .record = &context->record,
        .goal = goal,
        .fleet = context->in->fleet,
        .is_held = context->in->overrides.hold.on,
    };
    if (state_why_blocked(context, NULL) != NULL) {
        request.blockage = BLOCKS_ALL;
    } else if (!release_is_live(&context->record.current) && state_why_in_doubt(context) != NULL) {
        request.blockage = BLOCKS_STATEFUL;
    }
    return change_for(context->arena, &request);
}
