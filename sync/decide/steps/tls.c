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
                        (release_is_live(&record->current) &&
                         (record->current.proven || record->operation.for_request));
    if (!next->spec->rest_tls || next->spec->session != NULL || next->pod_uid != NULL ||
        !has_a_choice) {
        return CONTINUE;
    }
    /* A trial may be given up, but not the one that would justify a stop without a savepoint. */
    if (pod == NULL) {
        return context->seen->flink.tls_failed
                   ? next_release_fail(context,
                                       context_printf(context,
                                                      "%s; and no pod could be started to try TLS "
                                                      "with, so make room for one JobManager",
                                                      health_why_down(context)))
                   : CONTINUE;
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

static bool has_lasting_checkpoint(const struct release *release)
{
    return release->run.checkpoint_id > 0 && release->run.taint == NULL &&
           (release->spec->ha.type != HA_NONE || !release->run.discards_checkpoints);
}

/* Without HA, its jobs in Git start again from the storage, and no other was last seen on it. */
static bool session_can_lose_its_jobs(const struct context *context)
{
    const struct record *record = &context->record;
    struct relatives jobs = context->in->fleet.jobs;
    for (size_t i = 0; i < jobs.count; i++) {
        const struct record *job = jobs.items[i].record;
        if (session_runs_job(context->in->id.name, job) && spec_is_stateful(job->current.spec) &&
            !has_lasting_checkpoint(&job->current)) {
            return false;
        }
    }
    return record->current.spec->ha.type == HA_NONE && !record->operation.spec->job.present &&
           record->operation.spec->flink_version == record->current.spec->flink_version &&
           jobs.count > 0 && record->slots_by_hand == 0;
}

/* Whether all state outlasts the release's pods. A session job has none of its own to take away. */
static bool can_do_without_flink(const struct context *context)
{
    const struct record *record = &context->record;
    const struct release *release = &record->current;
    if (record->operation.spec == NULL || release->spec->session != NULL) {
        return false;
    }
    if (!release->spec->job.present) {
        return change_keeps_session_jobs(release->spec, record->operation.spec) ||
               (record->operation.for_attempt && session_can_lose_its_jobs(context));
    }
    /* What a release that was never seen has left is settled as for any such release. */
    return !release->proven || has_lasting_checkpoint(release);
}

bool tls_stop_is_forced(const struct context *context)
{
    const struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    return context->seen->flink.tls_failed && can_do_without_flink(context) &&
           (operation->for_request || (operation->for_attempt && record->attempt.insisted));
}

enum flow tls_hold_stop(struct context *context)
{
    const struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    const struct cluster_spec *spec = record->current.spec;
    bool needs_no_state = spec->job.present
                              ? operation->state_optional && spec->session == NULL
                              : operation->spec == NULL && operation->without_savepoint;
    /* A job that was recovered while TLS failed could never be proven. */
    bool is_good = record->current.proven ||
                   (spec_equal(spec, record->applied) && operation->kind != OPERATION_ROLLBACK);
    if (!context->seen->flink.tls_failed || !is_good || needs_no_state ||
        tls_stop_is_forced(context)) {
        return CONTINUE;
    }
    const char *why = health_why_down(context);
    if (operation_time_in_step(context) < RENEWAL_TIMEOUT) {
        return decision_wait(context, why);
    }
    if (!operation->for_attempt || !can_do_without_flink(context)) {
        return stop_give_up(context, why);
    }
    bool loses_others = !spec->job.present && spec->ha.type == HA_NONE;
    return stop_give_up(
        context,
        context_printf(context,
                       "%s (a retry goes ahead from the last checkpoint, without a savepoint%s)",
                       why, loses_others ? ", and ends any job that is not in Git" : ""));
}
