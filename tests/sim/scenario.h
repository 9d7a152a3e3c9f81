/*
 * A scenario is a story about one behaviour. It is given a cluster that is in the work tree and not
 * yet pushed, and is run on both Flink versions, with each HA setting that it lists, and with
 * several seeds. The judges watch throughout, so a story checks only what is its own.
 */
#pragma once

#include "tests/sim/agent.h"
#include "tests/sim/goal.h"
#include "tests/sim/person.h"

#define WITHOUT_HA BIT(HA_NONE)
#define WITH_HA (BIT(HA_KUBERNETES) | BIT(HA_ZOOKEEPER))
#define ANY_HA (WITHOUT_HA | WITH_HA)
/* Beside those: the story is also told of a session job, whose neighbour must come to no harm. */
#define ON_SESSION_TOO BIT(HA_ZOOKEEPER + 1)

struct scenario {
    const char *name; /* NULL ends a list */
    void (*play)(struct cluster *cluster);
    unsigned ha_types;
};

#define SCENARIO(function, types)                                                                  \
    {                                                                                              \
#function, function, types                                                                 \
    }

extern const struct scenario STATE_SCENARIOS[];
extern const struct scenario SEARCH_SCENARIOS[];
extern const struct scenario SNAPSHOT_SCENARIOS[];
extern const struct scenario VERIFICATION_SCENARIOS[];
extern const struct scenario UPGRADE_SCENARIOS[];
extern const struct scenario GATE_SCENARIOS[];
extern const struct scenario FAILURE_SCENARIOS[];
extern const struct scenario TROUBLE_SCENARIOS[];
extern const struct scenario REQUEST_SCENARIOS[];
extern const struct scenario FLEET_SCENARIOS[];
extern const struct scenario PREFLIGHT_SCENARIOS[];
extern const struct scenario GRAPH_SCENARIOS[];
extern const struct scenario HA_SCENARIOS[];
extern const struct scenario SCALING_SCENARIOS[];
extern const struct scenario LOAD_SCENARIOS[];
extern const struct scenario DRIFT_SCENARIOS[];
extern const struct scenario PLAN_SCENARIOS[];
extern const struct scenario PAUSE_SCENARIOS[];
extern const struct scenario READ_SCENARIOS[];
extern const struct scenario RETENTION_SCENARIOS[];
extern const struct scenario REST_SCENARIOS[];
extern const struct scenario COINCIDENCE_SCENARIOS[];
extern const struct scenario STALE_SCENARIOS[];
extern const struct scenario LOST_RECORD_SCENARIOS[];
extern const struct scenario ADOPTION_SCENARIOS[];
extern const struct scenario SESSION_JOB_SCENARIOS[];
extern const struct scenario SESSION_CLUSTER_SCENARIOS[];

#define EXPECT(cluster, condition) expect_at((cluster), (condition), #condition, __FILE__, __LINE__)
void expect_at(struct cluster *cluster, bool holds, const char *condition, const char *file,
               int line);

/* Pushes, and expects the goal to be reached unaided. */
void push_to_green(struct cluster *cluster);
/* Settles, and expects the goal to be reached unaided. */
void expect_green(struct cluster *cluster);
/* Pushes, settles, and expects a red commit whose message holds `cause`. */
void push_to_red(struct cluster *cluster, const char *cause);
/* The same, and expects the last good spec to run again afterwards. */
void push_to_rollback(struct cluster *cluster, const char *cause);
/* Settles, expects `Blocked` and quiet, and then that the message's advice leads to the goal. */
void expect_blocked_with_a_way_out(struct cluster *cluster);

/* Expects the state to be found in the storage, and the goal to be reached unaided. */
void expect_recovery_from_storage(struct cluster *cluster);

/* Pushes the cluster for the first time, and gives it the checkpoint ids of an old job. */
struct workload *deploy(struct cluster *cluster);
void age_job(struct cluster *cluster);

/* The running release; a blank one, and a failed run, if there is none. */
struct workload *running(struct cluster *cluster);
int parallelism(struct cluster *cluster);
/* The path that the running release's gate names, as Flink spells it. */
const char *started_from(struct cluster *cluster);

/* They are not replaced, so an adaptive job waits for slots and reports no checkpoints. */
void take_task_managers_away(struct workload *workload);

/* A condition for `world_run`. */
bool workload_is_processing(void *workload);
void run_until_step(struct cluster *cluster, enum step step);
void run_until_trap_springs(struct world *world);
void trap_effect(struct world *world, enum effect_kind kind, enum fault fault);

/* `cause` may also be in the next step. */
bool is_red_with(struct cluster *cluster, const char *cause);
const struct history_entry *last_in_history(struct cluster *cluster);

/* A second cluster, which keeps the tree from being empty when the first one is deleted. */
void add_bystander(struct world *world);

/* Two jobs of two slots each, on a session cluster of three TaskManagers with two slots each. */
struct household {
    struct cluster *job;
    struct cluster *neighbour;
    struct cluster *session;
};

/* Makes the cluster a session job. The session takes over what its blueprint says of Flink. */
struct household household_around(struct cluster *job);
struct household household_of(const struct world *world);
/* The same, and takes all three to green. */
struct household deploy_household(struct cluster *job);
/* Settles, and expects every cluster to reach its goal unaided. */
void expect_all_green(struct world *world);
/* The same after a push. Those get a new release that the commit's plan says will, and no other. */
void push_all_to_green(struct world *world);
/* Its first job runs well, and has never been stopped, restarted or recovered. */
bool is_untouched(const struct cluster *cluster);
