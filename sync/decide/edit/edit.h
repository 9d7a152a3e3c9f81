/* The changes to the record and to the decision that all parts above share. */
#pragma once

#include "sync/decide/query/query.h"

/* What each part of a decision returns. */
enum flow {
    CONTINUE, /* the next part has its turn */
    DECIDED,
};

#define RETURN_IF_DECIDED(part)                                                                    \
    do {                                                                                           \
        if ((part) == DECIDED) {                                                                   \
            return DECIDED;                                                                        \
        }                                                                                          \
    } while (0)

/* ---- decision.c ---- */

const char *decision_random_hex(struct context *context, int digits);
const char *decision_new_job_id(struct context *context);
/* A copy of one of the record's lists without one item. Lowers `count`. */
void *decision_list_without(struct context *context, const void *items, size_t *count, size_t index,
                            size_t item_size);
/* Logs "fact → action", and looks again at once. */
enum flow decision_log(struct context *context, const char *fact, const char *action);
void decision_event(struct context *context, const char *reason);
void decision_warning(struct context *context, const char *reason);
void decision_requeue_at(struct context *context, millis moment);
/* Leaves the turn to the next part, and looks again at that moment. */
enum flow decision_postpone(struct context *context, millis until);
/* Looks again soon: quickly at the start of a step, and less often as it drags on. */
void decision_poll(struct context *context);
/* Ends the decision with nothing to do but poll. */
enum flow decision_wait(struct context *context, const char *progress);
/* The same for what a watch tells of as it happens, so that a poll is only a safety net. */
enum flow decision_wait_for_pods(struct context *context, const char *progress);
/* Voids the decision, to be made again, if the observation does not cover `looks` yet. */
enum flow decision_require(struct context *context, unsigned looks);
/*
 * Makes the effect the decision. Continues instead while it backs off after a failure, or
 * while a success is so recent that the world may not show it yet.
 */
enum flow decision_emit(struct context *context, const struct effect *effect, const char *fact,
                        const char *action);

/* ---- ha_files.c ---- */

/* Nothing uses the HA id any more. */
enum flow ha_files_add(struct context *context, const char *ha_id, const char *directory);
/* Has the current release delete those on record. Continues while it waits. */
enum flow ha_files_sweep(struct context *context);
/* Adds the current release's own, if its JobManager can delete them. It must never start again. */
enum flow ha_files_give_up(struct context *context);
/* The same for an ended release that no other follows, and so with its own. It waits a little. */
enum flow ha_files_sweep_last(struct context *context);
/* It has files of its own, which are not on the list. */
bool ha_files_are_kept_by(const struct release *release);
/* Adds the current release's own, whoever is to delete them. */
enum flow ha_files_give_up_own(struct context *context);
/* The listed ones, as a gate names them. Their earlier problems are forgotten. */
const char *ha_files_to_sweep(struct context *context);
/* Continues once each is off the list, or has a problem. */
enum flow ha_files_note_answers(struct context *context, const struct companion_view *companion,
                                const char *why_unanswered);

/* ---- retired.c ---- */

void retired_add(struct context *context, struct retired_release retired);
/* For a release that the record knows nothing of. Its HA id shows only with LOOK_STORED. */
struct retired_release retired_from_view(const struct release_view *view);
/* Moves one of the record's releases, if there is one, onto the list of those to clear away. */
void retired_add_release(struct context *context, struct release *release);
/* Deletes their objects. */
enum flow retired_remove_objects(struct context *context);
/* The same, and then their HA data. Only for when no start depends on that data any more. */
enum flow retired_clean_up(struct context *context);
/* The first whose HA files have yet to be listed for deletion; or NULL. */
const struct retired_release *retired_with_ha_files(const struct record *record);
enum flow retired_give_up_ha_files(struct context *context);

/* ---- objects.c ---- */

/* Bits of enum object_stage. The Apache operator holds the stable names until its object goes. */
unsigned objects_stages(const struct record *record);
/* Lists `spec`'s stable objects in the record before any is applied. `spec` may be NULL. */
void objects_expect(struct context *context, const struct cluster_spec *spec);
/* Whether `spec` has copies that the record does not list. */
bool objects_lack_copies(const struct context *context, const struct cluster_spec *spec);
/* While they are stale: applies the stable objects, and deletes those that are no longer wanted. */
enum flow objects_sync(struct context *context);
/* Applies again the parts of the current release that someone has deleted. */
enum flow objects_restore_parts(struct context *context);

/* ---- reads.c ---- */

/* Takes from Git's spec what the record's own do not know of what they read. Restarts nothing. */
void reads_note_desired(struct context *context);

/* ---- savepoints.c ---- */

/* The operation has taken one that leaves the job running. */
void savepoints_add_taken(struct context *context, const char *path);
/* Flink's statistics may list a savepoint only some seconds after it was taken. */
void savepoints_note_size(struct context *context);
/* Keeps a snapshot from ever being removed, since a job may be restored from it. Takes NULL. */
void savepoints_protect(struct context *context, const char *path);
void savepoints_set_problem(struct context *context, size_t index, const char *problem);
void savepoints_exempt(struct context *context, size_t index, const char *why);
/* The current release has been given its origin and its claim mode. */
void savepoints_note_start(struct context *context);
/* The current release has ended, and the record has the state that it leaves. */
void savepoints_note_end(struct context *context);
/* The current release is about to be retired, perhaps with its state still unknown. */
void savepoints_note_abandoned(struct context *context);
enum flow savepoints_dispose(struct context *context, size_t index);

/* ---- replicas.c ---- */

struct wanted_count {
    int replicas;
    enum cause cause;
    struct vertex_caps caps;
};

/* Also puts on record what was asked for, and whether that had to be clamped. */
struct wanted_count replicas_note_wanted(struct context *context);
/* A count that has failed stays on record for a while, unless a later operation reaches it. */
void replicas_note_outcome(struct context *context, const struct operation *ended,
                           enum outcome outcome, const char *message);
const char *replicas_describe(const struct context *context, int replicas);

/* ---- pause.c ---- */

/* The operation has just entered its step. */
void pause_enter_step(struct context *context);
/* Flink has reported on the current release's job. */
void pause_follow_job(struct context *context);
/* The pause that goes into the history with the operation; zero if none has ended in it. */
struct pause pause_end_operation(struct context *context);

/* ---- operation.c ---- */

/* A NULL `fact` goes unlogged. */
enum flow operation_enter(struct context *context, enum step step, const char *fact);

enum deadline {
    IN_TIME,
    OVERDUE,
};

/* Looks again by the step's deadline, and moves it once for an agent that was away at that time. */
enum deadline operation_keep_deadline(struct context *context);
/* Keeps the deadline ahead while the operation waits for another's, which has its own. */
void operation_put_off_deadline(struct context *context);
/* Gives the operation the size that its goal means for this graph. True if that is another. */
bool operation_resize(struct context *context, const struct graph *graph);
/* Makes the operation's goal the last good spec, and goes on to STEP_PUBLISH. */
enum flow operation_reach_goal(struct context *context, const char *fact);
void history_add(struct context *context, struct history_entry entry);
void attempt_set_outcome(struct context *context, enum outcome outcome, const char *message);
/* A session cluster's attempt has failed for this job's sake, and waits for a change to it. */
void attempt_blame_job(struct context *context, const struct relative *job);
/* Ends the operation, and gives up any release that it has prepared. */
enum flow operation_end(struct context *context, enum outcome outcome, const char *message);
/* Ends an upgrade that has stopped nothing yet, if the same commit has failed elsewhere. */
enum flow operation_halt_with_wave(struct context *context);
