/* Which snapshot carries the state, in which format, and who owns it afterwards. */
#include "tests/sim/scenario.h"

#define ROCKSDB "    state.backend.type: rocksdb\n"
#define FORST "    state.backend.type: forst\n"
#define CLAIM "    execution.state-recovery.claim-mode: CLAIM\n"
#define NATIVE "  savepoints: {format: native}\n"

static struct snapshot *origin_of(struct cluster *cluster)
{
    static struct snapshot gone = {.deleted = true};
    struct snapshot *origin = storage_find(cluster->world, started_from(cluster));
    return origin != NULL ? origin : &gone;
}

static void upgrade(struct cluster *cluster)
{
    cluster->blueprint.build++;
    push_to_green(cluster);
}

static const char *take_savepoint(struct cluster *cluster)
{
    person_ask(cluster, REQUEST_SAVEPOINT);
    run_for(cluster->world, 10 * SECOND);
    const char *path = cluster_record(cluster)->answer.savepoint;
    EXPECT(cluster, path != NULL);
    return text_or(path, "none");
}

static void a_savepoint_that_the_job_fell_back_behind_is_not_its_state(struct cluster *cluster)
{
    cluster->blueprint.scheduler = "default";
    struct workload *first = deploy(cluster);
    first->checkpoints_fail = true;
    take_savepoint(cluster);
    fault_strike(cluster, FAULT_TASK_FAILS);
    run_for(cluster->world, 10 * SECOND);
    job_cancel(first);
    expect_green(cluster);
    EXPECT(cluster, text_contains(started_from(cluster), "/chk-"));
}

static void a_savepoint_that_the_job_ran_on_from_is_its_state(struct cluster *cluster)
{
    struct workload *first = deploy(cluster);
    first->checkpoints_fail = true;
    const char *savepoint = take_savepoint(cluster);
    cluster->blueprint.settings = CLAIM;
    push(cluster->world);
    run_until_step(cluster, STEP_PREPARE);
    job_cancel(first);
    expect_green(cluster);
    EXPECT(cluster, text_equal(started_from(cluster), savepoint) && !origin_of(cluster)->deleted);
}

static void expect_upgrade_by(struct cluster *cluster, enum savepoint_format format)
{
    upgrade(cluster);
    EXPECT(cluster, origin_of(cluster)->is_savepoint);
    EXPECT(cluster, (origin_of(cluster)->backend != BACKEND_ANY) == (format == SAVEPOINT_NATIVE));
}

static void only_an_upgrades_savepoint_is_native_by_default(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB;
    cluster->blueprint.recreate = cluster->blueprint.old_flink;
    deploy(cluster);
    expect_upgrade_by(cluster, SAVEPOINT_NATIVE);
    EXPECT(cluster, storage_find(cluster->world, take_savepoint(cluster))->backend == BACKEND_ANY);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    cluster->blueprint.suspended = false;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    add_bystander(cluster->world);
    cluster->in_git = false;
    push_to_green(cluster);
    cluster->in_git = true;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
}

static void naming_a_format_restarts_nothing_and_counts_from_then_on(struct cluster *cluster)
{
    const struct workload *first = deploy(cluster);
    cluster->blueprint.more = "  savepoints: {format: canonical}\n";
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) == first);
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
}

static void an_unknown_backend_gets_a_canonical_savepoint(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.no_preflight = true;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    cluster->blueprint.no_preflight = false;
    expect_upgrade_by(cluster, SAVEPOINT_NATIVE);
    cluster->blueprint.argument = "--unknown-flink";
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
}

static void what_the_code_or_the_image_changes_gets_a_canonical_savepoint(struct cluster *cluster)
{
    static const char *const arguments[] = {"--hashmap", "--rocksdb", "--patched-flink",
                                            "--next-flink"};
    cluster->blueprint.settings = ROCKSDB;
    deploy(cluster);
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++) {
        cluster->blueprint.argument = arguments[i];
        expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
        expect_upgrade_by(cluster, SAVEPOINT_NATIVE);
    }
}

static void what_the_code_or_the_image_changes_is_not_left_to_a_checkpoint(struct cluster *cluster)
{
    static const char *const arguments[] = {"--hashmap", "--heap-timers", "--next-flink"};
    cluster->blueprint.settings = ROCKSDB;
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    deploy(cluster);
    for (size_t i = 0; i < ARRAY_LENGTH(arguments); i++) {
        cluster->blueprint.argument = arguments[i];
        expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
        upgrade(cluster);
        EXPECT(cluster, !origin_of(cluster)->is_savepoint);
    }
}

