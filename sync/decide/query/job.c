/* The current release's job, as Flink reports it. */
#include "sync/decide/query/query.h"

#define STEADY_AFTER (15 * SECOND)

bool job_is_known(const struct context *context)
{
    return context->seen->flink.answered && context->job->status != JOB_ABSENT;
}

bool job_has_ended(const struct context *context)
{
    return job_is_known(context) && job_status_has_ended(context->job->status);
}

/* Flink calls a job RUNNING as soon as it begins to deploy its tasks. */
bool job_is_up(const struct context *context)
{
    const struct job_view *job = context->job;
    return job_is_known(context) && job->status == JOB_RUNNING && job->tasks > 0 &&
           job->tasks_up == job->tasks;
}

bool job_may_have_run(const struct context *context)
{
    return context->record.current.run.progress >= RUN_HAD_TASKS || context->job->failed_over ||
           context->job->restarts > 0 || pods_leader_may_have_changed(context);
}

bool job_is_steady(const struct context *context)
{
    return job_is_up(context) && context->now >= context->record.health.restarted_at + STEADY_AFTER;
}

bool job_is_flapping(const struct context *context)
{
    const struct health *health = &context->record.health;
    const struct health_spec *limits = &context->record.current.spec->health;
    return context->now <= health->window_at + limits->restart_window &&
           health->restarts - health->restarts_at_window > limits->max_restarts;
}

bool job_requirements_are(const struct context *context, const struct graph *graph)
{
    for (size_t i = 0; i < context->job->vertex_count; i++) {
        const struct vertex_view *view = &context->job->vertices[i];
        const struct vertex *vertex = graph_find(graph, view->id);
        if (vertex != NULL && view->wanted != vertex->parallelism) {
            return release_is_reactive(&context->record.current);
        }
    }
    return true;
}

bool job_is_up_as(const struct context *context, const struct graph *graph)
{
    const struct release *release = &context->record.current;
    const struct job_view *job = context->job;
    /* Reactive mode also deals out the slots that do not divide among the groups. */
    bool may_be_wider = release_is_reactive(release) && graph_groups(graph) > 1;
    int tasks = 0;
    for (size_t i = 0; i < job->vertex_count; i++) {
        const struct vertex_view *view = &job->vertices[i];
        const struct vertex *vertex = graph_find(graph, view->id);
        if (vertex == NULL || view->parallelism < vertex->parallelism ||
            (view->parallelism > vertex->parallelism && !may_be_wider)) {
            return false;
        }
        tasks += view->parallelism;
    }
    /* The vertices may be a cached answer. The count of tasks is not. */
    return job_is_up(context) && tasks == job->tasks && job_requirements_are(context, graph);
}

struct effect job_effect(const struct context *context, enum effect_kind kind)
{
    const struct release *release = &context->record.current;
    return (struct effect){kind, release->number, .release = release};
}

struct effect job_requirements_effect(const struct context *context, const struct graph *graph,
                                      int parallelism)
{
    struct effect effect = job_effect(context, EFFECT_SET_REQUIREMENTS);
    effect.count = parallelism;
    effect.graph = *graph;
    return effect;
}

const char *job_why_not_in_place(const struct context *context)
{
    const struct release *release = &context->record.current;
    return size_why_not_in_place(context->arena, release->spec,
                                 release->run.checkpoint_interval > 0, &release->run.graph);
}
