/* The list of savepoints and leftover checkpoints that retention works on. */
#include "sync/decide/edit/edit.h"

#include "render/spec/details.h"
#include "sync/model/snapshots.h"

/* Of those that retention is not about to remove, the record lists only the latest. */
#define MAX_LASTING_LISTED 20
/* One that has not answered may still be at work, on threads that checkpoints need too. */
#define SLOW_DISPOSAL_PAUSE MINUTE

static struct known_savepoint *edit_list(struct context *context, size_t extra)
{
    struct record *record = &context->record;
    struct known_savepoint *list = arena_copy_array(context->arena, record->savepoints,
                                                    record->savepoint_count, extra, sizeof(*list));
    record->savepoints = list;
    return list;
}

static void forget(struct context *context, size_t index)
{
    struct record *record = &context->record;
    record->savepoints = decision_list_without(
        context, record->savepoints, &record->savepoint_count, index, sizeof(*record->savepoints));
}

/* Upgrades have room of their own, so that they do not push out what people have asked for. */
static void add(struct context *context, struct known_savepoint savepoint)
{
    struct record *record = &context->record;
    struct known_savepoint *list = edit_list(context, 1);
    list[record->savepoint_count++] = savepoint;
    const struct cluster_spec *spec = record_running_spec(record);
    struct savepoint_spec policy = spec != NULL ? spec->savepoints : (struct savepoint_spec){0};
    int room = MAX_LASTING_LISTED;
    int room_for_upgrades = MAX_LASTING_LISTED + policy.keep_from_upgrades;
    for (size_t i = record->savepoint_count; i-- > 0;) {
        const struct known_savepoint *each = &record->savepoints[i];
        int *left = each->is_from_upgrade ? &room_for_upgrades : &room;
        if (!(each->is_periodic && policy.keep > 0) && --*left < 0) {
            forget(context, i);
            record->unlisted_snapshots++;
        }
    }
}

static struct known_savepoint written_by_current(const struct context *context, const char *path,
                                                 enum carrier format)
{
    const struct release *release = &context->record.current;
    enum step step = context->record.operation.step;
    bool just_taken = format != CARRIER_CHECKPOINT &&
                      (step == STEP_STOP_WITH_SAVEPOINT || step == STEP_TAKE_SAVEPOINT);
    return (struct known_savepoint){
        .path = path,
        .at = context->now,
        .took = just_taken ? context->now - context->record.operation.step_at : 0,
        .commit = release->commit,
        .image = release->spec->image,
        .format = format,
    };
}

static enum carrier carrier_of(enum savepoint_format format)
{
    return format == SAVEPOINT_NATIVE ? CARRIER_NATIVE : CARRIER_CANONICAL;
}

static void note_size(struct context *context, const struct checkpoint_view *reported)
{
    const struct known_savepoint *known = state_find_savepoint(context, reported->path);
    if (known != NULL && known->bytes == 0 && known->image != NULL && reported->bytes > 0) {
        size_t index = (size_t)(known - context->record.savepoints);
        edit_list(context, 0)[index].bytes = reported->bytes;
    }
}

void savepoints_note_size(struct context *context)
{
    note_size(context, &context->job->savepoint);
}

void savepoints_add_taken(struct context *context, const char *path)
{
    const struct record *record = &context->record;
    struct known_savepoint taken =
        written_by_current(context, path, carrier_of(snapshot_format_for(&record->current)));
    taken.is_periodic = record->operation.cause == CAUSE_SCHEDULE;
    add(context, taken);
    savepoints_note_size(context);
}

void savepoints_set_problem(struct context *context, size_t index, const char *problem)
{
    if (!text_equal(context->record.savepoints[index].problem, problem)) {
        edit_list(context, 0)[index].problem = problem;
    }
}

