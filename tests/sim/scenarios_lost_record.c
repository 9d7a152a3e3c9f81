/* Someone deletes the FlinkCluster at a bad moment, and its record has to be rebuilt. */
#include "tests/sim/scenario.h"

static void a_job_behind_a_blank_gate_is_not_taken_for_one_that_never_ran(struct cluster *cluster)
{
    struct workload *old = deploy(cluster);
    trap_effect(cluster->world, EFFECT_APPLY, FAULT_KILL_FOR_LONG);
    workload_delete_part(old, PART_GATE);
    run_until_trap_springs(cluster->world);
    person_delete_resource(cluster);
    settle(cluster->world);
    EXPECT(cluster, running(cluster) == old);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_BLOCKED);
    expect_goal(cluster, false);
}

static void a_rebuilt_record_that_cannot_reach_its_size_is_not_green(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    deploy(cluster);
    person_hold(cluster, true, 3);
    settle(cluster->world);
    cluster->weather.savepoints_fail = true;
    person_delete_resource(cluster);
    settle(cluster->world);
    EXPECT(cluster, parallelism(cluster) == 3 && agent_verdict(cluster).kind == VERDICT_RED);
}

static void a_deletion_is_not_green_while_cut_off_pods_may_run(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    add_bystander(cluster->world);
    deploy(cluster);
    fault_strike(cluster, FAULT_NODE_PARTITIONED);
    cluster->in_git = false;
    push(cluster->world);
    run_for(cluster->world, 30 * SECOND);
    person_delete_resource(cluster);
    run_for(cluster->world, 5 * SECOND);
    EXPECT(cluster, agent_verdict(cluster).kind != VERDICT_GREEN);
    settle(cluster->world);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_DELETED);
}

static void delete_resource_behind_the_leader(struct world *world)
{
    agent_kill(world->leader, HOUR);
    person_delete_resource(world->alarm_context);
}

static void a_deposed_agent_begins_no_record_on_what_it_saw_long_ago(struct cluster *cluster)
{
    struct world *world = cluster->world;
    world->trap = (struct trap){.fault = FAULT_LONG_PAUSE, .only_writes = true};
    world->on_alarm = delete_resource_behind_the_leader;
    world->alarm_context = cluster;
    world->alarm_at = world->now + 2 * MINUTE;
    push_to_green(cluster);
    EXPECT(cluster, cluster->truth.record_was_lost && cluster->tally.starts == 1);
}

static bool has_a_checkpoint(void *cluster)
{
    return cluster_record(cluster)->current.run.checkpoint_id > 0;
}

static void a_failed_main_is_not_green_while_a_new_leader_runs_it_again(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy(cluster);
    cluster->blueprint.argument = "--two-jobs";
    push(world);
    run_until_step(cluster, STEP_VERIFY);
    world_run(world, world->now + HOUR, has_a_checkpoint, cluster);
    person_delete_resource(cluster);
    settle(world);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    settle(world);
    EXPECT(cluster,
           !cluster->truth.ready && cluster_record(cluster)->current.run.main_failure != NULL);
}

static bool has_a_booting_job_manager(void *subject)
{
    const struct cluster *cluster = subject;
    const struct pod *pod = cluster->workloads != NULL ? cluster->workloads->pods : NULL;
    while (pod != NULL && !(pod->is_job_manager && pod->process == PROCESS_BOOTING)) {
        pod = pod->next;
    }
    return pod != NULL;
}

static struct cluster *lose_first_start_and_record_of_session(struct cluster *cluster)
{
    struct world *world = cluster->world;
    struct cluster *session = household_around(cluster).session;
    push(world);
    world_run(world, world->now + HOUR, has_a_booting_job_manager, session);
    fault_strike(session, FAULT_JOB_MANAGER_RESTART);
    run_for(world, 10 * SECOND);
    person_delete_resource(session);
    return session;
}

static void a_rebuilt_session_cluster_that_never_started_can_be_replaced(struct cluster *cluster)
{
    lose_first_start_and_record_of_session(cluster)->blueprint.build++;
    push(cluster->world);
    expect_all_green(cluster->world);
}

static void a_rebuilt_session_cluster_that_never_started_is_started_again(struct cluster *cluster)
{
    struct cluster *session = lose_first_start_and_record_of_session(cluster);
    expect_all_green(cluster->world);
    EXPECT(cluster, running(session)->identity.number > 1);
}

static void a_rebuilt_record_that_the_cache_never_had_is_rebuilt_again(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy(cluster);
    world->trap = (struct trap){.fault = FAULT_MISSED_EVENT, .only_writes = true};
    person_delete_resource(cluster);
    run_until_trap_springs(world);
    struct cache *cache = &agent_seat(world->leader, cluster)->cache;
    cache->stalled_until[STREAM_RESOURCE] = world->now + MINUTE;
    run_for(world, 30 * SECOND);
    EXPECT(cluster, cluster->resource.exists);
    person_delete_resource(cluster);
    expect_green(cluster);
}

const struct scenario LOST_RECORD_SCENARIOS[] = {
    SCENARIO(a_rebuilt_record_that_the_cache_never_had_is_rebuilt_again, ANY_HA),
    SCENARIO(a_job_behind_a_blank_gate_is_not_taken_for_one_that_never_ran, ANY_HA),
    SCENARIO(a_rebuilt_record_that_cannot_reach_its_size_is_not_green, ANY_HA),
    SCENARIO(a_deletion_is_not_green_while_cut_off_pods_may_run, WITHOUT_HA),
    SCENARIO(a_deposed_agent_begins_no_record_on_what_it_saw_long_ago, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_failed_main_is_not_green_while_a_new_leader_runs_it_again, WITH_HA),
    SCENARIO(a_rebuilt_session_cluster_that_never_started_can_be_replaced, WITHOUT_HA),
    SCENARIO(a_rebuilt_session_cluster_that_never_started_is_started_again, ANY_HA),
    {0},
};