static void timers_on_the_heap_never_go_into_a_native_savepoint(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB;
    cluster->blueprint.argument = "--heap-timers";
    cluster->blueprint.no_preflight = true;
    deploy(cluster);
    cluster->blueprint.no_preflight = false;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    cluster->blueprint.more = NATIVE;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    EXPECT(cluster, storage_find(cluster->world, take_savepoint(cluster))->backend == BACKEND_ANY);
    cluster->blueprint.argument = NULL;
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    expect_upgrade_by(cluster, SAVEPOINT_NATIVE);
}

static void timers_never_move_to_the_heap_on_a_checkpoint(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB;
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    const struct workload *first = deploy(cluster);
    cluster->weather.savepoints_fail = true;
    cluster->blueprint.argument = "--heap-timers";
    push_to_red(cluster, "the savepoint failed");
    EXPECT(cluster, running(cluster) == first);
    fault_strike(cluster, FAULT_JOB_FAILS);
    settle(cluster->world);
    cluster->blueprint.build++;
    push_to_red(cluster, "timers to the heap needs a canonical savepoint");
}

static void a_native_savepoint_is_never_claimed(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB CLAIM;
    deploy(cluster);
    upgrade(cluster);
    EXPECT(cluster, cluster_record(cluster)->current.run.claim_mode == MODE_CLAIM);
    cluster->blueprint.more = NATIVE;
    expect_upgrade_by(cluster, SAVEPOINT_NATIVE);
    EXPECT(cluster, cluster_record(cluster)->current.run.claim_mode == MODE_NO_CLAIM);
}

static void a_rollback_starts_from_the_native_savepoint(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB;
    deploy(cluster);
    cluster->blueprint.argument = "--crash";
    push_to_rollback(cluster, "keeps failing");
    EXPECT(cluster, cluster->tally.savepoints == 1);
}

static void a_job_that_builds_on_what_is_not_its_own_gets_no_native_one(struct cluster *cluster)
{
    cluster->blueprint.settings = ROCKSDB "    execution.state-recovery.claim-mode: LEGACY\n";
    deploy(cluster);
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    cluster->blueprint.settings = ROCKSDB "    state.changelog.enabled: true\n";
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
    expect_upgrade_by(cluster, SAVEPOINT_CANONICAL);
}

static void code_that_leaves_forst_is_refused_before_the_stop(struct cluster *cluster)
{
    cluster->blueprint.argument = "--forst";
    const struct workload *first = deploy(cluster);
    cluster->blueprint.argument = "--rocksdb";
    push_to_red(cluster, "ForSt takes none");
    EXPECT(cluster, running(cluster) == first);
}

static void a_change_of_backend_goes_by_canonical_savepoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.more = NATIVE;
    deploy(cluster);
    cluster->blueprint.settings = ROCKSDB;
    push_to_green(cluster);
    EXPECT(cluster, origin_of(cluster)->is_savepoint && origin_of(cluster)->backend == BACKEND_ANY);
    upgrade(cluster);
    EXPECT(cluster, !origin_of(cluster)->is_savepoint);
}

static void a_change_of_backend_is_never_made_on_a_checkpoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    const struct workload *first = deploy(cluster);
    cluster->weather.savepoints_fail = true;
    cluster->blueprint.settings = ROCKSDB;
    push_to_red(cluster, "the savepoint failed");
    EXPECT(cluster, running(cluster) == first);
    fault_strike(cluster, FAULT_JOB_FAILS);
    settle(cluster->world);
    cluster->blueprint.build++;
    push_to_red(cluster, "needs a canonical savepoint");
}

static void a_native_savepoint_at_rest_keeps_its_backend(struct cluster *cluster)
{
    cluster->blueprint.more = NATIVE;
    deploy(cluster);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    cluster->blueprint.settings = ROCKSDB;
    push_to_red(cluster, "needs a canonical savepoint");
}

static void forst_gets_native_savepoints_and_cannot_be_left(struct cluster *cluster)
{
    cluster->blueprint.old_flink = false;
    cluster->blueprint.settings = FORST;
    const struct workload *first = deploy(cluster);
    take_savepoint(cluster);
    EXPECT(cluster, first->flink.job.restarts == 0);
    upgrade(cluster);
    EXPECT(cluster, origin_of(cluster)->is_savepoint);
    cluster->blueprint.settings = ROCKSDB;
    push_to_red(cluster, "ForSt takes none");
}

