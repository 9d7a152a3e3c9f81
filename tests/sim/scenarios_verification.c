/* Whether a job runs on the state that it was given, and when a commit may be called green. */
#include "tests/sim/scenario.h"

/* Pushes, and keeps the agent away while the new job checkpoints and then fails over. */
static void fail_over_unseen(struct cluster *cluster)
{
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    run_for(cluster->world, SECOND);
    agent_kill(cluster->world->leader, 2 * MINUTE);
    run_for(cluster->world, MINUTE);
    EXPECT(cluster, running(cluster)->evidence.checkpointed);
    fault_strike(cluster, FAULT_TASK_FAILS);
}

static void after_an_unseen_failover_the_checkpoint_ids_verify_the_restore(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    fail_over_unseen(cluster);
    expect_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 2);
}

static void the_ids_also_verify_a_restore_from_a_given_path(struct cluster *cluster)
{
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    fail_over_unseen(cluster);
    expect_green(cluster);
    EXPECT(cluster, cluster->tally.starts == 1);
}

static void a_failover_does_not_hide_an_empty_start(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.drops_restore_path = true;
    cluster->blueprint.build++;
    fail_over_unseen(cluster);
    expect_blocked_with_a_way_out(cluster);
}

static void start_empty_by_mistake_and_unseen(struct cluster *cluster)
{
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    cluster->weather.drops_restore_path = true;
    /* The second write lets other JobManagers start, and comes before the restore is known. */
    trap_effect(cluster->world, EFFECT_SET_GATE, FAULT_KILL_FOR_LONG);
    cluster->world->trap.calls_to_pass = 1;
    push(cluster->world);
    run_until_trap_springs(cluster->world);
    run_for(cluster->world, 2 * MINUTE);
    EXPECT(cluster, running(cluster)->evidence.astray);
}

static void a_history_that_has_moved_on_does_not_hide_an_empty_start(struct cluster *cluster)
{
    start_empty_by_mistake_and_unseen(cluster);
    run_for(cluster->world, 4 * MINUTE + 30 * SECOND);
    fault_strike(cluster, FAULT_TASK_FAILS);
    expect_blocked_with_a_way_out(cluster);
}

static void the_next_job_manager_does_not_hide_an_empty_start(struct cluster *cluster)
{
    start_empty_by_mistake_and_unseen(cluster);
    struct workload *workload = running(cluster);
    fault_strike(cluster, FAULT_JOB_MANAGER_RESTART);
    run_for(cluster->world, 3 * MINUTE);
    EXPECT(cluster, running(cluster) == workload);
    fault_strike(cluster, FAULT_TASK_FAILS);
    expect_blocked_with_a_way_out(cluster);
}

static void a_job_that_ends_without_its_statistics_is_found_again(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    take_task_managers_away(first);
    job_cancel(first);
    expect_recovery_from_storage(cluster);
}

static void a_job_without_statistics_is_not_cancelled_while_they_may_return(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    take_task_managers_away(first);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_CANCEL);
    run_for(cluster->world, 30 * SECOND);
    EXPECT(cluster, job_is_live(&first->flink.job));
    first->program.too_big = false;
    expect_green(cluster);
}

static void ha_data_is_not_trusted_once_a_stop_may_have_begun(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    cluster->weather.savepoint_takes = MINUTE;
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_STOP_WITH_SAVEPOINT);
    run_for(cluster->world, 5 * SECOND);
    workload_delete_part(first, PART_JOB_MANAGER);
    expect_recovery_from_storage(cluster);
}

static bool has_a_verdict(void *subject)
{
    return agent_verdict(subject).kind != VERDICT_PENDING;
}

static enum verdict_kind push_to_verdict(struct cluster *cluster)
{
    push(cluster->world);
    run_for(cluster->world, SECOND);
    world_run(cluster->world, cluster->world->now + HOUR, has_a_verdict, cluster);
    return agent_verdict(cluster).kind;
}

static void a_commit_is_pending_until_its_job_or_the_rollback_runs(struct cluster *cluster)
{
    EXPECT(cluster, push_to_verdict(cluster) == VERDICT_GREEN);
    EXPECT(cluster, runs_well(cluster, repository_spec(cluster)));
    cluster->blueprint.build++;
    EXPECT(cluster, push_to_verdict(cluster) == VERDICT_GREEN);
    const struct cluster_spec *good = repository_spec(cluster);
    EXPECT(cluster, runs_well(cluster, good));
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.new_uids = true;
    EXPECT(cluster, push_to_verdict(cluster) == VERDICT_RED && runs_well(cluster, good));
}

static void a_rollback_that_fails_too_says_so_and_keeps_the_state(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.new_uids = true;
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    cluster->weather.room_for_task_managers = 1;
    settle(cluster->world);
    EXPECT(cluster, is_red_with(cluster, "the rollback failed too"));
    cluster->weather.room_for_task_managers = 0;
    cluster->blueprint.new_uids = false;
    push_to_green(cluster);
}

static void a_change_of_version_leaves_a_job_alone_that_cannot_save(struct cluster *cluster)
{
    cluster->blueprint.old_flink = true;
    struct workload *first = deploy(cluster);
    cluster->weather.flink_unreachable_until = NEVER;
    cluster->blueprint.old_flink = false;
    push_to_red(cluster, "needs a savepoint");
    cluster->weather.flink_unreachable_until = 0;
    first->program.crashes = true;
    run_for(cluster->world, MINUTE);
    person_ask(cluster, REQUEST_RETRY);
    run_for(cluster->world, 5 * MINUTE);
    EXPECT(cluster, is_red_with(cluster, "ArithmeticException") && running(cluster) == first);
}

const struct scenario VERIFICATION_SCENARIOS[] = {
    SCENARIO(after_an_unseen_failover_the_checkpoint_ids_verify_the_restore,
             ANY_HA | ON_SESSION_TOO),
    SCENARIO(the_ids_also_verify_a_restore_from_a_given_path, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_failover_does_not_hide_an_empty_start, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_history_that_has_moved_on_does_not_hide_an_empty_start, ANY_HA),
    SCENARIO(the_next_job_manager_does_not_hide_an_empty_start, WITH_HA),
    SCENARIO(a_job_that_ends_without_its_statistics_is_found_again, ANY_HA),
    SCENARIO(a_job_without_statistics_is_not_cancelled_while_they_may_return, WITHOUT_HA),
    SCENARIO(ha_data_is_not_trusted_once_a_stop_may_have_begun, WITH_HA),
    SCENARIO(a_commit_is_pending_until_its_job_or_the_rollback_runs, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_rollback_that_fails_too_says_so_and_keeps_the_state, WITHOUT_HA),
    SCENARIO(a_change_of_version_leaves_a_job_alone_that_cannot_save, ANY_HA),
    {0},
};
