#include "sync/decide/change/change.h"

struct size_limits operation_limits(const struct record *record, const struct operation *operation,
                                    const struct graph *graph)
{
    bool keeps_limit = !operation->state_optional || operation->kind == OPERATION_SCALE;
    return (struct size_limits){keeps_limit ? record->max_parallelism : 0, .graph = *graph,
                                .caps = operation->caps};
}

int operation_parallelism(const struct record *record, const struct operation *operation,
                          const struct graph *graph)
{
    struct size_limits limits = operation_limits(record, operation, graph);
    return size_parallelism(operation->spec, operation->replicas, &limits);
}

/* A rollback, or the restart of a job that is down, is what must not be held up. */
static bool wants_preflight(const struct record *record, const struct operation *operation)
{
    enum operation_kind kind = operation->kind;
    const struct cluster_spec *goal = operation->spec;
    bool is_live = release_is_live(&record->current);
    if (!spec_should_run(goal) || kind == OPERATION_UPDATE || kind == OPERATION_SCALE ||
        kind == OPERATION_SAVEPOINT || kind == OPERATION_ROLLBACK) {
        return false;
    }
    if (goal->job.present && goal->upgrade.preflight) {
        return is_live || operation->for_attempt || operation->for_request;
    }
    /* No other pod of the new spec would be there to try TLS with before the stop. */
    return goal->rest_tls && goal->session == NULL && is_live &&
           operation_stops_first(record, operation);
}

struct operation operation_complete(const struct record *record, struct operation draft)
{
    const struct cluster_spec *goal = draft.spec;
    const struct cluster_spec *owner = goal != NULL ? goal : record_running_spec(record);
    bool keeps_unit = text_equal(spec_unit(record->current.spec), spec_unit(owner));
    draft.from_replicas = keeps_unit ? record->current.replicas : 0;
    if (owner == NULL || !spec_is_stateful(owner) || draft.start_from != START_FROM_NEWEST) {
        draft.state_optional = true;
    }
    if (record_job_has_finished(record)) {
        draft.without_rollback = true;
    }
    if (goal == NULL) {
        return draft;
    }
    if (draft.cause != CAUSE_AUTOSCALER && draft.cause != CAUSE_HOLD) {
        draft.caps = record_caps_under(record, goal);
    }
    if (draft.parallelism == 0) {
        draft.parallelism = operation_parallelism(record, &draft, &record->current.run.graph);
    }
    if (draft.kind == OPERATION_ROLLBACK) {
        draft.runtime = record->applied_runtime;
    }
    draft.needs_preflight = wants_preflight(record, &draft);
    draft.resets_scale = !spec_follows_scale(goal) || record->applied == NULL ||
                         !spec_follows_scale(record->applied);
    return draft;
}

bool operation_stops_first(const struct record *record, const struct operation *operation)
{
    const struct release *current = &record->current;
    bool is_good = current->proven && (release_is_live(current) || record_job_has_finished(record));
    bool is_warm = is_good && operation->spec->upgrade.strategy != STRATEGY_RECREATE;
    return current->number != 0 && !is_warm;
}

enum step operation_first_step(const struct record *record, const struct operation *operation)
{
    if (operation->kind == OPERATION_UPDATE) {
        return STEP_PUBLISH;
    }
    if (operation->kind == OPERATION_SCALE) {
        return STEP_ADD_TASK_MANAGERS;
    }
    if (operation->kind == OPERATION_SAVEPOINT) {
        return STEP_TAKE_SAVEPOINT;
    }
    if (operation->start_from == START_FROM_LATEST) {
        return STEP_SEARCH;
    }
    if (!spec_should_run(operation->spec)) {
        return STEP_STOP;
    }
    bool spares_a_job = operation->needs_preflight && release_is_live(&record->current);
    return operation_stops_first(record, operation) && !spares_a_job ? STEP_STOP : STEP_PREPARE;
}

bool operation_searches_first(const struct record *record, const struct operation *operation)
{
    return record->state.kind == STATE_NEVER_RAN && !operation->state_optional;
}

bool operation_rolls_back(const struct record *record, const struct operation *operation)
{
    return record->applied != NULL && !operation->without_rollback &&
           operation->spec->upgrade.rollback;
}

struct restore_point operation_origin(const struct record *record,
                                      const struct operation *operation, millis now)
{
    const char *initial = operation->spec->job.initial_savepoint_path;
    struct restore_point given = {.path = operation->start_path, .is_savepoint = true, .at = now};
    if (operation->start_from != START_FROM_NEWEST) {
        return given;
    }
    if (record->state.kind == STATE_NEVER_RAN && !text_is_empty(initial)) {
        given.path = initial;
        return given;
    }
    /* Nobody asked for a stateless job to start afresh when its session cluster restarts. */
    bool is_carried = operation->cause == CAUSE_SESSION && record->state.point.is_savepoint &&
                      record->state.point.at >= operation->started_at;
    return spec_is_stateful(operation->spec) || is_carried ? record->state.point
                                                           : (struct restore_point){0};
}
