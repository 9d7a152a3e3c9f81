#include "sync/kube/objects.h"

#include "render/base/json.h"
#include "render/base/text.h"

#define METADATA "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
#define METADATA_LIST                                                                              \
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

/* A page takes ten times its size as a tree, so the size of its objects sets their number. */
enum {
    PAGE_BYTES = 512 * 1024,
    FIRST_PAGE_OBJECTS = 10,
    MOST_PAGE_OBJECTS = 50,
};

const char *kube_label(const struct node *object, const char *key)
{
    return map_string(node_find(object, "metadata.labels"), key);
}

struct node *kube_new_object(struct arena *arena, struct kube_ref ref)
{
    struct node *object = node_map(arena);
    map_set_string(arena, object, "apiVersion", ref.type->api_version);
    map_set_string(arena, object, "kind", ref.type->kind);
    struct node *metadata = map_ensure(arena, object, "metadata");
    map_set_string(arena, metadata, "name", ref.name);
    map_set_string(arena, metadata, "namespace", ref.namespace);
    return object;
}

enum kube_result kube_call_on(struct kube *kube, struct arena *arena, struct kube_ref ref,
                              const char *query, struct kube_request request, struct node **out,
                              struct error *error)
{
    SCOPED_ARENA(scratch);
    request.path = arena_printf(&scratch, "%s%s%s", kube_path(&scratch, ref),
                                query != NULL ? "?" : "", text_or(query, ""));
    enum kube_result result = kube_call(kube, arena, &request, out, error);
    if (result == KUBE_UNKNOWN_TYPE && ref.type == &KUBE_FLINK_CLUSTER) {
        error_set(error, "the CRD flinkclusters.flinksync.dev is not installed; run `flinksync "
                         "install --crd-only | kubectl apply -f -`");
    } else if (result == KUBE_UNKNOWN_TYPE) {
        error_set(error, "Kubernetes has no kind %s in %s", ref.type->kind, ref.type->api_version);
    }
    return result;
}

enum kube_result kube_get(struct kube *kube, struct arena *arena, struct kube_ref ref,
                          struct node **out, struct error *error)
{
    return kube_call_on(kube, arena, ref, NULL, (struct kube_request){0}, out, error);
}

/* Replaces `token` and `limit` with those for the next page. The token is empty after the last. */
static enum kube_result list_page(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                  struct kube_listing *listing, struct buffer *token, size_t *limit,
                                  struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *query = arena_printf(&scratch, "limit=%zu&labelSelector=%s&continue=%s", *limit,
                                     http_escape(&scratch, text_or(listing->selector, "")),
                                     http_escape(&scratch, buffer_text(token)));
    size_t size = 0;
    struct kube_request request = {.accept = listing->metadata_only ? METADATA_LIST : NULL,
                                   .reply_size = &size};
    struct node *page = NULL;
    enum kube_result result = kube_call_on(kube, &scratch, ref, query, request, &page, error);
    if (result != KUBE_OK) {
        return result;
    }
    /* Something else's JSON must not pass for an empty list. */
    const char *version = node_string_at(page, "metadata.resourceVersion");
    const char *next = text_or(node_string_at(page, "metadata.continue"), "");
    bool goes_in_circles = token->length > 0 && text_equal(next, buffer_text(token));
    if (version == NULL || !text_ends_with(map_string(page, "kind"), "List") || goes_in_circles) {
        error_set(error, "%s did not answer with a list of %s", kube_server(kube),
                  ref.type->plural);
        return KUBE_FAILED;
    }
    const struct node *items = map_get(page, "items");
    for (size_t i = 0; i < list_count(items); i++) {
        listing->visit(listing->context, list_at(items, i));
    }
    *limit = MIN(1 + PAGE_BYTES * MAX(list_count(items), 1) / size, MOST_PAGE_OBJECTS);
    buffer_truncate(token, 0);
    buffer_add(token, next);
    if (token->length == 0) {
        listing->version = arena_text(arena, version);
    }
    return KUBE_OK;
}

