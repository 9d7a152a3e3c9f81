/* Upgrades, suspensions and deletions that go well in the end. */
#include "tests/sim/scenario.h"

static void a_cluster_at_rest_is_never_written_to(struct cluster *cluster)
{
    deploy(cluster);
    expect_quiet(cluster->world, 6 * HOUR);
    push(cluster->world);
    agent_kill(cluster->world->leader, SECOND);
    expect_quiet(cluster->world, HOUR);
    expect_green(cluster);
}

static void a_last_state_upgrade_starts_from_a_fresh_checkpoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    deploy(cluster);
    millis pushed_at = cluster->world->now;
    cluster->blueprint.build++;
    push_to_green(cluster);
    const struct snapshot *origin = storage_find(cluster->world, started_from(cluster));
    EXPECT(cluster, origin != NULL && !origin->is_savepoint && origin->at > pushed_at);
    EXPECT(cluster, cluster->tally.savepoints == 0);
}

static void a_stateless_upgrade_takes_no_savepoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, started_from(cluster) == NULL && cluster->tally.savepoints == 0);
}

static void a_job_without_checkpoints_upgrades_by_savepoint(struct cluster *cluster)
{
    cluster->blueprint.no_checkpoints = true;
    deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
}

static void a_warm_upgrade_without_room_names_recreate_which_needs_none(struct cluster *cluster)
{
    cluster->weather.room_for_task_managers = 2;
    const struct workload *first = deploy(cluster);
    cluster->blueprint.build++;
    push_to_red(cluster, "Insufficient cpu");
    EXPECT(cluster, is_red_with(cluster, "recreate") && running(cluster) == first);
    cluster->blueprint.recreate = true;
    push_to_green(cluster);
}

static void
changing_the_strategy_restarts_nothing_and_counts_from_the_next_upgrade(struct cluster *cluster)
{
    for (int round = 0; round < 2; round++) {
        const struct workload *before = round == 0 ? deploy(cluster) : running(cluster);
        cluster->blueprint.recreate = !cluster->blueprint.recreate;
        cluster->blueprint.hot = true;
        push_to_green(cluster);
        EXPECT(cluster, running(cluster) == before);
        cluster->blueprint.build++;
        push_to_green(cluster);
        EXPECT(cluster, (running(cluster)->gate.warm_pod == NULL) == cluster->blueprint.recreate);
    }
}

static void a_suspended_job_resumes_from_its_savepoint(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_SUSPENDED);
    cluster->blueprint.build++;
    push_to_green(cluster);
    expect_quiet(cluster->world, HOUR);
    cluster->blueprint.suspended = false;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
    EXPECT(cluster, cluster->tally.starts == 2);
}

static void a_savepoint_that_takes_minutes_is_asked_for_once(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.savepoint_takes = 9 * MINUTE;
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.stops == 1);
}

static void a_lost_reply_to_a_stop_or_a_start_repeats_nothing(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    trap_effect(cluster->world, EFFECT_STOP_WITH_SAVEPOINT, FAULT_LOST_REPLY);
    run_until_trap_springs(cluster->world);
    run_until_step(cluster, STEP_START);
    trap_effect(cluster->world, EFFECT_SET_GATE, FAULT_LOST_REPLY);
    run_until_trap_springs(cluster->world);
    expect_green(cluster);
    EXPECT(cluster, cluster->tally.savepoints == 1 && cluster->tally.starts == 2);
    EXPECT(cluster, running(cluster)->evidence.submissions == 1);
}

static void of_three_commits_during_an_upgrade_only_the_newest_follows(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    for (int i = 0; i < 3; i++) {
        cluster->blueprint.build++;
        push(cluster->world);
        run_for(cluster->world, 600);
    }
    expect_green(cluster);
    EXPECT(cluster, cluster->tally.starts <= 3);
    EXPECT(cluster, text_equal(cluster_record(cluster)->applied_commit, cluster->world->head->id));
}

