#include "sync/decide/query/drift.h"

struct check {
    struct arena *arena;
    const struct release *release;
    struct drift_findings findings;
};

/* Flink keeps no record of who called it. */
static void add(struct check *check, const char *field, const char *expected, const char *live)
{
    drift_add(check->arena, &check->findings,
              (struct drift_finding){
                  .kind = DRIFT_CHANGED,
                  .object = {.kind = DRIFT_JOB_KIND, .name = check->release->run.job_id},
                  .part = PART_COUNT,
                  .field = field,
                  .expected = expected,
                  .live = live,

              });
}

static const char *number_text(struct check *check, int number)
{
    return arena_printf(check->arena, "%d", number);
}

/* The first vertex that is off stands for all: a rescale moves them together. */
static void check_parallelism(struct check *check, const struct job_view *job)
{
    const struct release *release = check->release;
    if (release->spec->scheduler != SCHEDULER_ADAPTIVE) {
        return;
    }
    struct graph graph = release->run.graph;
    if (release->run.vertices_known) {
        graph = graph_of_vertices(check->arena, release, job->vertices, job->vertex_count);
    }
    for (size_t i = 0; i < job->vertex_count; i++) {
        const struct vertex_view *view = &job->vertices[i];
        const struct vertex *vertex = graph_find(&graph, view->id);
        if (vertex != NULL && view->wanted != vertex->parallelism) {
            add(check, "parallelism", number_text(check, vertex->parallelism),
                number_text(check, view->wanted));
            return;
        }
    }
}

static void check_report(struct check *check, const struct flink_view *flink)
{
    const struct job_view *job = &flink->job;
    int own = job->status != JOB_ABSENT && !job_status_has_ended(job->status) ? 1 : 0;
    if (job->status == JOB_CANCELED || (job->status == JOB_FINISHED && job->savepoint.stops_job)) {
        add(check, "state", "running", "stopped");
    } else if (own == 1) {
        check_parallelism(check, job);
    }
    if (flink->jobs_running > own && check->release->spec->session == NULL) {
        add(check, "otherJobs", "0", number_text(check, flink->jobs_running - own));
    }
}

/* Whatever the agent itself does to the job, or has yet to make up for, is no drift. */
static bool should_run_undisturbed(const struct record *record)
{
    const struct release *release = &record->current;
    enum operation_kind kind = record->operation.kind;
    return (kind == OPERATION_NONE || kind == OPERATION_UPDATE || kind == OPERATION_SAVEPOINT) &&
           release->number != 0 && release->proven && release->spec->job.present &&
           release->run.taint == NULL && !record->needs_rollback &&
           spec_should_run(record->applied);
}

struct drift_view drift_of_job(struct arena *arena, const struct record *record,
                               const struct flink_view *flink)
{
    const struct release *release = &record->current;
    struct check check = {.arena = arena, .release = release};
    if (!should_run_undisturbed(record)) {
        return (struct drift_view){.is_known = true};
    }
    if (release->stage == RELEASE_OPENED && !flink->answered) {
        return (struct drift_view){
            .unchecked = arena_printf(arena, "the job, since Flink does not answer: %s",
                                      text_or(flink->silence, "no JobManager is up"))};
    }
    if (release->stage == RELEASE_OPENED) {
        check_report(&check, flink);
    } else if (release->run.ending == ENDING_STOPPED) {
        add(&check, "state", "running", "stopped");
    }
    return (struct drift_view){.is_known = true, .findings = check.findings};
}

static bool update(struct arena *arena, const char **summary, const struct drift_view *view)
{
    const char *text = drift_summary(arena, &view->findings);
    if (!view->is_known || text_equal(*summary, text)) {
        return false;
    }
    *summary = text;
    return true;
}

bool drift_note_update(struct arena *arena, struct drift_note *note, const struct record *record,
                       const struct observed *seen, millis now)
{
    /* What an operation is healing has drifted until that operation is over. */
    if (record->operation.kind != OPERATION_NONE && record->operation.cause == CAUSE_DRIFT) {
        return false;
    }
    struct drift_view job = drift_of_job(arena, record, &seen->flink);
    bool has_changed = update(arena, &note->objects, &seen->drift);
    has_changed = update(arena, &note->job, &job) || has_changed;
    if (note->objects == NULL && note->job == NULL) {
        note->since = 0;
    } else if (note->since == 0) {
        note->since = now;
    }
    return has_changed;
}

bool drift_covers_stable_objects(const struct record *record)
{
    return !record->objects_stale && record_running_spec(record) != NULL;
}

bool drift_covers_scale(const struct record *record, int asked)
{
    return release_is_open(&record->current) && record->applied != NULL && asked >= 0 &&
           !record->applied->autoscaling.enabled && record->operation.step != STEP_PUBLISH &&
           asked != record->applied_replicas && asked != record->applied->task_manager.replicas;
}
