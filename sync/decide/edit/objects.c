/* Keeping the cluster's objects in Kubernetes as the record says. */
#include "sync/decide/edit/edit.h"

static bool is_recorded(const struct record *record, const struct object_ref *ref)
{
    for (size_t i = 0; i < record->object_count; i++) {
        if (object_ref_equal(&record->objects[i], ref)) {
            return true;
        }
    }
    return false;
}

static void add_copies(const struct context *context, struct stable_objects *wanted,
                       struct object_reads reads)
{
    manifests_add_copies(context->arena, wanted, context->in->id.name, reads);
}

unsigned objects_stages(const struct record *record)
{
    return adoption_is_under_way(&record->adoption) ? BIT(STAGE_SUPPORT) : ALL_STAGES;
}

static struct stable_objects objects_of(const struct context *context,
                                        const struct cluster_spec *spec)
{
    struct stable_objects objects = {0};
    if (spec != NULL) {
        objects = manifests_list_stable(context->arena, spec);
        while (objects.count > 0 && (objects_stages(&context->record) &
                                     BIT(objects.items[objects.count - 1].stage)) == 0) {
            objects.count--;
        }
        add_copies(context, &objects, spec_reads(spec));
    }
    return objects;
}

/* Nothing else may hold the content that a rollback needs. */
static struct stable_objects objects_to_keep(const struct context *context)
{
    const struct record *record = &context->record;
    struct stable_objects objects = objects_of(context, record_running_spec(record));
    add_copies(context, &objects, spec_reads(record->applied));
    add_copies(context, &objects, spec_reads(record->way_back.spec));
    add_copies(context, &objects, record->current.reads);
    return objects;
}

bool objects_lack_copies(const struct context *context, const struct cluster_spec *spec)
{
    struct stable_objects copies = {0};
    add_copies(context, &copies, spec_reads(spec));
    for (size_t i = 0; i < copies.count; i++) {
        if (!is_recorded(&context->record, &copies.items[i].ref)) {
            return true;
        }
    }
    return false;
}

void objects_expect(struct context *context, const struct cluster_spec *spec)
{
    struct record *record = &context->record;
    struct stable_objects wanted = objects_of(context, spec);
    struct object_ref *objects = arena_copy_array(
        context->arena, record->objects, record->object_count, wanted.count, sizeof(*objects));
    record->objects = objects;
    for (size_t i = 0; i < wanted.count; i++) {
        if (!is_recorded(record, &wanted.items[i].ref)) {
            objects[record->object_count++] = wanted.items[i].ref;
        }
    }
    record->objects_stale = true;
    record->objects_problem = NULL;
}

static struct effect deletion_of_unwanted(const struct context *context,
                                          const struct stable_objects *wanted)
{
    const struct record *record = &context->record;
    struct object_ref *unwanted = NULL;
    size_t count = 0;
    for (size_t i = 0; i < record->object_count; i++) {
        if (!manifests_lists(wanted, &record->objects[i]) &&
            change_may_delete(&record->objects[i])) {
            *ARENA_PUSH(context->arena, unwanted, count) = record->objects[i];
        }
    }
    return (struct effect){
        .kind = EFFECT_DELETE_OBJECTS, .objects = unwanted, .object_count = count};
}

static void record_exactly(struct context *context, const struct stable_objects *wanted)
{
    struct record *record = &context->record;
    struct object_ref *objects = ARENA_ARRAY(context->arena, struct object_ref, wanted->count);
    for (size_t i = 0; i < wanted->count; i++) {
        objects[i] = wanted->items[i].ref;
    }
    record->objects = objects;
    record->object_count = wanted->count;
}

enum flow objects_sync(struct context *context)
{
    struct record *record = &context->record;
    if (!record->objects_stale) {
        return CONTINUE;
    }
    const struct cluster_spec *spec = record_running_spec(record);
    struct stable_objects wanted = objects_to_keep(context);
    struct effect deletion = deletion_of_unwanted(context, &wanted);
    struct effect apply = {
        .kind = EFFECT_APPLY,
        .number = record->current.number != 0 ? record->current.number : record->last_release,
        .spec = spec,
        .stages = objects_stages(record),
    };
    bool applied = spec == NULL || receipt_is_done(context, &apply);
    bool deleted = deletion.object_count == 0 || receipt_is_done(context, &deletion);
    if (applied && deleted) {
        record_exactly(context, &wanted);
        record->objects_stale = false;
        record->objects_problem = NULL;
        return CONTINUE;
    }
    const char *problem = applied ? NULL : receipt_failure(context, &apply);
    if (problem == NULL && !deleted) {
        problem = receipt_failure(context, &deletion);
    }
    if (problem != NULL) {
        text_update(&record->objects_problem, problem);
    }
    if (!deleted) {
        RETURN_IF_DECIDED(decision_emit(context, &deletion,
                                        deletion.object_count == 1 ? "an object is no longer wanted"
                                                                   : "objects are no longer wanted",
                                        "delete"));
    }
    return !applied ? decision_emit(context, &apply, NULL, NULL) : CONTINUE;
}

enum flow objects_restore_parts(struct context *context)
{
    const struct release *release = &context->record.current;
    const struct release_view *view = pods_of_current(context);
    struct effect apply = {
        .kind = EFFECT_APPLY, .number = release->number, .release = release, .spec = release->spec};
    const char *missing = NULL;
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        /* A submitter that came again could only wait. */
        bool is_spent = release->spec->session != NULL && part == PART_JOB_MANAGER;
        if (!view->has[part] && spec_has_part(release->spec, part) && !is_spent) {
            apply.parts |= BIT(part);
            missing = spec_part_name(context->arena, release->spec, release->number, part);
        }
    }
    if (release->stage != RELEASE_OPENED || apply.parts == 0) {
        return CONTINUE;
    }
    millis due_at = receipt_next_try(context, &apply);
    if (context->now < due_at) {
        return decision_postpone(context, due_at);
    }
    RETURN_IF_DECIDED(decision_require(context, LOOK_FRESH));
    decision_warning(context, "Healing");
    return decision_emit(context, &apply, context_printf(context, "%s is missing", missing),
                         "apply it again");
}
