/* Waiting for a release that has been started to earn a green commit, or to show that it cannot. */
#include "sync/decide/steps/steps.h"
#include "sync/decide/track/track.h"

/* How long a release that is not well yet may keep a newer commit waiting. */
#define NEWER_COMMIT_TIMEOUT MINUTE

enum {
    MAX_FALSE_STARTS = 2,
};

enum flow verify_ask_for_checkpoint(struct context *context, const char *why)
{
    struct effect checkpoint = job_effect(context, EFFECT_TAKE_CHECKPOINT);
    if (job_is_up(context) && context->job->checkpoints_in_progress == 0) {
        RETURN_IF_DECIDED(decision_emit(context, &checkpoint, why, "trigger a checkpoint"));
    }
    return decision_wait(context, context_explain(context, "waiting for a checkpoint",
                                                  context->job->checkpoint_failure));
}

static enum flow prove_release(struct context *context, const char *fact)
{
    struct record *record = &context->record;
    struct release *release = &record->current;
    if (release->stage == RELEASE_OPENED) {
        settle_on(context, release->run.origin);
    }
    release->proven = true;
    record->applied_runtime = record->operation.runtime;
    record->applied_runtime.backend = release->run.runtime.backend;
    if (record->savepoint_tried_at == 0) {
        record->savepoint_tried_at = context->now;
    }
    operation_reach_goal(context, fact);
    decision_event(context, "Verified");
    return DECIDED;
}

static const char *describe_success(const struct context *context)
{
    const struct release *release = &context->record.current;
    if (!release->spec->job.present) {
        return context_printf(context, "release %d has its TaskManagers", release->number);
    }
    return context_printf(context, "release %d runs at parallelism %d, %s%s", release->number,
                          run_parallelism(&release->run),
                          release->run.origin.path != NULL ? "restored from " : "",
                          text_or(release->run.origin.path, "started empty"));
}

/* The release stays as it is. What follows, a rollback or a newer commit, will stop it. */
static enum flow fail(struct context *context, const char *cause)
{
    struct record *record = &context->record;
    record->needs_rollback = operation_rolls_back(record, &record->operation);
    objects_expect(context, record->current.spec);
    return operation_end(context, OUTCOME_FAILED, cause);
}

static enum flow judge_ended_release(struct context *context)
{
    struct record *record = &context->record;
    const struct release *release = &record->current;
    const struct job_run *run = &release->run;
    if (run->ending == ENDING_FINISHED) {
        return prove_release(context, "the job has run to its end");
    }
    /* Losing a pod at a bad moment is no fault of the commit. */
    bool was_evicted = run->ending == ENDING_EVICTED ||
                       (run->ending == ENDING_STOPPED && release->evicting_since != 0);
    bool is_false_start = was_evicted && !release->never_started && run->taint == NULL &&
                          record->state.kind != STATE_UNKNOWN;
    if (is_false_start && record->operation.false_starts < MAX_FALSE_STARTS) {
        record->operation.false_starts++;
        retired_add_release(context, &record->current);
        return operation_enter(context, STEP_CLEAR, "the release was lost before its job ran");
    }
    const char *cause = run->taint != NULL ? run->taint : run->failure;
    return fail(context, text_or(cause, "someone stopped the job before it was verified"));
}

static bool is_crash_looping(const struct context *context)
{
    const struct record *record = &context->record;
    return next_release_keeps_crashing(pods_of_current(context)) ||
           record->health.restarts - record->health.restarts_at_window >= CRASHES_THAT_MAKE_A_LOOP;
}

/* Without a preflight, it is only now that the graph shows how many slots it needs. */
static enum flow fit_to_graph(struct context *context)
{
    struct release *release = &context->record.current;
    struct job_run *run = &release->run;
    const struct operation *operation = &context->record.operation;
    struct size_limits limits = operation_limits(&context->record, operation, &run->graph);
    const char *misfit = size_why_no_fit(context->arena, release->spec, &limits, release->replicas,
                                         run->parallelism);
    if (misfit == NULL || !graph_is_labelled(&run->graph)) {
        return CONTINUE;
    }
    operation_resize(context, &run->graph);
    bool rescales = operation->parallelism != run->parallelism;
    if (size_why_no_fit(context->arena, release->spec, &limits, operation->replicas,
                        operation->parallelism) != NULL ||
        (rescales && job_why_not_in_place(context) != NULL)) {
        return fail(context, misfit);
    }
    release->replicas = operation->replicas;
    run->parallelism = operation->parallelism;
    run->graph = graph_at(context->arena, &run->graph, run->parallelism, operation->caps);
    return decision_log(
        context, "the job needs more slots than it has",
        context_printf(context, "run it at parallelism %d on %s", run->parallelism,
                       context_count(context, release->replicas, spec_unit(release->spec))));
}

