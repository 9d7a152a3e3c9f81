/* Scaling by commit and through the scale subresource. */
#include <string.h>

#include "render/base/json.h"
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

static const char HPA[] = "HorizontalPodAutoscaler";

static struct workload *deploy_autoscaled_to(struct cluster *cluster, int replicas)
{
    cluster->blueprint.max_replicas = 6;
    struct workload *first = deploy(cluster);
    person_scale(cluster, replicas);
    expect_green(cluster);
    return first;
}

static void a_commit_scales_in_place_and_only_idle_task_managers_go(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    static const int COUNTS[] = {5, 3, 1, 2};
    for (size_t i = 0; i < ARRAY_LENGTH(COUNTS); i++) {
        int from = parallelism(cluster);
        cluster->blueprint.replicas = COUNTS[i];
        push_to_green(cluster);
        const struct history_entry *entry = last_in_history(cluster);
        EXPECT(cluster, entry->kind == OPERATION_SCALE && entry->cause == CAUSE_COMMIT);
        EXPECT(cluster, entry->from_replicas == from && entry->replicas == COUNTS[i]);
    }
    EXPECT(cluster, running(cluster) == first && cluster->tally.busy_task_managers_lost == 0);
}

static void scaling_in_works_when_no_task_manager_is_idle(struct cluster *cluster)
{
    cluster->blueprint.slots = 2;
    cluster->blueprint.replicas = 4;
    const struct workload *first = deploy(cluster);
    for (int replicas = 3; replicas >= 1; replicas--) {
        cluster->blueprint.replicas = replicas;
        push_to_green(cluster);
    }
    EXPECT(cluster, running(cluster) == first && parallelism(cluster) == 2);
}

static void a_vertex_that_the_code_pins_is_left_as_it_is(struct cluster *cluster)
{
    cluster->blueprint.argument = "--pin-sink";
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 4;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first && first->flink.job.parallelism[VERTEX_SINK] == 1);
}

static void scaling_in_below_a_pinned_vertex_fails_and_changes_nothing(struct cluster *cluster)
{
    cluster->blueprint.argument = "--wide-sink";
    cluster->blueprint.replicas = 4;
    deploy(cluster);
    cluster->blueprint.replicas = 2;
    push_to_red(cluster, "fixes a parallelism of 3");
    EXPECT(cluster, parallelism(cluster) == 4 && cluster->truth.ready);
}

static void a_job_on_another_scheduler_scales_by_savepoint(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    deploy(cluster);
    cluster->blueprint.replicas = 3;
    push_to_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
    EXPECT(cluster, text_contains(last_in_history(cluster)->message, "scheduler"));
}

static void reactive_mode_scales_by_replicas_alone(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "reactive";
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 4;
    push_to_green(cluster);
    cluster->blueprint.replicas = 1;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
}

static void the_autoscalers_count_survives_upgrade_rollback_and_restart(struct cluster *cluster)
{
    deploy_autoscaled_to(cluster, 4);
    EXPECT(cluster, last_in_history(cluster)->cause == CAUSE_AUTOSCALER);
    push(cluster->world);
    agent_kill(cluster->world->leader, SECOND);
    expect_quiet(cluster->world, HOUR);
    cluster->blueprint.build++;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster)->identity.parallelism == 4);
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.new_uids = true;
    push_to_red(cluster, "Cannot map");
    EXPECT(cluster, running(cluster)->identity.parallelism == 4);
    EXPECT(cluster, cluster->resource.overrides.replicas == 4 && cluster->tally.rescales == 1);
}

static bool drops_below_three(void *subject)
{
    const struct cluster *cluster = subject;
    return cluster->workloads->task_managers < 3 || cluster->resource.overrides.replicas < 3;
}

static void adding_or_removing_autoscaling_never_passes_through_one(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.replicas = 3;
    deploy(cluster);
    static const int BOUNDS[] = {6, 0};
    for (size_t i = 0; i < ARRAY_LENGTH(BOUNDS) && world->failure == NULL; i++) {
        cluster->blueprint.max_replicas = BOUNDS[i];
        push(world);
        world_run(world, world->now + 10 * MINUTE, drops_below_three, cluster);
        EXPECT(cluster, !drops_below_three(cluster) && goal_gap(cluster) == NULL);
    }
    EXPECT(cluster, cluster->tally.rescales == 0 && cluster->tally.starts == 1);
}

