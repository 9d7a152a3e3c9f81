#include "tests/sim/lifecycles.h"

#define KUBERNETES_OR_NONE (WITHOUT_HA | BIT(HA_KUBERNETES))
#define ZOOKEEPER_OR_NONE (WITHOUT_HA | BIT(HA_ZOOKEEPER))

static void create(struct cluster *cluster)
{
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    push(cluster->world);
}

static void upgrade(struct cluster *cluster)
{
    cluster->blueprint.build++;
    push(cluster->world);
}

static void change_version(struct cluster *cluster)
{
    cluster->blueprint.old_flink = false;
    push(cluster->world);
}

static void toggle_suspension(struct cluster *cluster)
{
    cluster->blueprint.suspended = !cluster->blueprint.suspended;
    push(cluster->world);
}

static void toggle_presence(struct cluster *cluster)
{
    if (cluster->world->cluster_count == 1) {
        add_bystander(cluster->world);
    }
    cluster->in_git = !cluster->in_git;
    push(cluster->world);
}

static void toggle_uids(struct cluster *cluster)
{
    cluster->blueprint.new_uids = !cluster->blueprint.new_uids;
    push(cluster->world);
}

static void toggle_class(struct cluster *cluster)
{
    const char **entry_class = &cluster->blueprint.entry_class;
    *entry_class = *entry_class == NULL ? "com.example.Missing" : NULL;
    push(cluster->world);
}

static void toggle_crash(struct cluster *cluster)
{
    cluster->blueprint.argument = cluster->blueprint.argument == NULL ? "--crash" : NULL;
    push(cluster->world);
}

static void edit_rules(struct cluster *cluster)
{
    cluster->blueprint.rules = "second";
    push(cluster->world);
}

static void spoil_rules(struct cluster *cluster)
{
    cluster->blueprint.rules = "--crash";
    push(cluster->world);
}

static void toggle_jar(struct cluster *cluster)
{
    cluster->blueprint.jar = cluster->blueprint.jar == NULL ? "gone" : NULL;
    push(cluster->world);
}

static void toggle_second_job(struct cluster *cluster)
{
    cluster->blueprint.argument = cluster->blueprint.argument == NULL ? "--two-jobs" : NULL;
    push(cluster->world);
}

static void add_group(struct cluster *cluster)
{
    cluster->blueprint.argument = "--two-groups";
    push(cluster->world);
}

static void start_crashing(struct cluster *cluster)
{
    running(cluster)->program.crashes = true;
}

static void upgrade_unreachable(struct cluster *cluster)
{
    cluster->weather.flink_unreachable_until = cluster->world->now + 90 * SECOND;
    cluster->world->job_was_harmed = true;
    upgrade(cluster);
}

static void redeploy(struct cluster *cluster)
{
    cluster->blueprint.redeploy_nonce++;
    create(cluster);
}

