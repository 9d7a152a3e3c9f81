/*
 * Following a job on a session cluster. It has no pods of its own to take away, so it has ended
 * only when Flink says so, or when nothing is left that could run it or recover it.
 */
#include "sync/decide/track/track.h"

#define RECOVERY_TAKES MINUTE

static const struct record *sessions_record(const struct context *context)
{
    const struct relative *session =
        relatives_find(context->in->fleet.sessions, context->record.current.spec->session);
    return session != NULL ? session->record : NULL;
}

static bool has_ha_id(const struct release *release, const char *ha_id)
{
    return release->number != 0 && text_equal(release->ha_id, ha_id);
}

/* The record says what can come again, and the look says what is there. */
static bool session_is_gone(const struct context *context)
{
    const struct release *release = &context->record.current;
    const struct relative *relative =
        relatives_find(context->in->fleet.sessions, release->spec->session);
    if (release->spec->ha.type == HA_NONE) {
        return view_is_gone(pods_of_job_managers(context));
    }
    if (relative == NULL || (relative->record == NULL && relative->desire != DESIRE_ABSENT)) {
        return false;
    }
    const struct record *session =
        relative->record != NULL ? relative->record : &(struct record){0};
    if (text_equal(session->session_ha_id, release->ha_id) ||
        has_ha_id(&session->current, release->ha_id) || has_ha_id(&session->next, release->ha_id)) {
        return false;
    }
    for (size_t i = 0; i < context->seen->session_release_count; i++) {
        const struct release_view *view = &context->seen->session_releases[i];
        if (view->number != session->current.number && view->number != session->next.number &&
            !view_is_gone(view)) {
            return false;
        }
    }
    return true;
}

/* A later release of the cluster that has the same HA id recovers the job. */
static enum flow follow_session(struct context *context)
{
    struct release *release = &context->record.current;
    const struct record *session = sessions_record(context);
    if (session == NULL || !release_is_open(&session->current) ||
        !has_ha_id(&session->current, release->ha_id) ||
        session->current.number <= release->session_release) {
        return CONTINUE;
    }
    release->session_release = session->current.number;
    release->spec = spec_on_session(context->arena, release->spec, session->current.spec);
    release->run.missing_since = 0;
    return decision_log(context,
                        context_printf(context, "release %d of %s has its HA data",
                                       release->session_release, release->spec->session),
                        "look for the job there");
}

/* A container that restarted before it saw its opening still runs main(), so only a pod's end is
 * proof. */
static bool submitter_is_spent(const struct context *context)
{
    const struct release *release = &context->record.current;
    const struct pod_view *pod = view_pod(pods_of_current(context), release->pod_uid);
    return pod == NULL || (release->stage == RELEASE_OPENED &&
                           (!pod->running || pod->restarts > release->pod_restarts));
}

/* Its tasks outlive a JobManager that has restarted, and a submission outlives its submitter. */
static enum flow time_absence(struct context *context)
{
    const struct release *release = &context->record.current;
    struct job_run *run = &context->record.current.run;
    decision_poll(context);
    if (!context->seen->flink.answered || (!release->proven && !submitter_is_spent(context))) {
        run->missing_since = 0;
    } else if (run->missing_since < context->in->memory.awake_since) {
        RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
        run->missing_since = context->now;
    }
    return CONTINUE;
}

static bool has_long_been_absent(const struct context *context)
{
    const struct release *release = &context->record.current;
    return release->run.missing_since != 0 &&
           context->now >= release->run.missing_since + release->spec->heartbeat_timeout;
}