static void what_max_parallelism_forbids_is_refused_before_anything_stops(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 129;
    push_to_red(cluster, "128");
    cluster->blueprint.replicas = 2;
    cluster->blueprint.max_parallelism = 240;
    push_to_red(cluster, "128");
    EXPECT(cluster, cluster->workloads == first && cluster->tally.stops == 0);
    EXPECT(cluster, first->task_managers == 2);
}

static bool scale_is_unreadable(void *subject)
{
    const struct cluster *cluster = subject;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    const char *text = text_or(cluster->resource.status, "{}");
    const struct node *status = json_parse(&arena, text, strlen(text), &error);
    return node_as_integer(map_get(status, "replicas"), -1) < 0 ||
           !text_contains(node_as_string(map_get(status, "selector")), COMPONENT_TASK_MANAGER);
}

static void the_scale_has_a_sane_answer_while_the_job_ends(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_autoscaled_to(cluster, 3);
    cluster->blueprint.suspended = true;
    push(world);
    run_until_step(cluster, STEP_STOP_WITH_SAVEPOINT);
    person_scale(cluster, 5);
    world_run(world, world->now + 2 * MINUTE, scale_is_unreadable, cluster);
    EXPECT(cluster, !scale_is_unreadable(cluster));
    expect_green(cluster);
}

static bool has_hpa(void *cluster)
{
    return api_has_object(cluster, HPA);
}

static void a_rescale_that_flink_refuses_leaves_the_job_as_it_was(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    cluster->weather.refuses_rescales = true;
    cluster->blueprint.replicas = 4;
    push_to_red(cluster, "does not support changing the parallelism");
    EXPECT(cluster, running(cluster) == first && parallelism(cluster) == 2);
}

static void retry_asks_again_for_what_was_refused_a_moment_ago(struct cluster *cluster)
{
    cluster->weather.rejected_kind = HPA;
    cluster->blueprint.max_replicas = 6;
    push(cluster->world);
    run_for(cluster->world, 10 * MINUTE);
    cluster->weather.rejected_kind = NULL;
    person_ask(cluster, REQUEST_RETRY);
    run_for(cluster->world, 2 * SECOND);
    EXPECT(cluster, cluster_record(cluster)->answer.outcome == OUTCOME_SUCCEEDED);
    EXPECT(cluster, has_hpa(cluster));
}

static void all_else_is_applied_when_the_hpa_cannot_be(struct cluster *cluster)
{
    cluster->weather.rejected_kind = HPA;
    cluster->blueprint.max_replicas = 6;
    push(cluster->world);
    run_for(cluster->world, 10 * MINUTE);
    EXPECT(cluster, runs_well(cluster, repository_spec(cluster)));
    EXPECT(cluster, api_has_object(cluster, "Service") && is_red_with(cluster, HPA));
    cluster->weather.rejected_kind = NULL;
    world_run(cluster->world, cluster->world->now + 10 * MINUTE, has_hpa, cluster);
    /* The red goes at once, also if no event wakes the agent: a `sync` would not wait for one. */
    struct cache *cache = &agent_seat(cluster->world->leader, cluster)->cache;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        cache->stalled_until[stream] = cluster->world->now + 5 * SECOND;
    }
    run_for(cluster->world, 2 * SECOND);
    EXPECT(cluster, !is_red_with(cluster, HPA));
    run_for(cluster->world, 10 * MINUTE);
    EXPECT(cluster, api_has_object(cluster, HPA) && cluster->tally.starts == 1);
    expect_goal(cluster, true);
}

static void scaling_a_session_cluster_touches_only_task_managers(struct cluster *cluster)
{
    cluster->blueprint.session = true;
    const struct workload *first = deploy(cluster);
    const struct pod *leader = first->flink.leader;
    cluster->blueprint.replicas = 4;
    push_to_green(cluster);
    cluster->blueprint.replicas = 1;
    push_to_green(cluster);
    EXPECT(cluster, cluster->workloads == first && first->flink.leader == leader);
}

static void task_managers_that_cannot_be_scheduled_leave_the_job_as_it_was(struct cluster *cluster)
{
    cluster->weather.room_for_task_managers = 3;
    const struct workload *first = deploy(cluster);
    cluster->blueprint.replicas = 5;
    push_to_red(cluster, "Insufficient cpu");
    EXPECT(cluster, running(cluster) == first && first->flink.job.restarts == 0);
    EXPECT(cluster, pod_count(first, false) == 2 && cluster_record(cluster)->ready);
    expect_quiet(cluster->world, HOUR);
}

