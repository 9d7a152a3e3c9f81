/*
 * The sweep plays a lifecycle without faults and logs the agent's calls. Then it plays it again for
 * each call and each fault. The seed stays the same, so all is the same up to the fault.
 */
#include "tests/sim/lifecycles.h"
#include "tests/sim/runs.h"

enum {
    QUICK_STRIDE = 97,
    SESSION_STRIDE = 17
};

enum call_kind {
    AT_READ = 1,
    AT_RECORD = 2,
    AT_EFFECT = 4
};

/* Each fault, and the calls at which it is not the same as another fault at the next call. */
static const struct {
    enum fault fault;
    unsigned call_kinds;
} FAULTS[] = {
    {FAULT_KILL_BEFORE, AT_RECORD | AT_EFFECT},
    {FAULT_KILL_MIDWAY, AT_EFFECT},
    {FAULT_KILL_AFTER, AT_EFFECT},
    {FAULT_KILL_FOR_LONG, AT_RECORD | AT_EFFECT},
    {FAULT_ERROR, AT_READ | AT_RECORD | AT_EFFECT},
    {FAULT_LOST_REPLY, AT_RECORD | AT_EFFECT},
    {FAULT_SHORT_PAUSE, AT_RECORD | AT_EFFECT},
    {FAULT_LONG_PAUSE, AT_RECORD | AT_EFFECT},
    {FAULT_STALE_READ, AT_RECORD | AT_EFFECT},
    {FAULT_MISSED_EVENT, AT_RECORD | AT_EFFECT},
    {FAULT_NEW_COMMIT, AT_READ},
    {FAULT_HA_UNREACHABLE, AT_READ},
    {FAULT_JOB_MANAGER_RESTART, AT_READ | AT_EFFECT},
    {FAULT_SUBMITTER_DIES, AT_READ | AT_EFFECT},
    {FAULT_SUBMITTER_POD_LOST, AT_READ | AT_EFFECT},
};

struct trial {
    const struct lifecycle *lifecycle;
    enum ha_type ha;
    struct trap trap;
    struct call_log *log; /* for a clean run to fill in; or NULL */
};

/* A bad commit ends red, with the last good spec running again, unless the state is in doubt. */
static void expect_rollback(struct cluster *cluster, const struct cluster_spec *good)
{
    EXPECT(cluster, agent_verdict(cluster).kind == VERDICT_RED);
    EXPECT(cluster,
           runs_well(cluster, good) || cluster->truth.blocked || cluster->world->job_was_harmed);
}

static struct cluster *set_up(struct world *world, const struct trial *trial)
{
    const struct lifecycle *lifecycle = trial->lifecycle;
    struct cluster *cluster = world_add_cluster(world, "orders", lifecycle->blueprint);
    cluster->blueprint.ha = trial->ha;
    if (cluster->blueprint.on_session != NULL) {
        household_around(cluster);
    }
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
    world->call_log = trial->log;
    world->trap = trial->trap;
    trial->lifecycle->begin(cluster);
    settle(world);
    world->call_log = NULL;
    EXPECT(cluster, world->trap.fault == FAULT_NONE);
    if (trial->lifecycle->fix != NULL) {
        expect_rollback(cluster, good);
        trial->lifecycle->fix(cluster);
    }
    expect_goal_and_rest(cluster);
    struct cluster *neighbour = household_of(world).neighbour;
    if (neighbour != NULL && household_of(world).session->workloads->next == NULL) {
        EXPECT(neighbour, world->job_was_harmed || is_untouched(neighbour) ||
                              neighbour->blueprint.build > 0 || !neighbour->in_git);
    }
}

/* Gives 0 for a poll that led to nothing. */
static unsigned kind_of_call(const struct call_log *log, size_t index)
{
    const struct logged_call *call = &log->calls[index];
    if (call->writes) {
        return call->is_effect ? AT_EFFECT : AT_RECORD;
    }
    for (size_t i = index; i < log->count && log->calls[i].step == call->step; i++) {
        if (log->calls[i].writes) {
            return AT_READ;
        }
    }
    return 0;
}

static void sweep_calls(struct runner *runner, const char *start, struct trial trial,
                        const struct call_log *log)
{
    SCOPED_ARENA(arena);
    long candidates = 0;
    int stride = runner->quick ? QUICK_STRIDE : 1;
    /* Three drivers make three times the calls, and each run takes three times as long. */
    if (trial.lifecycle->blueprint.on_session != NULL && runner->only == NULL) {
        stride = runner->quick ? QUICK_STRIDE * 3 + 2 : SESSION_STRIDE;
    }
    for (size_t call = 0; call < log->count; call++) {
        for (size_t i = 0; i < ARRAY_LENGTH(FAULTS); i++) {
            enum fault fault = FAULTS[i].fault;
            bool fits = (FAULTS[i].call_kinds & kind_of_call(log, call)) != 0 ||
                        runner->every_call || runner->replay;
            if (!fits || (fault == FAULT_HA_UNREACHABLE && trial.ha == HA_NONE) ||
                (fault >= FIRST_SUBMITTER_FAULT && trial.lifecycle->blueprint.on_session == NULL) ||
                ++candidates % stride != 0) {
                continue;
            }
            trial.trap = (struct trap){.fault = fault, .calls_to_pass = (long)call};
            const char *address = arena_printf(&arena, "%s/%s/%zu", start, fault_name(fault), call);
            runner_play(runner, (struct run){address, trial.ha, play, &trial});
        }
    }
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

    struct call_log log = {0};
    struct world *clean = world_new(ha, false);
    play(clean, &(struct trial){lifecycle, ha, .log = &log});
    sweep_calls(runner, start, trial, &log);
    world_free(clean);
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
        runner_end_test(runner, arena_printf(&arena, "each fault at each step of: %s", each->name));
    }
}
