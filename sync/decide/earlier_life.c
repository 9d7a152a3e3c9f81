#include "sync/decide/earlier_life.h"

#include "render/base/buffer.h"
#include "render/base/text.h"
#include "sync/decide/context.h"
#include "sync/decide/sight.h"

bool knows_of_no_job(const struct record *record)
{
    return record == NULL || (record->state.kind == STATE_NEVER_RAN && !is_live(&record->current));
}

void heed_earlier_life(struct context *context)
{
    const struct earlier_life *life = &context->in->fleet.earlier_life;
    if (life->kind != EARLIER_LIFE_FOUND) {
        return;
    }
    const char *restore = command(context, "restore");
    const char *folder = life->checkpoint_folder;
    SCOPED_BUFFER(doubt);
    buffer_add(&doubt, "the state ref says that this cluster has run before. ");
    if (life->point.path != NULL) {
        buffer_printf(&doubt, "To go on from its last recorded %s, run \"%s --from %s\". ",
                      life->point.is_savepoint ? "savepoint" : "checkpoint", restore,
                      text_for_shell(context->arena, life->point.path));
    }
    if (folder != NULL) {
        buffer_printf(&doubt,
                      "%s the highest chk-N with a _metadata file in %s, if there is one, and run "
                      "\"%s --from %s/chk-N\". ",
                      life->point.path != NULL ? "For newer state, find" : "Find", folder, restore,
                      text_for_shell(context->arena, folder));
    } else if (life->point.path == NULL) {
        buffer_printf(&doubt, "Find its newest state and run \"%s --from PATH\". ", restore);
    }
    buffer_printf(&doubt, "To start without state, run \"%s --empty\"", restore);
    context->record->state = (struct job_state){
        .kind = STATE_UNKNOWN,
        .doubt = buffer_copy_to(&doubt, context->arena),
    };
}