static void restore_older(struct cluster *cluster)
{
    person_restore(cluster, person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1"));
}

static void ask_for_savepoint(struct cluster *cluster)
{
    person_ask(cluster, REQUEST_SAVEPOINT);
}

static void scale_to_three(struct cluster *cluster)
{
    cluster->blueprint.replicas = 3;
    push(cluster->world);
}

static void autoscale_to_four(struct cluster *cluster)
{
    person_scale(cluster, 4);
}

static void carry_light_load(struct cluster *cluster)
{
    traffic_set(cluster, 0.6);
}

static void carry_heavy_load(struct cluster *cluster)
{
    traffic_set(cluster, 3);
}

static void grow_with_load(struct cluster *cluster)
{
    carry_heavy_load(cluster);
    expect_green(cluster);
}

static void cancel_by_hand(struct cluster *cluster)
{
    job_cancel(running(cluster));
}

static void upgrade_session(struct cluster *cluster)
{
    upgrade(household_of(cluster->world).session);
}

static void change_version_of_session(struct cluster *cluster)
{
    cluster->blueprint.build++;
    change_version(household_of(cluster->world).session);
}

/* Its TaskManagers find no node, which shows only after the jobs have stopped. */
static void toggle_size_of_session(struct cluster *cluster)
{
    struct blueprint *session = &household_of(cluster->world).session->blueprint;
    session->too_big = !session->too_big;
    push(cluster->world);
}

static void roll_session_back(struct cluster *cluster)
{
    toggle_size_of_session(cluster);
    settle(cluster->world);
    EXPECT(cluster, agent_verdict(household_of(cluster->world).session).kind == VERDICT_RED);
    toggle_size_of_session(cluster);
}

static void delete_household(struct cluster *cluster)
{
    struct household household = household_of(cluster->world);
    household.neighbour->in_git = false;
    household.session->in_git = false;
    add_bystander(cluster->world);
    toggle_presence(cluster);
}

static void leave_session(struct cluster *cluster)
{
    cluster->blueprint.on_session = NULL;
    push(cluster->world);
}

static void lose_submitters_reply(struct cluster *cluster)
{
    fault_strike(cluster, FAULT_SUBMISSION_LATE);
    upgrade(cluster);
}

static void drop_submission(struct cluster *cluster)
{
    fault_strike(cluster, FAULT_SUBMISSION_DROPPED);
    upgrade(cluster);
}

#define ON_SESSION .on_session = "shared"

const struct lifecycle LIFECYCLES[] = {
    {"create", KUBERNETES_OR_NONE, .starts_from_nothing = true, .begin = create},
    {"savepoint-upgrade", ANY_HA, .begin = upgrade},
    {"recreate-upgrade", ZOOKEEPER_OR_NONE, {.recreate = true}, .begin = upgrade},
    {"rollback-without-preflight",
     KUBERNETES_OR_NONE,
     {.no_preflight = true},
     .begin = toggle_uids,
     .fix = toggle_uids},
    {"last-state-upgrade", ANY_HA, {.mode = UPGRADE_MODE_LAST_STATE}, .begin = upgrade},
    {"stateless-upgrade", KUBERNETES_OR_NONE, {.mode = UPGRADE_MODE_STATELESS}, .begin = upgrade},
    {"upgrade-with-standby", BIT(HA_ZOOKEEPER), {.standbys = 1}, .begin = upgrade},
    {"version-upgrade",
     BIT(HA_KUBERNETES),
     {.old_flink = true, .scheduler = "default"},
     .begin = change_version},
    {"upgrade-from-ha-data",
     WITH_HA,
     {.mode = UPGRADE_MODE_LAST_STATE},
     .begin = upgrade_unreachable},
    {"fix-of-a-crashing-job", KUBERNETES_OR_NONE, .prepare = start_crashing, .begin = upgrade},
    {"session-upgrade", ZOOKEEPER_OR_NONE, {.session = true}, .begin = upgrade},
    {"suspend", KUBERNETES_OR_NONE, .begin = toggle_suspension},
    {"resume", ZOOKEEPER_OR_NONE, .prepare = toggle_suspension, .begin = toggle_suspension},
    {"delete", ZOOKEEPER_OR_NONE, .begin = toggle_presence},
    {"revert-of-a-deletion", BIT(HA_KUBERNETES), .prepare = toggle_presence,
     .begin = toggle_presence},
    {"rollback-of-a-restore",
     KUBERNETES_OR_NONE,
     {.no_preflight = true},
     .begin = toggle_uids,
     .fix = toggle_uids},
    {"refusal-by-preflight",
     WITHOUT_HA,
     {.recreate = true},
     .begin = toggle_uids,
     .fix = toggle_uids},
    {"rollback-of-a-jar",
     ZOOKEEPER_OR_NONE,
     {.no_preflight = true},
     .begin = toggle_jar,
     .fix = toggle_jar},
    {"rollback-of-a-second-job", KUBERNETES_OR_NONE, .begin = toggle_second_job,
     .fix = toggle_second_job},
    {"rollback-of-a-class",
     ZOOKEEPER_OR_NONE,
     {.no_preflight = true},
     .begin = toggle_class,
     .fix = toggle_class},
    {"rollback-of-a-crash", ZOOKEEPER_OR_NONE, .begin = toggle_crash, .fix = toggle_crash},
    {"edit-of-a-file", WITHOUT_HA, {.rules = "first"}, .begin = edit_rules},
    {"rollback-of-a-file",
     BIT(HA_KUBERNETES),
     {.rules = "first"},
     .begin = spoil_rules,
     .fix = edit_rules},
    {"redeploy", BIT(HA_KUBERNETES), .begin = redeploy},
    {"restore", WITHOUT_HA, .begin = restore_older},
    {"savepoint", BIT(HA_KUBERNETES), .begin = ask_for_savepoint},
    {"scale-out", KUBERNETES_OR_NONE, .begin = scale_to_three},
    {"scale-in", ZOOKEEPER_OR_NONE, {.replicas = 5, .slots = 2}, .begin = scale_to_three},
    {"scale-out-of-a-chain",
     BIT(HA_KUBERNETES),
     {.replicas = 1, .argument = "--pin-sink"},
     .begin = scale_to_three},
    {"second-slot-sharing-group", BIT(HA_KUBERNETES), {.parallelism = 2}, .begin = add_group},
    {"autoscale",
     BIT(HA_KUBERNETES),
     {.max_replicas = 6, .old_flink = true},
     .begin = autoscale_to_four},
    {"autoscale-by-load",
     BIT(HA_KUBERNETES),
     {.max_replicas = 10, .apply = "auto", .argument = "--two-groups"},
     .prepare = carry_light_load,
     .begin = carry_heavy_load},
    {"upgrade-at-sizes-from-the-load",
     WITHOUT_HA,
     {.max_replicas = 10, .apply = "auto", .argument = "--two-groups"},
     .prepare = grow_with_load,
     .begin = upgrade},
    {"heal-of-a-cancelled-job", KUBERNETES_OR_NONE, .begin = cancel_by_hand},
    {"job-create", BIT(HA_KUBERNETES), {ON_SESSION, .fits_jobs = true}, true, .begin = create},
    {"job-upgrade", KUBERNETES_OR_NONE, {ON_SESSION}, .begin = upgrade},
    {"job-last-state-upgrade",
     BIT(HA_ZOOKEEPER),
     {ON_SESSION, .mode = UPGRADE_MODE_LAST_STATE},
     .begin = upgrade},
    {"job-late-submission", WITHOUT_HA, {ON_SESSION}, .begin = lose_submitters_reply},
    {"job-dropped-submission", BIT(HA_KUBERNETES), {ON_SESSION}, .begin = drop_submission},
    {"job-rollback", BIT(HA_KUBERNETES), {ON_SESSION}, .begin = toggle_crash, .fix = toggle_crash},
    {"job-suspend", WITHOUT_HA, {ON_SESSION, .fits_jobs = true}, .begin = toggle_suspension},
    {"job-delete", BIT(HA_ZOOKEEPER), {ON_SESSION}, .begin = toggle_presence},
    {"job-scale-out", BIT(HA_KUBERNETES), {ON_SESSION, .fits_jobs = true}, .begin = scale_to_three},
    {"job-becomes-an-application", BIT(HA_KUBERNETES), {ON_SESSION}, .begin = leave_session},
    {"jobs-carried-over", KUBERNETES_OR_NONE, {ON_SESSION}, .begin = upgrade_session},
    {"jobs-carried-to-another-flink",
     BIT(HA_ZOOKEEPER),
     {ON_SESSION, .old_flink = true},
     .begin = change_version_of_session},
    {"jobs-carried-back", WITHOUT_HA, {ON_SESSION, .recreate = true}, .begin = roll_session_back},
    {"jobs-deleted-with-their-cluster",
     BIT(HA_KUBERNETES),
     {ON_SESSION},
     .begin = delete_household},
    {0},
};
