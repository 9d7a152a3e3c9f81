/* Stories that take several things at once, which the random runs come upon only rarely. */
#include "tests/sim/scenario.h"

static void a_job_that_finishes_during_a_change_is_not_rerun_by_a_rollback(struct cluster *cluster)
{
    struct workload *old = deploy(cluster);
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.entry_class = "com.example.Missing";
    push(cluster->world);
    run_until_step(cluster, STEP_PREPARE);
    job_run_out(old);
    settle(cluster->world);
    EXPECT(cluster, agent_verdict(cluster).kind == VERDICT_RED);
    EXPECT(cluster, cluster_record(cluster)->last_release == 2);
}

static bool has_ended(void *workload)
{
    return job_is_over(&((const struct workload *)workload)->flink.job);
}

static void push_next_build(struct world *world)
{
    struct cluster *cluster = world->alarm_context;
    cluster->blueprint.build++;
    push(world);
}

/* A JobManager that started would write to the HA store. */
static void a_release_that_a_deposed_agent_revives_leaves_no_ha_data(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy(cluster);
    cluster->blueprint.build++;
    trap_effect(world, EFFECT_APPLY, FAULT_LONG_PAUSE);
    world->trap.calls_to_pass = 1;
    world->on_alarm = push_next_build;
    world->alarm_context = cluster;
    world->alarm_at = world->now + MINUTE;
    cluster->weather.pods_linger = 25 * SECOND;
    push_to_green(cluster);
}

static void
a_stop_that_the_next_job_manager_cleans_up_is_not_taken_for_the_end(struct cluster *cluster)
{
    struct world *world = cluster->world;
    struct workload *old = deploy(cluster);
    cluster->blueprint.build++;
    trap_effect(world, EFFECT_STOP_WITH_SAVEPOINT, FAULT_KILL_FOR_LONG);
    push(world);
    world_run(world, NEVER, has_ended, old);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    expect_recovery_from_storage(cluster);
}

static void a_job_whose_code_discards_its_checkpoints_is_never_cancelled(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.argument = "--discard";
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.savepoints == 1);

    cluster->weather.savepoints_fail = true;
    cluster->blueprint.build++;
    push_to_red(cluster, "Access Denied");
    EXPECT(cluster, running(cluster)->identity.number == 2);
}

static void a_job_that_only_the_agent_cannot_reach_is_left_running(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    struct workload *old = deploy(cluster);
    cluster->weather.flink_unreachable_until = cluster->world->now + DAY;
    cluster->blueprint.build++;
    push_to_red(cluster, "Flink does not answer");
    EXPECT(cluster, running(cluster) == old);
}

static void pods_that_are_taken_down_at_the_deadline_get_time_to_go(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    run_for(cluster->world, 2 * SECOND);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    cluster->weather.ha_unreachable_until = cluster_record(cluster)->operation.deadline - 1;
    for (int second = 0; second < 600; second++) {
        run_for(cluster->world, SECOND);
        EXPECT(cluster, cluster_record(cluster)->phase != PHASE_BLOCKED);
    }
}

static bool has_passed_its_gate(void *subject)
{
    const struct workload *workload = subject;
    for (const struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        if (pod->process == PROCESS_BOOTING) {
            return true;
        }
    }
    return false;
}

static void a_job_that_ran_unseen_is_not_taken_for_one_never_submitted(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->weather.ha_unreachable_until = world->now + 10 * MINUTE;
    push(world);
    run_until_step(cluster, STEP_VERIFY);
    struct workload *workload = workload_find(cluster, 1);
    world_run(world, NEVER, has_passed_its_gate, workload);
    fault_strike(cluster, FAULT_NODE_PARTITIONED);
    run_for(world, MINUTE);
    EXPECT(cluster, workload->evidence.checkpointed);
    job_cancel(workload);
    run_for(world, HOUR);
    EXPECT(cluster, cluster_record(cluster)->state.kind == STATE_UNKNOWN);
    person_ask(cluster, REQUEST_RETRY);
    expect_recovery_from_storage(cluster);
}

static void a_finished_job_does_not_run_on_behind_a_gate_that_closes_late(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    struct workload *workload = deploy(cluster);
    cluster->weather.mounts_lag = true;
    job_run_out(workload);
    trap_effect(cluster->world, EFFECT_SET_GATE, FAULT_JOB_MANAGER_RESTART);
    expect_green(cluster);
    EXPECT(cluster, cluster_live_workload(cluster) == NULL);
}

