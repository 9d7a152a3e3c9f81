#include "sync/objects/users.h"

#include "render/spec/uses.h"
#include "sync/live/resources.h"
#include "sync/model/record_codec.h"

const char *object_use_name(struct arena *arena, const char *kind, const char *name)
{
    return arena_printf(arena, "%s/%s", kind, name);
}

void object_uses_add(struct arena *arena, struct texts *uses, const struct cluster_spec *spec)
{
    SCOPED_ARENA(scratch);
    if (spec == NULL) {
        return;
    }
    texts_add(arena, uses, object_use_name(arena, "Namespace", spec->namespace));
    struct object_uses named = spec_uses(&scratch, spec);
    for (size_t i = 0; i < named.count; i++) {
        texts_add(arena, uses, object_use_name(arena, named.items[i].kind, named.items[i].name));
    }
    struct stable_objects own = manifests_list_stable(&scratch, spec);
    for (size_t i = 0; i < own.count; i++) {
        if (text_equal(own.items[i].ref.kind, "ServiceAccount")) {
            texts_add(arena, uses, object_use_name(arena, "ServiceAccount", own.items[i].ref.name));
        }
    }
}

static struct texts uses_of(struct arena *arena, const struct record *record)
{
    const struct cluster_spec *specs[] = {
        record->applied,   record->attempt.spec, record->operation.spec,
        record->next.spec, record->spare.spec,   record->current.spec,
    };
    struct texts uses = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
        if (i == 0 || !spec_equal(specs[i], specs[0])) {
            object_uses_add(arena, &uses, specs[i]);
        }
    }
    return uses;
}

bool object_users_read(struct arena *arena, struct kube *kube, const char *namespace,
                       struct object_users *out, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct cluster_resources resources = {0};
    *out = (struct object_users){0};
    if (resources_list(kube, &scratch, namespace, &resources, error) != KUBE_OK) {
        return false;
    }
    for (size_t i = 0; i < resources.count; i++) {
        SCOPED_ERROR(unreadable);
        const struct cluster_resource *resource = &resources.items[i];
        if (resource->status == NULL) {
            continue;
        }
        const struct record *record = record_decode(arena, resource->status, NULL, 0, &unreadable);
        *ARENA_PUSH(arena, out->items, out->count) = (struct object_user){
            .name = arena_text(arena, resource->id.name),
            .record = record,
            .is_held = resource->resource.overrides.hold.on,
            .uses = record != NULL ? uses_of(arena, record) : (struct texts){0},
        };
    }
    return true;
}

const char *object_users_using(const struct object_users *users, const char *kind, const char *name)
{
    SCOPED_ARENA(scratch);
    const char *use = object_use_name(&scratch, kind, name);
    for (size_t i = 0; i < users->count; i++) {
        if (users->items[i].record == NULL || texts_has(users->items[i].uses, use)) {
            return users->items[i].name;
        }
    }
    return NULL;
}

static bool mounts(const struct record *record, struct object_ref ref)
{
    /* Until the next release is proven, a rollback may bring the last one's spec back. */
    bool may_return = record->operation.kind != OPERATION_NONE || record->needs_rollback;
    const struct release *current = &record->current;
    return ((release_is_live(current) || may_return) &&
            release_pins_original(current, ref.kind, ref.name)) ||
           release_pins_original(&record->next, ref.kind, ref.name) ||
           release_pins_original(&record->spare, ref.kind, ref.name);
}

const char *object_users_mounting(const struct object_users *users, struct object_ref ref)
{
    for (size_t i = 0; i < users->count; i++) {
        if (users->items[i].record == NULL || mounts(users->items[i].record, ref)) {
            return users->items[i].name;
        }
    }
    return NULL;
}

const char *object_users_against_healing(const struct object_users *users, struct texts names)
{
    for (size_t i = 0; i < users->count; i++) {
        const struct object_user *user = &users->items[i];
        const struct cluster_spec *spec =
            user->record != NULL ? record_running_spec(user->record) : NULL;
        if ((names.count == 0 || texts_has(names, user->name)) && spec != NULL &&
            (user->is_held || spec->drift == DRIFT_REPORT)) {
            return user->name;
        }
    }
    return NULL;
}
