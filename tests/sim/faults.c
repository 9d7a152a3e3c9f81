#include "tests/sim/faults.h"

#include "tests/sim/agent.h"
#include "tests/sim/api_server.h"
#include "tests/sim/flink_rest.h"

#define LONG_ABSENCE (7 * MINUTE)

static const char *const NAMES[FAULT_COUNT] = {
    [FAULT_NONE] = "none",
    [FAULT_KILL_BEFORE] = "kill-before",
    [FAULT_KILL_MIDWAY] = "kill-midway",
    [FAULT_KILL_AFTER] = "kill-after",
    [FAULT_KILL_FOR_LONG] = "kill-for-long",
    [FAULT_ERROR] = "error",
    [FAULT_LOST_REPLY] = "lost-reply",
    [FAULT_SLOW_REPLY] = "slow-reply",
    [FAULT_SHORT_PAUSE] = "short-pause",
    [FAULT_LONG_PAUSE] = "long-pause",
    [FAULT_STALE_READ] = "stale-read",
    [FAULT_MISSED_EVENT] = "missed-event",
    [FAULT_NEW_COMMIT] = "new-commit",
    [FAULT_API_OUTAGE] = "api-outage",
    [FAULT_GIT_OUTAGE] = "git-outage",
    [FAULT_HA_UNREACHABLE] = "ha-unreachable",
    [FAULT_JOB_MANAGER_RESTART] = "jobmanager-restart",
    [FAULT_JOB_MANAGER_POD_LOST] = "jobmanager-pod-lost",
    [FAULT_TASK_MANAGER_LOST] = "taskmanager-lost",
    [FAULT_TASK_FAILS] = "task-fails",
    [FAULT_JOB_FAILS] = "job-fails",
    [FAULT_FLINK_UNREACHABLE] = "flink-unreachable",
    [FAULT_HA_DOWN] = "ha-down",
    [FAULT_HA_DATA_DELETED] = "ha-data-deleted",
    [FAULT_NODE_PARTITIONED] = "node-partitioned",
    [FAULT_SUBMITTER_DIES] = "submitter-dies",
    [FAULT_SUBMITTER_POD_LOST] = "submitter-pod-lost",
    [FAULT_SUBMISSION_DROPPED] = "submission-dropped",
    [FAULT_SUBMISSION_UNANSWERED] = "submission-unanswered",
    [FAULT_SUBMISSION_LATE] = "submission-late",
};

const char *fault_name(enum fault fault)
{
    return NAMES[fault];
}

/* Gives the moment at which an outage that starts now will end. */
static millis outage(struct cluster *cluster, millis shortest, millis longest)
{
    millis until = cluster->world->now + cluster_delay(cluster, shortest, longest);
    world_disturb(cluster->world, until);
    return until;
}

static void stall_watches(struct cluster *cluster, millis longest, bool silently)
{
    struct agent *leader = cluster->world->leader;
    if (leader == NULL) {
        return;
    }
    struct cache *cache = &agent_seat(leader, cluster)->cache;
    int streams = chance_between(&cluster->world->chance, 1, BIT(STREAM_COUNT) - 1);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (((unsigned)streams & BIT(stream)) != 0) {
            cache->stalled_until[stream] = outage(cluster, longest / 4, longest);
        }
    }
    cache->misses_event = silently;
}

/* The pod that matters most: the leader, or else the first of its kind that runs. */
static struct pod *victim(const struct workload *workload, bool job_manager)
{
    if (job_manager && workload->flink.leader != NULL && workload->spec->session == NULL) {
        return workload->flink.leader;
    }
    for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        if (pod->is_job_manager == job_manager && pod->process != PROCESS_NONE) {
            return pod;
        }
    }
    return NULL;
}

static bool is_for_submitter(enum fault fault)
{
    return fault >= FIRST_SUBMITTER_FAULT;
}