static void a_finished_job_is_not_rerun_and_can_be_changed_or_deleted(struct cluster *cluster)
{
    add_bystander(cluster->world);
    struct workload *first = deploy(cluster);
    job_run_out(first);
    settle(cluster->world);
    EXPECT(cluster, cluster_record(cluster)->phase == PHASE_FINISHED);
    EXPECT(cluster, agent_verdict(cluster).kind == VERDICT_GREEN);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    settle(cluster->world);
    expect_quiet(cluster->world, HOUR);
    EXPECT(cluster, first->evidence.submissions == 1 && cluster->tally.starts == 1);

    cluster->blueprint.build++;
    push_to_green(cluster);
    job_run_out(running(cluster));
    settle(cluster->world);
    cluster->in_git = false;
    push_to_green(cluster);
}

static void a_finished_stateless_job_is_not_rerun_either(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_STATELESS;
    a_finished_job_is_not_rerun_and_can_be_changed_or_deleted(cluster);
}

static void an_agent_that_wakes_after_its_standby_finished_changes_nothing(struct cluster *cluster)
{
    static const enum effect_kind HELD_UP[] = {
        EFFECT_APPLY,
        EFFECT_STOP_WITH_SAVEPOINT,
        EFFECT_SET_GATE,
        EFFECT_REMOVE_RELEASE,
    };
    deploy(cluster);
    for (size_t i = 0; i < ARRAY_LENGTH(HELD_UP); i++) {
        int starts = cluster->tally.starts;
        trap_effect(cluster->world, HELD_UP[i], FAULT_LONG_PAUSE);
        cluster->blueprint.build++;
        push(cluster->world);
        run_until_trap_springs(cluster->world);
        const struct workload *standbys_work = running(cluster);
        EXPECT(cluster, runs_well(cluster, repository_spec(cluster)));
        expect_green(cluster);
        EXPECT(cluster, running(cluster) == standbys_work && cluster->tally.starts == starts + 1);
        EXPECT(cluster, standbys_work->flink.job.restarts == 0);
    }
}

static void an_agent_that_is_removed_or_replaced_restarts_no_job(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    agent_kill(cluster->world->leader, DAY);
    /* A new process knows the release only by its stored spec, as one with other templates does. */
    expect_quiet(cluster->world, DAY + HOUR);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->flink.job.restarts == 0);
}

static void a_change_of_policy_does_not_touch_the_job(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.allow_non_restored = true;
    cluster->blueprint.recreate = true;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->flink.job.restarts == 0);
}

static void a_moved_file_changes_nothing(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.file = "elsewhere/renamed.yaml";
    push(cluster->world);
    expect_quiet(cluster->world, HOUR);
    expect_green(cluster);
}

static void a_session_cluster_is_created_upgraded_and_deleted(struct cluster *cluster)
{
    add_bystander(cluster->world);
    cluster->blueprint.session = true;
    const struct workload *first = deploy(cluster);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first);
    cluster->in_git = false;
    push_to_green(cluster);
}

const struct scenario UPGRADE_SCENARIOS[] = {
    SCENARIO(a_cluster_at_rest_is_never_written_to, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_last_state_upgrade_starts_from_a_fresh_checkpoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_stateless_upgrade_takes_no_savepoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_job_without_checkpoints_upgrades_by_savepoint, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_warm_upgrade_without_room_names_recreate_which_needs_none, ANY_HA),
    SCENARIO(changing_the_strategy_restarts_nothing_and_counts_from_the_next_upgrade, ANY_HA),
    SCENARIO(a_suspended_job_resumes_from_its_savepoint, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_savepoint_that_takes_minutes_is_asked_for_once, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_lost_reply_to_a_stop_or_a_start_repeats_nothing, ANY_HA | ON_SESSION_TOO),
    SCENARIO(of_three_commits_during_an_upgrade_only_the_newest_follows, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_finished_job_is_not_rerun_and_can_be_changed_or_deleted, ANY_HA),
    SCENARIO(a_finished_stateless_job_is_not_rerun_either, ANY_HA),
    SCENARIO(an_agent_that_wakes_after_its_standby_finished_changes_nothing, ANY_HA),
    SCENARIO(an_agent_that_is_removed_or_replaced_restarts_no_job, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_change_of_policy_does_not_touch_the_job, ANY_HA),
    SCENARIO(a_moved_file_changes_nothing, WITHOUT_HA),
    SCENARIO(a_session_cluster_is_created_upgraded_and_deleted, ANY_HA),
    {0},
};
