/* The rules that span clusters: waves, mass deletions and renames. */
#include "render/base/json.h"
#include "sync/model/record_codec.h"
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

static const char BROKEN_FILE[] = "kind: [FlinkCluster\n";

static void deploy_fleet(struct cluster *first, int size)
{
    struct world *world = first->world;
    for (int i = 1; i < size; i++) {
        world_add_cluster(world, arena_printf(&world->arena, "orders-%02d", i), first->blueprint);
    }
    push_to_green(first);
}

static int count_processing(const struct world *world)
{
    int count = 0;
    for (size_t i = 0; i < world->cluster_count; i++) {
        const struct workload *live = cluster_live_workload(world->clusters[i]);
        count += live != NULL && flink_is_processing(live) ? 1 : 0;
    }
    return count;
}

static int count_stopped_once(const struct world *world)
{
    int count = 0;
    for (size_t i = 0; i < world->cluster_count; i++) {
        count += world->clusters[i]->tally.stops > 0 ? 1 : 0;
    }
    return count;
}

static int count_releases(const struct world *world)
{
    int count = 0;
    for (size_t i = 0; i < world->cluster_count; i++) {
        for (const struct workload *each = world->clusters[i]->workloads; each != NULL;
             each = each->next) {
            count += each->has[PART_JOB_MANAGER] ? 1 : 0;
        }
    }
    return count;
}

static bool breaks_the_wave(void *subject)
{
    const struct world *world = subject;
    int size = (int)world->cluster_count;
    int wave = world->options.max_concurrent_upgrades;
    return size - count_processing(world) > wave || count_releases(world) > size + 2 * wave;
}

static void upgrade_all(struct world *world)
{
    for (size_t i = 0; i < world->cluster_count; i++) {
        world->clusters[i]->blueprint.build++;
    }
    push(world);
}

static void expect_no_gaps(struct world *world)
{
    settle(world);
    for (size_t i = 0; i < world->cluster_count; i++) {
        EXPECT(world->clusters[i], goal_gap(world->clusters[i]) == NULL);
    }
}

static void a_fleet_upgrades_in_waves_even_as_agents_come_and_go(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_fleet(cluster, 12);
    upgrade_all(world);
    static const enum fault FAULTS[] = {FAULT_SLOW_REPLY, FAULT_KILL_AFTER, FAULT_LOST_REPLY};
    for (size_t round = 0; round < 30; round++) {
        world->trap = (struct trap){.fault = FAULTS[round % ARRAY_LENGTH(FAULTS)],
                                    .calls_to_pass = chance_between(&world->chance, 0, 10),
                                    .only_writes = true};
        world_run(world, world->now + 10 * SECOND, breaks_the_wave, world);
        EXPECT(cluster, !breaks_the_wave(world));
    }
    expect_no_gaps(world);
}

/* More wait than are woken when a place comes free. */
static void a_long_queue_of_upgrades_is_served_to_its_end(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_fleet(cluster, 40);
    upgrade_all(world);
    world_run(world, world->now + 15 * MINUTE, breaks_the_wave, world);
    EXPECT(cluster, !breaks_the_wave(world) && count_stopped_once(world) == 40);
    expect_no_gaps(world);
}

static void a_change_that_breaks_twenty_jobs_stops_only_the_first_wave(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_fleet(cluster, 20);
    for (size_t i = 0; i < world->cluster_count; i++) {
        world->clusters[i]->blueprint.no_preflight = true;
        world->clusters[i]->blueprint.new_uids = true;
    }
    push(world);
    settle(world);
    agent_kill(world->leader, SECOND);
    expect_quiet(world, 10 * MINUTE);
    EXPECT(cluster, count_stopped_once(world) <= 3 && count_processing(world) == 20);
    for (size_t i = 0; i < world->cluster_count; i++) {
        EXPECT(world->clusters[i], agent_verdict(world->clusters[i]).kind == VERDICT_RED);
        world->clusters[i]->blueprint.new_uids = false;
    }
    push(world);
    expect_no_gaps(world);
}

