#include "tests/sim/job.h"

#include <string.h>

#include "render/base/units.h"
#include "tests/sim/checkpoints.h"
#include "tests/sim/companion.h"
#include "tests/sim/world.h"

enum {
    DEFAULT_MAX_PARALLELISM = 128,
    LONGEST_BACK_OFF_DOUBLINGS = 5
};

/* How long the adaptive scheduler waits for more slots once it has some. */
#define STABILIZATION (10 * SECOND)
#define RESCALE_DELAY SECOND
#define TIME_TO_CRASH 300

static const char *const STAGE_NAMES[] = {
    "gone",       "initializing", "waiting for slots", "deploying", "processing",
    "restarting", "cancelling",   "FINISHED",          "CANCELED",  "FAILED",
};

bool job_is_over(const struct job *job)
{
    return job->stage >= STAGE_FINISHED;
}

bool job_is_live(const struct job *job)
{
    return job->stage != STAGE_NO_JOB && !job_is_over(job);
}

static bool is_adaptive(const struct workload *workload)
{
    return workload->spec->scheduler != SCHEDULER_DEFAULT;
}

static int smaller(int left, int right)
{
    return left < right ? left : right;
}

static void enter(struct workload *workload, enum job_stage stage, millis takes)
{
    struct job *job = &workload->flink.job;
    struct world *world = workload->cluster->world;
    bool has_cause = job->cause != NULL && (stage == STAGE_RESTARTING || stage == STAGE_FAILED);
    TRACE(world, workload->name, "job is %s%s%s", STAGE_NAMES[stage], has_cause ? ": " : "",
          has_cause ? job->cause : "");
    job->stage = stage;
    job->stage_at = world->now;
    job->stage_takes = takes;
    job->rescale_at = 0;
    if (stage != STAGE_PROCESSING) {
        checkpoints_abort(workload, "Checkpoint Coordinator is suspending.");
    }
    cluster_changed(workload->cluster);
}

/* A session job keeps its slots, so that no other job takes them while it restarts. */
static void free_slots(struct workload *workload)
{
    workload->tenancy.slots_with_tasks = 0;
    for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        pod->subtasks = 0;
    }
}

struct job_graph job_graph_new(const struct workload *workload, const char *restore,
                               bool allow_non_restored)
{
    bool reactive = workload->spec->scheduler == SCHEDULER_REACTIVE;
    struct job_graph graph = {.restore = restore, .allow_non_restored = allow_non_restored};
    for (int i = 0; i < VERTEX_COUNT; i++) {
        graph.wanted[i] = reactive ? DEFAULT_MAX_PARALLELISM : companion_parallelism(workload, i);
    }
    return graph;
}

void job_submit(struct workload *workload, struct job_graph graph)
{
    struct job *job = &workload->flink.job;
    int configured = workload->spec->job.max_parallelism;
    *job = (struct job){
        .graph = graph,
        .started_at = workload->cluster->world->now,
        .tasks_lost_at = workload->cluster->world->now,
        .max_parallelism = configured != 0 ? configured : DEFAULT_MAX_PARALLELISM,
        .next_id = 1,
    };
    struct ha_data *ha = workload->ha;
    if (ha != NULL) {
        ha->exists = true;
        ha->has_job = true;
        ha->graph = graph;
        job->latest = ha->checkpoint;
        job->owns_latest = text_contains(ha->checkpoint == NULL ? NULL : ha->checkpoint->path,
                                         workload->identity.job_id);
        job->next_id = ha->next_checkpoint_id > 0 ? ha->next_checkpoint_id : 1;
    }
    workload->evidence.submissions++;
    enter(workload, STAGE_INITIALIZING, cluster_delay(workload->cluster, 200, 1500));
}

void job_end(struct workload *workload, enum job_stage ending, const char *cause)
{
    struct job *job = &workload->flink.job;
    if (cause != NULL) {
        job->cause = cause;
    }
    /* Checkpoints are retained on cancellation and on failure, but not past a clean finish. */
    bool discards =
        ending == STAGE_FINISHED || (ending == STAGE_CANCELED && workload->program.discards);
    if (discards && job->owns_latest) {
        job->latest->deleted = true;
    }
    free_slots(workload);
    enter(workload, ending, 0);
    if (workload->spec->session != NULL) {
        session_job_ended(workload);
    } else if (workload->ha != NULL) {
        workload->ha->has_result = true;
        ha_store_wipe(workload->ha);
    }
    doubt_job_ended(workload);
}

void job_run_out(struct workload *workload)
{
    judge_input_ended(workload);
    job_end(workload, STAGE_FINISHED, NULL);
}

void job_cancel(struct workload *workload)
{
    const struct job *job = &workload->flink.job;
    if (job_is_live(job) && job->stage != STAGE_CANCELLING) {
        enter(workload, STAGE_CANCELLING, cluster_delay(workload->cluster, 100, 2500));
    }
}

