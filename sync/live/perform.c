/* Carries out each kind of effect, or hands it to the module that does. */
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "sync/ha/store.h"
#include "sync/io/clock.h"
#include "sync/live/admission.h"
#include "sync/live/gate.h"
#include "sync/live/job_managers.h"
#include "sync/live/owned.h"
#include "sync/live/releases.h"
#include "sync/live/resources.h"
#include "sync/live/revision.h"
#include "sync/live/revision_store.h"

/* Of its pods, a ReplicaSet removes those with the lowest cost first. The default is 0. */
#define ANNOTATION_DELETION_COST "controller.kubernetes.io/pod-deletion-cost"
/* A pod can outlive its mark, so a mark is the time since this, negated: the newest is lowest. */
#define MARKS_COUNT_FROM ((millis)1700000000 * SECOND)

static enum result delete_object(struct world *world, struct cluster_id id, struct object_ref ref,
                                 struct error *error)
{
    const struct kube_type *type = NULL;
    enum kube_result found = kube_find_type(world->kube, ref.api_version, ref.kind, &type, error);
    if (found == KUBE_UNKNOWN_TYPE || (found == KUBE_OK && !owned_type_is_allowed(world, type))) {
        return RESULT_DONE;
    }
    return found == KUBE_OK ? owned_delete(world, id, type, ref.name, error)
                            : resource_write_result(found);
}

static enum result delete_objects(struct world *world, struct cluster_id id,
                                  const struct effect *effect, struct error *error)
{
    struct tally tally = {0};
    for (size_t i = 0; i < effect->object_count; i++) {
        SCOPED_ERROR(problem);
        tally_add(&tally, i, delete_object(world, id, effect->objects[i], &problem), &problem);
    }
    return tally_finish(&tally, error);
}

/* The garbage collector would get to them, but until then they go on making pods. */
static enum result delete_replica_sets(struct world *world, struct cluster_id id, int number,
                                       const char *components, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *selector =
        arena_printf(&scratch, "%s," LABEL_COMPONENT " in (%s)",
                     release_selector(&scratch, id.name, number, NULL), components);
    struct kube_ref ref = {&KUBE_REPLICA_SET, id.namespace, NULL, NULL};
    const struct node *sets = NULL;
    enum kube_result result =
        kube_list_metadata(world->kube, &scratch, ref, selector, &sets, error);
    for (size_t i = 0; result == KUBE_OK && i < list_count(sets); i++) {
        const struct node *metadata = map_get(sets->items[i], "metadata");
        ref.name = map_string(metadata, "name");
        if (metadata != NULL) {
            result = kube_delete(world->kube, ref, map_string(metadata, "uid"), error);
        }
        result = result == KUBE_NOT_FOUND ? KUBE_OK : result;
    }
    return resource_write_result(result);
}

static enum result remove_part(struct world *world, struct cluster_id id, int number,
                               enum release_part part, struct error *error)
{
    SCOPED_ARENA(scratch);
    const struct kube_type *type = release_part_type(part);
    const char *name = release_part_name(&scratch, id.name, number, part);
    bool may_be_submitter =
        part == PART_JOB_MANAGER && cache_find(world->cache, id, type, name) == NULL;
    enum result result = owned_delete(world, id, type, name, error);
    if (result == RESULT_DONE && may_be_submitter) {
        result =
            owned_delete(world, id, type, release_submitter_name(&scratch, id.name, number), error);
    }
    if (result != RESULT_DONE || type != &KUBE_DEPLOYMENT) {
        return result;
    }
    const char *components = part == PART_JOB_MANAGER ? COMPONENT_JOB_MANAGER
                                 "," COMPONENT_SUBMITTER
                                                      : COMPONENT_TASK_MANAGER;
    return delete_replica_sets(world, id, number, components, error);
}

