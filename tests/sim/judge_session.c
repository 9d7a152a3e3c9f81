/* What a session cluster owes its jobs, and what they owe each other. */
#include "tests/sim/judge.h"

#include "tests/sim/world.h"

/* A session cluster that was sound this recently is not too broken to stop its jobs. */
#define TROUBLE_LASTS (15 * SECOND)

void judge_taking_up(const struct workload *host, const struct workload *job)
{
    struct world *world = host->cluster->world;
    const struct workload *last = job->tenancy.host;
    if (host->spec->flink_version != job->spec->flink_version) {
        world_fail(world, "%s gets %s, which was built for another Flink", host->name, job->name);
    } else if (last == NULL && !text_equal(host->spec->image, job->spec->image)) {
        world_fail(world, "%s gets %s, which was tried on another image", host->name, job->name);
    } else if (last != NULL && last != host && flink_is_processing(job)) {
        world_fail(world, "%s takes up %s, whose tasks still run on %s", host->name, job->name,
                   last->name);
    }
}

void judge_session_eviction(const struct workload *host, millis looked_at)
{
    struct world *world = host->cluster->world;
    if (looked_at - MAX(host->evidence.sound_until, host->evidence.is_sound ? world->now : 0) >
        TROUBLE_LASTS) {
        return;
    }
    for (const struct workload *job = host->cluster->jobs; job != NULL; job = job->next_job) {
        bool is_nobodys =
            job->cluster->truth.record_was_lost &&
            !text_equal(cluster_record(job->cluster)->current.run.job_id, job->identity.job_id);
        if (job->tenancy.host == host && job_is_live(&job->flink.job) && !is_nobodys &&
            host->evidence.proven_on_record) {
            world_fail(world, "%s is taken down under %s, which could be stopped", host->name,
                       job->name);
        }
    }
}

void judge_session_ha_deletion(const struct cluster *session, const struct ha_data *data)
{
    for (const struct workload *job = session->jobs; job != NULL; job = job->next_job) {
        if (job->ha != NULL && job->ha->session == data && job->ha->has_job &&
            !job->ha->has_result && spec_is_stateful(job->spec) &&
            (job_is_live(&job->flink.job) || !job->evidence.has_ended_on_record) &&
            !job->cluster->truth.record_was_lost && !session->truth.record_was_lost) {
            world_fail(session->world, "the HA data of %s is deleted with that of %s", job->name,
                       session->id.name);
        }
    }
}

/* A count that Git or a person has set may be too low for the jobs. One that fits them is not. */
void judge_task_manager_removal(const struct workload *host, const struct pod *pod)
{
    const struct cluster *session = host->cluster;
    const struct cluster_spec *spec = repository_spec(session);
    if (spec != NULL && spec->fits_jobs && host->spec->fits_jobs && host->has[PART_TASK_MANAGER] &&
        !session->truth.was_sized_by_hand && !session->world->job_was_harmed &&
        pod->slots_taken > 0) {
        world_fail(session->world, "%s shrinks by %s, whose slots are in use", session->id.name,
                   pod->name);
    }
}

static bool has_job_down(const struct cluster *session)
{
    for (const struct workload *job = session->jobs; job != NULL; job = job->next_job) {
        const struct workload *live = cluster_live_workload(job->cluster);
        if (job->cluster->truth.carried_from == job &&
            (live == NULL || !live->evidence.proven_on_record)) {
            return true;
        }
    }
    return false;
}

void judge_session_record(struct cluster *session, const struct record *record)
{
    struct truth *truth = &session->truth;
    bool begins_to_stop =
        record->operation.step == STEP_STOP && record->operation.for_attempt && !truth->is_stopping;
    if (record->attempt.outcome == OUTCOME_FAILED && !session->world->job_was_harmed &&
        text_contains(record->attempt.message, "has not come back") && !has_job_down(session)) {
        world_fail(session->world, "%s is red, though its jobs are back", session->id.name);
    }
    truth->is_stopping = record->operation.step == STEP_STOP;
    for (struct workload *job = session->jobs; job != NULL && begins_to_stop; job = job->next_job) {
        if (job->evidence.well_at_parallelism > 0 && job->evidence.proven_on_record &&
            spec_equal(job->spec, repository_spec(job->cluster))) {
            job->cluster->truth.carried_from = job;
        }
    }
}

static bool is_back(const struct cluster *cluster, const struct workload *host)
{
    for (const struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        if (each->tenancy.host == host && each->evidence.has_processed) {
            return true;
        }
    }
    return false;
}

const char *judge_job_left_behind(const struct workload *host)
{
    const struct cluster *session = host->cluster;
    for (const struct workload *job = session->jobs; job != NULL; job = job->next_job) {
        if (job->cluster->truth.carried_from == job && !session->world->job_was_harmed &&
            !is_back(job->cluster, host)) {
            return arena_printf(&session->world->arena, "its job %s is not back",
                                job->cluster->id.name);
        }
    }
    return NULL;
}
