/* The parts that advice and forecasts are worded from. */
#include <math.h>

#include "render/base/text.h"
#include "sync/load/job.h"

#define LONGEST_LABEL 60

const char *load_vertex_label(struct arena *arena, const struct vertex *vertex)
{
    char *label =
        arena_text(arena, text_shorten(arena, text_or(vertex->name, vertex->id), LONGEST_LABEL));
    for (char *each = label; *each != '\0'; each++) {
        if (*each == '`') {
            *each = '\'';
        } else if ((unsigned char)*each < ' ') {
            *each = ' ';
        }
    }
    return label;
}

const char *words_name(const struct job *job, size_t vertex)
{
    return arena_printf(job->arena, "`%s`", load_vertex_label(job->arena, job->vertices[vertex]));
}

const char *words_percent(const struct job *job, double share)
{
    return arena_printf(job->arena, "%.0f%%", fmin(share, 100) * 100);
}

const char *words_time(const struct job *job, double seconds)
{
    seconds = fmin(fmax(seconds, 1), in_seconds(999 * DAY));
    if (seconds < 90) {
        return arena_printf(job->arena, "%.0f s", seconds);
    }
    if (seconds < 90 * 60) {
        return arena_printf(job->arena, "%.0f min", seconds / 60);
    }
    return seconds < 48 * 3600 ? arena_printf(job->arena, "%.0f h", seconds / 3600)
                               : arena_printf(job->arena, "%.0f days", seconds / 86400);
}

const char *words_peak(const struct job *job, millis length)
{
    const struct load_monitor *monitor = job->monitor;
    if (monitor->lifetime > 0) {
        return arena_printf(job->arena, "at its mean load since it started %s ago",
                            words_time(job, in_seconds(monitor->lifetime)));
    }
    struct span span = timeline_seen(monitor, job->now - length, INT64_MAX);
    double seen = fmin(span.seen, in_seconds(length));
    double reach = in_seconds(job->now - span.from);
    if (length == DAY && seen >= 0.95 * in_seconds(DAY)) {
        return "at the last day's peak";
    }
    if (reach - seen > fmax(reach / 10, in_seconds(monitor->fresh_for))) {
        return arena_printf(job->arena, "at the peak of the %s that were seen of the last %s",
                            words_time(job, seen), words_time(job, reach));
    }
    return arena_printf(job->arena, "at the peak of the last %s", words_time(job, seen));
}

const char *words_at_peak(const struct job *job, size_t vertex, struct need peak, millis length)
{
    const struct vertex_memory *memory = &job->monitor->vertices[vertex];
    double busy = capacity_busy_at(memory, peak, job->vertices[vertex]->parallelism);
    const char *name = words_name(job, vertex);
    const char *when = words_peak(job, length);
    if (capacity_is_bound(job->monitor, memory)) {
        return arena_printf(job->arena,
                            "%s does not show how busy it is, but needed %s of its best rate %s",
                            name, words_percent(job, busy / target_of(job->spec)), when);
    }
    return arena_printf(job->arena,
                        busy > 1.005 || memory->hides_load ? "%s needed %s of what it can do %s"
                                                           : "%s was %s busy %s",
                        name, words_percent(job, busy), when);
}

const char *words_stall(const struct job *job)
{
    size_t index = (size_t)(job->monitor->stalled - job->monitor->vertices);
    return arena_printf(job->arena, "%s is busy but takes in next to nothing",
                        words_name(job, index));
}

const char *words_why_no_faster(const struct job *job, size_t index)
{
    const struct vertex_memory *memory = &job->monitor->vertices[index];
    const struct vertex *vertex = job->vertices[index];
    struct size_limits limits = record_size_limits(job->record);
    int widest = vertex_parallelism_at(vertex, size_max_parallelism(job->spec, &limits));
    if (vertex->sizing == SIZING_FIXED) {
        return arena_printf(job->arena, "its parallelism is fixed at %d", vertex->parallelism);
    }
    if (vertex->parallelism >= widest) {
        return arena_printf(job->arena, "it is at its max parallelism of %d", widest);
    }
    if (memory->pieces > 0 && vertex->parallelism >= memory->pieces) {
        return arena_printf(job->arena, "its input has only %s",
                            text_of_count(job->arena, (size_t)memory->pieces, "partition"));
    }
    if (memory->is_hot) {
        return memory->input_count == 0
                   ? "one subtask gets most of its work, as from a hot partition"
                   : "one subtask gets most of its work, as from a hot key";
    }
    return memory->ceiling.width > 0
               ? "more subtasks made it no faster, so it probably waits for an outside system"
               : NULL;
}

const char *words_limit(const struct job *job)
{
    if (job->monitor->bottleneck == NULL) {
        return NULL;
    }
    size_t index = (size_t)(job->monitor->bottleneck - job->monitor->vertices);
    const char *why = words_why_no_faster(job, index);
    if (why != NULL) {
        return arena_printf(job->arena, "%s holds the job back, and more %ss do not help: %s",
                            words_name(job, index), spec_unit(job->spec), why);
    }
    int most = job->spec->autoscaling.max_replicas;
    if (most > 0 && job->record->current.replicas >= most) {
        return arena_printf(job->arena, "the load needs more than maxReplicas, which is %d", most);
    }
    return NULL;
}
