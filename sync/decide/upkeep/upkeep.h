/* What a cluster needs between operations, when Git asks for nothing new. */
#pragma once

#include "sync/decide/edit/edit.h"

/* ---- session.c ---- */

/* Has a session job go along with its cluster's upgrade, and come back after one. */
enum flow session_job_go_along(struct context *context);

/* The jobs that were stopped for a session cluster's upgrade, and are not back. */
struct jobs_away {
    const char *why;        /* NULL: there are none */
    const char *failed_job; /* one that has given up; or NULL */
    bool are_coming;        /* their own deadlines bound the wait */
};

struct jobs_away session_jobs_away(const struct context *context);
/* Takes an upgrade up again once the job that has spoilt it is changed. */
enum flow session_try_again(struct context *context);
void session_note_slots_by_hand(struct context *context);
/* Rolls a session cluster back if none of its jobs runs after its upgrade. */
enum flow session_go_back(struct context *context);
/* Unless it decides, it gives the count that a cluster with `fits_jobs` is to have now. */
enum flow session_count_for_jobs(struct context *context, int *replicas);

/* ---- replicas.c ---- */

/* Begins a rescale if the cluster is not at the count that it should have. */
enum flow replicas_follow(struct context *context);

/* ---- recover.c ---- */

/* Replaces a running release as an upgrade would, unless the last restart was too recent. */
enum flow recover_from_drift(struct context *context, const char *why);
/* Restarts a job that was stopped behind our back, has failed, or stays unhealthy. */
enum flow recover_job(struct context *context);
/* Goes back to the last good spec, if the agent has left it and reached no other. */
enum flow recover_by_rollback(struct context *context);

/* ---- heal.c ---- */

/* Heals changed fields and missing stable objects: by an apply, or else by a restart. */
enum flow heal_findings(struct context *context);
/* Puts right what has drifted, if the spec allows it and no restart is needed. */
enum flow heal_objects(struct context *context);

/* ---- savepoints.c ---- */

enum flow savepoints_begin(struct context *context, enum cause cause, const char *why);
/* Takes the savepoints that the schedule or the nonce asks for, and removes the old ones. */
enum flow savepoints_keep(struct context *context);
