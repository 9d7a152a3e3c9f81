#include "sync/model/graph.h"

#include "render/base/text.h"

#define HIGHEST_MAX_PARALLELISM 32768

bool graph_is_labelled(const struct graph *graph)
{
    return graph->count > 0 && graph->vertices[0].group != 0;
}

const struct vertex *graph_find(const struct graph *graph, const char *id)
{
    for (size_t i = 0; i < graph->count; i++) {
        if (text_equal(graph->vertices[i].id, id)) {
            return &graph->vertices[i];
        }
    }
    return NULL;
}

int vertex_parallelism_at(const struct vertex *vertex, int parallelism)
{
    if (vertex->sizing == SIZING_FIXED) {
        return vertex->parallelism;
    }
    bool is_capped = vertex->max_parallelism > 0 && vertex->max_parallelism < parallelism;
    return is_capped ? vertex->max_parallelism : parallelism;
}

static int capped_at(const struct vertex *vertex, int parallelism, struct vertex_caps caps)
{
    for (size_t i = 0; i < caps.count; i++) {
        if (text_equal(caps.items[i].id, vertex->id)) {
            return vertex_parallelism_at(vertex, MIN(parallelism, caps.items[i].parallelism));
        }
    }
    return vertex_parallelism_at(vertex, parallelism);
}

const char *vertex_caps_text(struct arena *arena, struct vertex_caps caps)
{
    struct texts pairs = {0};
    for (size_t i = 0; i < caps.count; i++) {
        texts_printf(arena, &pairs, "%s:%d", caps.items[i].id, caps.items[i].parallelism);
    }
    return caps.count > 0 ? texts_join(arena, pairs, ",") : NULL;
}

struct vertex_caps vertex_caps_scaled(struct arena *arena, struct vertex_caps caps, int from,
                                      int to)
{
    struct vertex_cap *scaled = arena_copy_array(arena, caps.items, caps.count, 0, sizeof(*scaled));
    for (size_t i = 0; i < caps.count && from > 0; i++) {
        int64_t nearest = ((int64_t)scaled[i].parallelism * to + from / 2) / from;
        scaled[i].parallelism = (int)MIN(MAX(nearest, 1), HIGHEST_MAX_PARALLELISM);
    }
    return (struct vertex_caps){scaled, caps.count};
}

struct graph graph_at(struct arena *arena, const struct graph *graph, int parallelism,
                      struct vertex_caps caps)
{
    struct vertex *vertices = ARENA_ARRAY(arena, struct vertex, graph->count);
    for (size_t i = 0; i < graph->count; i++) {
        vertices[i] = graph->vertices[i];
        vertices[i].parallelism = capped_at(&vertices[i], parallelism, caps);
    }
    return (struct graph){vertices, graph->count};
}

struct vertex_caps graph_caps(struct arena *arena, const struct graph *graph, int parallelism)
{
    struct vertex_cap *caps = NULL;
    size_t count = 0;
    for (size_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = &graph->vertices[i];
        if (vertex->parallelism < vertex_parallelism_at(vertex, parallelism)) {
            *ARENA_PUSH(arena, caps, count) = (struct vertex_cap){vertex->id, vertex->parallelism};
        }
    }
    return (struct vertex_caps){caps, count};
}

/* Groups are numbered without gaps, so there are no more of them than vertices. */
int graph_groups(const struct graph *graph)
{
    int count = 1;
    for (size_t i = 0; i < graph->count; i++) {
        int group = graph->vertices[i].group;
        count = group > count && (size_t)group <= graph->count ? group : count;
    }
    return count;
}

static int slots_at(const struct size_limits *limits, int parallelism)
{
    const struct graph *graph = &limits->graph;
    int64_t slots = 0;
    for (int group = graph_groups(graph); group >= 0; group--) {
        int widest = 0;
        for (size_t i = 0; i < graph->count; i++) {
            const struct vertex *vertex = &graph->vertices[i];
            int width = vertex->group == group ? capped_at(vertex, parallelism, limits->caps) : 0;
            widest = MAX(width, widest);
        }
        slots += widest;
    }
    return slots < INT32_MAX / 2 ? (int)slots : INT32_MAX / 2;
}

int size_replicas_for(const struct cluster_spec *spec, const struct size_limits *limits,
                      int parallelism)
{
    return (slots_at(limits, parallelism) + spec->slots - 1) / spec->slots;
}

int size_max_parallelism(const struct cluster_spec *spec, const struct size_limits *limits)
{
    if (spec->job.max_parallelism > 0) {
        return spec->job.max_parallelism;
    }
    return limits->max_parallelism > 0 ? limits->max_parallelism : HIGHEST_MAX_PARALLELISM;
}

