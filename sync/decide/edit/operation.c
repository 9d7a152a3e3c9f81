/* An operation's way from step to step, and its end. */
#include "sync/decide/edit/edit.h"

#define SHORT_STEP (2 * MINUTE)
#define LAST_CHANCE MINUTE
#define TIMEOUT_WITHOUT_SPEC (10 * MINUTE)

enum {
    LONGEST_HISTORY = 30,
    LONGEST_HISTORY_MESSAGE = 600,
};

enum allowance {
    ALLOW_TIMEOUT,   /* upgrade.timeout */
    ALLOW_SHORT,     /* the same, but at most SHORT_STEP */
    ALLOW_SAVEPOINT, /* as long as Flink lets a savepoint take, and then some */
};

struct step_info {
    enum allowance allowance;
    const char *action;
    const char *event;
};

static const struct step_info steps[] = {
    [STEP_PREPARE] = {ALLOW_TIMEOUT, "prepare the next release", "Preparing"},
    [STEP_STOP] = {ALLOW_SHORT, "stop the job", NULL},
    [STEP_STOP_WITH_SAVEPOINT] = {ALLOW_SAVEPOINT, "stop the job with a savepoint", "Stopping"},
    [STEP_LAST_CHECKPOINT] = {ALLOW_SHORT, "take a last checkpoint", "Checkpointing"},
    [STEP_CANCEL] = {ALLOW_SHORT, "cancel the job", "Cancelling"},
    [STEP_EVICT] = {ALLOW_TIMEOUT, "take the release down", "Evicting"},
    [STEP_SEARCH] = {ALLOW_TIMEOUT, "look for its state in the storage", "Searching"},
    [STEP_SWEEP] = {ALLOW_TIMEOUT, "start a pod that deletes them", NULL},
    [STEP_CLEAR] = {ALLOW_TIMEOUT, "remove the old release", "Clearing"},
    [STEP_START] = {ALLOW_TIMEOUT, "start the next release", NULL},
    [STEP_VERIFY] = {ALLOW_TIMEOUT, "start it and verify", "Starting"},
    [STEP_ADD_TASK_MANAGERS] = {ALLOW_TIMEOUT, "scale in place", "Scaling"},
    [STEP_CHECKPOINT_BEFORE_RESCALE] = {ALLOW_SHORT, "take a checkpoint to rescale from", NULL},
    [STEP_RESCALE] = {ALLOW_TIMEOUT, "rescale the job", "Rescaling"},
    [STEP_CHECKPOINT_AFTER_RESCALE] = {ALLOW_SHORT, "take a checkpoint", NULL},
    [STEP_REMOVE_TASK_MANAGERS] = {ALLOW_SHORT, "remove any spare TaskManagers", NULL},
    [STEP_TAKE_SAVEPOINT] = {ALLOW_SAVEPOINT, "take a savepoint", "TakingSavepoint"},
    [STEP_PUBLISH] = {ALLOW_SHORT, "bring the other objects into line", NULL},
};

static millis time_allowed(const struct record *record, enum allowance allowance)
{
    const struct cluster_spec *spec =
        record->operation.spec != NULL ? record->operation.spec : record_running_spec(record);
    millis timeout = spec != NULL ? spec->upgrade.timeout : TIMEOUT_WITHOUT_SPEC;
    if (allowance == ALLOW_SAVEPOINT) {
        return record->current.spec->checkpoints.timeout + SHORT_STEP;
    }
    return allowance == ALLOW_SHORT && timeout > SHORT_STEP ? SHORT_STEP : timeout;
}

enum flow operation_enter(struct context *context, enum step step, const char *fact)
{
    struct record *record = &context->record;
    struct operation *operation = &record->operation;
    record->epoch++;
    operation->step = step;
    operation->step_at = context->now;
    operation->deadline = context->now + time_allowed(record, steps[step].allowance);
    operation->deadline_extended = false;
    operation->checkpoint_floor = view_newest_checkpoint(context->job);
    bool has_trigger = step == STEP_STOP_WITH_SAVEPOINT || step == STEP_TAKE_SAVEPOINT;
    operation->trigger_id = has_trigger ? decision_random_hex(context, 32) : NULL;
    pause_enter_step(context);
    context->progress = steps[step].action;
    decision_event(context, fact != NULL ? steps[step].event : NULL);
    return decision_log(context, fact, fact != NULL ? steps[step].action : NULL);
}

