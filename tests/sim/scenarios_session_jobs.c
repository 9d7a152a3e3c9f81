/* Jobs on a session cluster: their submitters, their slots, and their moves. */
#include "tests/sim/api_server.h"
#include "tests/sim/scenario.h"

static bool has_sent(void *subject)
{
    const struct cluster *cluster = subject;
    return cluster->workloads->submission.host != NULL;
}

static bool is_in_main(void *subject)
{
    const struct cluster *cluster = subject;
    return cluster->workloads->pods != NULL && cluster->workloads->pods->has_run_main;
}

static bool is_accepted(void *subject)
{
    const struct cluster *cluster = subject;
    return cluster->workloads->pods != NULL && cluster->workloads->tenancy.host != NULL;
}

static struct workload *upgrade_until(struct cluster *cluster, bool (*moment)(void *subject))
{
    cluster->blueprint.build++;
    push(cluster->world);
    world_run(cluster->world, cluster->world->now + HOUR, moment, cluster);
    EXPECT(cluster, moment(cluster));
    return cluster->workloads;
}

static void lose_submitter(struct workload *workload)
{
    for (struct pod *pod = workload->pods; pod != NULL; pod = pod->next) {
        pod_delete(workload, pod, 1);
    }
}

static void jobs_start_side_by_side_and_keep_no_pod(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    struct workload *host = running(household.session);
    EXPECT(cluster, is_untouched(cluster) && is_untouched(household.neighbour));
    EXPECT(cluster, running(cluster)->tenancy.host == host && session_slots_in_use(host) == 4);
    EXPECT(cluster, running(cluster)->pods == NULL && cluster->object_count == 0);
    expect_quiet(cluster->world, 2 * HOUR);
}

static void one_job_is_upgraded_on_a_full_cluster_and_the_other_runs_on(struct cluster *cluster)
{
    struct household household = household_around(cluster);
    household.session->blueprint.replicas = 2;
    push_all_to_green(cluster->world);
    cluster->blueprint.build++;
    push_all_to_green(cluster->world);
    EXPECT(cluster, cluster->tally.stops == 1 && text_contains(started_from(cluster), "savepoint"));
    EXPECT(cluster, is_untouched(household.neighbour));
    EXPECT(cluster, household.session->workloads->next == NULL);
}

static void a_job_that_fails_preflight_stops_nothing(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    cluster->blueprint.jar = "gone";
    push_to_rollback(cluster, "gone.jar");
    cluster->blueprint.jar = NULL;
    cluster->blueprint.new_uids = true;
    push_to_red(cluster, "preflight");
    EXPECT(cluster, is_untouched(cluster) && is_untouched(household.neighbour));
}

