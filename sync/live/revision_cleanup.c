/*
 * A ControllerRevision's data cannot change, so one is deleted and made again. A clean copy stands
 * in meanwhile: a lost record is rebuilt from it as well, and whoever finds it finishes the work.
 */
#include <stdlib.h>

#include "render/spec/secrets.h"
#include "sync/io/clock.h"
#include "sync/io/log.h"
#include "sync/io/task.h"
#include "sync/live/owned.h"
#include "sync/live/revision.h"

#define COPY_SUFFIX "-copy"
/* A cluster of 0.1.0's may arrive later, from a backup or from another agent. */
#define CENSUS_HOLDS (10 * SECOND)
#define RETRY_AFTER MINUTE
#define NEVER INT64_MAX

struct cleanup {
    struct kube *kube;
    struct arena *arena;
    struct cluster_id id;
    struct node *found; /* a list */
};

/* Of a namespace's revisions that may hold a Secret. */
struct census {
    struct semaphore turn;
    millis holds_until;
    bool found_none;
};

static void collect(void *context, const struct node *revision)
{
    struct cleanup *cleanup = context;
    if (secrets_in_stored_text(node_string_at(revision, "data.spec")) ||
        text_ends_with(node_string_at(revision, "metadata.name"), COPY_SUFFIX)) {
        list_add(cleanup->arena, cleanup->found, node_copy(cleanup->arena, revision));
    }
}

static bool create(const struct cleanup *cleanup, struct kube_ref ref, const struct node *model,
                   struct error *error)
{
    struct node *revision = kube_new_object(cleanup->arena, ref);
    map_set(cleanup->arena, map_get(revision, "metadata"), "labels",
            node_find(model, "metadata.labels"));
    map_set(cleanup->arena, revision, "revision", map_get(model, "revision"));
    map_set(cleanup->arena, revision, "data", map_get(model, "data"));
    enum kube_result result =
        kube_create(cleanup->kube, cleanup->arena, ref, revision, NULL, error);
    if (result != KUBE_CONFLICT) {
        return result == KUBE_OK;
    }
    /* It counts only if it is what an earlier try has made, or is the same release stored anew. */
    struct node *other = NULL;
    return kube_get(cleanup->kube, cleanup->arena, ref, &other, error) == KUBE_OK &&
           ((owned_by(other, cleanup->id) &&
             text_equal(node_string_at(other, "data.haId"), node_string_at(model, "data.haId")) &&
             !secrets_in_stored_text(node_string_at(other, "data.spec"))) ||
            error_set(error, "%s exists and holds something else", ref.name));
}

static bool delete_object(const struct cleanup *cleanup, struct kube_ref ref, const char *uid,
                          struct error *error)
{
    enum kube_result result = kube_delete(cleanup->kube, ref, uid, error);
    return result == KUBE_OK || result == KUBE_NOT_FOUND;
}

/* `revision` is the original or its copy. Each step may have been taken before. */
static bool replace(const struct cleanup *cleanup, struct node *revision, struct error *error)
{
    struct arena *arena = cleanup->arena;
    const struct stored_release *stored = revision_read(arena, revision);
    if (stored == NULL) {
        return error_set(error, "%s cannot be read", node_string_at(revision, "metadata.name"));
    }
    map_set_string(arena, map_get(revision, "data"), "spec", spec_stored_text(arena, stored->spec));
    struct kube_ref original = revision_ref(arena, cleanup->id, stored->identity.number);
    struct kube_ref copy = original;
    copy.name = arena_printf(arena, "%s" COPY_SUFFIX, original.name);
    if (text_equal(node_string_at(revision, "metadata.name"), original.name) &&
        !(create(cleanup, copy, revision, error) &&
          delete_object(cleanup, original, node_string_at(revision, "metadata.uid"), error))) {
        return false;
    }
    return create(cleanup, original, revision, error) && delete_object(cleanup, copy, NULL, error);
}

static bool clean_up(struct world *world, struct cluster_id id, struct error *error)
{
    SCOPED_ARENA(arena);
    struct cleanup cleanup = {world->kube, &arena, id, node_list(&arena)};
    struct kube_listing listing = {
        .selector =
            arena_printf(&arena, OUR_OBJECTS "," LABEL_INSTANCE "=%s,!" LABEL_NO_SECRETS, id.name),
        .visit = collect,
        .context = &cleanup,
    };
    struct kube_ref ref = {&KUBE_CONTROLLER_REVISION, id.namespace, NULL, NULL};
    bool ok = kube_list(world->kube, &arena, ref, &listing, error) == KUBE_OK;
    /* A list is in the order of names, so an original comes before its copy. */
    for (size_t i = 0; ok && i < list_count(cleanup.found); i++) {
        ok = replace(&cleanup, list_at(cleanup.found, i), error);
    }
    if (ok && list_count(cleanup.found) > 0) {
        log_at(LOG_LEVEL_INFO, cluster_label(&arena, id),
               "a ControllerRevision held a Secret → stored it again without");
    }
    return ok;
}

static void count_revision(void *count, const struct node *revision)
{
    (void)revision;
    (*(size_t *)count)++;
}

/* One list for a namespace spares most fleets a list for each cluster. */
static bool namespace_may_have_some(struct world *world, const char *namespace)
{
    struct census *census = table_get(&world->revision_cleanups, namespace);
    if (census == NULL) {
        census = memory_alloc(sizeof(*census));
        census->turn.limit = 1;
        table_put(&world->revision_cleanups, namespace, census);
    }
    if (!semaphore_enter(&census->turn)) {
        return true;
    }
    if (clock_steady() >= census->holds_until) {
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(ignored);
        size_t count = 0;
        struct kube_listing listing = {.selector = OUR_OBJECTS ",!" LABEL_NO_SECRETS,
                                       .metadata_only = true,
                                       .visit = count_revision,
                                       .context = &count};
        struct kube_ref ref = {&KUBE_CONTROLLER_REVISION, namespace, NULL, NULL};
        census->found_none =
            kube_list(world->kube, &scratch, ref, &listing, &ignored) == KUBE_OK && count == 0;
        census->holds_until = clock_steady() + CENSUS_HOLDS;
    }
    semaphore_leave(&census->turn);
    return !census->found_none;
}

void owned_clean_up_revisions(struct world *world, struct cluster_id id)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(error);
    const char *label = cluster_label(&scratch, id);
    millis *due_at = table_get(&world->revision_cleanups, label);
    if (due_at == NULL) {
        due_at = memory_alloc(sizeof(*due_at));
        table_put(&world->revision_cleanups, label, due_at);
    }
    if (clock_steady() < *due_at) {
        return;
    }
    bool is_done = !namespace_may_have_some(world, id.namespace) || clean_up(world, id, &error);
    *due_at = is_done ? NEVER : clock_steady() + RETRY_AFTER;
    if (!is_done && !task_cancelled()) {
        log_at(LOG_LEVEL_WARNING, label,
               "cannot make sure that its ControllerRevisions hold no Secret (%s) → try again",
               error.message);
    }
}
