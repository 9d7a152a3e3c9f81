#include "agent/plan/describe.h"

#include <string.h>

#include "render/base/text.h"

enum {
    MOST_FIELDS_IN_A_CELL = 2,
    LONGEST_VALUE_IN_A_CELL = 32,
    LONGEST_REASON_IN_A_CELL = 100,
    /* What Flink fixes at a first start with a parallelism of up to 85. */
    USUAL_MAX_PARALLELISM = 128,
};

static bool has_pods(const struct cluster_spec *spec)
{
    return spec != NULL && !spec->job.suspended;
}

bool starts_release(const struct planned_cluster *cluster)
{
    enum action_kind kind = cluster->action.kind;
    return has_pods(cluster->to) &&
           (kind == ACTION_CREATE || kind == ACTION_UPGRADE || kind == ACTION_RESUME);
}

bool stops_job(const struct planned_cluster *cluster, const struct knowledge *known)
{
    enum action_kind kind = cluster->action.kind;
    return has_pods(cluster->from) && !known->facts.job_down && !known->facts.job_finished &&
           (kind == ACTION_UPGRADE || kind == ACTION_SUSPEND || kind == ACTION_DELETE);
}

bool starts_warm(const struct planned_cluster *cluster, const struct knowledge *known)
{
    return starts_release(cluster) && has_pods(cluster->from) && !known->facts.job_down &&
           cluster->to->upgrade.strategy != STRATEGY_RECREATE;
}

static struct capacity capacity_of(const struct cluster_spec *spec, int replicas)
{
    if (!has_pods(spec)) {
        return (struct capacity){0};
    }
    const struct role_spec *manager = &spec->job_manager;
    const struct role_spec *worker = &spec->task_manager;
    return (struct capacity){
        .cpu_millis = manager->replicas * manager->cpu_millis + replicas * worker->cpu_millis,
        .memory_bytes = manager->replicas * manager->memory_bytes + replicas * worker->memory_bytes,
    };
}

static void describe_capacity(struct planned_cluster *cluster, const struct knowledge *known)
{
    if (cluster->from == NULL && cluster->action.kind != ACTION_CREATE) {
        return;
    }
    struct capacity before = capacity_of(cluster->from, cluster->from_replicas);
    struct capacity after = capacity_of(cluster->to, cluster->action.replicas);
    cluster->capacity.cpu_millis = after.cpu_millis - before.cpu_millis;
    cluster->capacity.memory_bytes = after.memory_bytes - before.memory_bytes;
    if (starts_warm(cluster, known)) {
        cluster->surge = after;
    }
}

/* Of two values that differ only in their last part, such as an image's tag, gives that part. */
static size_t shared_lead(const char *from, const char *to)
{
    size_t lead = 0;
    for (size_t i = 0; from[i] != '\0' && from[i] == to[i]; i++) {
        bool ends_part = (from[i] == ':' || from[i] == '/') && from[i + 1] && to[i + 1];
        lead = ends_part ? i + 1 : lead;
    }
    return lead;
}

static const char *short_change(struct arena *arena, const struct spec_change *change)
{
    static const char section[] = "flinkConfiguration.";
    const char *field = change->field;
    field += text_starts_with(field, section) ? strlen(section) : 0;
    const char *from = text_or(change->from, "(none)");
    const char *to = text_or(change->to, "(none)");
    size_t lead =
        text_equal(field, "image") || text_equal(field, "job.jarURI") ? shared_lead(from, to) : 0;
    field = text_shorten(arena, field, LONGEST_REASON_IN_A_CELL);
    if (text_equal(from, to) || strlen(from + lead) > LONGEST_VALUE_IN_A_CELL ||
        strlen(to + lead) > LONGEST_VALUE_IN_A_CELL) {
        const char *verb = change->from == NULL ? "added" : "changes";
        return arena_printf(arena, "%s %s", field, change->to == NULL ? "removed" : verb);
    }
    return arena_printf(arena, "%s %s → %s", field, from + lead, to + lead);
}

static void add_fields(struct arena *arena, struct texts *parts, const struct action *action,
                       enum impact impact)
{
    struct texts fields = {0};
    for (size_t i = 0; i < action->changes.count; i++) {
        if (action->changes.items[i].impact == impact) {
            texts_printf(arena, &fields, "%s", short_change(arena, &action->changes.items[i]));
        }
    }
    if (fields.count > 0) {
        texts_printf(arena, parts, "%s", texts_sample(arena, fields, MOST_FIELDS_IN_A_CELL));
    }
}

static void add_scaling(struct arena *arena, struct texts *parts,
                        const struct planned_cluster *cluster, const struct size_limits *limits)
{
    int replicas = cluster->action.replicas;
    int from = usable_parallelism(cluster->from, cluster->from_replicas, limits);
    int to = usable_parallelism(cluster->to, replicas, limits);
    if (cluster->from_replicas != replicas) {
        texts_printf(arena, parts, "%d → %d TaskManagers", cluster->from_replicas, replicas);
    }
    if (cluster->from->job.present && cluster->to->job.present && from != to) {
        texts_printf(arena, parts, "parallelism %d → %d", from, to);
    }
}

static const char *change_of_running(struct arena *arena, const struct planned_cluster *cluster,
                                     const struct knowledge *known)
{
    struct texts parts = {0};
    add_fields(arena, &parts, &cluster->action, IMPACT_RESTART);
    if (has_pods(cluster->to) && !known->facts.job_finished) {
        add_scaling(arena, &parts, cluster, &known->facts.limits);
    }
    if (parts.count == 0) {
        add_fields(arena, &parts, &cluster->action, IMPACT_SCALE);
        add_fields(arena, &parts, &cluster->action, IMPACT_UPDATE);
    }
    return parts.count > 0 ? texts_join(arena, parts, ", ") : cluster->action.reasons[0];
}