enum kube_result kube_list(struct kube *kube, struct arena *arena, struct kube_ref ref,
                           struct kube_listing *listing, struct error *error)
{
    SCOPED_BUFFER(token);
    size_t limit = FIRST_PAGE_OBJECTS;
    enum kube_result result = KUBE_OK;
    do {
        result = list_page(kube, arena, ref, listing, &token, &limit, error);
    } while (result == KUBE_OK && token.length > 0);
    return result;
}

struct collection {
    struct arena *arena;
    struct node *objects;
};

static void collect(void *context, const struct node *object)
{
    struct collection *collection = context;
    list_add(collection->arena, collection->objects, node_copy(collection->arena, object));
}

enum kube_result kube_list_whole(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                 struct kube_listing listing, const struct node **out,
                                 struct error *error)
{
    struct collection collection = {arena, node_list(arena)};
    listing.visit = collect;
    listing.context = &collection;
    *out = collection.objects;
    return kube_list(kube, arena, ref, &listing, error);
}

enum kube_result kube_list_metadata(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                    const char *selector, const struct node **out,
                                    struct error *error)
{
    struct kube_listing listing = {.selector = selector, .metadata_only = true};
    return kube_list_whole(kube, arena, ref, listing, out, error);
}

static enum kube_result send_object(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                    const char *query, struct kube_request request,
                                    const struct node *object, struct node **out,
                                    struct error *error)
{
    SCOPED_BUFFER(body);
    json_write(&body, object);
    request.body = buffer_text(&body);
    return kube_call_on(kube, arena, ref, query, request, out, error);
}

/*
 * An apply with an unknown field is refused in any case, and other writes only get a warning.
 * Validation would parse the body a second time, and that is a twentieth of the server's work.
 */
#define AS_MANAGER "fieldManager=" MANAGER_NAME "&fieldValidation=Ignore"
#define APPLY_PATCH "application/apply-patch+yaml"

enum kube_result kube_apply(struct kube *kube, struct arena *arena, struct kube_ref ref,
                            const struct node *object, struct node **out, struct error *error)
{
    struct kube_request request = {.method = "PATCH", .content_type = APPLY_PATCH};
    return send_object(kube, arena, ref, AS_MANAGER "&force=true", request, object, out, error);
}

enum kube_result kube_patch(struct kube *kube, struct arena *arena, struct kube_ref ref,
                            const struct node *patch, struct node **out, struct error *error)
{
    struct kube_request request = {.method = "PATCH",
                                   .content_type = "application/merge-patch+json"};
    return send_object(kube, arena, ref, "fieldManager=" CONTROL_MANAGER_NAME, request, patch, out,
                       error);
}

enum kube_result kube_create(struct kube *kube, struct arena *arena, struct kube_ref ref,
                             const struct node *object, struct node **out, struct error *error)
{
    ref.name = NULL;
    struct kube_request request = {.method = "POST", .accept = out == NULL ? METADATA : NULL};
    return send_object(kube, arena, ref, AS_MANAGER, request, object, out, error);
}

enum kube_result kube_replace(struct kube *kube, struct arena *arena, struct kube_ref ref,
                              const struct node *object, struct node **out, struct error *error)
{
    struct kube_request request = {.method = "PUT"};
    return send_object(kube, arena, ref, AS_MANAGER, request, object, out, error);
}

enum kube_result kube_delete(struct kube *kube, struct kube_ref ref, const char *uid,
                             struct error *error)
{
    /* Without a name, the same request would delete all of the kind. */
    if (text_is_empty(ref.name)) {
        error_set(error, "a %s without a name cannot be deleted", ref.type->kind);
        return KUBE_REJECTED;
    }
    SCOPED_ARENA(scratch);
    struct node *options = node_map(&scratch);
    map_set_string(&scratch, options, "propagationPolicy", "Background");
    map_set_string(&scratch, map_ensure(&scratch, options, "preconditions"), "uid", uid);
    struct kube_request request = {.method = "DELETE"};
    return send_object(kube, &scratch, ref, NULL, request, options, NULL, error);
}