static void a_missing_image_under_recreate_stops_only_the_first_wave(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_fleet(cluster, 8);
    for (size_t i = 0; i < world->cluster_count; i++) {
        world->clusters[i]->blueprint.recreate = true;
        world->clusters[i]->blueprint.image_missing = true;
    }
    push(world);
    settle(world);
    EXPECT(cluster, count_stopped_once(world) <= 3 && count_processing(world) == 8);
}

static void retry_lets_an_upgrade_go_that_anothers_rollback_held(struct cluster *cluster)
{
    struct world *world = cluster->world;
    world->options.max_concurrent_upgrades = 1;
    deploy_fleet(cluster, 2);
    struct cluster *second = world->clusters[1];
    cluster->blueprint.no_preflight = true;
    cluster->blueprint.new_uids = true;
    upgrade_all(world);
    settle(world);
    EXPECT(second, second->tally.stops == 0 && is_red_with(second, "retry"));
    person_ask(second, REQUEST_RETRY);
    expect_green(second);
}

static void a_cluster_in_trouble_holds_up_no_other_commit(struct cluster *cluster)
{
    struct world *world = cluster->world;
    world->options.max_concurrent_upgrades = 1;
    deploy_fleet(cluster, 2);
    struct cluster *second = world->clusters[1];
    cluster->weather.savepoint_takes = 9 * MINUTE;
    cluster->blueprint.build++;
    push(world);
    run_for(world, MINUTE);
    second->blueprint.build++;
    push(world);
    run_for(world, 2 * MINUTE);
    EXPECT(second, goal_gap(second) == NULL && cluster->truth.busy);
}

static void more_deletions_than_the_limit_wait_for_prune(struct cluster *cluster)
{
    struct world *world = cluster->world;
    deploy_fleet(cluster, 5);
    for (size_t i = 0; i < 4; i++) {
        world->clusters[i]->in_git = false;
    }
    push_to_red(cluster, "prune");
    person_ask(cluster, REQUEST_PRUNE);
    expect_green(cluster);
    agent_kill(world->leader, SECOND);
    push(world);
    run_for(world, HOUR);
    EXPECT(cluster, count_processing(world) == 4);
}

static void a_renamed_stateful_cluster_is_refused_until_it_names_its_state(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.jar = "orders";
    const struct workload *first = deploy(cluster);
    struct cluster *renamed = world_add_cluster(world, "purchases", cluster->blueprint);
    cluster->in_git = false;
    push_to_red(renamed, "initialSavepointPath");
    EXPECT(cluster, running(cluster) == first && renamed->workloads == NULL);
    /* Neither an agent that has yet to read Git, nor a broken file, lets it through. */
    agent_kill(world->leader, SECOND);
    world->git_down_until = world->now + MINUTE;
    world->stray_file = BROKEN_FILE;
    push(world);
    run_for(world, 10 * MINUTE);
    world->stray_file = NULL;
    push(world);
    run_for(world, 10 * MINUTE);
    EXPECT(cluster, running(cluster) == first && renamed->workloads == NULL);

    person_ask(cluster, REQUEST_PRUNE);
    expect_green(cluster);
    EXPECT(cluster, renamed->workloads == NULL);
    renamed->blueprint.initial_savepoint = cluster_record(cluster)->state.point.path;
    push_to_green(renamed);
    EXPECT(renamed, text_contains(started_from(renamed), "/orders/"));
}

static void a_broken_or_empty_tree_or_a_failed_fetch_deletes_nothing(struct cluster *cluster)
{
    struct world *world = cluster->world;
    const struct workload *first = deploy(cluster);
    world->git_down_until = world->now + HOUR;
    agent_kill(world->leader, SECOND);
    expect_quiet(world, HOUR);

    cluster->in_git = false;
    push_to_red(cluster, "prune");
    add_bystander(world);
    world->stray_file = BROKEN_FILE;
    push(world);
    run_for(world, HOUR);
    EXPECT(cluster, running(cluster) == first && cluster->tally.stops == 0);

    cluster->in_git = true;
    world->stray_file = NULL;
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
}