static void a_job_is_rolled_back_beside_one_that_runs_on(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    struct blueprint good = cluster->blueprint;
    cluster->blueprint.argument = "--crash";
    push_to_rollback(cluster, "by zero");
    cluster->blueprint = good;
    push_to_green(cluster);
    cluster->blueprint.argument = "--throw-later";
    push_to_rollback(cluster, "the catalog is away");
    cluster->blueprint = good;
    push_to_green(cluster);
    cluster->blueprint.argument = "--two-jobs";
    push_to_rollback(cluster, "more than one execute");
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void a_job_is_suspended_deleted_and_brought_back_with_its_state(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    cluster->blueprint.suspended = true;
    push_all_to_green(cluster->world);
    EXPECT(cluster, session_slots_in_use(running(household.session)) == 2);
    cluster->blueprint.suspended = false;
    push_all_to_green(cluster->world);
    cluster->in_git = false;
    push_all_to_green(cluster->world);
    const struct snapshot *last = cluster->truth.newest;
    cluster->in_git = true;
    push_all_to_green(cluster->world);
    EXPECT(cluster, last != NULL && text_equal(started_from(cluster), last->path));
    EXPECT(cluster, cluster->tally.stops == 2 && is_untouched(household.neighbour));
}

static void a_job_scales_in_place(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    const struct workload *first = running(cluster);
    cluster->blueprint.replicas = 4;
    push_all_to_green(cluster->world);
    EXPECT(cluster, running(cluster) == first && parallelism(cluster) == 4);
    cluster->blueprint.replicas = 1;
    push_all_to_green(cluster->world);
    EXPECT(cluster, running(cluster) == first && parallelism(cluster) == 1);
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void a_job_scales_by_an_upgrade_on_the_default_scheduler(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    struct household household = deploy_household(cluster);
    cluster->blueprint.replicas = 4;
    push_all_to_green(cluster->world);
    EXPECT(cluster, cluster->tally.stops == 1 && parallelism(cluster) == 4);
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void a_job_that_does_not_fit_is_refused_until_there_is_room(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    cluster->blueprint.replicas = 5;
    cluster->blueprint.build++;
    push_to_red(cluster, "5 slots");
    EXPECT(cluster, cluster_record(cluster)->attempt.outcome == OUTCOME_REFUSED);
    EXPECT(cluster, is_untouched(cluster));
    expect_quiet(cluster->world, HOUR);
    household.session->blueprint.replicas = 4;
    push_all_to_green(cluster->world);
    EXPECT(cluster, parallelism(cluster) == 5 && is_untouched(household.neighbour));
}

static void a_graph_that_needs_more_slots_than_are_free_stops_nothing(struct cluster *cluster)
{
    cluster->blueprint.replicas = 3;
    struct household household = deploy_household(cluster);
    cluster->blueprint.argument = "--two-groups";
    push_to_red(cluster, "6 slots");
    EXPECT(cluster, is_untouched(cluster));
    expect_quiet(cluster->world, HOUR);
    household.neighbour->blueprint.suspended = true;
    push_all_to_green(cluster->world);
    EXPECT(cluster, running(cluster)->tenancy.slot_count == 6);
}

static void slots_of_jobs_by_hand_are_not_free(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    person_submit_jobs(household.session, 2);
    cluster->blueprint.replicas = 3;
    push_to_red(cluster, "3 slots");
    EXPECT(cluster, is_untouched(cluster));
    person_submit_jobs(household.session, 1);
    expect_all_green(cluster->world);
}

static void of_two_jobs_that_race_for_the_same_slots_one_is_refused(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    struct cluster *jobs[] = {cluster, household.neighbour};
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        jobs[i]->blueprint.replicas = 4;
        jobs[i]->blueprint.build += chance_between(&cluster->world->chance, 0, 1);
    }
    cluster->world->trap = (struct trap){.fault = FAULT_SLOW_REPLY, .only_writes = true};
    push(cluster->world);
    settle(cluster->world);
    size_t winner = goal_gap(jobs[0]) == NULL ? 0 : 1;
    struct cluster *loser = jobs[1 - winner];
    EXPECT(jobs[winner], goal_gap(jobs[winner]) == NULL);
    EXPECT(loser, is_red_with(loser, "4 slots") && is_untouched(loser));
    jobs[winner]->blueprint.replicas = 2;
    push_all_to_green(cluster->world);
}

static void a_submitter_that_dies_before_it_sends_costs_no_state(struct cluster *cluster)
{
    deploy_household(cluster);
    struct workload *next = upgrade_until(cluster, is_in_main);
    lose_submitter(next);
    expect_all_green(cluster->world);
    EXPECT(cluster, next->tenancy.host == NULL && running(cluster) != next);
}

static void a_submitter_that_dies_after_it_has_sent_leaves_one_job(struct cluster *cluster)
{
    deploy_household(cluster);
    struct workload *next = upgrade_until(cluster, has_sent);
    fault_strike(cluster, FAULT_SUBMITTER_DIES);
    expect_all_green(cluster->world);
    EXPECT(cluster, running(cluster) == next);
    next = upgrade_until(cluster, is_accepted);
    lose_submitter(next);
    expect_all_green(cluster->world);
    EXPECT(cluster, running(cluster) == next);
}

static void
a_submitter_that_restarts_before_its_opening_is_never_given_up_alive(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_STOP);
    cluster->weather.mounts_lag = true;
    run_until_step(cluster, STEP_VERIFY);
    struct workload *next = cluster->workloads;
    for (struct pod *pod = next->pods; pod != NULL; pod = pod->next) {
        pod->in_first_start = false;
        pod_crash(next, pod, "OOMKilled");
        pod->mount_refreshes_at = cluster->world->now + 55 * SECOND;
    }
    cluster->weather.pods_linger = 10 * SECOND;
    cluster->weather.submission_takes = 10 * SECOND;
    cluster->weather.mounts_lag = false;
    expect_all_green(cluster->world);
}

static void a_lost_reply_never_makes_two_jobs(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->weather.cuts_submitter_off = true;
    struct workload *next = upgrade_until(cluster, has_sent);
    expect_all_green(cluster->world);
    EXPECT(cluster, cluster->tally.starts == 2 && running(cluster) == next);
}

static void
a_submission_that_lands_after_its_pod_has_gone_makes_no_second_job(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->weather.submission_takes = 40 * SECOND;
    struct workload *next = upgrade_until(cluster, has_sent);
    cluster->weather.submission_takes = 0;
    lose_submitter(next);
    expect_all_green(cluster->world);
    EXPECT(cluster, next->tenancy.host != NULL);
}

static void a_submission_that_never_arrives_is_made_again_by_a_new_release(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->weather.drops_submission = true;
    struct workload *next = upgrade_until(cluster, has_sent);
    expect_all_green(cluster->world);
    EXPECT(cluster, running(cluster) != next && cluster->tally.starts == 2);
}

static void a_new_agent_knows_that_a_submission_never_arrived(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->weather.drops_submission = true;
    upgrade_until(cluster, has_sent);
    agent_kill(cluster->world->leader, 5 * MINUTE);
    expect_all_green(cluster->world);
}

static void a_second_execute_is_found_by_an_agent_that_comes_late(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->blueprint.argument = "--two-jobs";
    upgrade_until(cluster, has_sent);
    agent_kill(cluster->world->leader, 5 * MINUTE);
    settle(cluster->world);
    EXPECT(cluster, is_red_with(cluster, "more than one execute"));
}

static void no_job_is_stopped_while_the_ha_store_is_silent(struct cluster *cluster)
{
    deploy_household(cluster);
    cluster->weather.ha_unreachable_until = cluster->world->now + HOUR;
    cluster->blueprint.build++;
    push(cluster->world);
    run_for(cluster->world, 20 * MINUTE);
    expect_quiet(cluster->world, 20 * MINUTE);
    EXPECT(cluster, is_untouched(cluster) && is_red_with(cluster, "HA store"));
    expect_all_green(cluster->world);
}

static void jobs_come_back_after_their_job_manager_has_restarted(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    const struct workload *first = running(cluster);
    fault_strike(household.session, FAULT_JOB_MANAGER_RESTART);
    EXPECT(cluster, flink_is_processing(first));
    run_for(cluster->world, 10 * MINUTE);
    expect_all_green(cluster->world);
    EXPECT(cluster, (running(cluster) == first) == (cluster->blueprint.ha != HA_NONE));
    EXPECT(cluster, cluster->blueprint.ha != HA_NONE || started_from(cluster) != NULL);
}

static void jobs_fail_over_by_ha_while_no_agent_runs(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    const struct workload *first = running(cluster);
    agent_kill(cluster->world->leader, HOUR);
    fault_strike(household.session, FAULT_JOB_MANAGER_POD_LOST);
    run_for(cluster->world, 5 * MINUTE);
    EXPECT(cluster, runs_well(cluster, first->spec) && first->evidence.submissions == 2);
    expect_all_green(cluster->world);
    EXPECT(cluster, running(cluster) == first);
}

static void a_job_that_failed_while_no_agent_ran_is_found_in_the_storage(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    agent_kill(cluster->world->leader, 2 * HOUR);
    job_cancel(running(cluster));
    run_for(cluster->world, 2 * HOUR);
    expect_recovery_from_storage(cluster);
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void a_job_moves_to_another_session_cluster(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    struct cluster *other =
        world_add_cluster(cluster->world, "spare", household.session->blueprint);
    cluster->blueprint.on_session = other->id.name;
    push_all_to_green(cluster->world);
    EXPECT(cluster, running(cluster)->tenancy.host == running(other) && cluster->tally.stops == 1);
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void two_jobs_that_swap_full_clusters_are_refused(struct cluster *cluster)
{
    struct household household = household_around(cluster);
    household.session->blueprint.replicas = 1;
    struct cluster *other =
        world_add_cluster(cluster->world, "spare", household.session->blueprint);
    household.neighbour->blueprint.on_session = other->id.name;
    push_all_to_green(cluster->world);
    household.neighbour->blueprint.on_session = household.session->id.name;
    cluster->blueprint.on_session = other->id.name;
    push(cluster->world);
    run_for(cluster->world, 10 * MINUTE);
    EXPECT(cluster, is_red_with(cluster, "needs 2 slots") && is_untouched(cluster));
    expect_quiet(cluster->world, HOUR);
    other->blueprint.replicas = 2;
    push_all_to_green(cluster->world);
}

static void a_renamed_job_does_not_start_empty(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    struct blueprint blueprint = cluster->blueprint;
    blueprint.jar = cluster->id.name;
    struct cluster *renamed = world_add_cluster(cluster->world, "purchases", blueprint);
    cluster->in_git = false;
    push_to_red(renamed, "under a new name");
    EXPECT(cluster, renamed->tally.starts == 0 && is_untouched(household.neighbour));
}

static void a_job_becomes_an_application_and_goes_back(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    cluster->blueprint.on_session = NULL;
    push_all_to_green(cluster->world);
    EXPECT(cluster, flink_task_managers(running(cluster)) == 2);
    cluster->blueprint.on_session = household.session->id.name;
    push_all_to_green(cluster->world);
    EXPECT(cluster, cluster->tally.stops == 2 && cluster->object_count == 0);
    EXPECT(cluster, is_untouched(household.neighbour));
}

static void lost_records_of_a_cluster_and_its_jobs_restart_nothing(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    person_delete_resource(cluster);
    expect_all_green(cluster->world);
    agent_kill(cluster->world->leader, MINUTE);
    person_delete_resource(cluster);
    person_delete_resource(household.session);
    expect_all_green(cluster->world);
    EXPECT(cluster, is_untouched(cluster) && is_untouched(household.neighbour));
    household.session->blueprint.build++;
    push_all_to_green(cluster->world);
}

static void a_job_that_has_lost_all_its_objects_is_not_submitted_twice(struct cluster *cluster)
{
    deploy_household(cluster);
    const struct workload *first = running(cluster);
    person_delete_namespace(cluster);
    settle(cluster->world);
    EXPECT(cluster, is_untouched(cluster) && cluster->truth.blocked &&
                        text_contains(cluster_record(cluster)->message, first->identity.job_id));
    expect_quiet(cluster->world, HOUR);
    person_follow_advice(cluster);
    expect_all_green(cluster->world);
}

static void the_incident_commands_touch_only_their_job(struct cluster *cluster)
{
    struct household household = deploy_household(cluster);
    person_ask(cluster, REQUEST_SAVEPOINT);
    expect_green(cluster);
    const char *savepoint =
        arena_text(&cluster->world->arena, cluster_record(cluster)->answer.savepoint);
    person_ask(cluster, REQUEST_RESTART);
    expect_green(cluster);
    person_restore(cluster, savepoint);
    expect_green(cluster);
    EXPECT(cluster, savepoint != NULL && text_equal(started_from(cluster), savepoint));
    person_hold(cluster, true, 3);
    cluster->blueprint.build++;
    push(cluster->world);
    settle(cluster->world);
    EXPECT(cluster, cluster->tally.starts == 3 && parallelism(cluster) == 3);
    person_hold(cluster, false, 0);
    expect_all_green(cluster->world);
    EXPECT(cluster, cluster->tally.starts == 4 && is_untouched(household.neighbour));
}

const struct scenario SESSION_JOB_SCENARIOS[] = {
    SCENARIO(jobs_start_side_by_side_and_keep_no_pod, ANY_HA),
    SCENARIO(one_job_is_upgraded_on_a_full_cluster_and_the_other_runs_on, ANY_HA),
    SCENARIO(a_job_that_fails_preflight_stops_nothing, ANY_HA),
    SCENARIO(a_job_is_rolled_back_beside_one_that_runs_on, ANY_HA),
    SCENARIO(a_job_is_suspended_deleted_and_brought_back_with_its_state, ANY_HA),
    SCENARIO(a_job_scales_in_place, ANY_HA),
    SCENARIO(a_job_scales_by_an_upgrade_on_the_default_scheduler, ANY_HA),
    SCENARIO(a_job_that_does_not_fit_is_refused_until_there_is_room, ANY_HA),
    SCENARIO(a_graph_that_needs_more_slots_than_are_free_stops_nothing, ANY_HA),
    SCENARIO(slots_of_jobs_by_hand_are_not_free, ANY_HA),
    SCENARIO(of_two_jobs_that_race_for_the_same_slots_one_is_refused, ANY_HA),
    SCENARIO(a_submitter_that_dies_before_it_sends_costs_no_state, ANY_HA),
    SCENARIO(a_submitter_that_dies_after_it_has_sent_leaves_one_job, ANY_HA),
    SCENARIO(a_submitter_that_restarts_before_its_opening_is_never_given_up_alive, ANY_HA),
    SCENARIO(a_lost_reply_never_makes_two_jobs, ANY_HA),
    SCENARIO(a_submission_that_lands_after_its_pod_has_gone_makes_no_second_job, ANY_HA),
    SCENARIO(a_submission_that_never_arrives_is_made_again_by_a_new_release, ANY_HA),
    SCENARIO(a_new_agent_knows_that_a_submission_never_arrived, ANY_HA),
    SCENARIO(a_second_execute_is_found_by_an_agent_that_comes_late, ANY_HA),
    SCENARIO(no_job_is_stopped_while_the_ha_store_is_silent, WITH_HA),
    SCENARIO(jobs_come_back_after_their_job_manager_has_restarted, ANY_HA),
    SCENARIO(jobs_fail_over_by_ha_while_no_agent_runs, WITH_HA),
    SCENARIO(a_job_that_failed_while_no_agent_ran_is_found_in_the_storage, ANY_HA),
    SCENARIO(a_job_moves_to_another_session_cluster, ANY_HA),
    SCENARIO(two_jobs_that_swap_full_clusters_are_refused, WITHOUT_HA),
    SCENARIO(a_renamed_job_does_not_start_empty, WITHOUT_HA),
    SCENARIO(a_job_becomes_an_application_and_goes_back, ANY_HA),
    SCENARIO(lost_records_of_a_cluster_and_its_jobs_restart_nothing, ANY_HA),
    SCENARIO(a_job_that_has_lost_all_its_objects_is_not_submitted_twice, ANY_HA),
    SCENARIO(the_incident_commands_touch_only_their_job, ANY_HA),
    {0},
};