static bool deserves_last_chance(const struct context *context)
{
    const struct operation *operation = &context->record.operation;
    millis awake_since = context->in->memory.awake_since;
    return !operation->deadline_extended && awake_since > operation->step_at &&
           awake_since > operation->deadline - LAST_CHANCE;
}

enum deadline operation_keep_deadline(struct context *context)
{
    struct operation *operation = &context->record.operation;
    /* What a slow look has found may have changed in time. */
    if (context->in->looked_at < operation->deadline) {
        decision_requeue_at(context, operation->deadline);
        return IN_TIME;
    }
    if (!deserves_last_chance(context)) {
        return OVERDUE;
    }
    operation->deadline = context->now + LAST_CHANCE;
    operation->deadline_extended = true;
    return IN_TIME;
}

void operation_put_off_deadline(struct context *context)
{
    struct operation *operation = &context->record.operation;
    if (context->blocked == NULL && operation->deadline < context->now + LAST_CHANCE) {
        operation->deadline = context->now + SHORT_STEP;
    }
}

bool operation_resize(struct context *context, const struct graph *graph)
{
    struct record *record = &context->record;
    struct operation *operation = &record->operation;
    const struct operation before = *operation;
    struct size_limits limits = operation_limits(record, operation, graph);
    if (context->in->overrides.hold.on) {
        /* The count is the hold's. */
    } else if (operation->spec->autoscaling.enabled) {
        operation->replicas = size_replicas(operation->spec, operation->replicas, &limits, true);
    } else {
        operation->replicas = size_replicas_in_git(operation->spec, &limits);
    }
    operation->parallelism = operation_parallelism(record, operation, graph);
    return operation->replicas != before.replicas || operation->parallelism != before.parallelism;
}

enum flow operation_reach_goal(struct context *context, const char *fact)
{
    struct record *record = &context->record;
    const struct operation *operation = &record->operation;
    const struct cluster_spec *goal = operation->spec;
    const char *commit = operation_commit(context);
    if (goal == NULL && record->applied != NULL) {
        record->state_spec = record->applied;
    } else if (goal != NULL) {
        record->state_spec = NULL;
    }
    if (operation->jobs_may_stop && operation->for_attempt &&
        operation_rolls_back(record, operation)) {
        /* If there is one already, no job has run on the applied spec. */
        struct way_back way = {record->applied, record->applied_commit, record->applied_replicas};
        record->way_back = record->way_back.spec != NULL ? record->way_back : way;
    } else if (operation->cause != CAUSE_SESSION) {
        record->way_back = (struct way_back){0};
    }
    record->applied = goal;
    record->applied_commit = commit;
    record->applied_replicas = operation->replicas;
    record->applied_parallelism =
        spec_should_run(goal) ? operation_parallelism(record, operation, &record->current.run.graph)
                              : 0;
    /* A cap that holds nothing back now might later part a vertex from one that it feeds. */
    const struct job_run *run = &record->current.run;
    record->applied_caps = spec_should_run(goal) && run->graph.count > 0
                               ? graph_caps(context->arena, &run->graph, run->parallelism)
                               : operation->caps;
    record->needs_rollback = false;
    if (operation->for_attempt) {
        record->attempt.slots_needed = 0;
    }
    if (goal != NULL && goal->restart_nonce > record->nonces.restart) {
        record->nonces.restart = goal->restart_nonce;
    }
    if (record->current.number != 0) {
        /* Until now it was free to start afresh, so its checkpoints count only from here. */
        if (goal != NULL && spec_is_stateful(goal) && !spec_is_stateful(record->current.spec) &&
            context->job->completed.id < record->current.run.checkpoint_id) {
            record->current.run.checkpoint_id = 0;
        }
        record->current.spec = goal;
    }
    record->session_ha_id =
        record->current.number != 0 && spec_is_session(goal) ? record->current.ha_id : NULL;
    objects_expect(context, goal);
    return operation_enter(context, STEP_PUBLISH, fact);
}

void history_add(struct context *context, struct history_entry entry)
{
    struct record *record = &context->record;
    size_t dropped = record->history_count >= LONGEST_HISTORY ? 1 : 0;
    size_t kept = record->history_count - dropped;
    struct history_entry *history = arena_copy_array(
        context->arena, kept > 0 ? &record->history[dropped] : NULL, kept, 1, sizeof(entry));
    entry.at = context->now;
    entry.message = text_shorten(context->arena, entry.message, LONGEST_HISTORY_MESSAGE);
    history[kept] = entry;
    record->history = history;
    record->history_count = kept + 1;
}