void savepoints_exempt(struct context *context, size_t index, const char *why)
{
    if (known_savepoint_may_go(&context->record.savepoints[index])) {
        struct known_savepoint *known = &edit_list(context, 0)[index];
        known->is_periodic = false;
        known->is_from_upgrade = false;
        known->kept_because = why;
        known->problem = NULL;
    }
}

static void exempt_in_any_spelling(struct context *context, const char *path, const char *why)
{
    const struct record *record = &context->record;
    for (size_t i = 0; i < record->savepoint_count; i++) {
        if (text_contains(path, snapshot_key(context->arena, record->savepoints[i].path))) {
            savepoints_exempt(context, i, why);
        }
    }
}

void savepoints_protect(struct context *context, const char *path)
{
    exempt_in_any_spelling(context, path, "a job was to start from it");
    if (path != NULL && state_find_savepoint(context, path) == NULL) {
        bool is_checkpoint = snapshot_path_is_checkpoint(context->arena, path);
        add(context, (struct known_savepoint){
                         .path = path,
                         .at = context->now,
                         .format = is_checkpoint ? CARRIER_CHECKPOINT : CARRIER_NOTHING,
                     });
    }
}

void savepoints_note_start(struct context *context)
{
    struct record *record = &context->record;
    struct job_run *run = &record->current.run;
    const struct known_savepoint *known = state_find_savepoint(context, run->origin.path);
    bool is_newest = record->operation.start_from == START_FROM_NEWEST;
    bool is_ours = is_newest && known != NULL && known->is_from_upgrade;
    /* Under NO_CLAIM, Flink makes the first checkpoint a full one. */
    run->owns_files = run->claim_mode == MODE_NO_CLAIM || (run->origin.is_claimed && is_ours);
    if (!run->origin.is_claimed) {
        savepoints_protect(context, is_ours ? NULL : run->origin.path);
        return;
    }
    if (!is_newest) {
        record->given_away = run->origin.path;
    }
    if (known != NULL) {
        run->claimed = *known;
        forget(context, (size_t)(known - record->savepoints));
    }
}

/*
 * Whatever the gate says, the changelog restores under LEGACY, and ForSt goes by the claim mode in
 * its configuration when it chooses between copying its origin's files and using them in place.
 */
static bool may_share_files_with_origin(const struct release *release)
{
    const struct job_run *run = &release->run;
    enum state_backend backend = run->runtime.backend;
    bool follows_gate = backend == BACKEND_FORST
                            ? spec_state_traits(release->spec).claim_mode == run->claim_mode
                            : backend == BACKEND_HASHMAP || backend == BACKEND_ROCKSDB;
    return run->origin.path != NULL &&
           (!run->owns_files || run->runtime.has_changelog || !follows_gate);
}

/* Flink's disposal deletes each file that a checkpoint refers to, whoever else does too. */
static const char *why_checkpoint_stays(const struct context *context, const char *path)
{
    const struct release *release = &context->record.current;
    const struct node *config = spec_flink_config(context->arena, release->spec);
    if (may_share_files_with_origin(release)) {
        return "it may share files with the snapshot that its job started from";
    }
    if (!text_equal(snapshot_key(context->arena, path), release->run.job_id)) {
        return "it has no folder of its job's own, so another job may write to the same path";
    }
    return text_equal(text_or(map_string(config, "execution.checkpointing.num-retained"), "1"), "1")
               ? NULL
               : "it may share files with the older ones that "
                 "execution.checkpointing.num-retained keeps";
}

static const char *why_state_stays(const struct context *context, const struct restore_point *point)
{
    enum operation_kind kind = context->record.operation.kind;
    if (kind == OPERATION_SUSPEND || kind == OPERATION_DELETE) {
        return kind == OPERATION_SUSPEND ? "the job was suspended with it"
                                         : "the cluster was deleted with it";
    }
    if (!point->is_savepoint) {
        return why_checkpoint_stays(context, point->path);
    }
    return state_is_from_own_stop(context, point->path) ? NULL : "no upgrade has taken it";
}

