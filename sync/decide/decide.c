#include "sync/decide/decide.h"

#include <string.h>

#include "render/base/text.h"
#include "sync/decide/attempt.h"
#include "sync/decide/count.h"
#include "sync/decide/drift.h"
#include "sync/decide/first_record.h"
#include "sync/decide/health.h"
#include "sync/decide/hot.h"
#include "sync/decide/objects.h"
#include "sync/decide/operation.h"
#include "sync/decide/requests.h"
#include "sync/decide/retire.h"
#include "sync/decide/savepoints.h"
#include "sync/decide/sight.h"
#include "sync/decide/steps.h"
#include "sync/decide/summary.h"
#include "sync/decide/track.h"

#define HEALTH_POLL (10 * SECOND)
#define DORMANT_POLL (30 * SECOND)

/* Goes back to the last good spec, if the agent has left it and reached no other. */
static bool roll_back(struct context *context)
{
    struct record *record = context->record;
    const struct release *release = &record->current;
    if (!record->owes_start) {
        return false;
    }
    if (release->proven && is_live(release)) {
        /* A stop was given up on. Whether it took effect shows in time. */
        record->owes_start = !job_is_up(context) || release->stop_folder != NULL;
        return false;
    }
    if (release->ending == ENDING_FINISHED || record->applied == NULL) {
        record->owes_start = false;
        return false;
    }
    if (why_blocked(context, record->applied) != NULL) {
        return false;
    }
    struct operation operation = return_to_applied(context, OPERATION_ROLLBACK, CAUSE_FAILURE);
    operation.summary = words(context, "back to the last good spec, of commit %.7s",
                              text_or(record->applied_commit, "unknown"));
    return begin_operation(context, operation);
}

/* Between operations: the first of these that has something to do makes the decision. */
static bool choose_work(struct context *context)
{
    const struct record *record = context->record;
    note_desired(context);
    if (!record->owes_start || record->state.kind == STATE_UNKNOWN) {
        retire_spare(context);
    }
    if (take_request(context)) {
        return true;
    }
    if (context->in->wishes.hold.on) {
        return roll_back(context) || remove_retired(context) || follow_count(context);
    }
    if (accept_latecomer(context) || pursue_attempt(context) || roll_back(context)) {
        return true;
    }
    /* While the state is in doubt, old HA data may be what someone needs to find it. */
    bool is_in_doubt = record->state.kind == STATE_UNKNOWN && record->applied != NULL &&
                       spec_is_stateful(record->applied);
    if (is_in_doubt ? remove_retired(context) : clear_retired(context)) {
        return true;
    }
    return sync_stable_objects(context) || recover(context) || heal_objects(context) ||
           follow_count(context) || heal_findings(context) || keep_savepoints(context);
}

/* The attempt is judged before the work that settles these, so it is judged again at once. */
static void work_between_operations(struct context *context)
{
    const struct record *record = context->record;
    bool had_stale_objects = record->objects_stale;
    bool owed_start = record->owes_start;
    choose_work(context);
    if ((had_stale_objects && !record->objects_stale) || (owed_start && !record->owes_start)) {
        look_again_by(context, context->now);
    }
}

/* There is no job to ask about, and the watches tell of whatever else changes. */
static bool is_dormant(const struct record *record)
{
    return record != NULL && record->phase == PHASE_SUSPENDED && record->retired_count == 0 &&
           record->attempt.outcome == OUTCOME_SUCCEEDED && !record->objects_stale;
}

void decide(struct arena *arena, const struct situation *situation, struct decision *out)
{
    memset(out, 0, sizeof(*out));
    out->look_again_at =
        situation->now + (is_dormant(situation->record) ? DORMANT_POLL : HEALTH_POLL);
    struct context context = {
        .arena = arena,
        .in = situation,
        .seen = &situation->observed,
        .job = &situation->observed.flink.job,
        .out = out,
        .record = &out->record,
        .now = situation->now,
        .entropy = situation->entropy,
    };
    if (situation->record != NULL) {
        out->has_record = true;
        memcpy(&out->record, situation->record, sizeof(out->record));
    } else if (make_first_record(&context)) {
        return;
    }

    if (!track_release(&context) && !report_drift(&context)) {
        if (out->record.operation.kind != OPERATION_NONE) {
            continue_operation(&context);
        } else {
            work_between_operations(&context);
        }
    }
    if (out->wanted_looks == 0) {
        summarise(&context);
        answer_from_attempt(&context);
    }
}