static void forst_that_the_code_chooses_gets_native_savepoints_too(struct cluster *cluster)
{
    cluster->blueprint.argument = "--forst";
    deploy(cluster);
    take_savepoint(cluster);
    add_bystander(cluster->world);
    cluster->in_git = false;
    push_to_green(cluster);
    EXPECT(cluster, cluster->tally.savepoints == 2);
}

static void unaligned_checkpoints_are_not_carried_into_a_new_job(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.settings = "    execution.checkpointing.unaligned: true\n";
    deploy(cluster);
    upgrade(cluster);
    EXPECT(cluster, origin_of(cluster)->is_savepoint);
}

static void a_changelog_that_claims_nothing_gets_a_canonical_savepoint(struct cluster *cluster)
{
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    cluster->blueprint.more = NATIVE;
    cluster->blueprint.settings = "    state.changelog.enabled: true\n";
    deploy(cluster);
    upgrade(cluster);
    EXPECT(cluster, origin_of(cluster)->is_savepoint && origin_of(cluster)->backend == BACKEND_ANY);
}

static void an_upgrades_own_snapshot_is_claimed_and_then_never_offered(struct cluster *cluster)
{
    cluster->blueprint.settings = CLAIM;
    cluster->blueprint.mode =
        cluster->blueprint.old_flink ? UPGRADE_MODE_LAST_STATE : UPGRADE_MODE_SAVEPOINT;
    deploy(cluster);
    upgrade(cluster);
    const char *claimed = started_from(cluster);
    EXPECT(cluster, origin_of(cluster)->deleted && cluster_record(cluster)->savepoint_count == 0);
    person_restore(cluster, claimed);
    settle(cluster->world);
    EXPECT(cluster, text_contains(cluster_record(cluster)->answer.message, "has claimed"));
    cluster->weather.storage_is_silent = true;
    fault_strike(cluster, FAULT_JOB_MANAGER_POD_LOST);
    settle(cluster->world);
    EXPECT(cluster, cluster->truth.blocked && !is_red_with(cluster, claimed));
}

static void
a_claimed_savepoint_that_was_never_used_still_serves_the_rollback(struct cluster *cluster)
{
    cluster->blueprint.settings = CLAIM;
    cluster->blueprint.no_preflight = true;
    deploy(cluster);
    cluster->blueprint.new_uids = true;
    push_to_rollback(cluster, "Cannot map");
    EXPECT(cluster, origin_of(cluster)->stops_job && cluster_record(cluster)->savepoint_count == 1);
}

static void a_snapshot_that_someone_named_or_keeps_is_not_claimed(struct cluster *cluster)
{
    cluster->blueprint.settings = CLAIM;
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    deploy(cluster);
    EXPECT(cluster, !origin_of(cluster)->deleted);
    person_restore(cluster, take_savepoint(cluster));
    expect_green(cluster);
    EXPECT(cluster, !origin_of(cluster)->deleted);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    cluster->blueprint.suspended = false;
    push_to_green(cluster);
    EXPECT(cluster, !origin_of(cluster)->deleted);
}

static void a_named_snapshot_is_claimed_when_its_path_is_confirmed(struct cluster *cluster)
{
    deploy(cluster);
    const char *path = person_bring_savepoint(cluster->world, "s3://elsewhere/savepoint-1");
    person_give_away(cluster, path);
    expect_green(cluster);
    EXPECT(cluster, text_equal(started_from(cluster), path) && origin_of(cluster)->deleted);
}

static void a_lower_nonce_restores_nothing_and_the_status_says_so(struct cluster *cluster)
{
    cluster->blueprint.redeploy_nonce = 4711;
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/monday");
    deploy(cluster);
    cluster->blueprint.redeploy_nonce = 12;
    cluster->blueprint.initial_savepoint =
        person_bring_savepoint(cluster->world, "s3://elsewhere/friday");
    push_to_green(cluster);
    const char *status = cluster_record(cluster)->attempt.message;
    EXPECT(cluster, text_starts_with(status, "nothing is restored") && cluster->tally.starts == 1);
    EXPECT(cluster, text_contains(status, "savepointRedeployNonce above 4711"));
}

static struct workload *deploy_session_with_a_job(struct cluster *cluster)
{
    cluster->blueprint.session = true;
    struct workload *first = deploy(cluster);
    first->flink.session_jobs = 1;
    if (first->ha != NULL) {
        first->ha->session_jobs = 1;
    }
    return first;
}

