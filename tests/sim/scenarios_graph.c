/* Scaling jobs whose graph has a say: pinned operators and slot sharing groups. */
#include "tests/sim/scenario.h"

static bool runs_at(struct cluster *cluster, int expected, int replicas)
{
    const struct release *release = &cluster_record(cluster)->current;
    return parallelism(cluster) == expected && pod_count(running(cluster), false) == replicas &&
           run_parallelism(&release->run) == expected && release->replicas == replicas;
}

static void a_pinned_sink_in_a_chain_is_scaled_through_an_upgrade_once(struct cluster *cluster)
{
    cluster->blueprint.argument = "--pin-sink";
    cluster->blueprint.replicas = 1;
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 2;
    push_to_green(cluster);
    const struct workload *second = running(cluster);
    EXPECT(cluster, second != first && second->flink.job.parallelism[VERTEX_SINK] == 1);
    EXPECT(cluster, text_contains(last_in_history(cluster)->message, "parallelism in \"sink\""));
    static const int COUNTS[] = {1, 4};
    for (size_t i = 0; i < ARRAY_LENGTH(COUNTS); i++) {
        cluster->blueprint.replicas = COUNTS[i];
        push_to_green(cluster);
        EXPECT(cluster, running(cluster) == second && runs_at(cluster, COUNTS[i], COUNTS[i]));
    }
}

static void an_autoscaler_does_not_rescale_a_pinned_sink_either(struct cluster *cluster)
{
    cluster->blueprint.argument = "--wide-sink";
    cluster->blueprint.replicas = 3;
    cluster->blueprint.max_replicas = 6;
    deploy(cluster);
    person_scale(cluster, 5);
    expect_green(cluster);
    EXPECT(cluster, running(cluster)->flink.job.parallelism[VERTEX_SINK] == 3);
    person_scale(cluster, 2);
    settle(cluster->world);
    EXPECT(cluster, runs_at(cluster, 3, 3));
    EXPECT(cluster, text_contains(cluster_record(cluster)->outside.problem, "can use 3"));
}

static void a_job_without_labels_is_scaled_through_an_upgrade(struct cluster *cluster)
{
    cluster->blueprint.argument = "--unknown-flink";
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 3;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first);
    EXPECT(cluster, text_contains(last_in_history(cluster)->message, "does not say which"));
}

static void two_groups_share_the_stated_task_managers(struct cluster *cluster)
{
    cluster->blueprint.argument = "--two-groups";
    const struct workload *first = deploy(cluster);
    EXPECT(cluster, runs_at(cluster, 1, 2));
    cluster->blueprint.replicas = 5;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first && runs_at(cluster, 2, 5));
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster)->identity.number == first->identity.number + 1);
    cluster->blueprint.replicas = 1;
    push_to_red(cluster, "has 2 slot sharing groups, so it needs 2 slots");
    EXPECT(cluster, runs_at(cluster, 2, 5));
}

static void a_stated_parallelism_gets_the_task_managers_that_it_needs(struct cluster *cluster)
{
    cluster->blueprint.argument = "--two-groups";
    cluster->blueprint.parallelism = 2;
    cluster->blueprint.slots = 3;
    const struct workload *first = deploy(cluster);
    EXPECT(cluster, runs_at(cluster, 2, 2));
    expect_quiet(cluster->world, HOUR);
    cluster->blueprint.parallelism = 5;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first && runs_at(cluster, 5, 4));
    cluster->blueprint.argument = "--throw-later";
    push_to_rollback(cluster, "main() failed");
    EXPECT(cluster, runs_at(cluster, 5, 4));
    cluster->blueprint.argument = NULL;
    push_to_green(cluster);
    EXPECT(cluster, runs_at(cluster, 5, 2));
}

static void without_preflight_the_stated_task_managers_are_shared_too(struct cluster *cluster)
{
    cluster->blueprint.no_preflight = true;
    two_groups_share_the_stated_task_managers(cluster);
}

static void without_preflight_a_stated_parallelism_gets_them_too(struct cluster *cluster)
{
    cluster->blueprint.no_preflight = true;
    a_stated_parallelism_gets_the_task_managers_that_it_needs(cluster);
}

/* The job runs and checkpoints at a size that its own TaskManagers cannot keep up. */
static void task_managers_that_it_has_by_chance_hide_no_lack_of_slots(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.argument = "--two-groups";
    push(world);
    run_until_step(cluster, STEP_VERIFY);
    cluster->weather.flink_unreachable_until = world->now + 2 * MINUTE;
    workload_find(cluster, 1)->task_managers = 4;
    objects_changed(cluster);
    expect_green(cluster);
    EXPECT(cluster, runs_at(cluster, 1, 2));
}

static void another_scheduler_gets_a_size_that_fits_from_preflight(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    cluster->blueprint.argument = "--two-groups";
    cluster->blueprint.replicas = 4;
    deploy(cluster);
    EXPECT(cluster, runs_at(cluster, 2, 4));
}

static void without_preflight_another_scheduler_says_what_it_lacks(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    cluster->blueprint.no_preflight = true;
    deploy(cluster);
    cluster->blueprint.argument = "--two-groups";
    push_to_rollback(cluster, "needs 4 slots");
}

static void reactive_mode_is_green_with_a_slot_to_spare(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "reactive";
    cluster->blueprint.argument = "--two-groups";
    cluster->blueprint.replicas = 3;
    deploy(cluster);
    EXPECT(cluster, running(cluster)->flink.job.parallelism[VERTEX_SINK] == 2);
}

static void a_rebuilt_record_finds_the_graph_again(struct cluster *cluster)
{
    cluster->blueprint.argument = "--two-groups";
    cluster->blueprint.parallelism = 2;
    const struct workload *first = deploy(cluster);
    cluster->weather.flink_unreachable_until = cluster->world->now + MINUTE;
    person_delete_resource(cluster);
    expect_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->flink.job.restarts == 0);
    EXPECT(cluster, runs_at(cluster, 2, 4) && last_in_history(cluster)->kind == OPERATION_NONE);
}

const struct scenario GRAPH_SCENARIOS[] = {
    SCENARIO(a_pinned_sink_in_a_chain_is_scaled_through_an_upgrade_once, ANY_HA),
    SCENARIO(an_autoscaler_does_not_rescale_a_pinned_sink_either, WITHOUT_HA),
    SCENARIO(a_job_without_labels_is_scaled_through_an_upgrade, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(two_groups_share_the_stated_task_managers, WITHOUT_HA),
    SCENARIO(a_stated_parallelism_gets_the_task_managers_that_it_needs, ANY_HA),
    SCENARIO(without_preflight_the_stated_task_managers_are_shared_too, WITHOUT_HA),
    SCENARIO(without_preflight_a_stated_parallelism_gets_them_too, WITHOUT_HA),
    SCENARIO(task_managers_that_it_has_by_chance_hide_no_lack_of_slots, ANY_HA),
    SCENARIO(another_scheduler_gets_a_size_that_fits_from_preflight, WITHOUT_HA),
    SCENARIO(without_preflight_another_scheduler_says_what_it_lacks, WITHOUT_HA),
    SCENARIO(reactive_mode_is_green_with_a_slot_to_spare, WITHOUT_HA),
    SCENARIO(a_rebuilt_record_finds_the_graph_again, WITHOUT_HA),
    {0},
};
