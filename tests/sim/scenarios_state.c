/* Where a job's state comes from, and what happens when that is in doubt. */
#include "tests/sim/scenario.h"

static const char *bring_initial_savepoint(struct cluster *cluster)
{
    const char *path = person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    cluster->blueprint.initial_savepoint = path;
    return path;
}

static void the_initial_savepoint_is_used_once(struct cluster *cluster)
{
    const char *initial = bring_initial_savepoint(cluster);
    deploy(cluster);
    EXPECT(cluster, text_equal(started_from(cluster), initial));
    for (int build = 1; build <= 2; build++) {
        cluster->blueprint.build = build;
        push_to_green(cluster);
        EXPECT(cluster, text_starts_with(started_from(cluster), SIM_STORAGE));
    }
}

static void the_fix_for_a_failed_job_starts_from_its_newest_checkpoint(struct cluster *cluster)
{
    deploy(cluster);
    fault_strike(cluster, FAULT_JOB_FAILS);
    const struct snapshot *newest = cluster->truth.newest;
    settle(cluster->world);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_FAILED);
    EXPECT(cluster, text_contains(cluster_record(cluster)->message, "a poison record"));
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, newest != NULL && text_equal(started_from(cluster), newest->path));
}

static void a_change_of_upgrade_mode_with_the_image_goes_by_savepoint(struct cluster *cluster)
{
    deploy(cluster);
    static const enum upgrade_mode MODES[] = {UPGRADE_MODE_LAST_STATE, UPGRADE_MODE_SAVEPOINT};
    for (size_t i = 0; i < ARRAY_LENGTH(MODES); i++) {
        cluster->blueprint.mode = MODES[i];
        cluster->blueprint.build++;
        push_to_green(cluster);
        EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
    }
}

static void a_change_of_flink_version_goes_by_savepoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.old_flink = true;
    deploy(cluster);
    cluster->blueprint.old_flink = false;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
}

static void a_change_of_flink_version_is_refused_without_a_savepoint(struct cluster *cluster)
{
    cluster->blueprint.old_flink = true;
    deploy(cluster);
    fault_strike(cluster, FAULT_JOB_FAILS);
    settle(cluster->world);
    cluster->blueprint.old_flink = false;
    push_to_red(cluster, "savepoint");
    EXPECT(cluster, cluster->tally.starts == 1);
}

static void a_savepoint_counts_though_the_job_fails_while_stopping(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.fails_while_stopping = true;
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
    EXPECT(cluster, cluster->tally.savepoints == 1);
}

static void stop_and_kill_the_agent(struct cluster *cluster)
{
    deploy(cluster);
    trap_effect(cluster->world, EFFECT_STOP_WITH_SAVEPOINT, FAULT_KILL_FOR_LONG);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_trap_springs(cluster->world);
    run_for(cluster->world, MINUTE);
    EXPECT(cluster, cluster->tally.savepoints == 1);
}

static void an_agent_killed_after_the_stop_finds_the_savepoint(struct cluster *cluster)
{
    stop_and_kill_the_agent(cluster);
    expect_green(cluster);
    EXPECT(cluster, cluster->tally.savepoints == 1);
}

static void a_savepoint_that_nobody_remembers_is_found_in_its_folder(struct cluster *cluster)
{
    stop_and_kill_the_agent(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    expect_recovery_from_storage(cluster);
}

static void a_reverted_deletion_resumes_with_the_state(struct cluster *cluster)
{
    add_bystander(cluster->world);
    deploy(cluster);
    cluster->in_git = false;
    push_to_green(cluster);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_DELETED);
    run_for(cluster->world, HOUR);
    cluster->in_git = true;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
    const char *summary = last_in_history(cluster)->message;
    EXPECT(cluster,
           text_contains(summary, started_from(cluster)) && !text_contains(summary, "new"));
}

static void a_job_without_ha_is_not_rerun_when_its_job_manager_restarts(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    expect_recovery_from_storage(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    expect_recovery_from_storage(cluster);
}

static void a_job_that_started_again_while_stateless_can_become_stateful(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    deploy(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    run_for(cluster->world, 2 * MINUTE);
    cluster->blueprint.mode = UPGRADE_MODE_SAVEPOINT;
    push_to_green(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
}

static void a_stateless_job_starts_again_when_its_job_manager_restarts(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    deploy(cluster);
    agent_kill(cluster->world->leader, 10 * MINUTE);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    run_for(cluster->world, 2 * MINUTE);
    EXPECT(cluster, runs_well(cluster, repository_spec(cluster)));
    expect_green(cluster);
}

static void a_job_that_becomes_stateful_is_no_longer_rerun_empty(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    deploy(cluster);
    cluster->blueprint.mode = UPGRADE_MODE_SAVEPOINT;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 1);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    expect_recovery_from_storage(cluster);
}

static void a_reverted_redeploy_nonce_does_not_rewind_the_state(struct cluster *cluster)
{
    const char *initial = bring_initial_savepoint(cluster);
    cluster->blueprint.redeploy_nonce = 1;
    deploy(cluster);
    cluster->blueprint.redeploy_nonce = 2;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 2 && text_equal(started_from(cluster), initial));
    cluster->blueprint.redeploy_nonce = 1;
    push_to_green(cluster);
    cluster->blueprint.redeploy_nonce = 2;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 2);
}