static enum result remove_release(struct world *world, struct cluster_id id,
                                  const struct effect *effect, struct error *error)
{
    /* A JobManager that outlives its TaskManagers may fail its job, and delete its HA data. */
    static const enum release_part order[] = {
        PART_JOB_MANAGER, PART_TASK_MANAGER, PART_SERVICE, PART_CONFIG, PART_GATE,
    };
    enum result result = RESULT_DONE;
    for (size_t i = 0; i < ARRAY_LENGTH(order) && result == RESULT_DONE; i++) {
        if ((effect->parts & BIT(order[i])) != 0) {
            result = remove_part(world, id, effect->number, order[i], error);
        }
    }
    if (result != RESULT_DONE || effect->parts != ALL_PARTS) {
        return result;
    }
    SCOPED_ARENA(scratch);
    struct kube_ref stored = revision_ref(&scratch, id, effect->number);
    result = owned_delete(world, id, stored.type, stored.name, error);
    return result == RESULT_DONE ? resource_write_result(revision_store_remove_unused_jars(
                                       world, id.namespace, error))
                                 : result;
}

static struct node *replicas_patch(struct arena *arena, int count)
{
    struct node *patch = node_map(arena);
    map_set_integer(arena, map_ensure(arena, patch, "spec"), "replicas", count);
    return patch;
}

static enum result set_task_managers(struct world *world, struct cluster_id id,
                                     const struct effect *effect, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *mark =
        arena_printf(&scratch, "%d", (int)((MARKS_COUNT_FROM - clock_now()) / SECOND));
    for (size_t i = 0; i < effect->pod_count; i++) {
        enum result result =
            owned_annotate_pod(world, id, effect->pods[i], ANNOTATION_DELETION_COST, mark, error);
        if (result != RESULT_DONE) {
            return result;
        }
    }
    const char *name = release_part_name(&scratch, id.name, effect->number, PART_TASK_MANAGER);
    return owned_patch(world, id, &KUBE_DEPLOYMENT, name, replicas_patch(&scratch, effect->count),
                       error);
}

static enum result set_scale(struct world *world, struct cluster_id id, const struct effect *effect,
                             struct error *error)
{
    SCOPED_ARENA(scratch);
    return owned_patch(world, id, &KUBE_FLINK_CLUSTER, id.name,
                       replicas_patch(&scratch, effect->count), error);
}

static enum result delete_ha_data(struct world *world, struct cluster_id id,
                                  const struct retired_release *retired, struct error *error)
{
    struct ha_place place = {world->kube, id.namespace, &retired->ha, retired->ha_id};
    return ha_delete(&place, error) ? RESULT_DONE : RESULT_UNKNOWN;
}

static enum result dispatch(struct world *world, struct cluster_id id, const struct effect *effect,
                            struct error *error)
{
    switch (effect->kind) {
    case EFFECT_NONE:
        break;
    case EFFECT_APPLY:
        return owned_apply_all(world, id, effect, error);
    case EFFECT_TRY_PODS:
        return admission_try_pods(world, id, effect, error);
    case EFFECT_DELETE_OBJECTS:
        return delete_objects(world, id, effect, error);
    case EFFECT_REMOVE_RELEASE:
        return remove_release(world, id, effect, error);
    case EFFECT_SET_GATE:
        return gate_write(world, id, effect, error);
    case EFFECT_SET_TASK_MANAGERS:
        return set_task_managers(world, id, effect, error);
    case EFFECT_SET_SCALE:
        return set_scale(world, id, effect, error);
    case EFFECT_STOP_WITH_SAVEPOINT:
    case EFFECT_TAKE_SAVEPOINT:
    case EFFECT_SUBMIT_JOB:
    case EFFECT_TAKE_CHECKPOINT:
    case EFFECT_CANCEL_JOB:
    case EFFECT_SET_REQUIREMENTS:
    case EFFECT_DISPOSE_SAVEPOINT:
        return job_managers_tell(world, id, effect, error);
    case EFFECT_DELETE_HA_DATA:
        return delete_ha_data(world, id, effect->retired, error);
    }
    return RESULT_DONE;
}

enum result world_perform(void *world, struct cluster_id id, const struct effect *effect,
                          struct error *error)
{
    enum result result = dispatch(world, id, effect, error);
    if (result == RESULT_DONE) {
        error_clear(error);
    }
    return result;
}
