/*
 * A session cluster's dispatcher and slots, and the jobs that they serve. A session job is a
 * workload of its own cluster, whose `flink` stands for its share of the session's memory.
 */
#pragma once

#include "tests/sim/job.h"

struct cluster;

struct pod;
struct world;

enum {
    MAX_SLOTS_OF_A_JOB = 64
};

/* A session job's place on its cluster. */
struct tenancy {
    struct workload *host; /* the release that took it up last; NULL if none has */
    struct pod *slots[MAX_SLOTS_OF_A_JOB];
    int slot_count;
    int slots_with_tasks;  /* the first of them */
    millis orphaned_until; /* its tasks run on until then, and keep their slots */
};

/* NULL if the world has no cluster of the name that the spec gives. */
struct cluster *session_of(const struct world *world, const struct cluster_spec *spec);
/* The release whose JobManager is to be asked about the workload's job. May be NULL. */
const struct workload *session_host(const struct workload *workload);

/* For a session cluster's release. */
void session_advance(struct workload *host);
void session_recover_jobs(struct workload *host);
void session_lose_jobs(struct workload *host);
void session_lose_task_manager(struct workload *host, struct pod *pod);
/* Those that it lists, with the ones that were submitted by hand. */
int session_count_jobs(const struct workload *host, bool only_live);
int session_slots_in_use(const struct workload *host);

/* False if the dispatcher has seen the job's id before. */
bool session_accept(struct workload *host, struct workload *job, struct job_graph graph);

/* For a session job. */
void session_job_advance(struct workload *job);
/* Takes free slots until it has that many, and gives back those that have long been idle. */
void session_job_want_slots(struct workload *job, int count);
void session_job_ended(struct workload *job);
bool session_job_has_orphans(const struct workload *job);
/* Flink still runs it, stores it for recovery, or has yet to receive it. */
bool session_job_is_left(const struct workload *job);