void job_fail_over(struct workload *workload, const char *cause)
{
    struct job *job = &workload->flink.job;
    if (job->stage != STAGE_PROCESSING && job->stage != STAGE_DEPLOYING) {
        return;
    }
    /* Without checkpoints, Flink's default is not to restart. */
    if (workload->program.fragile || workload->spec->checkpoints.interval == 0) {
        job_end(workload, STAGE_FAILED, cause);
        return;
    }
    job->cause = cause;
    job->failed_over = true;
    job->restarts++;
    int doublings = smaller(job->failures_in_a_row++, LONGEST_BACK_OFF_DOUBLINGS);
    free_slots(workload);
    enter(workload, STAGE_RESTARTING, SECOND << doublings);
}

void job_require(struct workload *workload, const int wanted[VERTEX_COUNT])
{
    struct job_graph *graph = &workload->flink.job.graph;
    memcpy(graph->wanted, wanted, sizeof(graph->wanted));
    if (workload->ha != NULL && workload->ha->has_job) {
        workload->ha->graph = *graph;
    }
    cluster_changed(workload->cluster);
}

/* Why the job cannot start from what is at its restore path, or NULL. */
static const char *restore_problem(struct workload *workload, const struct snapshot *found)
{
    const struct job_graph *graph = &workload->flink.job.graph;
    int configured = workload->spec->job.max_parallelism;
    if (found == NULL) {
        return arena_printf(&workload->cluster->world->arena,
                            "java.io.FileNotFoundException: Cannot find checkpoint or savepoint "
                            "file/directory '%s'",
                            graph->restore);
    }
    if (found->layout != workload->program.layout && !graph->allow_non_restored) {
        return arena_printf(
            &workload->cluster->world->arena,
            "java.lang.IllegalStateException: Failed to rollback to checkpoint/savepoint %s. "
            "Cannot map checkpoint/savepoint state for operator 7df19f87 to the new program",
            found->path);
    }
    if (found->backend != BACKEND_ANY && found->backend != workload->traits.backend) {
        return arena_printf(&workload->cluster->world->arena,
                            "java.lang.IllegalStateException: Unexpected state handle type in %s",
                            found->path);
    }
    if (configured != 0 && configured != found->max_parallelism) {
        return "java.lang.IllegalStateException: Max parallelism mismatch";
    }
    return NULL;
}

/* HA data comes first: the restore path is looked at only when there is none. */
static bool restore(struct workload *workload)
{
    struct job *job = &workload->flink.job;
    struct world *world = workload->cluster->world;
    if (job->latest == NULL && job->graph.restore != NULL) {
        struct snapshot *found = storage_find(world, job->graph.restore);
        const char *problem = restore_problem(workload, found);
        if (problem != NULL) {
            job_end(workload, STAGE_FAILED, problem);
            return false;
        }
        job->latest = found;
        job->next_id = found->id + 1;
        checkpoints_store(workload);
    }
    if (job->latest != NULL) {
        job->max_parallelism = job->latest->max_parallelism;
    }
    if (job->owns_latest) {
        doubt_restore_overwritten(workload);
    }
    if (job->savepoint != NULL && (job->latest == NULL || job->savepoint->id > job->latest->id)) {
        job->savepoint->abandoned = true;
    }
    job->restored = job->latest;
    job->restored_at = world->now;
    job->has_tasks = true;
    workload->evidence.had_tasks = true;
    return true;
}

static int wanted_parallelism(const struct job *job, int vertex)
{
    return smaller(job->graph.wanted[vertex], job->max_parallelism);
}

/* The vertices of a group share slots, so its widest says how many the group needs. */
static int wanted_slots(const struct workload *workload)
{
    int source = wanted_parallelism(&workload->flink.job, VERTEX_SOURCE);
    int sink = wanted_parallelism(&workload->flink.job, VERTEX_SINK);
    if (workload->program.two_groups) {
        return source + sink;
    }
    return source > sink ? source : sink;
}

/* The adaptive scheduler runs a job smaller without a word. */
static int parallelism_with(const struct workload *workload, int vertex, int slots)
{
    int wanted = wanted_parallelism(&workload->flink.job, vertex);
    if (!workload->program.two_groups || slots >= wanted_slots(workload)) {
        return smaller(wanted, slots);
    }
    return smaller(wanted, (slots + (vertex == VERTEX_SINK ? 1 : 0)) / 2);
}

/* Flink may fill one TaskManager after another, or spread the subtasks over all of them. */
static void take_slots(struct workload *workload, int count)
{
    if (workload->spec->session != NULL) {
        workload->tenancy.slots_with_tasks = count;
        return;
    }
    bool spreads = chance_one_in(&workload->cluster->world->chance, 2);
    int per_round = spreads ? 1 : workload->spec->slots;
    while (count > 0) {
        for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
            int taken = pod->registered ? smaller(per_round, count) : 0;
            pod->subtasks += taken;
            count -= taken;
        }
    }
}