static const char *change_of_new(struct arena *arena, const struct planned_cluster *cluster)
{
    const struct cluster_spec *spec = cluster->to;
    int replicas = cluster->action.replicas;
    const char *task_managers = count_text(arena, (size_t)replicas, "TaskManager");
    if (spec->job.suspended) {
        return "a new job, suspended";
    }
    if (!spec->job.present) {
        return arena_printf(arena, "a session cluster, %s", task_managers);
    }
    return arena_printf(arena, "%s, parallelism %d", task_managers,
                        spec_parallelism(spec, replicas));
}

/* A refusal says what is asked, then why it cannot be, then the way out. */
static const char *first_clause(struct arena *arena, const char *reason)
{
    static const char *const breaks[] = {": ", ". ", "; ", ", "};
    size_t length = strlen(reason);
    for (size_t i = 0; i < ARRAY_LENGTH(breaks); i++) {
        const char *found = strstr(reason, breaks[i]);
        if (found != NULL && (size_t)(found - reason) < length) {
            length = (size_t)(found - reason);
        }
    }
    return text_shorten(arena, arena_text_sized(arena, reason, length), LONGEST_REASON_IN_A_CELL);
}

static const char *change_in_brief(struct arena *arena, const struct planned_cluster *cluster,
                                   const struct knowledge *known)
{
    enum action_kind kind = cluster->action.kind;
    if (cluster->is_invalid) {
        return "its spec has errors";
    }
    if (kind == ACTION_REFUSED) {
        return first_clause(arena, cluster->action.reasons[0]);
    }
    if (kind == ACTION_CREATE) {
        return change_of_new(arena, cluster);
    }
    if (cluster->from == NULL || kind == ACTION_DELETE || kind == ACTION_SUSPEND ||
        kind == ACTION_RESUME) {
        return cluster->action.reasons[0];
    }
    return change_of_running(arena, cluster, known);
}

static bool only_scales(const struct planned_cluster *cluster, const struct knowledge *known)
{
    const struct spec_changes *changes = &cluster->action.changes;
    bool scales = cluster->from_replicas != cluster->action.replicas;
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->items[i].impact == IMPACT_RESTART) {
            return false;
        }
        scales = scales || changes->items[i].impact == IMPACT_SCALE;
    }
    return scales && !known->facts.job_down;
}

static void warn_of_downtime(struct arena *arena, struct planned_cluster *cluster,
                             const struct knowledge *known)
{
    if (cluster->action.kind != ACTION_UPGRADE || !stops_job(cluster, known)) {
        return;
    }
    const char *obstacle = why_not_in_place(arena, cluster->to, known->facts.takes_checkpoints,
                                            &known->facts.limits.graph);
    if (obstacle != NULL && only_scales(cluster, known)) {
        texts_printf(arena, &cluster->warnings, "scaling restarts the job: %s", obstacle);
    }
    if (!cluster->to->upgrade.rollback) {
        texts_printf(arena, &cluster->warnings,
                     "upgrade.rollback is off, so the job stays down if the new release fails");
    }
}

static void list_assumptions(struct arena *arena, struct planned_cluster *cluster,
                             const struct knowledge *known)
{
    const struct cluster_spec *from = cluster->from;
    const struct cluster_spec *to = cluster->to;
    struct texts *assumed = &cluster->assumptions;
    if (from == NULL && cluster->action.kind == ACTION_CREATE) {
        texts_printf(arena, assumed,
                     "it has never run; one that was deleted earlier comes back with its state");
    } else if (from == NULL && cluster->action.kind != ACTION_REFUSED) {
        texts_printf(arena, assumed, "the most that it can take, since the base's spec is invalid");
    }
    if (from == NULL || to == NULL || cluster->action.kind == ACTION_UPDATE) {
        return;
    }
    if (from->autoscaling.enabled) {
        texts_printf(arena, assumed, "its autoscaler has it at %s",
                     count_text(arena, (size_t)cluster->from_replicas, "TaskManager"));
    }
    if (spec_is_stateful(from) && !known->facts.takes_checkpoints) {
        texts_printf(arena, assumed, "the job's code does not turn checkpoints on");
    }
    bool may_pass_limit = to->job.max_parallelism > 0 ||
                          spec_parallelism(to, cluster->action.replicas) > USUAL_MAX_PARALLELISM;
    if (spec_is_stateful(from) && from->job.max_parallelism == 0 && may_pass_limit) {
        texts_printf(
            arena, assumed,
            "the max parallelism that Flink fixed at the first start (often %d) allows this; "
            "the agent refuses the change if it does not",
            USUAL_MAX_PARALLELISM);
    }
}

void describe_cluster(struct arena *arena, struct planned_cluster *cluster,
                      const struct knowledge *known)
{
    const struct record *record = known->record;
    if (cluster->action.kind == ACTION_NONE) {
        return;
    }
    cluster->from_replicas = known->facts.replicas;
    cluster->release = record != NULL && record->current.number > 0 ? record->current.number : 1;
    cluster->change = change_in_brief(arena, cluster, known);
    describe_state(arena, cluster, known);
    if (!known->is_live && !cluster->is_invalid) {
        list_assumptions(arena, cluster, known);
    }
    if (record != NULL && record->operation.kind != OPERATION_NONE) {
        texts_printf(arena, &cluster->assumptions,
                     "the %s that is under way changes nothing in this",
                     operation_name(record->operation.kind));
    }
    if (cluster->action.kind != ACTION_REFUSED && cluster->wait_reason == NULL) {
        describe_capacity(cluster, known);
        describe_steps(arena, cluster, known);
        warn_of_downtime(arena, cluster, known);
    }
}
