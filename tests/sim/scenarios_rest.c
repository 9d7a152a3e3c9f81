/* A job at rest is asked little, and each kind of trouble is seen as soon as ever. */
#include "tests/sim/scenario.h"

#define SEEN_WITHIN (15 * SECOND)

/* Leaves it at any point between two polls, and between two questions about its checkpoints. */
static struct workload *deploy_and_rest(struct cluster *cluster)
{
    cluster->blueprint.slow_reports = true;
    struct workload *workload = deploy(cluster);
    run_for(cluster->world, 2 * MINUTE + cluster_delay(cluster, 1, MINUTE));
    return workload;
}

static void a_job_at_rest_is_seldom_asked_everything(struct cluster *cluster)
{
    deploy_and_rest(cluster);
    int before = cluster->tally.whole_polls;
    expect_quiet(cluster->world, HOUR);
    int whole_polls = cluster->tally.whole_polls - before;
    EXPECT(cluster, whole_polls >= 10 && whole_polls <= 13);
}

static void a_failover_between_two_polls_is_counted_in_time(struct cluster *cluster)
{
    struct workload *workload = deploy_and_rest(cluster);
    for (int restarts = 1; restarts <= 3; restarts++) {
        job_fail_over(workload, "a task has failed");
        cluster_advance(cluster);
        run_for(cluster->world, SEEN_WITHIN);
        EXPECT(cluster, cluster_record(cluster)->health.restarts == restarts);
        run_for(cluster->world, 2 * MINUTE + cluster_delay(cluster, 1, MINUTE));
    }
}

static void a_job_that_ends_at_rest_is_seen_in_time(struct cluster *cluster)
{
    deploy_and_rest(cluster);
    fault_strike(cluster, FAULT_JOB_FAILS);
    run_for(cluster->world, SEEN_WITHIN);
    EXPECT(cluster, !cluster_record(cluster)->ready);
}

static void failing_checkpoints_are_seen_as_their_window_ends(struct cluster *cluster)
{
    struct workload *workload = deploy_and_rest(cluster);
    workload->checkpoints_fail = true;
    millis window = MAX(3 * workload->spec->checkpoints.interval, 30 * SECOND);
    millis overdue_at = workload->flink.job.completed->at + window;
    world_run(cluster->world, overdue_at, NULL, NULL);
    EXPECT(cluster, cluster_record(cluster)->ready);
    run_for(cluster->world, SEEN_WITHIN);
    EXPECT(cluster, text_contains(cluster_record(cluster)->message, "checkpoints have stopped"));
}

static void a_second_job_is_seen_in_time(struct cluster *cluster)
{
    cluster->blueprint.more = "  drift: report\n";
    deploy_and_rest(cluster)->flink.session_jobs++;
    run_for(cluster->world, SEEN_WITHIN);
    EXPECT(cluster, text_contains(cluster_record(cluster)->drift.job, "otherJobs"));
}

/* No task changes its state for it. */
static void a_requirement_that_cannot_be_met_is_seen_in_time(struct cluster *cluster)
{
    cluster->blueprint.more = "  drift: report\n";
    struct workload *workload = deploy_and_rest(cluster);
    workload->flink.job.graph.wanted[VERTEX_SINK] = 7;
    run_for(cluster->world, SEEN_WITHIN);
    EXPECT(cluster, text_contains(cluster_record(cluster)->drift.job, "parallelism is 7"));
}

const struct scenario REST_SCENARIOS[] = {
    SCENARIO(a_job_at_rest_is_seldom_asked_everything, ANY_HA),
    SCENARIO(a_failover_between_two_polls_is_counted_in_time, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_job_that_ends_at_rest_is_seen_in_time, ANY_HA | ON_SESSION_TOO),
    SCENARIO(failing_checkpoints_are_seen_as_their_window_ends, ANY_HA | ON_SESSION_TOO),
    SCENARIO(a_second_job_is_seen_in_time, ANY_HA),
    SCENARIO(a_requirement_that_cannot_be_met_is_seen_in_time, ANY_HA | ON_SESSION_TOO),
    {0},
};
