#include "tests/sim/session.h"

#include "tests/sim/world.h"

#define SLOT_IDLE_TIMEOUT (50 * SECOND)
#define ENDED_JOBS_EXPIRE HOUR

struct cluster *session_of(const struct world *world, const struct cluster_spec *spec)
{
    return world_find_cluster(world, spec->session);
}

const struct workload *session_host(const struct workload *workload)
{
    return workload->spec->session != NULL ? workload->tenancy.host : workload;
}

static void give_back_slot(struct workload *job, int index)
{
    struct tenancy *tenancy = &job->tenancy;
    tenancy->slots[index]->slots_taken--;
    tenancy->slots_with_tasks -= index < tenancy->slots_with_tasks ? 1 : 0;
    for (int i = index + 1; i < tenancy->slot_count; i++) {
        tenancy->slots[i - 1] = tenancy->slots[i];
    }
    tenancy->slot_count--;
    cluster_changed(job->cluster);
}

static void keep_slots(struct workload *job, int count)
{
    while (job->tenancy.slot_count > count) {
        give_back_slot(job, job->tenancy.slot_count - 1);
    }
}

/* Flink may fill one TaskManager after another, or spread the slots over all of them. */
static struct pod *take_slot(struct workload *host, bool spreads)
{
    struct pod *chosen = NULL;
    for (struct pod *pod = host->pods; pod != NULL; pod = pod->next) {
        bool is_better = chosen == NULL || (spreads ? pod->slots_taken < chosen->slots_taken
                                                    : pod->slots_taken > chosen->slots_taken);
        if (pod->registered && pod->slots_taken < host->spec->slots && is_better) {
            chosen = pod;
        }
    }
    if (chosen != NULL) {
        chosen->slots_taken++;
        cluster_changed(host->cluster);
    }
    return chosen;
}

void session_job_want_slots(struct workload *job, int count)
{
    struct tenancy *tenancy = &job->tenancy;
    while (tenancy->slot_count < MIN(count, MAX_SLOTS_OF_A_JOB)) {
        struct pod *pod = take_slot(tenancy->host, job->identity.number % 2 == 0);
        if (pod == NULL) {
            return;
        }
        tenancy->slots[tenancy->slot_count++] = pod;
    }
    int needed = MAX(count, tenancy->slots_with_tasks);
    if (tenancy->slot_count > needed && job->flink.job.stage == STAGE_PROCESSING &&
        cluster_is_due(job->cluster, job->flink.job.stage_at + SLOT_IDLE_TIMEOUT)) {
        keep_slots(job, needed);
    }
}

static void drop_orphans(struct workload *job)
{
    job->tenancy.orphaned_until = 0;
    keep_slots(job, 0);
}

bool session_job_has_orphans(const struct workload *job)
{
    return job->tenancy.orphaned_until > job->cluster->world->now &&
           job->tenancy.slots_with_tasks > 0;
}

bool session_job_is_left(const struct workload *job)
{
    return job->spec->session != NULL &&
           (job_is_live(&job->flink.job) || job->tenancy.slot_count > 0 ||
            job->submission.host != NULL || (job->ha != NULL && job->ha->has_job));
}

static void begin_clean_up(struct workload *job)
{
    bool is_slow = chance_one_in(&job->cluster->world->chance, 8);
    job->ha->cleaned_at =
        job->cluster->world->now + cluster_delay(job->cluster, 50, is_slow ? 20 * SECOND : SECOND);
}

void session_job_ended(struct workload *job)
{
    keep_slots(job, 0);
    if (job->ha != NULL) {
        job->ha->has_result = true;
        job->ha->dirty_result = job->flink.job.stage;
        begin_clean_up(job);
    }
}

void session_job_advance(struct workload *job)
{
    struct cluster *cluster = job->cluster;
    if (job->tenancy.orphaned_until != 0 && cluster_is_due(cluster, job->tenancy.orphaned_until)) {
        TRACE(cluster->world, job->name, "its tasks miss their JobManager, and stop");
        drop_orphans(job);
    }
    if (!job_is_over(&job->flink.job)) {
        job_advance(job);
    } else if (job->ha != NULL && job->ha->dirty_result != STAGE_NO_JOB) {
        if (cluster_is_due(cluster, MAX(job->ha->cleaned_at, cluster->weather.ha_down_until))) {
            TRACE(cluster->world, job->name, "has left the HA store");
            ha_store_wipe(job->ha);
            cluster_changed(cluster);
        }
    } else if (cluster_is_due(cluster, job->flink.job.stage_at + ENDED_JOBS_EXPIRE)) {
        doubt_job_forgotten(job);
        job->flink = (struct flink){0};
        cluster_changed(cluster);
    }
}