static void a_restore_that_ran_unseen_is_not_followed_by_an_empty_start(struct cluster *cluster)
{
    struct world *world = cluster->world;
    job_run_out(deploy(cluster));
    settle(world);
    const char *savepoint = person_bring_savepoint(world, "s3://elsewhere/savepoint-1");
    person_restore(cluster, savepoint);
    run_until_step(cluster, STEP_START);
    cluster->weather.flink_unreachable_until = world->now + 3 * MINUTE;
    run_until_step(cluster, STEP_VERIFY);
    struct workload *restored = workload_find(cluster, cluster_record(cluster)->current.number);
    restored->checkpoints_fail = true;
    world_run(world, NEVER, workload_is_processing, restored);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, text_equal(started_from(cluster), savepoint));
}

static void
a_restart_that_no_ha_store_explains_leaves_a_failed_main_in_doubt(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.recreate = true;
    deploy(cluster);
    cluster->blueprint.argument = "--throw-later";
    push(world);
    run_until_step(cluster, STEP_VERIFY);
    cluster->weather.ha_unreachable_until = world->now + MINUTE;
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    run_for(world, 2 * MINUTE);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_BLOCKED);
    cluster->blueprint.argument = NULL;
    push(world);
    expect_goal(cluster, true);
}

static void task_managers_deleted_late_in_a_rescale_come_back_in_full(struct cluster *cluster)
{
    struct workload *workload = deploy(cluster);
    cluster->blueprint.replicas = 3;
    push(cluster->world);
    run_until_step(cluster, STEP_CHECKPOINT_AFTER_RESCALE);
    workload->checkpoints_fail = true;
    workload_delete_part(workload, PART_TASK_MANAGER);
    run_for(cluster->world, 30 * SECOND);
    EXPECT(cluster, workload->task_managers == 3);
    workload->checkpoints_fail = false;
    expect_green(cluster);
}

static void a_session_job_that_is_cancelled_at_the_deadline_gets_time(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.slow_reports = true;
    struct weather *weather = &deploy_household(cluster).session->weather;
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    cluster->blueprint.build++;
    push(world);
    run_until_step(cluster, STEP_STOP);
    weather->flink_unreachable_until = world->now + HOUR;
    run_until_step(cluster, STEP_EVICT);
    /* At the deadline it is still cancelling, or has ended and its last report is awaited. */
    millis time_left = cluster->blueprint.old_flink ? 100 : 3 * SECOND;
    world_run(world, cluster_record(cluster)->operation.deadline - time_left, NULL, NULL);
    weather->flink_unreachable_until = 0;
    agent_seat(world->leader, cluster)->due = world->now;
    expect_all_green(world);
}

static void a_stateless_first_try_is_not_taken_for_an_earlier_run(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    cluster->weather.flink_unreachable_until = world->now + 90 * SECOND;
    push(world);
    run_for(world, 70 * SECOND);
    EXPECT(cluster, running(cluster)->evidence.checkpointed);
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster)->identity.number > 1);
}

static void two_stateless_first_tries_are_not_taken_for_earlier_runs(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    cluster->weather.flink_unreachable_until = world->now + HOUR;
    for (int tries = 0; tries < 2; tries++) {
        cluster->blueprint.build++;
        push(world);
        run_for(world, 5 * MINUTE);
        EXPECT(cluster, running(cluster)->evidence.checkpointed);
    }
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    push(world);
    run_for(world, 30 * SECOND);
    cluster->weather.flink_unreachable_until = 0;
    expect_green(cluster);
}

static void a_stateless_first_try_does_not_displace_the_initial_savepoint(struct cluster *cluster)
{
    const char *initial = person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.argument = "--two-jobs";
    push_to_red(cluster, "more than one execute()");
    cluster->blueprint.mode = UPGRADE_MODE_SAVEPOINT;
    cluster->blueprint.argument = NULL;
    cluster->blueprint.initial_savepoint = initial;
    push_to_green(cluster);
    EXPECT(cluster, text_equal(started_from(cluster), initial));
}

static bool awaits_ha_files(void *cluster)
{
    return record_awaits_ha_files(cluster_record(cluster));
}

static void a_wait_for_ha_files_ends_although_the_state_is_in_doubt(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy(cluster);
    cluster->blueprint.build++;
    push(world);
    world_run(world, world->now + HOUR, awaits_ha_files, cluster);
    agent_kill(world->leader, MINUTE);
    cluster->weather.storage_is_silent = true;
    job_cancel(running(cluster));
    run_for(world, 10 * SECOND);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    settle(world);
    EXPECT(cluster, cluster->truth.blocked && !awaits_ha_files(cluster));
}

