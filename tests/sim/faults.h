/* What can go wrong, and the trap that makes it go wrong at a chosen call of the agent. */
#pragma once

#include "sync/model/effect.h"

struct agent;
struct cluster;

enum fault {
    FAULT_NONE,
    /* These happen to a call. */
    FAULT_KILL_BEFORE,
    FAULT_KILL_MIDWAY,
    FAULT_KILL_AFTER,
    FAULT_KILL_FOR_LONG, /* after the call, and for longer than Flink keeps a result */
    FAULT_ERROR,
    FAULT_LOST_REPLY,
    FAULT_SLOW_REPLY,
    FAULT_SHORT_PAUSE, /* the call arrives while a standby is at work */
    FAULT_LONG_PAUSE,  /* the call arrives when the standby has finished */
    /* These happen to the world. */
    FAULT_STALE_READ,
    FAULT_MISSED_EVENT,
    FAULT_NEW_COMMIT,
    FAULT_API_OUTAGE,
    FAULT_GIT_OUTAGE,
    FAULT_HA_UNREACHABLE,
    /* These can harm the job itself. */
    FAULT_JOB_MANAGER_RESTART,
    FAULT_JOB_MANAGER_POD_LOST,
    FAULT_TASK_MANAGER_LOST,
    FAULT_TASK_FAILS,
    FAULT_JOB_FAILS,
    FAULT_FLINK_UNREACHABLE,
    FAULT_HA_DOWN,
    FAULT_HA_DATA_DELETED,
    FAULT_NODE_PARTITIONED, /* the pods are deleted, and run on for minutes */
    /* These happen only to a session job. */
    FAULT_SUBMITTER_DIES,
    FAULT_SUBMITTER_POD_LOST,
    FAULT_SUBMISSION_DROPPED,
    FAULT_SUBMISSION_UNANSWERED,
    FAULT_SUBMISSION_LATE, /* and unanswered */
    FAULT_COUNT,
};

#define FIRST_WORLD_FAULT FAULT_STALE_READ
#define FIRST_HARMFUL_FAULT FAULT_JOB_MANAGER_RESTART
#define FIRST_SUBMITTER_FAULT FAULT_SUBMITTER_DIES

struct trap {
    enum fault fault; /* FAULT_NONE: it is not set, or has sprung */
    long calls_to_pass;
    bool only_writes;             /* count only the calls that write */
    enum effect_kind only_effect; /* count only these, unless it is EFFECT_NONE */
};

/* One call of the port that leaves the agent's process. */
struct call {
    struct agent *agent;
    struct cluster *cluster;
    const struct effect *effect; /* or NULL */
    bool writes;
    enum fault fault;
    int writes_that_arrive;
};

/* Every call since the log was started, for the sweep to choose from. */
struct call_log {
    struct logged_call {
        long step;
        bool writes;
        bool is_effect;
    } * calls;
    size_t count;
};

/* False if the request never arrives. Time may pass in either of these. */
bool call_begin(struct call *call);
/* False if the reply never arrives. */
bool call_end(struct call *call);

/* For the faults that happen to the world. */
void fault_strike(struct cluster *cluster, enum fault fault);

const char *fault_name(enum fault fault);
