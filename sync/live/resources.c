#include "sync/live/resources.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "render/base/embedded.h"
#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/io/clock.h"

extern const struct embedded_file embedded_sync_templates[];

const char *resource_definition(void)
{
    return embedded_find(embedded_sync_templates, "crd.yaml")->text;
}

static int read_count(const struct node *node, int fallback)
{
    int64_t count = node_as_integer(node, fallback);
    return count >= 0 && count <= INT_MAX ? (int)count : fallback;
}

static struct overrides read_overrides(const struct node *spec)
{
    struct overrides overrides = {.replicas = read_count(map_get(spec, "replicas"), -1)};
    overrides.hold.on = node_is(map_get(spec, "hold"), NODE_MAP);
    overrides.hold.replicas = read_count(node_find(spec, "hold.replicas"), 0);
    const struct node *request = map_get(spec, "request");
    overrides.request.id = map_string(request, "id");
    overrides.request.kind = request_kind_named(text_or(map_string(request, "kind"), ""));
    overrides.request.from = map_string(request, "from");
    overrides.request.claim = map_bool(request, "claim", false);
    overrides.request.latest = map_bool(request, "latest", false);
    overrides.request.empty = map_bool(request, "empty", false);
    overrides.request.without_savepoint = map_bool(request, "withoutSavepoint", false);
    return overrides;
}

struct cluster_resource resource_from_object(struct arena *arena, const struct node *object)
{
    const struct node *status = map_get(object, "status");
    if (map_count(status) == 0) {
        status = NULL;
    }
    return (struct cluster_resource){
        .id = {text_or(node_string_at(object, "metadata.namespace"), ""),
               text_or(node_string_at(object, "metadata.name"), "")},
        .resource =
            {
                .exists = true,
                .uid = node_string_at(object, "metadata.uid"),
                .version = node_string_at(object, "metadata.resourceVersion"),
                .status = status != NULL ? json_text(arena, status) : NULL,
                .overrides = read_overrides(map_get(object, "spec")),
            },
        .status = status,
    };
}

struct kube_ref resource_ref(struct cluster_id id)
{
    return (struct kube_ref){&KUBE_FLINK_CLUSTER, id.namespace, id.name, NULL};
}

bool resource_read(struct kube *kube, struct arena *arena, struct cluster_id id,
                   struct cluster_resource *out, struct error *error)
{
    *out = (struct cluster_resource){.id = id, .resource.overrides.replicas = -1};
    struct node *object = NULL;
    enum kube_result result = kube_get(kube, arena, resource_ref(id), &object, error);
    if (result == KUBE_NOT_FOUND) {
        error_clear(error);
        return true;
    }
    if (result != KUBE_OK) {
        return false;
    }
    *out = resource_from_object(arena, object);
    return true;
}

struct collection {
    struct arena *arena;
    struct cluster_resources *found;
};

static void collect(void *context, const struct node *object)
{
    struct collection *collection = context;
    struct arena *arena = collection->arena;
    map_remove(map_get(object, "metadata"), "managedFields");
    *ARENA_PUSH(arena, collection->found->items, collection->found->count) =
        resource_from_object(arena, node_copy(arena, object));
}

static int compare_resources(const void *left, const void *right)
{
    struct cluster_id first = ((const struct cluster_resource *)left)->id;
    struct cluster_id second = ((const struct cluster_resource *)right)->id;
    int order = strcmp(first.namespace, second.namespace);
    return order != 0 ? order : strcmp(first.name, second.name);
}

enum kube_result resources_list(struct kube *kube, struct arena *arena, const char *namespace,
                                struct cluster_resources *out, struct error *error)
{
    *out = (struct cluster_resources){0};
    struct collection collection = {arena, out};
    struct kube_listing listing = {.visit = collect, .context = &collection};
    struct kube_ref ref = resource_ref((struct cluster_id){namespace, NULL});
    enum kube_result result = kube_list(kube, arena, ref, &listing, error);
    if (out->count > 0) {
        qsort(out->items, out->count, sizeof(*out->items), compare_resources);
    }
    return result;
}

const char *request_new_id(struct arena *arena)
{
    return arena_printf(arena, "%016" PRIx64, clock_random_bits());
}

/* In a merge patch, null removes a key. */
static struct node *or_removed(struct arena *arena, bool is_set, struct node *value)
{
    return is_set ? value : node_null(arena);
}

enum result resource_write_request(struct kube *kube, struct cluster_id id, const char *version,
                                   const struct overrides *overrides, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = &scratch;
    struct node *patch = node_map(arena);
    map_set_string(arena, map_ensure(arena, patch, "metadata"), "resourceVersion", version);
    struct node *request = map_ensure(arena, map_ensure(arena, patch, "spec"), "request");
    map_set_string(arena, request, "id", overrides->request.id);
    map_set_string(arena, request, "kind", request_name(overrides->request.kind));
    const char *from = overrides->request.from;
    struct node *yes = node_bool(arena, true);
    map_set(arena, request, "from", or_removed(arena, from != NULL, node_string(arena, from)));
    map_set(arena, request, "claim", or_removed(arena, overrides->request.claim, yes));
    map_set(arena, request, "latest", or_removed(arena, overrides->request.latest, yes));
    map_set(arena, request, "empty", or_removed(arena, overrides->request.empty, yes));
    map_set(arena, request, "withoutSavepoint",
            or_removed(arena, overrides->request.without_savepoint, yes));
    return resource_write_result(kube_patch(kube, arena, resource_ref(id), patch, NULL, error));
}

bool resource_write_hold(struct kube *kube, struct cluster_id id, const struct overrides *overrides,
                         struct error *error)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = &scratch;
    int replicas = overrides->hold.replicas;
    struct node *hold = node_map(arena);
    map_set(arena, hold, "replicas",
            or_removed(arena, replicas > 0, node_integer(arena, replicas)));
    struct node *patch = node_map(arena);
    map_set(arena, map_ensure(arena, patch, "spec"), "hold",
            or_removed(arena, overrides->hold.on, hold));
    return kube_patch(kube, arena, resource_ref(id), patch, NULL, error) == KUBE_OK;
}

enum result resource_write_result(enum kube_result result)
{
    switch (result) {
    case KUBE_OK:
        return RESULT_DONE;
    case KUBE_CONFLICT:
        return RESULT_CONFLICT;
    case KUBE_NOT_FOUND:
    case KUBE_UNKNOWN_TYPE:
    case KUBE_FORBIDDEN:
    case KUBE_REJECTED:
        return RESULT_REJECTED;
    case KUBE_EXPIRED:
    case KUBE_FAILED:
    case KUBE_TOO_LARGE:
        break;
    }
    return RESULT_UNKNOWN;
}
