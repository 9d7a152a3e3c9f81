/*
 * Questions about the record and the observation. They take the context as const, and so change
 * nothing. The context holds the record and the decision by value for that reason.
 */
#pragma once

#include "sync/decide/change/change.h"

struct context {
    struct arena *arena;
    const struct situation *in;
    const struct observed *seen;
    const struct job_view *job;
    struct decision out;
    struct record record; /* the next record; it starts as a copy of the last */
    millis now;
    uint64_t entropy;
    const char *progress; /* what the step under way waits for */
    const char *blocked;  /* why it cannot go on by itself */
    enum reason reason;   /* behind `blocked` or the attempt's end, where no look shows it */
};

#define NEWER_COMMIT "a newer commit has arrived"
#define MAIN_IS_BUSY "the job's main() has not ended, and may yet execute a second job"

/* ---- text.c ---- */

/* printf into the decision's arena. */
const char *context_printf(const struct context *context, const char *format, ...)
    PRINTF_LIKE(2, 3);
/* "1 TaskManager", "3 TaskManagers". */
const char *context_count(const struct context *context, int count, const char *noun);
/* "flinksync VERB NAME -n NAMESPACE". */
const char *context_command(const struct context *context, const char *verb);
/* The command that starts the job from that path. */
const char *context_restore_from(const struct context *context, const char *path);
/* "what: cause", or only what if there is no cause. */
const char *context_explain(const struct context *context, const char *what, const char *cause);

/* ---- receipts.c ---- */

/* How the effect went in this step, or NULL if it has not been tried. */
const struct receipt *receipt_for(const struct context *context, const struct effect *effect);
bool receipt_is_done(const struct context *context, const struct effect *effect);
/* The other side's reason, if it refused the effect. */
const char *receipt_rejection(const struct context *context, const struct effect *effect);
/* The error, if the effect was refused or keeps failing. */
const char *receipt_failure(const struct context *context, const struct effect *effect);
/* From when on `decision_emit` would make the effect the decision. */
millis receipt_next_try(const struct context *context, const struct effect *effect);

/* ---- pods.c ---- */

/* Never NULL: a release of which nothing was seen has an empty view. */
const struct release_view *pods_of_release(const struct context *context, int number);
const struct release_view *pods_of_current(const struct context *context);
/* Those that run the current release's job: its own, or its session cluster's. */
const struct release_view *pods_of_job_managers(const struct context *context);
/* What keeps the release's pods from running, or NULL. */
const char *pods_problem(const struct context *context, const struct release_view *view);
enum reason pods_reason(const struct release_view *view);
/* A release that was given up without being seen to stop still has pods. */
bool pods_may_run_retired_job(const struct context *context);
/* A JobManager of this cluster that the record does not account for, as a message; or NULL. */
const char *pods_unlisted_job_manager(const struct context *context);
/* The container that made the first start has gone, or is going. */
bool pods_first_was_replaced(const struct context *context);
/* The JobManager that took the job up may not be the one that has it now. */
bool pods_leader_may_have_changed(const struct context *context);

/* ---- job.c ---- */

/* These are about the current release's job, and false while Flink does not answer. */
bool job_is_known(const struct context *context);
bool job_has_ended(const struct context *context);
bool job_is_up(const struct context *context);
/* Whether the job may have got as far as running tasks, seen or not. */
bool job_may_have_run(const struct context *context);
/* Up, and not for the first moment after a failure. */
bool job_is_steady(const struct context *context);
bool job_is_flapping(const struct context *context);
/* Whether Flink has been asked for each vertex's parallelism, and whether the job is up at it. */
bool job_requirements_are(const struct context *context, const struct graph *graph);
bool job_is_up_as(const struct context *context, const struct graph *graph);
struct effect job_effect(const struct context *context, enum effect_kind kind);
struct effect job_requirements_effect(const struct context *context, const struct graph *graph,
                                      int parallelism);
const char *job_why_not_in_place(const struct context *context);

/* ---- health.c ---- */

/* Why the job is not up, with Flink's or Kubernetes' own cause; or NULL. */
const char *health_why_down(const struct context *context);
const char *health_checkpoint_problem(const struct context *context);
/* Why the opened release does not keep the promise of a green commit; or NULL. */
const char *health_problem(const struct context *context);
/* What kind of problem that is. */
enum reason health_reason(const struct context *context);
bool health_is_good(const struct context *context);
const char *health_describe_stray(const struct context *context, const char *job_id);
/* Why no savepoint can be taken now, or NULL. */
const char *health_why_no_savepoint(const struct context *context);

/* ---- state.c ---- */

bool state_same_path(const struct context *context, const char *left, const char *right);
const char *state_parent_folder(const struct context *context, const char *path);
/* Where the current release's job writes its checkpoints; NULL if nowhere. */
const char *state_checkpoint_folder(const struct context *context);
bool state_is_from_own_stop(const struct context *context, const char *path);
/* A snapshot that the current release's job has written. */
struct restore_point state_own_point(const struct context *context, const char *path, int64_t id,
                                     bool is_savepoint);
/* A folder for the operation's savepoint alone, so that a message can say where it is. */
const char *state_savepoint_folder(const struct context *context, const char *directory);
const struct known_savepoint *state_find_savepoint(const struct context *context, const char *path);
/* A spec names the snapshot, or another cluster was restored from it: which, in words; or NULL. */
const char *state_other_use(const struct context *context, const char *path);
const char *state_advice_to_restore(const struct context *context);
/* With the way out. NULL if the state is known, or a search may yet settle it without a person. */
const char *state_why_in_doubt(const struct context *context);
/* Why no release of `goal` may start, with the way out; or NULL. */
const char *state_why_blocked(const struct context *context, const struct cluster_spec *goal);

/* ---- reason.c ---- */

/* Only while `state_why_blocked` gives a reason. */
enum reason reason_of_blockage(const struct context *context);
/* The attempt has failed in this decision, which began with `before`. */
enum reason reason_of_failure(const struct context *context, const struct record *before);

/* ---- operation.c ---- */

/* Until the look began, so that no wait ends on facts from before its end. */
millis operation_time_in_step(const struct context *context);
/* The commit that its goal is from. */
const char *operation_commit(const struct context *context);
/* Git asks for something else than the attempt that is on record. */
bool operation_has_newer_goal(const struct context *context);
/* A draft whose goal is the last good spec, at the count that it last ran at. */
struct operation operation_back_to_applied(const struct context *context, enum operation_kind kind,
                                           enum cause cause);
const char *operation_wave_message(const struct context *context);

/* The cluster of a session job's spec. */
struct session_state context_session(const struct context *context, const struct cluster_spec *job);
/* Why a session job of that spec cannot even be prepared now; or NULL. Takes any spec. */
const char *context_why_no_session(const struct context *context, const struct cluster_spec *spec);
/* What it would take to get from the record to `goal`. NULL is the deletion. */
struct change context_change_to(const struct context *context, const struct cluster_spec *goal);
