/* One release's Flink cluster: its JobManager processes, their leader, and its TaskManagers. */
#pragma once

#include "tests/sim/checkpoints.h"
#include "tests/sim/job.h"

struct pod;

/* Tasks run on until their TaskManager misses the JobManager's heartbeats. */
#define HEARTBEAT_TIMEOUT (50 * SECOND)
#define TASK_MANAGER_IS_GONE "FlinkException: The TaskExecutor is shutting down."

/* An answer of the REST API, which it gives again until it expires. */
struct cached_answer {
    millis expires_at;
    struct job job;
};

/* The leading JobManager's memory, which is lost with it. */
struct flink {
    struct pod *leader; /* NULL: none */
    millis led_since;
    bool is_in_main; /* and has yet to submit the job */
    struct job job;
    struct trigger *triggers; /* newest first */
    int session_jobs;         /* that were submitted by hand */
    struct cached_answer details;
    struct cached_answer statistics;
};

void flink_advance(struct workload *workload);

/* The process in this pod's main container has gone. */
void flink_process_ended(struct workload *workload, struct pod *pod);

/* The leader's process lives on, but it drops its job and stands for election again. */
void flink_lose_leadership(struct workload *workload);

/* How many are registered. */
int flink_task_managers(const struct workload *workload);

/* True while any task of the release takes in data, with or without a JobManager. */
bool flink_is_processing(const struct workload *workload);
