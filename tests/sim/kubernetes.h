/* A release's objects, and what the controllers, the scheduler and the kubelet make of them. */
#pragma once

#include "tests/sim/flink.h"
#include "tests/sim/ha_store.h"
#include "tests/sim/judge.h"
#include "tests/sim/program.h"
#include "tests/sim/session.h"
#include "tests/sim/submitter.h"

enum process {
    PROCESS_NONE, /* the main container does not run */
    PROCESS_AT_GATE,
    PROCESS_BOOTING,
    PROCESS_UP,
};

struct pod {
    struct pod *next; /* oldest first */
    const char *name;
    const char *uid;
    bool is_job_manager; /* or a submitter */
    bool scheduled;
    bool goes_first; /* it has the lowest deletion cost */
    millis starts_at;
    millis gone_at; /* 0 unless it is terminating; its process runs until then */
    int restarts;
    bool never_started;
    enum pod_trouble trouble;
    const char *cause;

    struct gate mounted_gate;
    millis mount_refreshes_at; /* 0: the mount is up to date */
    bool made_first_start;     /* these two are markers in an emptyDir */
    bool first_start_died;

    millis preflight_ends_at;               /* 0: it has run none */
    const struct preflight_view *preflight; /* in the log of its present container */
    struct search_view search;              /* likewise */

    enum process process;
    bool in_first_start;
    bool awaits_opening; /* its JVM has started ahead of that */
    bool cannot_wait;    /* it has found that out, and says so in its log */
    bool has_run_main;
    struct gate delivered_gate;
    millis boots_at;
    const char *restore; /* from a JobManager's command line */
    bool allow_non_restored;
    bool registered;
    int subtasks;
    millis orphaned_until; /* its tasks run on until then, though their JobManager has gone */

    int slots_taken; /* of a session cluster's TaskManager, by any job */
    int slots_by_hand;
    int session_release; /* a submitter's, from its opening */
    millis sends_at;
    bool has_sent;
};

/* What someone has changed in one of a release's objects. */
enum edit {
    EDIT_NONE,
    EDIT_FIELD,
    EDIT_POD_TEMPLATE,
};

/* All that carries one release number. It stays in its cluster's list when nothing is left. */
struct workload {
    struct workload *next; /* newest first */
    struct cluster *cluster;
    const char *name; /* for the trace */
    const struct cluster_spec *spec;
    struct release_identity identity;
    struct program program;
    struct state_traits traits;

    const struct stored_release *stored;
    bool has[PART_COUNT];
    enum edit edits[PART_COUNT];
    millis replica_set_until[PART_COUNT]; /* it outlives its Deployment, and still makes pods */
    int task_managers;
    struct gate gate;
    const char *gate_version;
    struct pod *pods;

    struct flink flink;
    struct ha_data *ha; /* NULL without HA */
    millis election_at;
    bool checkpoints_fail;
    struct evidence evidence;

    /* A session job's. Its `ha` is NULL until a session cluster with HA has accepted it. */
    struct workload *next_job; /* of the same session cluster */
    struct submission submission;
    struct tenancy tenancy;
};

void kubernetes_advance(struct workload *workload);

/* NULL if no object has ever carried the number. */
struct workload *workload_find(const struct cluster *cluster, int number);
struct workload *workload_of_job(const struct cluster *cluster, const char *job_id);
bool workload_has_replica_sets(const struct workload *workload);
/* False once no object and no pod is left. */
bool workload_exists(const struct workload *workload);
void workload_delete_part(struct workload *workload, enum release_part part);

/* Counts those that are not terminating. */
int pod_count(const struct workload *workload, bool job_managers);
/* The main container exits, and is started again after a back-off. */
void pod_crash(struct workload *workload, struct pod *pod, const char *cause);
void pod_delete(struct workload *workload, struct pod *pod, millis takes);
