/* The agent's caches, or Flink's own, lag behind what has happened. */
#include "tests/sim/flink_rest.h"
#include "tests/sim/scenario.h"

static void stall_cache(struct cluster *cluster, millis duration)
{
    struct cache *cache = &agent_seat(cluster->world->leader, cluster)->cache;
    cache->stalled_until[STREAM_OBJECTS] = cluster->world->now + duration;
    cache->stalled_until[STREAM_PODS] = cluster->world->now + duration;
}

static void a_main_that_fails_behind_a_stale_cache_is_rolled_back(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_START);
    stall_cache(cluster, 2 * MINUTE);
    cluster->blueprint.argument = "--throw-later";
    push_to_rollback(cluster, "the catalog is away");
}

static bool is_searching(void *cluster)
{
    return text_contains(cluster_record(cluster)->message, "looking in the storage");
}

static void a_search_that_restarts_behind_a_stale_cache_is_made_again(struct cluster *cluster)
{
    push(cluster->world);
    world_run(cluster->world, cluster->world->now + HOUR, is_searching, cluster);
    run_for(cluster->world, 100);
    stall_cache(cluster, MINUTE);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    expect_green(cluster);
}

static bool is_serving(void *workload)
{
    return rest_is_serving(workload);
}

static void a_session_clusters_recovery_counts_behind_a_stale_cache(struct cluster *cluster)
{
    struct world *world = cluster->world;
    struct cluster *session = deploy_household(cluster).session;
    struct workload *host = running(session);
    session->blueprint.build++;
    push(world);
    run_until_step(session, STEP_STOP);
    fault_strike(session, FAULT_JOB_MANAGER_RESTART);
    run_for(world, SECOND / 2);
    stall_cache(session, MINUTE);
    world_run(world, NEVER, is_serving, host);
    run_for(world, 2 * SECOND);
    EXPECT(session, cluster_record(session)->health.unhealthy_since == 0 ||
                        cluster_record(session)->current.stage != RELEASE_OPENED);
    expect_all_green(world);
}

static bool is_checkpointing(void *workload)
{
    return ((struct workload *)workload)->flink.job.pending_id != 0;
}

static void a_stateless_job_does_not_leave_a_checkpoint_from_a_stale_report(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    cluster->blueprint.slow_reports = true;
    struct workload *workload = deploy(cluster);
    world_run(world, NEVER, is_checkpointing, workload);
    while (is_checkpointing(workload)) {
        rest_fill_caches(workload);
        run_for(world, 10);
    }
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    EXPECT(cluster,
           text_equal(cluster_record(cluster)->state.point.path, cluster->truth.newest->path));
}

static void begin_to_stop_an_unreachable_job(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_STOP);
    cluster->weather.flink_unreachable_until = NEVER;
}

/* The agent asks just before `end` and hears only after it, when Flink is back. */
static void answer_slowly_across(struct cluster *cluster, millis end)
{
    struct world *world = cluster->world;
    world_run(world, end - 200, NULL, NULL);
    cluster->weather.flink_unreachable_until = end - 100;
    world->trap = (struct trap){.fault = FAULT_SLOW_REPLY};
    agent_seat(world->leader, cluster)->due = world->now;
}

static void a_slow_answer_does_not_use_up_a_deadline(struct cluster *cluster)
{
    begin_to_stop_an_unreachable_job(cluster);
    answer_slowly_across(cluster, cluster_record(cluster)->operation.deadline);
    expect_green(cluster);
}

static void a_slow_answer_does_not_use_up_a_jobs_time_to_settle(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    begin_to_stop_an_unreachable_job(cluster);
    answer_slowly_across(cluster, cluster_record(cluster)->operation.step_at + 20 * SECOND);
    run_until_step(cluster, STEP_CANCEL);
    expect_green(cluster);
}

const struct scenario STALE_SCENARIOS[] = {
    SCENARIO(a_slow_answer_does_not_use_up_a_deadline, ANY_HA),
    SCENARIO(a_slow_answer_does_not_use_up_a_jobs_time_to_settle, ANY_HA),
    SCENARIO(a_main_that_fails_behind_a_stale_cache_is_rolled_back, ANY_HA),
    SCENARIO(a_search_that_restarts_behind_a_stale_cache_is_made_again, WITHOUT_HA),
    SCENARIO(a_session_clusters_recovery_counts_behind_a_stale_cache, WITH_HA),
    SCENARIO(a_stateless_job_does_not_leave_a_checkpoint_from_a_stale_report, ANY_HA),
    {0},
};
