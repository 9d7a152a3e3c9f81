/* The record of a cluster that has none: a new one, or one rebuilt from what still runs. */
#include "sync/decide/work.h"

#define NUMBERS_TO_SKIP 10

static void begin_record(struct context *context)
{
    const struct situation *in = context->in;
    struct record *record = &context->record;
    context->out.record = record;
    *record = record_first(in->desired.spec);
    record->agent = in->fleet.agent;

    for (size_t i = 0; i < context->seen->release_count; i++) {
        int number = context->seen->releases[i].number;
        record->last_release = MAX(number, record->last_release);
    }
    record->first_release = record->last_release + 1;
    /* A request that was left on the resource may have been carried out already. */
    if (in->overrides.request.id != NULL) {
        record->answer = (struct request_answer){
            .id = in->overrides.request.id,
            .outcome = OUTCOME_REFUSED,
            .message = "the request is older than the record; ask again",
        };
    }
}

/* A gate that was deleted and applied again is blank, whatever has passed through it. */
static bool may_have_run(const struct release_view *view)
{
    if (!view->has[PART_GATE]) {
        return view->has[PART_JOB_MANAGER];
    }
    bool is_up_before_its_gate = view->gate.warm_pod != NULL ||
                                 (view->stored != NULL && (view->stored->identity.is_hot ||
                                                           view->stored->spec->session != NULL));
    return view->gate.pod_uid != NULL ||
           (view_has_ready_job_manager(view) && !is_up_before_its_gate);
}

/* A gate is opened only after every earlier release has stopped. */
static const struct release_view *last_opened(const struct context *context)
{
    const struct release_view *last = NULL;
    for (size_t i = 0; i < context->seen->release_count; i++) {
        const struct release_view *view = &context->seen->releases[i];
        if (may_have_run(view) && (last == NULL || view->number > last->number)) {
            last = view;
        }
    }
    return last;
}

static bool can_be_adopted(const struct release_view *view)
{
    return view != NULL && view->stored != NULL && view->gate.pod_uid != NULL;
}

/* While it is not known which release is the current one, none that may run a job is touched. */
static void retire_others(struct context *context, const struct release_view *opened)
{
    for (size_t i = 0; i < context->seen->release_count; i++) {
        const struct release_view *view = &context->seen->releases[i];
        struct retired_release retired = retired_from_view(view);
        retired.must_vanish = true;
        if (view != opened && (can_be_adopted(opened) || !may_have_run(view))) {
            retired_add(context, retired);
        }
    }
}

/*
 * A release is stored as it began, and a later commit may have made its job stateful in place. The
 * gate or Git then says so, and the job's state must not be taken for worthless.
 */
static const struct cluster_spec *spec_as_last_run(const struct context *context,
                                                   const struct release_view *view)
{
    const struct cluster_spec *stored = view->stored->spec;
    const struct cluster_spec *in_git = context->in->desired.spec;
    bool gate_keeps_state = view->gate.later != LATER_START && !view->stored->identity.is_hot &&
                            stored->session == NULL && view->gate.state != GATE_CLOSED;
    bool git_keeps_state = in_git != NULL && spec_is_stateful(in_git);
    if (spec_is_stateful(stored) || !(gate_keeps_state || git_keeps_state)) {
        return stored;
    }
    const struct cluster_spec *stateful = spec_made_stateful(context->arena, stored);
    return stateful != NULL ? stateful : stored;
}