void attempt_set_outcome(struct context *context, enum outcome outcome, const char *message)
{
    context->record.attempt.outcome = outcome;
    text_update(&context->record.attempt.message, message);
}

void attempt_blame_job(struct context *context, const struct relative *job)
{
    context->record.carry = (struct carry){
        .tried_for = context->now,
        .failed_job = arena_text(context->arena, job->name),
        .failed_commit = arena_text(context->arena, job->record->attempt.commit),
    };
}

static void tell_outcome(struct context *context, const struct operation *ended,
                         enum outcome outcome, const char *message)
{
    struct record *record = &context->record;
    const struct cluster_spec *sized =
        ended->spec != NULL ? ended->spec : record_running_spec(record);
    sized = sized != NULL ? sized : record->state_spec;
    history_add(context, (struct history_entry){
                             .took = context->now - ended->started_at,
                             .kind = ended->kind,
                             .cause = ended->cause,
                             .outcome = outcome == OUTCOME_PENDING ? OUTCOME_FAILED : outcome,
                             .commit = ended->for_attempt ? record->attempt.commit : NULL,
                             .message = message,
                             .release = record->current.number,
                             .from_replicas = ended->from_replicas,
                             .replicas = ended->replicas,
                             .counts_slots = sized != NULL && sized->session != NULL,
                             .pause = pause_end_operation(context),
                         });
    if (ended->for_request) {
        record->answer.outcome = outcome == OUTCOME_PENDING ? OUTCOME_FAILED : outcome;
        record->answer.message = message;
    }
    /* Success is for `attempt_pursue` to declare, once it has seen the cluster well. */
    if (ended->for_attempt && (outcome == OUTCOME_FAILED || outcome == OUTCOME_HALTED)) {
        attempt_set_outcome(context, outcome, message);
    } else if (ended->for_attempt) {
        attempt_set_outcome(context, OUTCOME_PENDING, ended->summary);
    }
    if (ended->cause == CAUSE_SESSION && !ended->for_attempt && record->carry.tried_for != 0) {
        bool has_failed = outcome != OUTCOME_SUCCEEDED && outcome != OUTCOME_SUPERSEDED;
        record->carry.tried_for = has_failed ? record->carry.tried_for : 0;
        record->carry.failure = has_failed ? message : NULL;
    }
    replicas_note_outcome(context, ended, outcome, message);
}

/* OUTCOME_PENDING means that it is blocked: whatever asked for it is still to be done. */
enum flow operation_end(struct context *context, enum outcome outcome, const char *message)
{
    struct record *record = &context->record;
    struct operation ended = record->operation;
    record->operation = (struct operation){0};
    record->epoch++;
    retired_add_release(context, &record->next);
    if (ended.kind == OPERATION_ROLLBACK) {
        record->needs_rollback = outcome == OUTCOME_PENDING || outcome == OUTCOME_SUPERSEDED;
    }
    bool has_failed = outcome == OUTCOME_FAILED || outcome == OUTCOME_PENDING;
    if (ended.in_wave && has_failed &&
        !(record->current.proven && release_is_live(&record->current))) {
        /* It has cost this cluster its job, and would do the same to the commit's others. */
        record->rolled_back_commit = record->attempt.commit;
    }
    tell_outcome(context, &ended, outcome, message);
    const char *name = operation_name(ended.kind);
    if (outcome == OUTCOME_SUCCEEDED) {
        decision_event(context, "Succeeded");
        millis took = context->now - ended.started_at;
        return decision_log(
            context, message,
            context_printf(context, "%s done in %s", name, duration_text(context->arena, took)));
    }
    decision_warning(context, outcome == OUTCOME_SUPERSEDED ? "Superseded" : "Failed");
    return decision_log(context, message, context_printf(context, "give the %s up", name));
}

enum flow operation_halt_with_wave(struct context *context)
{
    const struct record *record = &context->record;
    bool halts = record->operation.in_wave && !record->needs_rollback &&
                 context->in->fleet.rolled_back != NULL && !record->attempt.insisted;
    return halts ? operation_end(context, OUTCOME_HALTED, operation_wave_message(context))
                 : CONTINUE;
}