static void a_job_that_the_apache_operator_still_runs_is_not_started(struct cluster *cluster)
{
    cluster->weather.operator_runs_it = true;
    push_to_red(cluster, "FlinkDeployment");
    EXPECT(cluster, cluster->workloads == NULL);
    expect_quiet(cluster->world, HOUR);
    cluster->weather.operator_runs_it = false;
    person_ask(cluster, REQUEST_RETRY);
    settle(cluster->world);
    EXPECT(cluster, is_red_with(cluster, "initialSavepointPath") && cluster->workloads == NULL);
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://operator/savepoint-1");
    push_to_green(cluster);
}

static void a_suspended_cluster_does_not_resume_beside_the_operators_job(struct cluster *cluster)
{
    cluster->weather.operator_runs_it = true;
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    cluster->blueprint.suspended = false;
    push_to_red(cluster, "FlinkDeployment");
    EXPECT(cluster, cluster->workloads == NULL);
}

static void a_rename_is_refused_though_an_old_initial_savepoint_stayed(struct cluster *cluster)
{
    struct world *world = cluster->world;
    cluster->blueprint.initial_savepoint = person_bring_savepoint(world, "s3://old/savepoint-1");
    cluster->blueprint.jar = "shared";
    deploy(cluster);
    struct cluster *renamed = world_add_cluster(world, "orders-new", cluster->blueprint);
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
    EXPECT(cluster, cluster->tally.stops == 0 && renamed->workloads == NULL);
}

static void a_rename_is_refused_though_an_argument_changes_too(struct cluster *cluster)
{
    cluster->blueprint.jar = "shared";
    deploy(cluster);
    struct cluster *renamed = world_add_cluster(cluster->world, "purchases", cluster->blueprint);
    renamed->blueprint.argument = "--group=purchases";
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
    EXPECT(cluster, cluster->tally.stops == 0 && renamed->workloads == NULL);
}

/* As the docs say, up to the commit that names the old cluster's last savepoint. */
static struct cluster *begin_rename(struct cluster *cluster)
{
    cluster->blueprint.jar = "shared";
    deploy(cluster);
    struct cluster *renamed = world_add_cluster(cluster->world, "purchases", cluster->blueprint);
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
    person_ask(cluster, REQUEST_PRUNE);
    settle(cluster->world);
    renamed->blueprint.initial_savepoint = cluster_record(cluster)->state.point.path;
    return renamed;
}

static void a_reverted_rename_does_not_go_back_to_the_state_before_it(struct cluster *cluster)
{
    struct cluster *renamed = begin_rename(cluster);
    push_to_green(renamed);
    renamed->in_git = false;
    cluster->in_git = true;
    push_to_red(cluster, "--from its last savepoint");
    EXPECT(cluster, cluster_live_workload(cluster) == NULL && renamed->tally.stops == 0);
}

static void a_rename_stays_guarded_after_a_start_that_failed(struct cluster *cluster)
{
    struct cluster *renamed = begin_rename(cluster);
    renamed->blueprint.image_missing = true;
    push_to_red(renamed, "image");
    renamed->blueprint.image_missing = false;
    renamed->blueprint.initial_savepoint = NULL;
    push_to_red(renamed, "under a new name");
}

static void a_rename_must_name_the_old_jobs_last_savepoint(struct cluster *cluster)
{
    cluster->blueprint.jar = "shared";
    cluster->blueprint.shared_storage = cluster->blueprint.old_flink;
    deploy(cluster);
    person_ask(cluster, REQUEST_SAVEPOINT);
    settle(cluster->world);
    struct cluster *renamed = world_add_cluster(cluster->world, "purchases", cluster->blueprint);
    renamed->blueprint.initial_savepoint = cluster_record(cluster)->answer.savepoint;
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
    person_ask(cluster, REQUEST_PRUNE);
    settle(cluster->world);
    EXPECT(renamed, is_red_with(renamed, "under a new name") && renamed->workloads == NULL);
}

static void a_blocked_cluster_does_not_start_empty_under_a_new_name(struct cluster *cluster)
{
    deploy(cluster);
    person_delete_namespace(cluster);
    push_to_red(cluster, "has run before");
    struct cluster *renamed = world_add_cluster(cluster->world, "orders-v2", cluster->blueprint);
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
}

/* There is one leader at a time here, so the two agents take turns. */
static void hand_the_lead_to(struct world *world, const char *agent)
{
    world->options.agent = agent;
    agent_kill(world->leader, SECOND);
}