/* Only a job that finishes discards its checkpoints. */
static void exempt_origin_if_shared(struct context *context)
{
    const struct release *release = &context->record.current;
    if (may_share_files_with_origin(release) && context->job->status != JOB_FINISHED) {
        exempt_in_any_spelling(context, release->run.origin.path,
                               "later checkpoints may build on its files");
        /* Another cluster may own it, and this one's list does not last. */
        const char *origin = release->run.origin.path;
        if (!text_contains(origin, cluster_mark(context->arena, context->in->id))) {
            context->record.given_away = origin;
        }
    }
}

void savepoints_note_end(struct context *context)
{
    const struct job_run *run = &context->record.current.run;
    const struct restore_point *point = &context->record.state.point;
    const struct known_savepoint *known = state_find_savepoint(context, point->path);
    if (point->path == NULL || (known != NULL && known->is_from_upgrade)) {
        return;
    }
    if (state_same_path(context, point->path, run->claimed.path) && known == NULL) {
        add(context, run->claimed);
        return;
    }
    exempt_origin_if_shared(context);
    /* Only what this very job has written is dated after its start. */
    if (known != NULL || point->at <= context->record.current.opened_at ||
        state_same_path(context, point->path, run->origin.path)) {
        savepoints_protect(context, point->path);
        return;
    }
    enum carrier format = point->is_savepoint ? CARRIER_NOTHING : CARRIER_CHECKPOINT;
    if (state_is_from_own_stop(context, point->path)) {
        format = carrier_of(run->stop_format);
    }
    struct known_savepoint left = written_by_current(context, point->path, format);
    left.kept_because = why_state_stays(context, point);
    left.is_from_upgrade = left.kept_because == NULL;
    add(context, left);
    note_size(context, point->is_savepoint ? &context->job->savepoint : &context->job->completed);
}

void savepoints_note_abandoned(struct context *context)
{
    const struct record *record = &context->record;
    if (record->current.number == 0 || record->state.kind != STATE_UNKNOWN) {
        return;
    }
    const struct job_run *run = &record->current.run;
    exempt_origin_if_shared(context);
    exempt_in_any_spelling(context, run->origin.path, "what came of its job is not known");
    if (text_ends_with(run->checkpoint_folder, run->job_id) &&
        !text_contains(record->operation.start_path, run->job_id)) {
        struct known_savepoint left =
            written_by_current(context, run->checkpoint_folder, CARRIER_CHECKPOINT);
        left.kept_because = "it is the folder of a job whose last checkpoint is not known";
        add(context, left);
    }
}

enum flow savepoints_dispose(struct context *context, size_t index)
{
    const struct record *record = &context->record;
    const struct known_savepoint *savepoint = &record->savepoints[index];
    struct effect disposal = {
        .kind = EFFECT_DISPOSE_SAVEPOINT,
        .number = record->current.number,
        .release = &record->current,
        .path = savepoint->path,
    };
    const struct receipt *receipt = receipt_for(context, &disposal);
    if (receipt_is_done(context, &disposal)) {
        forget(context, index);
        return decision_log(context, NULL, NULL);
    }
    /* An object store's refusal has a new request id each time, so the first one stands. */
    if (!savepoint->is_being_removed || savepoint->problem == NULL) {
        savepoints_set_problem(context, index, receipt != NULL ? receipt->message : NULL);
    }
    if (receipt != NULL && receipt->result == RESULT_UNKNOWN &&
        context->now < receipt->at + SLOW_DISPOSAL_PAUSE) {
        return decision_postpone(context, receipt->at + SLOW_DISPOSAL_PAUSE);
    }
    edit_list(context, 0)[index].is_being_removed = true;
    return decision_emit(context, &disposal,
                         savepoint->is_periodic
                             ? "there are more periodic savepoints than the spec keeps"
                             : "upgrades have left more snapshots than the spec keeps",
                         context_printf(context, "remove %s", disposal.path));
}