static void a_rollback_that_waits_for_a_savepoint_has_a_next_step(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.argument = "--two-jobs";
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    run_for(cluster->world, SECOND);
    person_ask(cluster, REQUEST_SAVEPOINT);
    fault_strike(cluster, FAULT_NEW_COMMIT);
    run_until_step(cluster, STEP_TAKE_SAVEPOINT);
    fault_strike(cluster, FAULT_JOB_FAILS);
    settle(cluster->world);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_RUNNING);
}

static void a_stateless_job_that_never_came_up_has_nothing_to_hand_on(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    deploy(cluster);
    cluster->weather.ha_down_until = world->now + 4 * MINUTE;
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    cluster->blueprint.build++;
    push(world);
    run_until_step(cluster, STEP_VERIFY);
    cluster->blueprint.mode = UPGRADE_MODE_SAVEPOINT;
    push_to_green(cluster);
    EXPECT(cluster,
           started_from(cluster) == NULL || workload_find(cluster, 2)->evidence.checkpointed);
}

static void a_job_for_a_silent_session_cluster_turns_red_and_waits(struct cluster *cluster)
{
    struct world *world = cluster->world;
    struct cluster *session = deploy_household(cluster).session;
    cluster->blueprint.suspended = true;
    push_all_to_green(world);
    session->weather.flink_unreachable_until = world->now + HOUR;
    cluster->blueprint.suspended = false;
    push(world);
    run_for(world, 10 * MINUTE);
    EXPECT(cluster, is_red_with(cluster, "its session cluster shared"));
    int releases = cluster_record(cluster)->last_release;
    run_for(world, 30 * MINUTE);
    EXPECT(cluster, cluster_record(cluster)->last_release == releases);
    run_for(world, 20 * MINUTE);
    expect_all_green(world);
}

static void a_session_cluster_outlives_a_job_manager_that_never_started(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.session = true;
    cluster->blueprint.standbys = 1;
    push_to_green(cluster);
    struct workload *first = running(cluster);
    for (struct pod *pod = first->pods; pod != NULL; pod = pod->next) {
        if (pod->is_job_manager) {
            pod->in_first_start = text_equal(pod->uid, first->gate.pod_uid);
            pod->process = PROCESS_BOOTING;
            pod_crash(first, pod, "OOMKilled");
        }
    }
    run_for(world, 10 * MINUTE);
    EXPECT(cluster, running(cluster) == first);
}

const struct scenario COINCIDENCE_SCENARIOS[] = {
    SCENARIO(a_job_that_finishes_during_a_change_is_not_rerun_by_a_rollback,
             ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_release_that_a_deposed_agent_revives_leaves_no_ha_data, WITH_HA),
    SCENARIO(a_stop_that_the_next_job_manager_cleans_up_is_not_taken_for_the_end,
             WITH_HA | ON_SESSION_TOO),
    SCENARIO(a_job_whose_code_discards_its_checkpoints_is_never_cancelled, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_job_that_only_the_agent_cannot_reach_is_left_running, WITH_HA),
    SCENARIO(pods_that_are_taken_down_at_the_deadline_get_time_to_go, WITH_HA),
    SCENARIO(a_job_that_ran_unseen_is_not_taken_for_one_never_submitted, WITH_HA),
    SCENARIO(a_finished_job_does_not_run_on_behind_a_gate_that_closes_late, WITHOUT_HA),
    SCENARIO(a_restore_that_ran_unseen_is_not_followed_by_an_empty_start, WITH_HA),
    SCENARIO(a_restart_that_no_ha_store_explains_leaves_a_failed_main_in_doubt, WITH_HA),
    SCENARIO(task_managers_deleted_late_in_a_rescale_come_back_in_full, WITHOUT_HA),
    SCENARIO(a_session_job_that_is_cancelled_at_the_deadline_gets_time, ANY_HA),
    SCENARIO(a_stateless_first_try_is_not_taken_for_an_earlier_run, WITH_HA),
    SCENARIO(a_stateless_first_try_does_not_displace_the_initial_savepoint, ANY_HA),
    SCENARIO(a_wait_for_ha_files_ends_although_the_state_is_in_doubt, WITH_HA),
    SCENARIO(a_rollback_that_waits_for_a_savepoint_has_a_next_step, WITH_HA),
    SCENARIO(a_stateless_job_that_never_came_up_has_nothing_to_hand_on, WITH_HA),
    SCENARIO(a_job_for_a_silent_session_cluster_turns_red_and_waits, ANY_HA),
    SCENARIO(two_stateless_first_tries_are_not_taken_for_earlier_runs, WITH_HA),
    SCENARIO(a_session_cluster_outlives_a_job_manager_that_never_started, WITH_HA),
    {0},
};
