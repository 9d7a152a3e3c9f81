#include "sync/objects/users.h"

#include "sync/io/task.h"
#include "sync/live/resources.h"
#include "sync/model/record_codec.h"
#include "sync/objects/goal.h"

struct user_list {
    const struct object_user **items;
    size_t count;
};

static void index_uses(struct arena *arena, struct object_users *users,
                       const struct object_user *user)
{
    const struct record *record = user->record;
    const struct cluster_spec *specs[] = {
        record->applied,   record->attempt.spec, record->operation.spec,
        record->next.spec, record->current.spec,
    };
    SCOPED_ARENA(scratch);
    struct texts uses = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(specs); i++) {
        if (i == 0 || !spec_equal(specs[i], specs[0])) {
            object_uses_add(&scratch, &uses, specs[i]);
        }
    }
    for (size_t i = 0; i < uses.count; i++) {
        struct user_list *list = table_get(&users->by_use, uses.items[i]);
        if (list == NULL) {
            list = ARENA_NEW(arena, struct user_list);
            table_put(&users->by_use, uses.items[i], list);
        }
        *ARENA_PUSH(arena, list->items, list->count) = user;
    }
}

const struct object_users *object_users_read(struct arena *arena, struct kube *kube,
                                             const char *namespace, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct cluster_resources resources = {0};
    if (resources_list(kube, &scratch, namespace, &resources, error) != KUBE_OK) {
        return NULL;
    }
    struct object_users *users = ARENA_NEW(arena, struct object_users);
    users->items = ARENA_ARRAY(arena, struct object_user, resources.count + 1);
    table_defer_release(arena, &users->by_use);
    for (size_t i = 0; i < resources.count; i++) {
        SCOPED_ERROR(unreadable);
        const struct cluster_resource *resource = &resources.items[i];
        if (resource->status == NULL) {
            continue;
        }
        struct object_user *user = &users->items[users->count++];
        user->name = arena_text(arena, resource->id.name);
        user->record = record_decode(arena, resource->status, NULL, 0, &unreadable);
        user->is_held = resource->resource.overrides.hold.on;
        if (user->record != NULL) {
            index_uses(arena, users, user);
        } else {
            users->unreadable = text_or(users->unreadable, user->name);
        }
        (void)task_sleep(0);
    }
    return users;
}

static struct user_list users_of(const struct object_users *users, const char *kind,
                                 const char *name)
{
    SCOPED_ARENA(scratch);
    const struct user_list *list = table_get(&users->by_use, object_use_name(&scratch, kind, name));
    return list != NULL ? *list : (struct user_list){0};
}

const char *object_users_using(const struct object_users *users, const char *kind, const char *name)
{
    struct user_list list = users_of(users, kind, name);
    return list.count > 0 ? list.items[0]->name : users->unreadable;
}

static bool mounts(const struct record *record, struct object_ref ref)
{
    /* Until the next release is proven, a rollback may bring the last one's spec back. */
    bool may_return = record->operation.kind != OPERATION_NONE || record->needs_rollback;
    const struct release *current = &record->current;
    return ((release_is_live(current) || may_return) &&
            release_pins_original(current, ref.kind, ref.name)) ||
           release_pins_original(&record->next, ref.kind, ref.name);
}

/* To wait for a release that mounts the original as well would be to wait for ever. */
static bool will_get_copy(const struct object_user *user, const struct object_goal *goal,
                          const char *namespace, struct object_ref ref)
{
    const struct cluster_spec *spec = record_running_spec(user->record);
    for (size_t i = 0; i < goal->cluster_count; i++) {
        const struct catalog_cluster *cluster = &goal->clusters[i];
        if (cluster->spec != NULL && text_equal(cluster->name, user->name) &&
            text_equal(cluster->namespace, namespace)) {
            spec = cluster->spec;
        }
    }
    const struct object_read *read = reads_find(spec_reads(spec), ref.kind, ref.name);
    /* A plan has no keyed digest, and a read that is not known may turn out to be copied. */
    return read == NULL || (read_is_in_git(read) && (read->digest != NULL || !read->is_bound));
}

const char *object_users_mounting(const struct object_users *users, const struct object_goal *goal,
                                  const char *namespace, struct object_ref ref)
{
    struct user_list list = users_of(users, ref.kind, ref.name);
    for (size_t i = 0; i < list.count; i++) {
        if (mounts(list.items[i]->record, ref) &&
            will_get_copy(list.items[i], goal, namespace, ref)) {
            return list.items[i]->name;
        }
    }
    return users->unreadable;
}

const char *object_users_against_healing(const struct object_users *users, struct texts names)
{
    for (size_t i = 0; i < users->count; i++) {
        const struct object_user *user = &users->items[i];
        const struct cluster_spec *spec =
            user->record != NULL ? record_running_spec(user->record) : NULL;
        if (spec != NULL && (user->is_held || spec->drift == DRIFT_REPORT) &&
            (names.count == 0 || texts_has(names, user->name))) {
            return user->name;
        }
    }
    return NULL;
}