/* Whether the live job agrees is found out by following it, as for any release. */
static void adopt(struct context *context, const struct release_view *view)
{
    struct record *record = &context->record;
    const struct stored_release *stored = view->stored;
    const struct cluster_spec *spec = spec_as_last_run(context, view);
    const struct pod_view *pod = view_pod(view, view->gate.pod_uid);
    bool is_proven = view->gate.verified || !spec->job.present;
    record->current = (struct release){
        .number = view->number,
        .spec = spec,
        .commit = stored->commit,
        .run.job_id = text_or(view->gate.job_id, stored->identity.job_id),
        .is_hot = stored->identity.is_hot,
        .has_companion = stored->has_companion,
        .reads = spec_reads(stored->spec),
        .ha_id = text_or(view->gate.ha_id, stored->identity.ha_id),
        .session_release = view->gate.session_release,
        .first_parallelism = stored->identity.parallelism,
        .first_caps = stored->identity.caps,
        .replicas = view->task_manager_replicas > 0 ? view->task_manager_replicas
                                                    : stored->identity.replicas,
        .stage = view->gate.state == GATE_CLOSED ? RELEASE_EVICTING : RELEASE_OPENED,
        .pod_uid = view->gate.pod_uid,
        .run.origin = {.path = view->gate.restore,
                       .is_savepoint = true,
                       .is_claimed = view->gate.claim_mode == MODE_CLAIM},
        .run.claim_mode = view->gate.claim_mode,
        .run.awaits_main = stored->has_companion,
        .run.progress = view->gate.verified ? RUN_VERIFIED : RUN_MAY_EXIST,
        .never_started = pod != NULL && pod->never_started,

        .proven = is_proven,
        .may_rerun = view->gate.later == LATER_START && spec->ha.type == HA_NONE,
        .run.checkpoint_interval = spec->checkpoints.interval,
        .run.failure = view->gate.state == GATE_CLOSED ? "it was being taken down" : NULL,
    };
    record->state.kind = view->gate.restore != NULL ? STATE_SAVED : STATE_EMPTY;
    record->state.point = record->current.run.origin;
    record->applied = spec;
    record->applied_commit = stored->commit;
    record->applied_replicas = record->current.replicas;
    record->session_ha_id = spec->job.present ? NULL : stored->identity.ha_id;
    record->savepoint_tried_at = context->now;
    /* No other release can have a job now, so any that turns up late may be cleared away. */
    record->first_release = 1;
    nonces_raise(&record->nonces, spec);
    /* What the stable objects should be is for Git's spec to say, once it has been compared. */
    objects_expect(context, spec);
    record->objects_stale = false;
}

static void doubt_everything(struct context *context)
{
    context->record.state = (struct job_state){
        .kind = STATE_UNKNOWN,
        .doubt = context_printf(context, "this cluster has run before, but its record is lost. %s",
                                state_advice_to_restore(context)),
    };
}

static enum flow rebuild(struct context *context)
{
    const struct release_view *opened = last_opened(context);
    begin_record(context);
    /* The lost record may have given out numbers whose objects are still on their way. */
    context->record.last_release += NUMBERS_TO_SKIP;
    retire_others(context, opened);
    decision_warning(context, "RecordLost");
    if (can_be_adopted(opened)) {
        adopt(context, opened);
        context->record.phase = PHASE_STARTING;
        context->record.message = "checking the job against the rebuilt record";
        return decision_log(context, "the cluster runs, and has no record",
                            context_printf(context, "rebuild it from release %d", opened->number));
    }
    doubt_everything(context);
    return decision_log(context, "the cluster has left traces, and has no record",
                        "begin a record that trusts none of them");
}

enum flow first_record_make(struct context *context)
{
    const struct situation *in = context->in;
    enum seen_record seen = in->memory.seen_record;
    bool is_wanted = in->desired.desire == DESIRE_PRESENT;
    if (!is_wanted && seen == SEEN_NO_RECORD) {
        return DECIDED;
    }
    /* A cache that has seen a record go, or was stopped, may be behind on everything else. */
    bool may_be_behind = seen != SEEN_NO_RECORD || in->memory.was_held_up;
    if (may_be_behind) {
        RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
    }
    bool has_workloads = context->seen->release_count > 0;
    if (has_workloads ||
        (is_wanted && (context->seen->has_front || seen == SEEN_RECORD_WITH_STATE))) {
        RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH | LOOK_STORED));
        return rebuild(context);
    }
    if (!is_wanted) {
        return DECIDED;
    }
    begin_record(context);
    return CONTINUE;
}