static void move_to_another_agent(struct cluster *cluster)
{
    deploy(cluster);
    const char *first = cluster->world->options.agent;
    hand_the_lead_to(cluster->world, "second");
    push_to_red(cluster, "belongs to the agent");
    hand_the_lead_to(cluster->world, first);
    cluster->in_git = false;
    push(cluster->world);
    settle(cluster->world);
    hand_the_lead_to(cluster->world, "second");
    cluster->in_git = true;
    push_to_green(cluster);
    EXPECT(cluster, text_equal(cluster_record(cluster)->agent, "second"));
}

static void a_spec_that_moves_to_another_agent_takes_its_state_along(struct cluster *cluster)
{
    add_bystander(cluster->world);
    move_to_another_agent(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/savepoint-"));
}

static void an_agents_last_cluster_is_taken_over_as_it_runs(struct cluster *cluster)
{
    move_to_another_agent(cluster);
    EXPECT(cluster, cluster->tally.starts == 1 && cluster->tally.stops == 0);
}

static void an_agent_sees_at_once_that_its_cluster_was_taken_over(struct cluster *cluster)
{
    struct arena *arena = &cluster->world->arena;
    deploy(cluster);
    cluster->in_git = false;
    push_to_red(cluster, "no cluster at all");
    SCOPED_ERROR(error);
    struct record taken = *cluster_record(cluster);
    taken.agent = "second";
    taken.serial++;
    api_write_status(cluster, &cluster->resource,
                     json_text(arena, record_encode(arena, cluster->id, &taken)), &error);
    run_for(cluster->world, 10 * SECOND);
    EXPECT(cluster,
           text_contains(agent_verdict(cluster).message, "another agent has taken it over"));
}

const struct scenario FLEET_SCENARIOS[] = {
    SCENARIO(a_fleet_upgrades_in_waves_even_as_agents_come_and_go, WITHOUT_HA),
    SCENARIO(a_long_queue_of_upgrades_is_served_to_its_end, BIT(HA_KUBERNETES)),
    SCENARIO(a_change_that_breaks_twenty_jobs_stops_only_the_first_wave, BIT(HA_KUBERNETES)),
    SCENARIO(retry_lets_an_upgrade_go_that_anothers_rollback_held, WITHOUT_HA),
    SCENARIO(a_cluster_in_trouble_holds_up_no_other_commit, WITHOUT_HA),
    SCENARIO(more_deletions_than_the_limit_wait_for_prune, WITHOUT_HA),
    SCENARIO(a_renamed_stateful_cluster_is_refused_until_it_names_its_state, WITHOUT_HA),
    SCENARIO(a_broken_or_empty_tree_or_a_failed_fetch_deletes_nothing, WITHOUT_HA),
    SCENARIO(a_job_that_the_apache_operator_still_runs_is_not_started, WITHOUT_HA),
    SCENARIO(a_missing_image_under_recreate_stops_only_the_first_wave, WITHOUT_HA),
    SCENARIO(a_suspended_cluster_does_not_resume_beside_the_operators_job, WITHOUT_HA),
    SCENARIO(a_rename_is_refused_though_an_old_initial_savepoint_stayed, WITHOUT_HA),
    SCENARIO(a_rename_is_refused_though_an_argument_changes_too, WITHOUT_HA),
    SCENARIO(a_spec_that_moves_to_another_agent_takes_its_state_along, ANY_HA),
    SCENARIO(an_agents_last_cluster_is_taken_over_as_it_runs, ANY_HA),
    SCENARIO(an_agent_sees_at_once_that_its_cluster_was_taken_over, WITHOUT_HA),
    SCENARIO(a_reverted_rename_does_not_go_back_to_the_state_before_it, WITHOUT_HA),
    SCENARIO(a_rename_stays_guarded_after_a_start_that_failed, WITHOUT_HA),
    SCENARIO(a_rename_must_name_the_old_jobs_last_savepoint, WITHOUT_HA),
    SCENARIO(a_blocked_cluster_does_not_start_empty_under_a_new_name, WITHOUT_HA),
    {0},
};