static int capped_parallelism(const struct cluster_spec *spec, int replicas,
                              const struct size_limits *limits)
{
    int parallelism = spec_parallelism(spec, replicas);
    int cap = size_max_parallelism(spec, limits);
    return MIN(parallelism, cap);
}

int size_replicas_in_git(const struct cluster_spec *spec, const struct size_limits *limits)
{
    int stated = spec->task_manager.replicas;
    int needed = size_replicas_for(spec, limits, capped_parallelism(spec, stated, limits));
    needed = MAX(needed, limits->replicas_found);
    return spec->counts_parallelism && needed > stated ? needed : stated;
}

int size_parallelism(const struct cluster_spec *spec, int replicas,
                     const struct size_limits *limits)
{
    bool is_gits = replicas == size_replicas_in_git(spec, limits);
    int most = capped_parallelism(spec, is_gits ? spec->task_manager.replicas : replicas, limits);
    for (int parallelism = most; parallelism >= 1; parallelism--) {
        if (size_replicas_for(spec, limits, parallelism) <= replicas) {
            return parallelism;
        }
    }
    return most;
}

int size_replicas(const struct cluster_spec *spec, int asked, const struct size_limits *limits,
                  bool bounded)
{
    const struct autoscaling_spec *bounds = &spec->autoscaling;
    int cap = size_max_parallelism(spec, limits);
    int least = size_replicas_for(spec, limits, 1);
    int most = size_replicas_for(spec, limits, cap);
    most = MAX(most, cap);
    int replicas = MIN(asked, most);
    if (bounded) {
        least = MAX(least, bounds->min_replicas);
        replicas = MAX(replicas, least);
    }
    if (bounded && bounds->max_replicas > 0 && replicas > bounds->max_replicas) {
        replicas = bounds->max_replicas;
    }
    while (spec->job.present && replicas > 1 && spec_parallelism(spec, replicas - 1) >= cap &&
           size_replicas_for(spec, limits, cap) < replicas) {
        replicas--;
    }
    return MAX(replicas, 1);
}

static const struct vertex *widest_fixed(const struct graph *graph)
{
    const struct vertex *widest = NULL;
    for (size_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = &graph->vertices[i];
        if (vertex->sizing == SIZING_FIXED &&
            vertex->parallelism > (widest != NULL ? widest->parallelism : 1)) {
            widest = vertex;
        }
    }
    return widest;
}

const char *size_why_no_fit(struct arena *arena, const struct cluster_spec *spec,
                            const struct size_limits *limits, int replicas, int parallelism)
{
    const struct graph *graph = &limits->graph;
    if (size_replicas_for(spec, limits, parallelism) <= replicas) {
        return NULL;
    }
    int least = size_replicas_for(spec, limits, 1) > replicas ? 1 : parallelism;
    const struct vertex *fixed = widest_fixed(graph);
    struct texts reasons = {0};
    if (graph_groups(graph) > 1) {
        texts_printf(arena, &reasons, "has %d slot sharing groups", graph_groups(graph));
    }
    if (fixed != NULL) {
        texts_printf(arena, &reasons, "fixes a parallelism of %d for \"%s\"", fixed->parallelism,
                     text_or(fixed->name, fixed->id));
    }
    return arena_printf(arena,
                        "the job %s, so it needs %d slots and does not fit on %s. Give it %d",
                        texts_join(arena, reasons, " and "), slots_at(limits, least),
                        text_of_count(arena, (size_t)replicas, "TaskManager"),
                        size_replicas_for(spec, limits, least));
}

const char *size_why_not_in_place(struct arena *arena, const struct cluster_spec *spec,
                                  bool takes_checkpoints, const struct graph *graph)
{
    if (!spec->job.present) {
        return NULL;
    }
    if (spec->scheduler == SCHEDULER_DEFAULT) {
        return arena_printf(
            arena,
            "its scheduler cannot rescale in place (\"jobmanager.scheduler: adaptive\" in "
            "%sflinkConfiguration would)",
            spec->session != NULL ? "its cluster's " : "");
    }
    if (spec_is_stateful(spec) && !takes_checkpoints) {
        return "without checkpoints a rescale in place would lose its state (set "
               "execution.checkpointing.interval)";
    }
    if (spec->scheduler == SCHEDULER_ADAPTIVE && graph->count > 0 && !graph_is_labelled(graph)) {
        return "the running release does not say which operators have a parallelism of their own";
    }
    for (size_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = &graph->vertices[i];
        if (vertex->sizing == SIZING_UNCLEAR) {
            return arena_printf(arena,
                                "the code sets the parallelism in \"%s\", which a rescale in "
                                "place would override",
                                text_or(vertex->name, vertex->id));
        }
    }
    return NULL;
}
