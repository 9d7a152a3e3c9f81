/* A spec that was stored without the digests of what it reads takes those that Git has then. */
#include "sync/decide/edit/edit.h"

void reads_note_desired(struct context *context)
{
    struct record *record = &context->record;
    const struct cluster_spec *desired = context->in->desired.spec;
    const struct cluster_spec *running = record_running_spec(record);
    if (spec_equal(record->attempt.spec, desired)) {
        record->attempt.spec = spec_completed_by(context->arena, record->attempt.spec, desired);
    }
    record->applied = spec_completed_by(context->arena, record->applied, desired);
    record->current.spec = spec_completed_by(context->arena, record->current.spec, desired);
    /* The pods stay as they are. The copies are for a rollback to this spec, or its restart. */
    if (record_running_spec(record) != running &&
        objects_lack_copies(context, record_running_spec(record))) {
        objects_expect(context, record_running_spec(record));
        record->epoch++;
    }
}