static void a_session_keeps_its_jobs_when_its_quorum_grows(struct cluster *cluster)
{
    const struct workload *first = deploy_session_with_a_job(cluster);
    cluster->blueprint.quorum = "zk-1:2181,zk:2181,zk-2:2181";
    push_to_green(cluster);
    EXPECT(cluster, running(cluster) != first && running(cluster)->flink.session_jobs == 1);
}

static void expect_refusal_while_a_job_runs(struct cluster *cluster, struct workload *first)
{
    push_to_red(cluster, "jobs are still running");
    EXPECT(cluster, running(cluster) == first && first->flink.session_jobs == 1);
    first->flink.session_jobs = 0;
    person_ask(cluster, REQUEST_RETRY);
    expect_green(cluster);
    EXPECT(cluster, !text_equal(running(cluster)->identity.ha_id, first->identity.ha_id));
}

static void a_session_does_not_leave_its_jobs_in_the_old_storage(struct cluster *cluster)
{
    struct workload *first = deploy_session_with_a_job(cluster);
    cluster->blueprint.local_storage = true;
    expect_refusal_while_a_job_runs(cluster, first);
}

static void a_session_does_not_leave_its_jobs_in_the_old_store(struct cluster *cluster)
{
    struct workload *first = deploy_session_with_a_job(cluster);
    if (cluster->blueprint.old_flink) {
        cluster->blueprint.settings = "    high-availability.zookeeper.path.root: /other\n";
    } else {
        cluster->blueprint.quorum = "zk:2181/other";
    }
    expect_refusal_while_a_job_runs(cluster, first);
}

const struct scenario SNAPSHOT_SCENARIOS[] = {
    SCENARIO(a_savepoint_that_the_job_fell_back_behind_is_not_its_state,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_savepoint_that_the_job_ran_on_from_is_its_state, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(only_an_upgrades_savepoint_is_native_by_default, WITHOUT_HA),
    SCENARIO(naming_a_format_restarts_nothing_and_counts_from_then_on, WITHOUT_HA),
    SCENARIO(an_unknown_backend_gets_a_canonical_savepoint, WITHOUT_HA),
    SCENARIO(what_the_code_or_the_image_changes_gets_a_canonical_savepoint, WITHOUT_HA),
    SCENARIO(what_the_code_or_the_image_changes_is_not_left_to_a_checkpoint, WITHOUT_HA),
    SCENARIO(timers_on_the_heap_never_go_into_a_native_savepoint, WITHOUT_HA),
    SCENARIO(timers_never_move_to_the_heap_on_a_checkpoint, WITHOUT_HA),
    SCENARIO(a_native_savepoint_is_never_claimed, WITHOUT_HA),
    SCENARIO(a_rollback_starts_from_the_native_savepoint, WITHOUT_HA),
    SCENARIO(a_job_that_builds_on_what_is_not_its_own_gets_no_native_one, WITHOUT_HA),
    SCENARIO(code_that_leaves_forst_is_refused_before_the_stop, WITHOUT_HA),
    SCENARIO(a_change_of_backend_goes_by_canonical_savepoint, WITHOUT_HA),
    SCENARIO(a_change_of_backend_is_never_made_on_a_checkpoint, WITHOUT_HA),
    SCENARIO(a_native_savepoint_at_rest_keeps_its_backend, WITHOUT_HA),
    SCENARIO(forst_gets_native_savepoints_and_cannot_be_left, WITHOUT_HA),
    SCENARIO(forst_that_the_code_chooses_gets_native_savepoints_too, WITHOUT_HA),
    SCENARIO(unaligned_checkpoints_are_not_carried_into_a_new_job, WITHOUT_HA),
    SCENARIO(a_changelog_that_claims_nothing_gets_a_canonical_savepoint, WITHOUT_HA),
    SCENARIO(an_upgrades_own_snapshot_is_claimed_and_then_never_offered,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_claimed_savepoint_that_was_never_used_still_serves_the_rollback,
             WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_snapshot_that_someone_named_or_keeps_is_not_claimed, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_named_snapshot_is_claimed_when_its_path_is_confirmed, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_lower_nonce_restores_nothing_and_the_status_says_so, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_session_keeps_its_jobs_when_its_quorum_grows, BIT(HA_ZOOKEEPER)),
    SCENARIO(a_session_does_not_leave_its_jobs_in_the_old_storage, ANY_HA),
    SCENARIO(a_session_does_not_leave_its_jobs_in_the_old_store, BIT(HA_ZOOKEEPER)),
    {0},
};
