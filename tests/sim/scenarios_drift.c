/* Someone changes the job or its objects behind Git's back. */
#include "tests/sim/api_server.h"
#include "tests/sim/drift.h"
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

static bool has_a_failed_count(void *cluster)
{
    return cluster_record(cluster)->outside.failed != 0;
}

static void a_count_that_a_later_upgrade_reaches_is_no_trouble_any_more(struct cluster *cluster)
{
    struct world *world = cluster->world;
    job_require(deploy(cluster), PARALLELISM_OF_ONE);
    run_until_step(cluster, STEP_RESCALE);
    cluster->weather.flink_unreachable_until = NEVER;
    world_run(world, world->now + HOUR, has_a_failed_count, cluster);
    EXPECT(cluster, has_a_failed_count(cluster));
    cluster->weather.flink_unreachable_until = 0;
    cluster->blueprint.build++;
    push(world);
    run_until_step(cluster, STEP_PUBLISH);
    run_for(world, MINUTE);
    EXPECT(cluster, cluster_record(cluster)->outside.problem == NULL);
    expect_green(cluster);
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

static void a_changed_field_is_put_back_in_place_and_the_history_says_so(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    drift_edit(first, PART_CONFIG, false);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->edits[PART_CONFIG] == EDIT_NONE);
    EXPECT(cluster, last_in_history(cluster)->kind == OPERATION_HEAL);
    EXPECT(cluster, text_contains(last_in_history(cluster)->message, "-config"));
    api_delete_object(cluster, "ServiceAccount", NULL);
    expect_green(cluster);
    EXPECT(cluster, text_contains(last_in_history(cluster)->message, "ServiceAccount"));
    EXPECT(cluster, cluster_record(cluster)->drift.objects == NULL);
}

static void a_changed_pod_template_is_healed_by_an_upgrade(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    drift_edit(first, PART_TASK_MANAGER, true);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) != first && cluster->tally.stops == 1);
    EXPECT(cluster, last_in_history(cluster)->kind == OPERATION_RESTART);
    EXPECT(cluster, last_in_history(cluster)->cause == CAUSE_DRIFT);
    EXPECT(cluster, cluster_record(cluster)->drift.objects == NULL);
}

static void a_sessions_changed_pod_template_is_applied_again(struct cluster *cluster)
{
    cluster->blueprint.session = true;
    struct workload *first = deploy(cluster);
    drift_edit(first, PART_TASK_MANAGER, true);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->edits[PART_TASK_MANAGER] == EDIT_NONE);
}

static void a_scale_from_outside_is_drift_only_where_git_owns_the_count(struct cluster *cluster)
{
    cluster->blueprint.more = "  drift: report\n";
    deploy(cluster);
    person_scale(cluster, 5);
    run_for(cluster->world, MINUTE);
    EXPECT(cluster, text_contains(cluster_record(cluster)->drift.objects,
                                  "spec.replicas is 5 instead of 2"));
    cluster->blueprint.max_replicas = 8;
    push_to_green(cluster);
    person_scale(cluster, 4);
    run_for(cluster->world, MINUTE);
    EXPECT(cluster, cluster_record(cluster)->drift.objects == NULL);
}

static void reported_drift_is_on_record_and_then_all_is_quiet(struct cluster *cluster)
{
    cluster->blueprint.more = "  drift: report\n";
    struct workload *first = deploy(cluster);
    drift_edit(first, PART_JOB_MANAGER, true);
    job_require(first, PARALLELISM_OF_ONE);
    run_for(cluster->world, 5 * MINUTE);
    const struct drift_note *note = &cluster_record(cluster)->drift;
    EXPECT(cluster, text_contains(note->objects, "-jobmanager"));
    EXPECT(cluster, text_contains(note->job, "parallelism is 1 instead of 2"));
    expect_quiet(cluster->world, HOUR);
    EXPECT(cluster, running(cluster) == first);
}

static void an_edit_during_a_hold_is_reported_and_healed_after_it(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    person_hold(cluster, true, 0);
    settle(cluster->world);
    drift_edit(first, PART_CONFIG, false);
    run_for(cluster->world, HOUR);
    EXPECT(cluster, cluster_record(cluster)->drift.objects != NULL);
    EXPECT(cluster, first->edits[PART_CONFIG] == EDIT_FIELD);
    person_hold(cluster, false, 0);
    expect_green(cluster);
    EXPECT(cluster, first->edits[PART_CONFIG] == EDIT_NONE);
}

static void an_edit_during_an_operation_is_reported_and_healed_after_it(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    cluster->weather.savepoint_takes = 3 * MINUTE;
    person_ask(cluster, REQUEST_SAVEPOINT);
    run_until_step(cluster, STEP_TAKE_SAVEPOINT);
    drift_edit(first, PART_CONFIG, false);
    run_for(cluster->world, MINUTE);
    EXPECT(cluster, cluster_record(cluster)->drift.objects != NULL);
    EXPECT(cluster, first->edits[PART_CONFIG] == EDIT_FIELD);
    expect_green(cluster);
    EXPECT(cluster, first->edits[PART_CONFIG] == EDIT_NONE);
}

static void
whoever_keeps_changing_a_field_back_is_answered_ever_more_slowly(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    int heals = 0;
    for (millis passed = 0; passed < HOUR; passed += 5 * SECOND) {
        if (first->edits[PART_CONFIG] == EDIT_NONE) {
            drift_edit(first, PART_CONFIG, false);
            heals++;
        }
        run_for(cluster->world, 5 * SECOND);
    }
    EXPECT(cluster, heals > 10 && heals < 30);
}

const struct scenario DRIFT_SCENARIOS[] = {
    SCENARIO(a_job_cancelled_through_flink_is_drift_and_is_started_again, ANY_HA),
    SCENARIO(a_job_rescaled_through_flink_is_drift_and_is_put_back, WITHOUT_HA),
    SCENARIO(a_count_that_a_later_upgrade_reaches_is_no_trouble_any_more, ANY_HA),
    SCENARIO(drift_that_is_only_to_be_reported_is_not_healed, WITHOUT_HA),
    SCENARIO(without_autoscaling_a_count_from_outside_is_put_back, WITHOUT_HA),
    SCENARIO(a_deleted_object_is_put_back, ANY_HA),
    SCENARIO(nothing_is_healed_during_a_hold, WITHOUT_HA),
    SCENARIO(a_changed_field_is_put_back_in_place_and_the_history_says_so, ANY_HA),
    SCENARIO(a_changed_pod_template_is_healed_by_an_upgrade, ANY_HA),
    SCENARIO(a_sessions_changed_pod_template_is_applied_again, WITHOUT_HA),
    SCENARIO(a_scale_from_outside_is_drift_only_where_git_owns_the_count, WITHOUT_HA),
    SCENARIO(reported_drift_is_on_record_and_then_all_is_quiet, WITHOUT_HA),
    SCENARIO(an_edit_during_a_hold_is_reported_and_healed_after_it, WITHOUT_HA),
    SCENARIO(an_edit_during_an_operation_is_reported_and_healed_after_it, WITHOUT_HA),
    SCENARIO(whoever_keeps_changing_a_field_back_is_answered_ever_more_slowly, WITHOUT_HA),
    {0},
};