/* A submitter that has lost its reply may have been heard, so the job gets its time to show. */
static enum flow follow_submission(struct context *context)
{
    struct release *release = &context->record.current;
    const struct pod_view *pod = view_pod(pods_of_current(context), release->pod_uid);
    bool never_started = pod != NULL && pod->never_started;
    RETURN_IF_DECIDED(time_absence(context));
    if (!never_started && !has_long_been_absent(context)) {
        return gate_keep(context);
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
    release->never_started = never_started;
    return evict_begin(context,
                       context_explain(context,
                                       never_started ? "the job was not submitted"
                                                     : "the submitter ended, and Flink has no job",
                                       pod != NULL ? pod->cause : NULL));
}

static void note_silence(struct context *context)
{
    if (context->seen->flink.answered) {
        return;
    }
    context->record.current.run.missing_since = 0;
    if (pods_of_current(context)->gate.pod_uid != NULL) {
        run_reach(&context->record.current.run, RUN_MAY_EXIST);
    }
}

enum flow session_job_follow_unknown(struct context *context)
{
    struct release *release = &context->record.current;
    note_silence(context);
    RETURN_IF_DECIDED(follow_session(context));
    if (session_is_gone(context)) {
        RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
        context->record.carry.is_away |= release->proven;
        return evict_lost(context, context_printf(context, "its session cluster %s went down",
                                                  release->spec->session));
    }
    if (release->run.progress < RUN_HAD_TASKS &&
        !view_gate_has_started(pods_of_current(context), release)) {
        return follow_submission(context);
    }
    return context->seen->flink.answered ? evict_if_forgotten(context) : CONTINUE;
}

static enum flow await_absence(struct context *context)
{
    struct release *release = &context->record.current;
    struct job_run *run = &release->run;
    bool has_store = release->spec->ha.type != HA_NONE;
    if (!has_long_been_absent(context)) {
        return CONTINUE;
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH | (has_store ? LOOK_HA : 0)));
    if (has_store && (!context->seen->ha.answered || context->seen->ha.has_job)) {
        return CONTINUE;
    }
    if (run->progress < RUN_HAD_TASKS) {
        context->record.abandoned_job = run->job_id;
    }
    return settle_without_report(context);
}

enum flow session_job_evict(struct context *context)
{
    struct release *release = &context->record.current;
    note_silence(context);
    RETURN_IF_DECIDED(gate_close(context));
    if (job_is_known(context)) {
        RETURN_IF_DECIDED(track_run(context));
        struct effect cancel = job_effect(context, EFFECT_CANCEL_JOB);
        decision_poll(context);
        /* Cancelled before it has its graph back, a job that was recovered shows no checkpoints. */
        bool is_recovering = context->job->tasks == 0 && job_may_have_run(context) &&
                             context->job->flink_now < context->job->started_at + RECOVERY_TAKES;
        return context->job->status == JOB_CANCELLING || job_has_ended(context) || is_recovering
                   ? CONTINUE
                   : decision_emit(context, &cancel, "the job has been given up", "cancel it");
    }
    RETURN_IF_DECIDED(follow_session(context));
    RETURN_IF_DECIDED(time_absence(context));
    if (!view_is_gone(pods_of_current(context))) {
        return evict_pods(context);
    }
    if (!release->never_started && !session_is_gone(context)) {
        return await_absence(context);
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
    return settle_without_report(context);
}

enum flow session_job_tidy(struct context *context)
{
    struct record *record = &context->record;
    const struct release *release = &record->current;
    if (record->abandoned_job != NULL &&
        text_equal(context->seen->flink.stray_job, record->abandoned_job)) {
        struct release *stray = ARENA_NEW(context->arena, struct release);
        *stray = *release;
        stray->run.job_id = record->abandoned_job;
        struct effect cancel = {.kind = EFFECT_CANCEL_JOB, .release = stray};
        RETURN_IF_DECIDED(decision_emit(
            context, &cancel, "a submission that was given up has come through", "cancel it"));
    }
    if (!release->proven || !pods_of_current(context)->has[PART_JOB_MANAGER]) {
        return CONTINUE;
    }
    struct effect removal = {
        .kind = EFFECT_REMOVE_RELEASE, .number = release->number, .parts = BIT(PART_JOB_MANAGER)};
    return decision_emit(context, &removal, "the job no longer needs its submitter", "remove that");
}