static void strike_workload(struct workload *workload, enum fault fault)
{
    struct cluster *cluster = workload->cluster;
    bool is_spared = is_for_submitter(fault) != (workload->spec->session != NULL);
    struct pod *pod = is_spared ? NULL : victim(workload, fault != FAULT_TASK_MANAGER_LOST);
    if (fault == FAULT_STALE_READ) {
        rest_fill_caches(workload);
    } else if ((fault == FAULT_JOB_MANAGER_RESTART || fault == FAULT_SUBMITTER_DIES) &&
               pod != NULL) {
        pod_crash(workload, pod, "OOMKilled");
    } else if ((fault == FAULT_JOB_MANAGER_POD_LOST || fault == FAULT_TASK_MANAGER_LOST ||
                fault == FAULT_SUBMITTER_POD_LOST) &&
               pod != NULL) {
        pod_delete(workload, pod, cluster_delay(cluster, 1, 3 * SECOND));
    } else if (fault == FAULT_TASK_FAILS) {
        job_fail_over(workload, "java.net.SocketException: Connection reset");
    } else if (fault == FAULT_JOB_FAILS && workload->flink.job.stage == STAGE_PROCESSING) {
        job_end(workload, STAGE_FAILED, "java.lang.IllegalStateException: a poison record");
    } else if (fault == FAULT_HA_DATA_DELETED && workload->ha != NULL && pod != NULL) {
        doubt_ha_data_lost(workload);
        ha_store_wipe_all(cluster, workload->ha);
        pod_crash(workload, pod, "the leader's ConfigMap has been deleted");
    } else if (fault == FAULT_NODE_PARTITIONED) {
        millis takes = outage(cluster, MINUTE, 6 * MINUTE) - cluster->world->now;
        for (struct pod *each = workload->pods; each != NULL; each = each->next) {
            pod_delete(workload, each, takes);
        }
    }
}

static void strike_cluster(struct cluster *cluster, enum fault fault)
{
    struct world *world = cluster->world;
    switch (fault) {
    case FAULT_STALE_READ:
        stall_watches(cluster, 20 * SECOND, false);
        break;
    case FAULT_MISSED_EVENT:
        stall_watches(cluster, 90 * SECOND, true);
        break;
    case FAULT_NEW_COMMIT:
        cluster->blueprint.build++;
        cluster->in_git = true;
        if (cluster->blueprint.on_session != NULL) {
            world_find_cluster(world, cluster->blueprint.on_session)->in_git = true;
        }
        push(world);
        break;
    case FAULT_API_OUTAGE:
        world->api_down_until = outage(cluster, SECOND, 5 * MINUTE);
        world->unwatched_until = world->api_down_until;
        break;
    case FAULT_GIT_OUTAGE:
        world->git_down_until = outage(cluster, SECOND, 3 * MINUTE);
        break;
    case FAULT_HA_UNREACHABLE:
        cluster->weather.ha_unreachable_until = outage(cluster, 10 * SECOND, 5 * MINUTE);
        break;
    case FAULT_HA_DOWN:
        cluster->weather.ha_down_until = outage(cluster, 10 * SECOND, 5 * MINUTE);
        break;
    case FAULT_FLINK_UNREACHABLE:
        cluster->weather.flink_unreachable_until = outage(cluster, SECOND, 4 * MINUTE);
        break;
    case FAULT_SUBMISSION_DROPPED:
        cluster->weather.drops_submission = true;
        break;
    case FAULT_SUBMISSION_LATE:
        cluster->weather.submission_takes = cluster_delay(cluster, 5 * SECOND, 30 * SECOND);
        cluster->weather.cuts_submitter_off = true;
        break;
    case FAULT_SUBMISSION_UNANSWERED:
        cluster->weather.cuts_submitter_off = true;
        break;
    default:
        break;
    }
}

static void strike(struct cluster *cluster, enum fault fault)
{
    strike_cluster(cluster, fault);
    for (struct workload *each = cluster->workloads; each != NULL; each = each->next) {
        strike_workload(each, fault);
    }
}

