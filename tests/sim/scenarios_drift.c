/* Someone changes the job or its objects behind Git's back. */
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

static const int PARALLELISM_OF_ONE[VERTEX_COUNT] = {1, 1};

static void a_job_cancelled_through_flink_is_drift_and_is_started_again(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    job_cancel(first);
    expect_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), first->identity.job_id));
    EXPECT(cluster, last_in_history(cluster)->cause == CAUSE_DRIFT);
}

static void a_job_rescaled_through_flink_is_drift_and_is_put_back(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    job_require(first, PARALLELISM_OF_ONE);
    run_for(cluster->world, 2 * MINUTE);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && last_in_history(cluster)->cause == CAUSE_DRIFT);
}

static void drift_that_is_only_to_be_reported_is_not_healed(struct cluster *cluster)
{
    cluster->blueprint.more = "  drift: report\n";
    struct workload *first = deploy(cluster);
    job_require(first, PARALLELISM_OF_ONE);
    run_for(cluster->world, HOUR);
    EXPECT(cluster, parallelism(cluster) == 1 && !cluster_record(cluster)->ready);
    job_cancel(first);
    run_for(cluster->world, HOUR);
    EXPECT(cluster, cluster->tally.starts == 1 && agent_verdict(cluster).kind == VERDICT_RED);
    person_ask(cluster, REQUEST_RESTART);
    expect_green(cluster);
}

static void without_autoscaling_a_count_from_outside_is_put_back(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    person_scale(cluster, 5);
    expect_green(cluster);
    first->task_managers = 4;
    objects_changed(cluster);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && cluster->tally.rescales == 0);
}

static void a_deleted_object_is_put_back(struct cluster *cluster)
{
    static const enum release_part PARTS[] = {PART_CONFIG, PART_SERVICE, PART_GATE,
                                              PART_TASK_MANAGER};
    struct workload *first = deploy(cluster);
    api_delete_object(cluster, "Service", NULL);
    expect_green(cluster);
    for (size_t i = 0; i < ARRAY_LENGTH(PARTS); i++) {
        workload_delete_part(first, PARTS[i]);
        expect_green(cluster);
        EXPECT(cluster, running(cluster) == first && first->has[PARTS[i]]);
    }
    EXPECT(cluster, first->gate.state == GATE_STARTED);
}

static void nothing_is_healed_during_a_hold(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    person_hold(cluster, true, 0);
    settle(cluster->world);
    job_cancel(first);
    run_for(cluster->world, HOUR);
    EXPECT(cluster, cluster->tally.starts == 1);
    person_hold(cluster, false, 0);
    expect_green(cluster);
}

const struct scenario DRIFT_SCENARIOS[] = {
    SCENARIO(a_job_cancelled_through_flink_is_drift_and_is_started_again, ANY_HA),
    SCENARIO(a_job_rescaled_through_flink_is_drift_and_is_put_back, WITHOUT_HA),
    SCENARIO(drift_that_is_only_to_be_reported_is_not_healed, WITHOUT_HA),
    SCENARIO(without_autoscaling_a_count_from_outside_is_put_back, WITHOUT_HA),
    SCENARIO(a_deleted_object_is_put_back, ANY_HA),
    SCENARIO(nothing_is_healed_during_a_hold, WITHOUT_HA),
    {0},
};