static void an_autoscalers_count_that_finds_no_room_is_tried_again_later(struct cluster *cluster)
{
    cluster->weather.room_for_task_managers = 3;
    deploy_autoscaled_to(cluster, 2);
    person_scale(cluster, 5);
    settle(cluster->world);
    EXPECT(cluster, text_contains(cluster_record(cluster)->outside.problem, "Insufficient cpu"));
    EXPECT(cluster, parallelism(cluster) == 2 && cluster_record(cluster)->ready);
    cluster->weather.room_for_task_managers = 0;
    expect_green(cluster);
}

static void a_count_that_changes_in_mid_upgrade_is_followed_afterwards(struct cluster *cluster)
{
    deploy_autoscaled_to(cluster, 3);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_STOP_WITH_SAVEPOINT);
    person_scale(cluster, 5);
    expect_green(cluster);
    EXPECT(cluster, parallelism(cluster) == 5 && cluster->tally.starts == 2);
}

static void a_count_that_the_job_cannot_use_is_clamped_and_says_so(struct cluster *cluster)
{
    deploy_autoscaled_to(cluster, 50);
    EXPECT(cluster, parallelism(cluster) == 6 && cluster_record(cluster)->outside.problem != NULL);
    person_scale(cluster, 1);
    expect_green(cluster);
    EXPECT(cluster, parallelism(cluster) == 2 && cluster_record(cluster)->outside.problem != NULL);
    person_scale(cluster, 3);
    expect_green(cluster);
    EXPECT(cluster, cluster_record(cluster)->outside.problem == NULL);
}

static void a_burst_of_counts_becomes_one_rescale_to_the_latest(struct cluster *cluster)
{
    deploy_autoscaled_to(cluster, 2);
    static const int COUNTS[] = {3, 6, 4, 5};
    for (size_t i = 0; i < ARRAY_LENGTH(COUNTS); i++) {
        person_scale(cluster, COUNTS[i]);
        run_for(cluster->world, 400);
    }
    expect_green(cluster);
    EXPECT(cluster, parallelism(cluster) == 5 && cluster->tally.rescales == 1);
}

const struct scenario SCALING_SCENARIOS[] = {
    SCENARIO(a_commit_scales_in_place_and_only_idle_task_managers_go, ANY_HA),
    SCENARIO(scaling_in_works_when_no_task_manager_is_idle, ANY_HA),
    SCENARIO(a_vertex_that_the_code_pins_is_left_as_it_is, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(scaling_in_below_a_pinned_vertex_fails_and_changes_nothing, WITHOUT_HA),
    SCENARIO(a_job_on_another_scheduler_scales_by_savepoint, WITHOUT_HA),
    SCENARIO(reactive_mode_scales_by_replicas_alone, ANY_HA),
    SCENARIO(the_autoscalers_count_survives_upgrade_rollback_and_restart, ANY_HA),
    SCENARIO(adding_or_removing_autoscaling_never_passes_through_one, WITHOUT_HA),
    SCENARIO(what_max_parallelism_forbids_is_refused_before_anything_stops, WITHOUT_HA),
    SCENARIO(the_scale_has_a_sane_answer_while_the_job_ends, WITHOUT_HA),
    SCENARIO(a_rescale_that_flink_refuses_leaves_the_job_as_it_was, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(retry_asks_again_for_what_was_refused_a_moment_ago, WITHOUT_HA),
    SCENARIO(all_else_is_applied_when_the_hpa_cannot_be, WITHOUT_HA),
    SCENARIO(scaling_a_session_cluster_touches_only_task_managers, ANY_HA),
    SCENARIO(task_managers_that_cannot_be_scheduled_leave_the_job_as_it_was, WITHOUT_HA),
    SCENARIO(an_autoscalers_count_that_finds_no_room_is_tried_again_later, WITHOUT_HA),
    SCENARIO(a_count_that_changes_in_mid_upgrade_is_followed_afterwards, ANY_HA),
    SCENARIO(a_count_that_the_job_cannot_use_is_clamped_and_says_so, WITHOUT_HA),
    SCENARIO(a_burst_of_counts_becomes_one_rescale_to_the_latest, WITHOUT_HA),
    {0},
};