/* TaskManagers that follow the same leader election drop the tasks of the leader before. */
static void take_up(struct workload *host, struct workload *job)
{
    judge_taking_up(host, job);
    drop_orphans(job);
    job->tenancy.host = host;
    job->flink = (struct flink){.leader = host->flink.leader, .led_since = host->flink.led_since};
    cluster_changed(job->cluster);
}

bool session_accept(struct workload *host, struct workload *job, struct job_graph graph)
{
    bool is_stored = host->ha != NULL && job->ha != NULL && job->ha->session == host->ha &&
                     (job->ha->has_job || job->ha->has_result);
    if (is_stored || (job->tenancy.host == host && job->flink.job.stage != STAGE_NO_JOB)) {
        return false;
    }
    take_up(host, job);
    job->ha = ha_store_job_entry(job, host->ha);
    job_submit(job, graph);
    return true;
}

void session_recover_jobs(struct workload *host)
{
    for (struct workload *job = host->cluster->jobs; job != NULL; job = job->next_job) {
        if (job->ha == NULL || job->ha->session != host->ha || !job->ha->has_job) {
            continue;
        }
        TRACE(host->cluster->world, job->name, "is found in the HA store by %s", host->name);
        take_up(host, job);
        if (job->ha->dirty_result == STAGE_NO_JOB) {
            job_submit(job, job->ha->graph);
            continue;
        }
        /* It finishes the clean-up, and from then on lists the job with nothing but its status. */
        millis now = host->cluster->world->now;
        job->flink.job =
            (struct job){.stage = job->ha->dirty_result, .stage_at = now, .started_at = now};
        begin_clean_up(job);
    }
}

void session_lose_jobs(struct workload *host)
{
    for (struct workload *job = host->cluster->jobs; job != NULL; job = job->next_job) {
        if (job->tenancy.host != host || job->flink.leader == NULL) {
            continue;
        }
        if (job->flink.job.stage == STAGE_PROCESSING) {
            job->tenancy.orphaned_until = host->cluster->world->now + HEARTBEAT_TIMEOUT;
        } else {
            keep_slots(job, 0);
        }
        job->flink = (struct flink){0};
        cluster_changed(job->cluster);
    }
    for (struct pod *pod = host->pods; pod != NULL; pod = pod->next) {
        pod->slots_taken -= pod->slots_by_hand;
        pod->slots_by_hand = 0;
    }
}

void session_lose_task_manager(struct workload *host, struct pod *pod)
{
    for (struct workload *job = host->cluster->jobs; job != NULL; job = job->next_job) {
        int had_tasks = job->tenancy.slots_with_tasks;
        for (int i = job->tenancy.slot_count - 1; i >= 0; i--) {
            if (job->tenancy.slots[i] == pod) {
                give_back_slot(job, i);
            }
        }
        if (job->tenancy.slots_with_tasks < had_tasks && job->flink.leader != NULL) {
            job->cluster->tally.busy_task_managers_lost++;
            job_fail_over(job, TASK_MANAGER_IS_GONE);
        }
    }
    host->cluster->tally.busy_task_managers_lost += pod->slots_by_hand > 0 ? 1 : 0;
    pod->slots_taken = 0;
    pod->slots_by_hand = 0;
}

/* Each job that was submitted by hand takes one slot. */
void session_advance(struct workload *host)
{
    int lacking = host->flink.session_jobs;
    for (struct pod *pod = host->pods; pod != NULL; pod = pod->next) {
        int surplus = MAX(pod->slots_by_hand - lacking, 0);
        pod->slots_by_hand -= surplus;
        pod->slots_taken -= surplus;
        lacking -= pod->slots_by_hand;
        host->cluster->changed |= surplus > 0;
    }
    struct pod *pod = lacking > 0 ? take_slot(host, false) : NULL;
    if (pod != NULL) {
        pod->slots_by_hand++;
    }
}

int session_count_jobs(const struct workload *host, bool only_live)
{
    int count = host->flink.session_jobs;
    for (struct workload *job = host->cluster->jobs; job != NULL; job = job->next_job) {
        bool counts =
            only_live ? job_is_live(&job->flink.job) : job->flink.job.stage != STAGE_NO_JOB;
        count += job->tenancy.host == host && counts ? 1 : 0;
    }
    return count;
}

int session_slots_in_use(const struct workload *host)
{
    int count = 0;
    for (const struct pod *pod = host->pods; pod != NULL; pod = pod->next) {
        count += pod->registered ? pod->slots_taken : 0;
    }
    return count;
}