static enum flow bring_to_size(struct context *context)
{
    const struct release *release = &context->record.current;
    const struct release_view *view = pods_of_current(context);
    struct effect count = {
        .kind = EFFECT_SET_TASK_MANAGERS, .number = release->number, .count = release->replicas};
    struct effect requirements =
        job_requirements_effect(context, &release->run.graph, release->run.parallelism);
    if (view->has[PART_TASK_MANAGER] && view->task_manager_replicas < release->replicas) {
        return decision_emit(context, &count, NULL, NULL);
    }
    bool is_off = release->spec->scheduler == SCHEDULER_ADAPTIVE && job_is_up(context) &&
                  !job_requirements_are(context, &release->run.graph);
    return is_off ? decision_emit(context, &requirements, NULL, NULL) : CONTINUE;
}

enum flow step_verify(struct context *context)
{
    const struct release *release = &context->record.current;
    const struct job_run *run = &release->run;
    if (run->main_failure != NULL) {
        return fail(context, run->main_failure);
    }
    if (release->stage == RELEASE_ENDED) {
        return judge_ended_release(context);
    }
    if (release->stage == RELEASE_EVICTING) {
        return clear_await_pods(context, release->number);
    }
    if (job_has_ended(context)) {
        return decision_wait(context, "waiting for Flink's final report");
    }
    /* First, since it may be running well on TaskManagers that will not stay. */
    RETURN_IF_DECIDED(fit_to_graph(context));
    if (health_is_good(context)) {
        return prove_release(context, describe_success(context));
    }
    const char *problem = text_or(health_problem(context), "the job has just failed over");
    if (is_crash_looping(context)) {
        const char *cause = job_is_known(context) ? context->job->cause : NULL;
        return fail(context, cause == NULL
                                 ? problem
                                 : context_printf(context, "the job keeps failing: %s", cause));
    }
    bool is_in_the_way =
        operation_has_newer_goal(context) &&
        operation_time_in_step(context) > NEWER_COMMIT_TIMEOUT &&
        context->now > context->in->memory.awake_since + NEWER_COMMIT_TIMEOUT &&
        (view_troubled_pod(pods_of_current(context)) != NULL || context->job->failed_over ||
         context->job->checkpoint_failure != NULL || !job_is_known(context));
    if (run->taint != NULL || is_in_the_way || operation_keep_deadline(context) == OVERDUE) {
        return fail(context, problem);
    }
    RETURN_IF_DECIDED(objects_restore_parts(context));
    RETURN_IF_DECIDED(bring_to_size(context));
    /* Under the adaptive scheduler, a checkpoint is also what lets late TaskManagers be used. */
    if (job_is_up(context) && run->progress == RUN_VERIFIED && run->checkpoint_interval > 0 &&
        (run->checkpoint_id == 0 || !job_is_up_as(context, &run->graph))) {
        return verify_ask_for_checkpoint(context, "the job is up");
    }
    return decision_wait(
        context, context_printf(context, "starting release %d: %s", release->number, problem));
}

enum flow verify_late_release(struct context *context)
{
    struct record *record = &context->record;
    const struct release *release = &record->current;
    if (release->number == 0 || release->proven || release->run.main_failure != NULL) {
        return CONTINUE;
    }
    bool has_finished = release->run.ending == ENDING_FINISHED;
    if (!has_finished && (release->stage != RELEASE_OPENED || !health_is_good(context))) {
        return CONTINUE;
    }
    record->operation = (struct operation){
        .kind = record->applied == NULL ? OPERATION_CREATE : OPERATION_UPGRADE,
        .cause = CAUSE_COMMIT,
        .for_attempt = spec_equal(release->spec, record->attempt.spec),
        .spec = release->spec,
        .summary = "the release has come up after all",
        .replicas = release->replicas,
        .started_at = release->opened_at != 0 ? release->opened_at : context->now,
    };
    return prove_release(context, record->operation.summary);
}
