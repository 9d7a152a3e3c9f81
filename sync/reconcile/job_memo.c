#include "sync/reconcile/job_memo.h"

#include "render/base/text.h"

/*
 * Flink fetches its metrics when it is asked for one, at most every 10 s, and answers with what it
 * had before. So the count of restarts shows a failover only to the second question after that.
 */
#define METRICS_FETCH (10 * SECOND)
#define LOOK_AFTER_CHANGE (3 * SECOND / 2)

/* Every other poll, where the interval is short. This bounds the error of a checkpoint's age. */
#define CHECKPOINTS_APART (20 * SECOND)

/* For whatever Flink might change without a trace in its list. */
#define WHOLE_LOOK_EVERY (5 * MINUTE)

static millis time_to_settle(const struct cluster_spec *spec)
{
    return MAX(2 * MAX(spec->metrics_lag, METRICS_FETCH) + SECOND, spec->report_lag);
}

static bool is_at_rest(const struct record *record)
{
    return record != NULL && record->phase == PHASE_RUNNING &&
           record->operation.kind == OPERATION_NONE && record->current.proven &&
           record->current.spec->job.present;
}

static bool needs_checkpoints(const struct job_memo *memo, const struct release *release,
                              millis now)
{
    const struct job_view *job = &memo->view.job;
    millis interval = release->run.checkpoint_interval;
    if (interval == 0) {
        return false;
    }
    /* One may have failed since, and then the next is overdue sooner. */
    millis overdue_at = MIN(view_checkpoint_due_at(release, job, true),
                            view_checkpoint_due_at(release, job, false));
    return now >= overdue_at || (now >= job->completed.at + interval &&
                                 now >= memo->checkpoints_asked_at + CHECKPOINTS_APART);
}

unsigned job_memo_looks(const struct job_memo *memo, const struct record *record, millis now)
{
    if (!is_at_rest(record) || record->epoch != memo->epoch || now >= memo->expires_at ||
        now < memo->checkpoints_asked_at) {
        return 0;
    }
    return LOOK_BRIEF | (needs_checkpoints(memo, &record->current, now) ? LOOK_CHECKPOINTS : 0);
}

static bool is_listed_alike(const struct flink_view *left, const struct flink_view *right)
{
    return left->jobs_listed == right->jobs_listed && left->jobs_running == right->jobs_running &&
           left->job.status == right->job.status && left->job.started_at == right->job.started_at &&
           left->job.changed_at == right->job.changed_at && left->job.tasks == right->job.tasks &&
           left->job.tasks_up == right->job.tasks_up;
}

static bool wants_the_same(const struct job_view *known, const struct vertex_view *vertex)
{
    for (size_t i = 0; i < known->vertex_count; i++) {
        if (text_equal(known->vertices[i].id, vertex->id)) {
            return known->vertices[i].wanted == vertex->wanted;
        }
    }
    return false;
}

static struct checkpoint_view copy_checkpoint(struct arena *arena, struct checkpoint_view view)
{
    view.path = arena_text(arena, view.path);
    return view;
}

/*
 * Only what tells whether all is still well. A decision that changes anything is made on a whole
 * look, and so the vertices' names, which can be long, are left out too.
 */
static void keep(struct job_memo *memo, const struct flink_view *view,
                 const struct job_view *checkpoints)
{
    struct arena arena = {0};
    const struct job_view *job = &view->job;
    struct vertex_view *vertices = ARENA_ARRAY(&arena, struct vertex_view, job->vertex_count);
    for (size_t i = 0; i < job->vertex_count; i++) {
        vertices[i] = job->vertices[i];
        vertices[i].id = arena_text(&arena, vertices[i].id);
        vertices[i].name = "";
    }
    struct flink_view kept = {
        .answered = true,
        .task_managers = view->task_managers,
        .jobs_listed = view->jobs_listed,
        .jobs_running = view->jobs_running,
        .job =
            {
                .status = job->status,
                .started_at = job->started_at,
                .changed_at = job->changed_at,
                .tasks = job->tasks,
                .tasks_up = job->tasks_up,
                .restarts = job->restarts,
                .failed_over = job->failed_over,
                .completed = copy_checkpoint(&arena, checkpoints->completed),
                .savepoint = copy_checkpoint(&arena, checkpoints->savepoint),
                .restored = copy_checkpoint(&arena, checkpoints->restored),
                .first_checkpoint_id = checkpoints->first_checkpoint_id,
                .first_checkpoint_id_at_least = checkpoints->first_checkpoint_id_at_least,
                .checkpoints_in_progress = checkpoints->checkpoints_in_progress,
                .checkpoint_failure = arena_text(&arena, checkpoints->checkpoint_failure),
                .checkpoint_interval = job->checkpoint_interval,
                .vertices = vertices,
                .vertex_count = job->vertex_count,
            },
    };
    arena_release(&memo->arena);
    memo->arena = arena;
    memo->view = kept;
}

bool job_memo_complete(struct job_memo *memo, unsigned looks, millis looked_at,
                       struct flink_view *view)
{
    /* Silence is all that a whole look would find, and it may take long to find. */
    if (!view->answered) {
        memo->expires_at = 0;
        return true;
    }
    bool is_unchanged = is_listed_alike(&memo->view, view);
    for (size_t i = 0; is_unchanged && i < view->job.vertex_count; i++) {
        is_unchanged = wants_the_same(&memo->view.job, &view->job.vertices[i]);
    }
    if (!is_unchanged) {
        return false;
    }
    if ((looks & LOOK_CHECKPOINTS) != 0) {
        keep(memo, &memo->view, &view->job);
        memo->checkpoints_asked_at = looked_at;
    }
    const char *tls_warning = view->tls_warning;
    *view = memo->view;
    view->tls_warning = tls_warning;
    return true;
}

void job_memo_note(struct job_memo *memo, const struct record *record,
                   const struct flink_view *view, millis looked_at, uint64_t entropy)
{
    if (!is_at_rest(record) || !view->answered || view->job.changed_at == 0) {
        job_memo_release(memo);
        return;
    }
    bool is_first = memo->unchanged_since == 0 || memo->epoch != record->epoch;
    if (is_first || !is_listed_alike(&memo->view, view)) {
        memo->epoch = record->epoch;
        memo->unchanged_since = looked_at;
        memo->saw_change = !is_first;
        memo->expires_at = 0;
    }
    keep(memo, view, &view->job);
    memo->checkpoints_asked_at = looked_at;
    if (memo->expires_at != 0) {
        memo->expires_at = looked_at + WHOLE_LOOK_EVERY;
    } else if (looked_at >= memo->unchanged_since + time_to_settle(record->current.spec)) {
        memo->expires_at = looked_at + (millis)(entropy % WHOLE_LOOK_EVERY);
    }
}

millis job_memo_next_look(const struct job_memo *memo, millis now, millis planned)
{
    bool awaits_metrics =
        memo->saw_change && now < memo->unchanged_since + METRICS_FETCH + 2 * LOOK_AFTER_CHANGE;
    return awaits_metrics ? MIN(planned, now + LOOK_AFTER_CHANGE) : planned;
}

void job_memo_release(struct job_memo *memo)
{
    arena_release(&memo->arena);
    *memo = (struct job_memo){0};
}
