#include "sync/live/releases.h"

#include <stdlib.h>
#include <string.h>

#include "render/base/text.h"

const struct kube_type *release_part_type(enum release_part part)
{
    static const struct kube_type *const types[PART_COUNT] = {
        [PART_CONFIG] = &KUBE_CONFIG_MAP,       [PART_GATE] = &KUBE_CONFIG_MAP,
        [PART_SERVICE] = &KUBE_SERVICE,         [PART_JOB_MANAGER] = &KUBE_DEPLOYMENT,
        [PART_TASK_MANAGER] = &KUBE_DEPLOYMENT,
    };
    return types[part];
}

static int compare_objects(const void *left, const void *right)
{
    const struct summary *first = *(const struct summary *const *)left;
    const struct summary *second = *(const struct summary *const *)right;
    if (first->release != second->release) {
        return first->release < second->release ? -1 : 1;
    }
    return strcmp(first->name, second->name);
}

/* PART_COUNT if it is none of them. */
static enum release_part part_of(struct cluster_id id, const struct summary *object)
{
    SCOPED_ARENA(scratch);
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        if (release_part_type(part) == object->type &&
            text_equal(object->name, release_part_name(&scratch, id.name, object->release, part))) {
            return part;
        }
    }
    bool is_submitter =
        object->type == &KUBE_DEPLOYMENT &&
        text_equal(object->name, release_submitter_name(&scratch, id.name, object->release));
    return is_submitter ? PART_JOB_MANAGER : PART_COUNT;
}

static void add_part(struct release_view *view, enum release_part part,
                     const struct summary *object)
{
    view->has[part] = true;
    if (view->problem == NULL) {
        view->problem = object->problem;
    }
    if (part == PART_TASK_MANAGER) {
        view->task_manager_replicas = object->replicas;
    }
    if (part == PART_GATE) {
        view->gate = object->gate;
        view->gate_version = object->version;
    }
}

void releases_describe(struct arena *arena, struct cluster_id id, struct summaries objects,
                       struct observed *out)
{
    if (objects.count > 0) {
        qsort(objects.items, objects.count, sizeof(*objects.items), compare_objects);
    }
    const char *front = arena_printf(arena, "%s-rest", id.name);
    struct release_view *views = NULL;
    size_t count = 0;
    struct pod_view *pods = NULL;
    for (size_t i = 0; i < objects.count; i++) {
        const struct summary *object = objects.items[i];
        if (object->type == &KUBE_SERVICE && text_equal(object->name, front)) {
            out->has_front = true;
            out->front_release = object->selects_release;
            continue;
        }
        if (object->release == 0 || object->pod_has_ended) {
            continue;
        }
        if (count == 0 || views[count - 1].number != object->release) {
            ARENA_PUSH(arena, views, count)->number = object->release;
        }
        struct release_view *view = &views[count - 1];
        enum release_part part = part_of(id, object);
        if (part != PART_COUNT) {
            add_part(view, part, object);
        } else if (object->type == &KUBE_REPLICA_SET) {
            view->has_replica_sets = true;
        } else if (object->type == &KUBE_POD) {
            *ARENA_PUSH(arena, pods, view->pod_count) = object->pod;
            view->pods = pods;
        }
    }
    out->releases = views;
    out->release_count = count;
}
