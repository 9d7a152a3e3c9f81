/* The pause that the history records is the one that the job had, and a plan goes by it. */
#include "agent/plan/plan.h"
#include "tests/sim/scenario.h"

#define TICK (SECOND / 20)
/* The job works on during its last snapshot, which counts as paused, and the agent only polls. */
#define TOLERANCE (4 * SECOND)

/* Pushes, and gives the time for which no job was processing until the cluster was at rest. */
static millis push_and_time(struct cluster *cluster)
{
    millis idle = 0;
    push(cluster->world);
    for (millis passed = 0; passed < 4 * MINUTE; passed += TICK) {
        run_for(cluster->world, TICK);
        const struct workload *each = cluster->workloads;
        while (each != NULL && each->flink.job.stage != STAGE_PROCESSING) {
            each = each->next;
        }
        idle += each == NULL ? TICK : 0;
    }
    return idle;
}

static void expect_pause(struct cluster *cluster, enum carrier carrier)
{
    millis idle = push_and_time(cluster);
    const struct pause *pause = &last_in_history(cluster)->pause;
    EXPECT(cluster, pause->carrier == carrier && pause->stop > 0);
    EXPECT(cluster, pause->start >= 0 && pause->restore >= 0);
    EXPECT(cluster, idle > 0 && pause_length(pause) >= idle - 2 * TICK);
    EXPECT(cluster, pause_length(pause) <= idle + TOLERANCE);
}

static void each_kind_of_change_has_its_pause_on_record(struct cluster *cluster)
{
    deploy(cluster);
    EXPECT(cluster, pause_length(&last_in_history(cluster)->pause) == 0);
    cluster->blueprint.build++;
    expect_pause(cluster, CARRIER_NATIVE);
    EXPECT(cluster, !last_in_history(cluster)->pause.is_cold);
    cluster->blueprint.replicas = 3;
    expect_pause(cluster, CARRIER_CHECKPOINT);
    cluster->blueprint.mode = UPGRADE_MODE_LAST_STATE;
    push_to_green(cluster);
    EXPECT(cluster, pause_length(&last_in_history(cluster)->pause) == 0);
    cluster->blueprint.build++;
    expect_pause(cluster, CARRIER_CHECKPOINT);
    cluster->blueprint.recreate = true;
    cluster->blueprint.argument = "--rocksdb";
    expect_pause(cluster, CARRIER_CANONICAL);
    EXPECT(cluster, last_in_history(cluster)->pause.is_cold);
    cluster->blueprint.suspended = true;
    push_to_green(cluster);
    cluster->blueprint.suspended = false;
    push_to_green(cluster);
    EXPECT(cluster, pause_length(&last_in_history(cluster)->pause) == 0);
}

static void a_failed_upgrades_pause_ends_with_its_rollback(struct cluster *cluster)
{
    cluster->blueprint.no_preflight = true;
    deploy(cluster);
    cluster->blueprint.new_uids = true;
    expect_pause(cluster, CARRIER_CANONICAL);
    EXPECT(cluster, last_in_history(cluster)->kind == OPERATION_ROLLBACK);
}

static void a_pause_that_no_agent_saw_to_its_end_is_not_recorded(struct cluster *cluster)
{
    deploy(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    run_until_step(cluster, STEP_VERIFY);
    agent_kill(cluster->world->leader, 5 * MINUTE);
    expect_green(cluster);
    EXPECT(cluster, pause_length(&last_in_history(cluster)->pause) == 0);
}

static void a_savepoint_that_fails_is_no_pause(struct cluster *cluster)
{
    deploy(cluster);
    cluster->weather.savepoints_fail = true;
    cluster->blueprint.build++;
    push_to_red(cluster, "the savepoint failed");
    EXPECT(cluster, pause_length(&last_in_history(cluster)->pause) == 0);
    cluster->weather.savepoints_fail = false;
    cluster->blueprint.build++;
    expect_pause(cluster, CARRIER_NATIVE);
}

/* What a live plan says of the head's spec, for a cluster that has this record. */
static const char *planned_pause(struct cluster *cluster, const struct record *record)
{
    struct live_cluster live = {cluster->id, .record = record};
    struct plan_request request = {
        .head = &cluster->world->head->catalog, .is_live = true, .live = &live, .live_count = 1};
    return plan_make(&cluster->world->arena, &request).clusters[0].pause_words;
}

static void a_plan_goes_by_the_last_pause_of_the_same_kind(struct cluster *cluster)
{
    deploy(cluster);
    struct record record = *cluster_record(cluster);
    cluster->blueprint.build++;
    push(cluster->world);
    EXPECT(cluster, text_starts_with(planned_pause(cluster, &record), "not known"));

    struct history_entry history[] = {
        {.pause = {20 * SECOND, SECOND, 4 * SECOND, CARRIER_NATIVE, .checkpoint = 2 * SECOND}},
        {.pause = {MINUTE, SECOND, MINUTE, CARRIER_CANONICAL}},
        {.pause = {20 * SECOND, MINUTE, 4 * SECOND, CARRIER_NATIVE, .is_cold = true}},
        {.pause = {20 * SECOND, MINUTE, 4 * SECOND, CARRIER_NATIVE, .spans_failure = true}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(history); i++) {
        history[i].kind = OPERATION_UPGRADE;
        history[i].outcome = OUTCOME_SUCCEEDED;
    }
    record.history = history;
    record.history_count = ARRAY_LENGTH(history);
    const char *words = planned_pause(cluster, &record);
    EXPECT(cluster, text_starts_with(words, "about 25s (stop 20s, start 1s, restore 4s)"));
    EXPECT(cluster, text_ends_with(words, "last-state would shorten it to about 7s"));

    history[0].pause.checkpoint = 20 * SECOND;
    EXPECT(cluster, !text_contains(planned_pause(cluster, &record), "last-state"));

    /* No checkpoint could take the state to another backend. */
    history[1].pause.checkpoint = SECOND;
    cluster->blueprint.settings = "    state.backend.type: rocksdb\n";
    push(cluster->world);
    words = planned_pause(cluster, &record);
    EXPECT(cluster, text_starts_with(words, "about 2m") && !text_contains(words, "last-state"));
}

const struct scenario PAUSE_SCENARIOS[] = {
    SCENARIO(each_kind_of_change_has_its_pause_on_record, WITHOUT_HA | BIT(HA_KUBERNETES)),
    SCENARIO(a_failed_upgrades_pause_ends_with_its_rollback, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_pause_that_no_agent_saw_to_its_end_is_not_recorded, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_savepoint_that_fails_is_no_pause, WITHOUT_HA | ON_SESSION_TOO),
    SCENARIO(a_plan_goes_by_the_last_pause_of_the_same_kind, WITHOUT_HA),
    {0},
};