static void deploy(struct workload *workload, int slots)
{
    struct job *job = &workload->flink.job;
    if (!restore(workload)) {
        return;
    }
    for (int vertex = 0; vertex < VERTEX_COUNT; vertex++) {
        job->parallelism[vertex] = parallelism_with(workload, vertex, slots);
    }
    take_slots(workload, smaller(wanted_slots(workload), slots));
    enter(workload, STAGE_DEPLOYING, cluster_delay(workload->cluster, 200, 1500));
}

/* The adaptive scheduler drops its graph while it waits; the default one restores first. */
static void start_waiting(struct workload *workload)
{
    struct job *job = &workload->flink.job;
    if (is_adaptive(workload)) {
        job->has_tasks = false;
        job->tasks_lost_at = workload->cluster->world->now;
    } else if (restore(workload)) {
        for (int vertex = 0; vertex < VERTEX_COUNT; vertex++) {
            job->parallelism[vertex] = wanted_parallelism(job, vertex);
        }
    } else {
        return;
    }
    enter(workload, STAGE_WAITING_FOR_SLOTS, cluster_delay(workload->cluster, 20, 400));
}

static int slots_at_hand(const struct workload *workload)
{
    return workload->spec->session != NULL ? workload->tenancy.slot_count
                                           : flink_task_managers(workload) * workload->spec->slots;
}

static void wait_for_slots(struct workload *workload)
{
    const struct job *job = &workload->flink.job;
    int slots = slots_at_hand(workload);
    bool reactive = workload->spec->scheduler == SCHEDULER_REACTIVE;
    bool makes_do = is_adaptive(workload) && slots > (workload->program.two_groups ? 1 : 0) &&
                    (reactive || cluster_is_due(workload->cluster, job->stage_at + STABILIZATION));
    if (slots >= wanted_slots(workload) || makes_do) {
        deploy(workload, slots);
    }
}

static bool could_rescale(const struct workload *workload)
{
    const struct job *job = &workload->flink.job;
    int slots = slots_at_hand(workload);
    for (int vertex = 0; vertex < VERTEX_COUNT; vertex++) {
        if (job->parallelism[vertex] != parallelism_with(workload, vertex, slots)) {
            return is_adaptive(workload);
        }
    }
    return false;
}

/* Flink 1.x rescales at once. Flink 2.x waits for the next checkpoint, if the job takes any. */
static void rescale_when_due(struct workload *workload)
{
    struct job *job = &workload->flink.job;
    if (!could_rescale(workload)) {
        job->rescale_at = 0;
        return;
    }
    if (job->rescale_at == 0) {
        job->rescale_at = workload->cluster->world->now;
    }
    bool awaits_checkpoint = workload->spec->flink_version >= FLINK_VERSION(2, 0) &&
                             workload->spec->checkpoints.interval > 0;
    bool stopping = job->pending_trigger != NULL && job->pending_trigger->stops_job;
    bool due = awaits_checkpoint
                   ? job->completed != NULL && job->completed->at > job->rescale_at
                   : cluster_is_due(workload->cluster, job->rescale_at + RESCALE_DELAY);
    if (due && !stopping) {
        /* numRestarts counts a rescale too. */
        job->restarts++;
        workload->cluster->tally.rescales++;
        free_slots(workload);
        enter(workload, STAGE_RESTARTING, cluster_delay(workload->cluster, 100, 600));
    }
}

static void process(struct workload *workload)
{
    const struct job *job = &workload->flink.job;
    if (workload->program.crashes) {
        if (cluster_is_due(workload->cluster, job->stage_at + TIME_TO_CRASH)) {
            job_fail_over(workload, "java.lang.ArithmeticException: / by zero");
        }
        return;
    }
    checkpoints_advance(workload);
    if (job->stage == STAGE_PROCESSING) {
        rescale_when_due(workload);
    }
}

void job_advance(struct workload *workload)
{
    struct job *job = &workload->flink.job;
    if (workload->spec->session != NULL && job_is_live(job) && job->stage != STAGE_INITIALIZING) {
        session_job_want_slots(workload, wanted_slots(workload));
    }
    if (!job_is_live(job) || !cluster_is_due(workload->cluster, job->stage_at + job->stage_takes)) {
        return;
    }
    switch (job->stage) {
    case STAGE_INITIALIZING:
    case STAGE_RESTARTING:
        start_waiting(workload);
        break;
    case STAGE_WAITING_FOR_SLOTS:
        wait_for_slots(workload);
        break;
    case STAGE_DEPLOYING:
        enter(workload, STAGE_PROCESSING, 0);
        job->next_checkpoint_at = job->stage_at + workload->spec->checkpoints.interval;
        judge_start(workload, job->latest);
        break;
    case STAGE_CANCELLING:
        job_end(workload, STAGE_CANCELED, NULL);
        break;
    default:
        process(workload);
        break;
    }
}