static void a_lost_record_is_rebuilt_and_the_job_runs_on(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    const struct workload *before = running(cluster);
    person_delete_resource(cluster);
    expect_green(cluster);
    agent_kill(cluster->world->leader, MINUTE);
    person_delete_resource(cluster);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == before && before->flink.job.restarts == 0);
    cluster->blueprint.build++;
    push_to_green(cluster);
}

static void a_rebuilt_record_is_green_only_at_the_specs_parallelism(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    agent_kill(cluster->world->leader, 2 * MINUTE);
    job_require(first, (int[VERTEX_COUNT]){1, 1});
    person_delete_resource(cluster);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first);
}

static void a_record_lost_with_its_job_manager_is_rebuilt_with_the_state(struct cluster *cluster)
{
    deploy(cluster);
    agent_kill(cluster->world->leader, MINUTE);
    person_delete_resource(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    expect_recovery_from_storage(cluster);
}

static void a_job_made_stateful_in_place_stays_so_when_its_record_is_lost(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    struct workload *first = deploy(cluster);
    cluster->blueprint.mode = UPGRADE_MODE_SAVEPOINT;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
    agent_kill(cluster->world->leader, MINUTE);
    person_delete_resource(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    expect_recovery_from_storage(cluster);
}

static void nothing_starts_beside_a_job_manager_that_no_record_lists(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    agent_kill(cluster->world->leader, MINUTE);
    workload_delete_part(first, PART_GATE);
    person_delete_resource(cluster);
    settle(cluster->world);
    person_restore(cluster, person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1"));
    settle(cluster->world);
    EXPECT(cluster, cluster->truth.blocked && cluster->workloads == first);
    EXPECT(cluster, cluster_record(cluster)->answer.outcome == OUTCOME_REFUSED);
    person_follow_advice(cluster);
    expect_green(cluster);
}

static void the_checkpoint_of_a_job_that_started_empty_is_never_used(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.drops_restore_path = true;
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    run_for(cluster->world, SECOND);
    agent_kill(cluster->world->leader, 3 * MINUTE);
    run_for(cluster->world, 2 * MINUTE);
    EXPECT(cluster, running(cluster)->evidence.astray && running(cluster)->evidence.checkpointed);
    settle(cluster->world);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_BLOCKED);
    EXPECT(cluster, cluster_live_workload(cluster) == NULL);
    expect_goal(cluster, true);
}

static void a_job_that_is_seen_to_start_empty_is_never_green(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.drops_restore_path = true;
    cluster->blueprint.build++;
    push_to_red(cluster, "");
    expect_goal(cluster, true);
}

static void a_restore_is_verified_however_flink_spells_the_path(struct cluster *cluster)
{
    cluster->blueprint.local_storage = true;
    cluster->blueprint.initial_savepoint = "file:///elsewhere/savepoint-1";
    person_bring_savepoint(cluster->world, cluster->blueprint.initial_savepoint);
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, text_starts_with(started_from(cluster), "file:/data/"));
}

const struct scenario STATE_SCENARIOS[] = {
    SCENARIO(the_initial_savepoint_is_used_once, ANY_HA | ON_SESSION_TOO),
    SCENARIO(the_fix_for_a_failed_job_starts_from_its_newest_checkpoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_change_of_upgrade_mode_with_the_image_goes_by_savepoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_change_of_flink_version_goes_by_savepoint, ANY_HA),
    SCENARIO(a_change_of_flink_version_is_refused_without_a_savepoint, ANY_HA),
    SCENARIO(a_savepoint_counts_though_the_job_fails_while_stopping, ANY_HA | ON_SESSION_TOO),
    SCENARIO(an_agent_killed_after_the_stop_finds_the_savepoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_savepoint_that_nobody_remembers_is_found_in_its_folder, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_reverted_deletion_resumes_with_the_state, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_job_without_ha_is_not_rerun_when_its_job_manager_restarts,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_job_that_started_again_while_stateless_can_become_stateful,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_stateless_job_starts_again_when_its_job_manager_restarts, ANY_HA),
    SCENARIO(a_job_that_becomes_stateful_is_no_longer_rerun_empty, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_reverted_redeploy_nonce_does_not_rewind_the_state, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_lost_record_is_rebuilt_and_the_job_runs_on, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_rebuilt_record_is_green_only_at_the_specs_parallelism, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_record_lost_with_its_job_manager_is_rebuilt_with_the_state,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_job_made_stateful_in_place_stays_so_when_its_record_is_lost,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(nothing_starts_beside_a_job_manager_that_no_record_lists, ANY_HA),
    SCENARIO(the_checkpoint_of_a_job_that_started_empty_is_never_used, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_job_that_is_seen_to_start_empty_is_never_green, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_restore_is_verified_however_flink_spells_the_path, ANY_HA),
    {0},
};
