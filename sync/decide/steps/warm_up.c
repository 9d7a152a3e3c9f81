/*
 * Starting the next release's JobManager before the old job stops. It waits inside main() with its
 * TaskManagers registered, so that no JVM has to start during the pause. The gate names the one pod
 * that may do so: a blank gate starts nothing, since HA could recover a job in any JVM.
 */
#include "sync/decide/steps/steps.h"
#include "sync/decide/track/track.h"

/* From the start of its container until a TaskManager has done all that it can do alone. */
#define TASK_MANAGER_START (5 * SECOND)
/* After this, the old job is down or out of reach, and that is for the stop to deal with. */
#define OLD_JOB_SILENCE (10 * SECOND)
#define REPORT_TIMEOUT MINUTE
/* About as long as Kubernetes takes to give up on a node that has died. */
#define SIGN_OF_LIFE_TIMEOUT MINUTE

/*
 * Where the JobManager starts after the stop, a TaskManager that is still starting would take CPU
 * from it. And one that dies as it starts should do so while the old job still runs.
 */
static enum flow let_task_managers_start(struct context *context, const struct release_view *view)
{
    for (size_t i = 0; i < view->pod_count && operation_keep_deadline(context) == IN_TIME; i++) {
        const struct pod_view *pod = &view->pods[i];
        millis started_at = pod->running_since + TASK_MANAGER_START;
        if (!pod->is_job_manager && pod->running_since <= context->now &&
            context->now < started_at) {
            decision_requeue_at(context, started_at);
            return decision_wait_for_pods(context, next_release_progress(context, NULL));
        }
    }
    return CONTINUE;
}

static enum flow go_on_cold(struct context *context, const char *why)
{
    struct record *record = &context->record;
    const char *note =
        context_printf(context, "the JobManager starts only after the stop, since %s", why);
    record->next.starts_cold = true;
    record->operation.summary = context_printf(context, "%s; %s", record->operation.summary, note);
    return decision_log(context, note, "go on");
}

static enum flow await_flink(struct context *context, const struct release_view *view)
{
    const struct release *next = &context->record.next;
    const struct companion_view *companion = &context->seen->next_companion;
    millis silent_since = context->in->memory.silent_since;
    if (silent_since != 0 && context->now > silent_since + OLD_JOB_SILENCE) {
        return CONTINUE;
    }
    unsigned own_flink = next->spec->session == NULL ? LOOK_NEXT_FLINK : 0;
    RETURN_IF_DECIDED(decision_require(context, LOOK_PREFLIGHT | own_flink));
    if (companion->cannot_wait != NULL) {
        return go_on_cold(context, companion->cannot_wait);
    }
    /* An entry point may send the output elsewhere, and the agent may lack the right to read it. */
    millis began_at = context->record.operation.deadline - next->spec->upgrade.timeout;
    bool needs_no_report = companion->silence != NULL || context->now > began_at + REPORT_TIMEOUT ||
                           context->now >= context->record.operation.deadline;
    if (context->seen->next_flink.task_managers >= release_task_managers(next) &&
        (companion->waits_at_gate || needs_no_report)) {
        return CONTINUE;
    }
    if (operation_keep_deadline(context) == OVERDUE) {
        const char *late = companion->waits_at_gate
                               ? "the new TaskManagers did not register in time"
                               : "the new JobManager did not come up in time; see its log";
        return next_release_fail(context, text_or(pods_problem(context, view), late));
    }
    decision_requeue_at(context, context->now + REPORT_POLL);
    return decision_wait_for_pods(
        context, context_printf(context, "waiting for release %d to come up", next->number));
}

enum flow warm_up(struct context *context)
{
    struct record *record = &context->record;
    struct release *next = &record->next;
    const struct release_view *view = pods_of_release(context, next->number);
    bool spares_a_job =
        (release_is_live(&record->current) && record->current.proven) ||
        (record->operation.start_from == START_FROM_OPERATOR && next->has_companion);
    if (!spares_a_job) {
        return CONTINUE;
    }
    if (!next->has_companion || next->starts_cold) {
        return let_task_managers_start(context, view);
    }
    const struct pod_view *pod = view_first_job_manager(view, next);
    if (next->pod_uid == NULL) {
        /* Preflight may have used up the step's time. */
        record->operation.deadline =
            MAX(record->operation.deadline, context->now + next->spec->upgrade.timeout);
    }
    if (pod->never_started) {
        return next_release_fail(context,
                                 context_printf(context, "the JobManager failed to start: %s",
                                                text_or(pod->cause, "see its log")));
    }
    next->pod_uid = pod->uid;
    RETURN_IF_DECIDED(gate_let_warm_up(context));
    return await_flink(context, view);
}

/*
 * Once the gate is open for a JobManager that seems to be up, and that is then lost, nothing shows
 * that it never had the job.
 */
enum flow warm_up_await_answer(struct context *context, const struct pod_view *pod)
{
    const struct release *next = &context->record.next;
    if (!pod->ready || !text_equal(pod->uid, next->pod_uid) ||
        operation_time_in_step(context) > SIGN_OF_LIFE_TIMEOUT) {
        return CONTINUE;
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_NEXT_FLINK));
    return context->seen->next_flink.answered
               ? CONTINUE
               : decision_wait(context, context_explain(context, "waiting for the new JobManager",
                                                        context->seen->next_flink.silence));
}
