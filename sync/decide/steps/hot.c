/*
 * What a hot release does differently. It is a session cluster of its own, which is fully up before
 * the old job stops, and its job is started by submitting the jar. All else is as for any release.
 */
#include "sync/decide/steps/steps.h"

enum flow hot_warm_up(struct context *context)
{
    const struct release *next = &context->record.next;
    if (!next->is_hot) {
        return CONTINUE;
    }
    struct effect trial = {.kind = EFFECT_TRY_JOB, .number = next->number, .release = next};
    const char *failure = receipt_failure(context, &trial);
    if (receipt_rejection(context, &trial) != NULL) {
        return next_release_fail(context,
                                 context_printf(context, "the job's main() failed: %s", failure));
    }
    bool has_slots = context->seen->next_task_managers >= next->replicas;
    if (has_slots && receipt_is_done(context, &trial)) {
        return CONTINUE;
    }
    if (operation_keep_deadline(context) == OVERDUE) {
        return next_release_fail(context,
                                 text_or(failure, "the new TaskManagers did not register in time"));
    }
    if (has_slots) {
        RETURN_IF_DECIDED(decision_emit(context, &trial,
                                        context_printf(context, "release %d is up", next->number),
                                        "try the job's main()"));
    }
    return decision_wait(
        context, context_printf(context, "waiting for release %d to come up", next->number));
}

void hot_reuse_spare(struct context *context)
{
    struct record *record = &context->record;
    const struct release *spare = &record->spare;
    const struct operation *operation = &record->operation;
    if (spare->number == 0 || operation->kind != OPERATION_ROLLBACK) {
        return;
    }
    if (!view_has_ready_job_manager(pods_of_release(context, spare->number)) ||
        !spec_equal(spare->spec, operation->spec) || spare->replicas != operation->replicas) {
        retired_add_release(context, &context->record.spare);
        return;
    }
    /* Flink takes no job id twice. */
    record->next = (struct release){
        .number = spare->number,
        .spec = operation->spec,
        .commit = spare->commit,
        .run.job_id = decision_new_job_id(context),
        .ha_id = spare->ha_id,
        .is_hot = true,
        .has_companion = spare->has_companion,
        .reads = spare->reads,
        .preflight = spare->preflight,
        .first_parallelism = spare->first_parallelism,
        .replicas = operation->replicas,
        .run.parallelism = operation->parallelism,
        .run.checkpoint_interval = spare->run.checkpoint_interval,
    };
    record->spare = (struct release){0};
}
