/*
 * The sweep plays a lifecycle without faults and counts the agent's calls. Then it plays it again
 * for each call and each fault. The seed stays the same, so all is the same up to the fault.
 */
#include "tests/sim/lifecycles.h"
#include "tests/sim/runs.h"

enum {
    QUICK_STRIDE = 97
};

static const enum fault FAULTS[] = {
    FAULT_KILL_BEFORE,         FAULT_KILL_MIDWAY, FAULT_KILL_AFTER,
    FAULT_KILL_FOR_LONG,       FAULT_ERROR,       FAULT_LOST_REPLY,
    FAULT_SHORT_PAUSE,         FAULT_LONG_PAUSE,  FAULT_STALE_READ,
    FAULT_MISSED_EVENT,        FAULT_NEW_COMMIT,  FAULT_HA_UNREACHABLE,
    FAULT_JOB_MANAGER_RESTART,
};

struct trial {
    const struct lifecycle *lifecycle;
    enum ha_type ha;
    struct trap trap;
    long *calls; /* where a clean run leaves its count; or NULL */
};

static bool is_idle(void *subject)
{
    const struct cluster *cluster = subject;
    return !cluster->truth.busy;
}

static bool is_busy(void *subject)
{
    return !is_idle(subject);
}

/* A bad commit ends red, with the last good spec running again, unless the state is in doubt. */
static void expect_rollback(struct cluster *cluster, const struct cluster_spec *good)
{
    settle(cluster->world);
    EXPECT(cluster, agent_verdict(cluster).kind == VERDICT_RED);
    EXPECT(cluster,
           runs_well(cluster, good) || cluster->truth.blocked || cluster->world->job_was_harmed);
}

static struct cluster *set_up(struct world *world, const struct trial *trial)
{
    const struct lifecycle *lifecycle = trial->lifecycle;
    struct cluster *cluster = world_add_cluster(world, "orders", lifecycle->blueprint);
    cluster->blueprint.ha = trial->ha;
    if (!lifecycle->starts_from_nothing) {
        push(world);
        settle(world);
    }
    if (lifecycle->prepare != NULL) {
        lifecycle->prepare(cluster);
        run_for(world, 2 * MINUTE);
    }
    return cluster;
}

static void play(struct world *world, const void *script)
{
    const struct trial *trial = script;
    struct cluster *cluster = set_up(world, trial);
    const struct cluster_spec *good = repository_spec(cluster);
    long calls_before = world->calls;
    world->trap = trial->trap;
    trial->lifecycle->begin(cluster);
    if (trial->calls != NULL) {
        world_run(world, world->now + HOUR, is_busy, cluster);
        world_run(world, world->now + HOUR, is_idle, cluster);
        run_for(world, 10 * SECOND);
        *trial->calls = world->calls - calls_before;
    }
    if (trial->lifecycle->mend != NULL) {
        expect_rollback(cluster, good);
        trial->lifecycle->mend(cluster);
    }
    expect_goal(cluster, world->job_was_harmed);
    EXPECT(cluster, world->trap.fault == FAULT_NONE);
    expect_quiet(world, 2 * MINUTE);
}

static long count_calls(const struct lifecycle *lifecycle, enum ha_type ha)
{
    long calls = 0;
    struct trial trial = {lifecycle, ha, .calls = &calls};
    struct world *world = world_new(ha, false);
    play(world, &trial);
    world_free(world);
    return calls;
}

static void sweep(struct runner *runner, const struct lifecycle *lifecycle, enum ha_type ha)
{
    SCOPED_ARENA(arena);
    const char *start = arena_printf(&arena, "sweep/%s/%s", lifecycle->name, ha_type_name(ha));
    if (!runner_wants(runner, start)) {
        return;
    }
    struct trial trial = {.lifecycle = lifecycle, .ha = ha};
    runner_play(runner, (struct run){arena_printf(&arena, "%s/clean", start), ha, play, &trial});

    long calls = count_calls(lifecycle, ha);
    long faults = ARRAY_LENGTH(FAULTS);
    for (long i = 0; i < calls * faults; i += runner->quick ? QUICK_STRIDE : 1) {
        trial.trap = (struct trap){.fault = FAULTS[i % faults], .calls_to_pass = i / faults};
        if (trial.trap.fault != FAULT_HA_UNREACHABLE || ha != HA_NONE) {
            const char *address =
                arena_printf(&arena, "%s/%s/%ld", start, fault_name(trial.trap.fault), i / faults);
            runner_play(runner, (struct run){address, ha, play, &trial});
        }
    }
}

void run_sweep(struct runner *runner)
{
    SCOPED_ARENA(arena);
    for (const struct lifecycle *each = LIFECYCLES; each->name != NULL; each++) {
        for (enum ha_type ha = HA_NONE; ha <= HA_ZOOKEEPER; ha++) {
            if ((each->ha_types & BIT(ha)) != 0) {
                sweep(runner, each, ha);
            }
        }
        runner_end_test(runner, arena_printf(&arena, "each fault at each call of: %s", each->name));
    }
}
