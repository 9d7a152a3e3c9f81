#include "tests/sim/runs.h"
#include "tests/sim/scenario.h"

/* Odd seeds run Flink 1.20, and even ones Flink 2.1. */
enum {
    SEEDS = 6,
    SEEDS_ON_SESSION = 2,
    QUICK_SEEDS = 1
};

struct performance {
    const struct scenario *scenario;
    struct blueprint blueprint;
};

static void play(struct world *world, const void *script)
{
    const struct performance *performance = script;
    performance->scenario->play(world_add_cluster(world, "orders", performance->blueprint));
}

static void play_on_session(struct world *world, const void *script)
{
    const struct performance *performance = script;
    struct blueprint blueprint = performance->blueprint;
    blueprint.fits_jobs = true;
    struct household household = household_around(world_add_cluster(world, "orders", blueprint));
    performance->scenario->play(household.job);
    settle(world);
    EXPECT(household.neighbour, world->job_was_harmed || is_untouched(household.neighbour));
}

static int count_seeds(const struct runner *runner, bool on_session)
{
    if (on_session && runner->only == NULL) {
        return runner->quick ? 0 : SEEDS_ON_SESSION;
    }
    return runner->quick ? QUICK_SEEDS : SEEDS;
}

static void run_scenario(struct runner *runner, const struct scenario *scenario, bool on_session)
{
    SCOPED_ARENA(arena);
    for (enum ha_type ha = HA_NONE; ha <= HA_ZOOKEEPER; ha++) {
        int seeds = (scenario->ha_types & BIT(ha)) == 0 ? 0 : count_seeds(runner, on_session);
        for (int seed = 0; seed < seeds; seed++) {
            struct performance performance = {scenario, {.ha = ha, .old_flink = seed % 2 == 1}};
            const char *address =
                arena_printf(&arena, "scenario/%s%s/%s/%d", on_session ? "on-session/" : "",
                             scenario->name, ha_type_name(ha), seed);
            runner_play(runner, (struct run){address, (uint64_t)seed * 3 + ha,
                                             on_session ? play_on_session : play, &performance});
        }
    }
}

void run_scenarios(struct runner *runner)
{
    static const struct scenario *const LISTS[] = {
        STATE_SCENARIOS,     VERIFICATION_SCENARIOS, UPGRADE_SCENARIOS,
        FAILURE_SCENARIOS,   TROUBLE_SCENARIOS,      REQUEST_SCENARIOS,
        RETENTION_SCENARIOS, FLEET_SCENARIOS,        HA_SCENARIOS,
        SCALING_SCENARIOS,   DRIFT_SCENARIOS,        PLAN_SCENARIOS,
        PAUSE_SCENARIOS,     READ_SCENARIOS,         COINCIDENCE_SCENARIOS,
        STALE_SCENARIOS,     LOST_RECORD_SCENARIOS,  PREFLIGHT_SCENARIOS,
        GRAPH_SCENARIOS,     SEARCH_SCENARIOS,       SNAPSHOT_SCENARIOS,
        GATE_SCENARIOS,      REST_SCENARIOS,         LOAD_SCENARIOS,
        ADOPTION_SCENARIOS,  SESSION_JOB_SCENARIOS,  SESSION_CLUSTER_SCENARIOS,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(LISTS); i++) {
        for (const struct scenario *each = LISTS[i]; each->name != NULL; each++) {
            run_scenario(runner, each, false);
            if ((each->ha_types & ON_SESSION_TOO) != 0) {
                run_scenario(runner, each, true);
            }
            runner_end_test(runner, each->name);
        }
    }
}
