/*
 * TLS that fails says nothing of a job, which most likely runs well. So it is tried with the next
 * release before anything stops, and a job that it hides is taken down only when someone asks.
 */
#include "sync/decide/steps/steps.h"

/* A certificate that is being renewed is not worth a failed commit. */
#define RENEWAL_TIMEOUT (10 * SECOND)
#define START_TIME (30 * SECOND)

enum flow tls_await_handshake(struct context *context)
{
    const struct record *record = &context->record;
    const struct release *next = &record->next;
    const struct flink_view *handshake = &context->seen->handshake;
    const struct pod_view *pod = view_running_job_manager(pods_of_release(context, next->number));
    /* A job that is down is better started, even if the agent will not see it. */
    bool has_a_choice = record->operation.for_attempt ||
                        (record->current.proven && release_is_live(&record->current));
    if (!next->spec->rest_tls || next->spec->session != NULL || next->pod_uid != NULL ||
        pod == NULL || !has_a_choice) {
        return CONTINUE;
    }
    if (pod->never_started) {
        return next_release_fail(context, text_or(pod->cause, "see the JobManager's log"));
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_HANDSHAKE));
    if (handshake->answered) {
        return CONTINUE;
    }
    if (handshake->tls_failed) {
        return next_release_fail(
            context, context_printf(context, "the agent could not talk to release %d: %s",
                                    next->number, handshake->silence));
    }
    const char *trial =
        context_printf(context, "TLS with release %d on port %d", next->number, GATE_PORT);
    if (operation_keep_deadline(context) == OVERDUE) {
        return next_release_fail(context, context_printf(context, "%s could not be tried: %s",
                                                         trial, handshake->silence));
    }
    decision_requeue_at(context, context->now + REPORT_POLL);
    /* At first, its Java is only starting. */
    bool is_late = context->now > pod->running_since + START_TIME;
    return decision_wait_for_pods(
        context, context_explain(context, context_printf(context, "trying %s", trial),
                                 is_late ? handshake->silence : NULL));
}

/* Whether the job's state outlasts its pods. A session job has none of its own to take away. */
static bool can_do_without_flink(const struct record *record)
{
    const struct release *release = &record->current;
    const struct cluster_spec *spec = release->spec;
    if (record->operation.spec == NULL || spec->session != NULL) {
        return false;
    }
    if (!spec->job.present) {
        return change_keeps_session_jobs(spec, record->operation.spec);
    }
    return release->run.checkpoint_id > 0 && release->run.taint == NULL &&
           (spec->ha.type != HA_NONE || !release->run.discards_checkpoints);
}

bool tls_stop_is_forced(const struct context *context)
{
    const struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    return context->seen->flink.tls_failed && can_do_without_flink(record) &&
           (operation->for_request || (operation->for_attempt && record->attempt.insisted));
}

enum flow tls_hold_stop(struct context *context)
{
    const struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    bool needs_no_state = record->current.spec->job.present
                              ? operation->state_optional && record->current.spec->session == NULL
                              : operation->spec == NULL && operation->without_savepoint;
    if (!context->seen->flink.tls_failed || !record->current.proven || needs_no_state ||
        tls_stop_is_forced(context)) {
        return CONTINUE;
    }
    const char *why = health_why_down(context);
    if (operation_time_in_step(context) < RENEWAL_TIMEOUT) {
        return decision_wait(context, why);
    }
    return stop_give_up(context, operation->for_attempt && can_do_without_flink(record)
                                     ? context_printf(context,
                                                      "%s (a retry goes ahead from the last "
                                                      "checkpoint, without a savepoint)",
                                                      why)
                                     : why);
}
