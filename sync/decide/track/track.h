/*
 * Following the current release, whatever else is under way: what its job has done, whether its
 * restore checks out, what its gate must say, and what state it leaves when it ends.
 */
#pragma once

#include "sync/decide/edit/edit.h"

/* A pod that outlasts Kubernetes' grace period is on a node that may be cut off. */
#define GRACE_PERIOD (35 * SECOND)

/* ---- gate.c ---- */

/* Lets the next release's chosen pod start Flink. That opens nothing. */
enum flow gate_let_warm_up(struct context *context);
enum flow gate_keep(struct context *context);
/* Continues once the gate is closed or gone. */
enum flow gate_close(struct context *context);

/* ---- settle.c ---- */

/* Makes `point`, or no state if it has no path, the newest state of the current release's line. */
void settle_on(struct context *context, struct restore_point point);
/* The release has ended, and these find its newest state. */
enum flow settle_from_report(struct context *context);
enum flow settle_without_report(struct context *context);
enum flow settle_when_store_answers(struct context *context);

/* ---- evict.c ---- */

/* For a release that Flink cannot be asked to stop. */
enum flow evict_begin(struct context *context, const char *why);
/* The same, for a job that Flink has lost. */
enum flow evict_lost(struct context *context, const char *why);
/* While Flink answers and does not know the job. Continues until that is certain to last. */
enum flow evict_if_forgotten(struct context *context);
/* Removes the current release's JobManager, and then its TaskManagers. Continues while it waits. */
enum flow evict_pods(struct context *context);
void evict_note_lingering(struct context *context);
enum flow evict_continue(struct context *context);
/* Removes the pods of an ended release that may be running its job again. */
enum flow evict_rerun(struct context *context);

/* ---- restore_check.c ---- */

/* Verifies the restore, or taints the release. */
enum flow restore_check(struct context *context);

/* ---- run.c ---- */

enum flow track_run(struct context *context);

/* ---- session_job.c ---- */

/* While Flink does not report the job. */
enum flow session_job_follow_unknown(struct context *context);
/* In place of `evict_continue`. */
enum flow session_job_evict(struct context *context);
/* Removes a submitter that has done its work, and a submission that has come too late. */
enum flow session_job_tidy(struct context *context);

/* ---- release.c ---- */

enum flow track_release(struct context *context);

/* ---- drift.c ---- */

/* Keeps the record's summary up to date. Only news makes a decision. */
enum flow track_drift(struct context *context);
