/* Whether the current release is well. */
#include "sync/decide/query/query.h"

const char *health_why_down(const struct context *context)
{
    const struct release *release = &context->record.current;
    const struct flink_view *flink = &context->seen->flink;
    const struct release_view *view = pods_of_job_managers(context);
    const char *pods = pods_problem(context, view);
    if (!flink->answered) {
        if (pods != NULL) {
            return pods;
        }
        return view_has_ready_job_manager(view)
                   ? context_explain(context, "Flink does not answer", flink->silence)
                   : "the JobManager is not up";
    }
    if (!release->spec->job.present) {
        bool complete = flink->task_managers >= release->replicas;
        return complete ? NULL
                        : context_explain(context, "not all TaskManagers have registered", pods);
    }
    if (context->job->status == JOB_ABSENT) {
        return release->spec->session != NULL && release->run.progress >= RUN_HAD_TASKS
                   ? "its session cluster does not know the job"
                   : "the job has not been submitted";
    }
    if (job_is_up(context)) {
        return NULL;
    }
    return context_explain(context, "not all of the job's tasks are running",
                           pods != NULL ? pods : context->job->cause);
}

const char *health_checkpoint_problem(const struct context *context)
{
    const struct release *release = &context->record.current;
    const struct job_view *job = context->job;
    if (release->run.checkpoint_interval == 0) {
        return NULL;
    }
    /* A rebuilt record calls a release proven without having seen its first checkpoint. */
    bool is_at_origin = job->restored.id == 0 ||
                        state_same_path(context, job->restored.path, release->run.origin.path);
    if (release->run.checkpoint_id == 0 && (!release->proven || is_at_origin)) {
        return context_explain(context, "no checkpoint has completed", job->checkpoint_failure);
    }
    if (context->now <= view_checkpoint_due_at(release, job, job->checkpoint_failure != NULL)) {
        return NULL;
    }
    return context_explain(context, "checkpoints have stopped completing", job->checkpoint_failure);
}

const char *health_describe_stray(const struct context *context, const char *job_id)
{
    return context_printf(context,
                          "the session cluster runs job %s, which is another run of this one that "
                          "the record does not list. Stop it there with a savepoint; to go on from "
                          "that, run \"%s --from SAVEPOINT\"",
                          job_id, context_command(context, "restore"));
}

const char *health_problem(const struct context *context)
{
    const struct release *release = &context->record.current;
    const struct job_run *run = &release->run;
    if (run->taint != NULL) {
        return run->taint;
    }
    if (run->main_failure != NULL) {
        return run->main_failure;
    }
    if (context->seen->flink.stray_job != NULL) {
        return health_describe_stray(context, context->seen->flink.stray_job);
    }
    if (job_is_known(context) && job_is_flapping(context)) {
        const struct health_spec *limits = &release->spec->health;
        return context_explain(
            context,
            context_printf(context, "the job has restarted more than %s within %s",
                           context_count(context, limits->max_restarts, "time"),
                           duration_text(context->arena, limits->restart_window)),
            context->job->cause);
    }
    const char *down = health_why_down(context);
    if (down != NULL || !release->spec->job.present) {
        return down;
    }
    if (run->progress != RUN_VERIFIED) {
        return "Flink has not reported the restore";
    }
    if (!job_is_up_as(context, &run->graph)) {
        return context_explain(
            context,
            context_printf(context, "the job does not run at parallelism %d", run->parallelism),
            pods_problem(context, pods_of_job_managers(context)));
    }
    return text_or(health_checkpoint_problem(context), run->awaits_main ? MAIN_IS_BUSY : NULL);
}

bool health_is_good(const struct context *context)
{
    return health_problem(context) == NULL &&
           (!context->record.current.spec->job.present || job_is_steady(context));
}

const char *health_why_no_savepoint(const struct context *context)
{
    const struct release *release = &context->record.current;
    if (!release_is_open(release) || !release->spec->job.present) {
        return "no job of ours is running";
    }
    if (release->spec->savepoints.directory == NULL) {
        return "the spec has no folder for savepoints; set storage";
    }
    if (release->run.progress != RUN_VERIFIED || release->run.taint != NULL) {
        return "the job's restore has not been verified";
    }
    return health_why_down(context);
}
