#include "render/base/text.h"
#include "render/mask/mask.h"
#include "render/spec/secrets.h"
#include "sync/io/task.h"
#include "sync/live/apply_copy.h"
#include "sync/live/resources.h"
#include "sync/live/revision.h"
#include "sync/live/revision_store.h"

#define MAX_AT_ONCE 4

struct application {
    struct arena *arena;
    struct world *world;
    struct cluster_id id;
    const struct effect *effect;
    unsigned parts;
    struct stable_objects stable;
    const struct node *stable_manifests;
    struct node *batch; /* the manifests that are being applied */
    bool is_copying;
    size_t applied_before;
    struct tally tally;
};

static enum result apply_manifest(struct application *application, const struct node *manifest,
                                  struct error *error)
{
    const struct kube_type *type = NULL;
    enum kube_result found =
        kube_find_type(application->world->kube, map_string(manifest, "apiVersion"),
                       map_string(manifest, "kind"), &type, error);
    if (found != KUBE_OK) {
        return resource_write_result(found);
    }
    if (!owned_type_is_allowed(application->world, type)) {
        error_set(error,
                  "a %s belongs to no namespace; the agent applies one only with "
                  "--allow-cluster-scoped %s",
                  type->kind, type->kind);
        return RESULT_REJECTED;
    }
    if (application->effect->heals && secret_stub_seal(manifest) == NULL) {
        enum result claimed =
            owned_claim_additions(application->world, application->id, type, manifest, error);
        if (claimed != RESULT_DONE) {
            return claimed;
        }
    }
    if (application->is_copying) {
        return owned_apply_copy(application->world, application->id, type, manifest, error);
    }
    if (manifest_is_secret(manifest)) {
        return owned_apply_secret(application->world, application->id, application->effect, type,
                                  manifest, error);
    }
    return owned_apply_original(application->world, application->id, application->effect->spec,
                                type, manifest, error);
}

static void apply_batch_item(void *context, size_t index)
{
    struct application *application = context;
    SCOPED_ERROR(error);
    enum result result = apply_manifest(application, list_at(application->batch, index), &error);
    tally_add(&application->tally, application->applied_before + index, result, &error);
}

static void apply_batch(struct application *application)
{
    size_t count = list_count(application->batch);
    task_for_each(count, MAX_AT_ONCE, apply_batch_item, application);
    application->applied_before += count;
    application->batch = node_list(application->arena);
}

static bool is_wanted(const struct effect *effect, const struct object_ref *ref)
{
    for (size_t i = 0; i < effect->object_count; i++) {
        if (text_equal(effect->objects[i].kind, ref->kind) &&
            text_equal(effect->objects[i].name, ref->name)) {
            return true;
        }
    }
    return !effect->heals;
}

/* The next release reads a copy, so the original can wait until the running one has stopped. */
static bool must_wait(const struct effect *effect, const struct object_ref *ref)
{
    return effect->running != NULL &&
           read_is_copied(reads_find(spec_reads(effect->spec), ref->kind, ref->name)) &&
           release_pins_original(effect->running, ref->kind, ref->name);
}

static void apply_copies(struct application *application)
{
    const struct effect *effect = application->effect;
    struct object_reads reads = spec_reads(effect->spec);
    for (size_t i = 0; (effect->stages & BIT(STAGE_SUPPORT)) != 0 && i < reads.count; i++) {
        if (!read_is_copied(&reads.items[i])) {
            continue;
        }
        struct object_ref ref =
            manifests_copy_ref(application->arena, application->id.name, &reads.items[i]);
        if (is_wanted(effect, &ref)) {
            list_add(application->arena, application->batch,
                     manifests_render_copy(application->arena, effect->spec, &reads.items[i]));
        }
    }
    application->is_copying = true;
    apply_batch(application);
    application->is_copying = false;
}

/* The server lets only those bind a Role who hold its rights, and so needs the Role first. */
static void apply_stage(struct application *application, enum object_stage stage)
{
    if ((application->effect->stages & BIT(stage)) == 0) {
        return;
    }
    for (int bindings = 0; bindings <= 1; bindings++) {
        for (size_t i = 0; i < application->stable.count; i++) {
            struct node *manifest = list_at(application->stable_manifests, i);
            if (application->stable.items[i].stage == stage &&
                is_wanted(application->effect, &application->stable.items[i].ref) &&
                !must_wait(application->effect, &application->stable.items[i].ref) &&
                text_equal(map_string(manifest, "kind"), "RoleBinding") == bindings) {
                list_add(application->arena, application->batch, manifest);
            }
        }
        apply_batch(application);
    }
}