/* A session job has its cluster's Flink, and all of them have the same HA store. */
static void strike_what_is_shared(struct cluster *cluster, enum fault fault)
{
    struct world *world = cluster->world;
    struct cluster *session = world_find_cluster(world, cluster->blueprint.on_session);
    if (session != NULL && fault != FAULT_NEW_COMMIT && fault != FAULT_HA_DOWN &&
        fault != FAULT_HA_UNREACHABLE && fault != FAULT_API_OUTAGE && fault != FAULT_GIT_OUTAGE) {
        strike(session, fault);
    }
    for (size_t i = 0; i < world->cluster_count; i++) {
        world->clusters[i]->weather.ha_down_until = cluster->weather.ha_down_until;
        world->clusters[i]->weather.ha_unreachable_until = cluster->weather.ha_unreachable_until;
    }
}

void fault_strike(struct cluster *cluster, enum fault fault)
{
    struct world *world = cluster->world;
    TRACE(world, "FAULT", "%s: %s", cluster->id.name, NAMES[fault]);
    world_disturb(world, world->now);
    world->job_was_harmed = world->job_was_harmed || fault >= FIRST_HARMFUL_FAULT;
    strike(cluster, fault);
    if (world->has_session_jobs) {
        strike_what_is_shared(cluster, fault);
    }
    cluster_advance(cluster);
}

static enum fault spring(struct trap *trap, const struct call *call)
{
    bool is_the_effect = call->effect != NULL && call->effect->kind == trap->only_effect;
    if (trap->fault == FAULT_NONE || (trap->only_writes && !call->writes) ||
        (trap->only_effect != EFFECT_NONE && !is_the_effect) || trap->calls_to_pass-- > 0) {
        return FAULT_NONE;
    }
    enum fault fault = trap->fault;
    *trap = (struct trap){0};
    return fault;
}

static millis short_absence(struct cluster *cluster)
{
    return cluster_delay(cluster, 500, 20 * SECOND);
}

bool call_begin(struct call *call)
{
    struct agent *agent = call->agent;
    struct world *world = agent->world;
    if (agent->dead || world->now < world->api_down_until) {
        return false;
    }
    struct call_log *log = world->call_log;
    if (log != NULL) {
        *ARENA_PUSH(&world->arena, log->calls, log->count) =
            (struct logged_call){world->steps, call->writes, call->effect != NULL};
    }
    call->fault = spring(&world->trap, call);
    call->writes_that_arrive = ALL_WRITES;
    if (call->fault >= FIRST_WORLD_FAULT) {
        fault_strike(call->cluster, call->fault);
    } else if (call->fault != FAULT_NONE) {
        TRACE(world, "FAULT", "%s: %s, at %s", agent->name, NAMES[call->fault],
              call->effect != NULL ? effect_name(call->effect->kind)
                                   : (call->writes ? "a write" : "a read"));
        world_disturb(world, world->now);
    }
    if (call->fault == FAULT_KILL_BEFORE) {
        agent_kill(agent, short_absence(call->cluster));
    } else if (call->fault == FAULT_KILL_MIDWAY) {
        call->writes_that_arrive = chance_between(&world->chance, 1, 7);
    } else if (call->fault == FAULT_SHORT_PAUSE) {
        agent_pause(agent, cluster_delay(call->cluster, 15 * SECOND, 40 * SECOND));
    } else if (call->fault == FAULT_LONG_PAUSE) {
        agent_pause(agent, LONG_ABSENCE);
    }
    return !agent->dead && call->fault != FAULT_ERROR;
}

bool call_end(struct call *call)
{
    struct agent *agent = call->agent;
    if (call->fault == FAULT_KILL_MIDWAY || call->fault == FAULT_KILL_AFTER) {
        agent_kill(agent, short_absence(call->cluster));
    } else if (call->fault == FAULT_KILL_FOR_LONG) {
        agent_kill(agent, LONG_ABSENCE);
    } else if (call->fault == FAULT_SLOW_REPLY) {
        run_for(agent->world, cluster_delay(call->cluster, SECOND, 10 * SECOND));
    }
    return !agent->dead && call->fault != FAULT_LOST_REPLY;
}