/*
 * Gives the release as it is stored. A new one is stored now; one that is being healed and was lost
 * is rendered again. A ControllerRevision's data cannot change, so this is no apply.
 */
static enum result load_revision(struct application *application, struct node **out,
                                 struct error *error)
{
    struct arena *arena = application->arena;
    const struct release *release = application->effect->release;
    struct kube_ref ref = revision_ref(arena, application->id, release->number);
    enum kube_result result = KUBE_CONFLICT;
    if (application->effect->parts == ALL_PARTS) {
        *out = revision_new(arena, application->id, release);
        result = revision_store_create(application->world, arena, ref, *out, error);
    }
    if (result != KUBE_CONFLICT) {
        return resource_write_result(result);
    }
    result = revision_store_get(application->world, arena, ref, out, error);
    if (result == KUBE_NOT_FOUND && release->is_hot) {
        error_set(error,
                  "it is gone, and only it held the manifests of this hot release; run \"%s\"",
                  cluster_command(arena, application->id, "restart"));
        return RESULT_REJECTED;
    }
    if (result == KUBE_NOT_FOUND) {
        *out = revision_new(arena, application->id, release);
        /* Today's pods may need what only today's configuration holds. */
        application->parts |= BIT(PART_CONFIG);
        return RESULT_DONE;
    }
    if (result == KUBE_OK && !(owned_by(*out, application->id) && revision_is_of(*out, release))) {
        error_set(error, "it exists and does not hold this release; delete it");
        return RESULT_REJECTED;
    }
    return resource_write_result(result);
}

static void apply_parts(struct application *application, const struct node *revision,
                        unsigned parts)
{
    const struct release *release = application->effect->release;
    struct release_identity identity = revision_identity(release);
    for (enum release_part part = 0; part < PART_COUNT; part++) {
        if ((application->parts & parts & BIT(part)) == 0 || !spec_has_part(release->spec, part)) {
            continue;
        }
        struct node *manifest =
            revision_part(application->arena, revision, part, release->replicas);
        if (manifest == NULL) {
            manifest = manifests_release_part(application->arena, release->spec, &identity, part);
        }
        list_add(application->arena, application->batch, manifest);
    }
    apply_batch(application);
}

static void apply_release(struct application *application)
{
    SCOPED_ERROR(error);
    struct node *revision = NULL;
    enum result result = load_revision(application, &revision, &error);
    if (result != RESULT_DONE) {
        struct kube_ref ref =
            revision_ref(application->arena, application->id, application->effect->release->number);
        error_wrap(&error, "%s %s", ref.type->kind, ref.name);
        tally_add(&application->tally, application->applied_before++, result, &error);
        return;
    }
    /*
     * A pod that finds no ConfigMap to mount is tried again only after a pause. And one that
     * mounted someone else's could start without its gate.
     */
    unsigned workloads = BIT(PART_JOB_MANAGER) | BIT(PART_TASK_MANAGER);
    apply_parts(application, revision, ~workloads);
    if (application->tally.failures == 0) {
        apply_parts(application, revision, workloads);
    }
}

enum result owned_apply_all(struct world *world, struct cluster_id id, const struct effect *effect,
                            struct error *error)
{
    SCOPED_ARENA(arena);
    struct application application = {.arena = &arena,
                                      .world = world,
                                      .id = id,
                                      .effect = effect,
                                      .parts = effect->parts,
                                      .batch = node_list(&arena)};
    if (effect->stages != 0) {
        application.stable = manifests_list_stable(&arena, effect->spec);
        application.stable_manifests =
            manifests_render_stable(&arena, effect->spec, effect->number);
    }
    apply_copies(&application);
    apply_stage(&application, STAGE_SUPPORT);
    /* A clash of the stable names keeps a new release from being made, but none from being healed.
     */
    if (!effect->heals) {
        apply_stage(&application, STAGE_FRONT);
    }
    if (effect->parts != 0 && application.tally.failures == 0) {
        apply_release(&application);
    }
    if (effect->heals) {
        apply_stage(&application, STAGE_FRONT);
    }
    apply_stage(&application, STAGE_AUTOSCALER);
    return tally_finish(&application.tally, error);
}
