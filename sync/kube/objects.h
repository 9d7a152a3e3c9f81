/* Reading and writing objects of any kind. Wherever a tree is given back, `out` may be NULL. */
#pragma once

#include "render/spec/spec.h"
#include "sync/kube/client.h"

struct kube_type {
    const char *api_version;
    const char *kind;
    const char *plural;
    bool cluster_scoped;
};

extern const struct kube_type KUBE_CONFIG_MAP;
extern const struct kube_type KUBE_CONTROLLER_REVISION;
extern const struct kube_type KUBE_DEPLOYMENT;
extern const struct kube_type KUBE_EVENT;
extern const struct kube_type KUBE_FLINK_CLUSTER;
extern const struct kube_type KUBE_FLINK_DEPLOYMENT;
extern const struct kube_type KUBE_LEASE;
extern const struct kube_type KUBE_POD;
extern const struct kube_type KUBE_REPLICA_SET;
extern const struct kube_type KUBE_RESOURCE_QUOTA;
extern const struct kube_type KUBE_SECRET;
extern const struct kube_type KUBE_SERVICE;
extern const struct kube_type KUBE_SERVICE_ACCOUNT;

/* One object, or with a NULL `name` all of its kind; with a NULL `namespace`, everywhere. */
struct kube_ref {
    const struct kube_type *type;
    const char *namespace;
    const char *name;
    const char *subresource; /* or NULL */
};

const char *kube_path(struct arena *arena, struct kube_ref ref);

/* Asks the server about a kind that is not built in. The type lives as long as the client. */
enum kube_result kube_find_type(struct kube *kube, const char *api_version, const char *kind,
                                const struct kube_type **out, struct error *error);

/* `kube_call` with the path of `ref`, for what the functions below lack. `query` may be NULL. */
enum kube_result kube_call_on(struct kube *kube, struct arena *arena, struct kube_ref ref,
                              const char *query, struct kube_request request, struct node **out,
                              struct error *error);

enum kube_result kube_get(struct kube *kube, struct arena *arena, struct kube_ref ref,
                          struct node **out, struct error *error);

struct kube_listing {
    const char *selector; /* of labels; or NULL */
    bool metadata_only;
    /* The object is borrowed for the call. Items of a list carry no kind and no apiVersion. */
    void (*visit)(void *context, const struct node *object);
    void *context;
    const char *version; /* set on success: where a watch goes on from */
};

/* Lists page by page, past every cache, so that memory holds one page at a time. */
enum kube_result kube_list(struct kube *kube, struct arena *arena, struct kube_ref ref,
                           struct kube_listing *listing, struct error *error);

/* Likewise, for a few objects: a list of them, in place of the listing's visits. */
enum kube_result kube_list_whole(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                 struct kube_listing listing, const struct node **out,
                                 struct error *error);
/* That of the objects which a selector picks, with only their metadata. */
enum kube_result kube_list_metadata(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                    const char *selector, const struct node **out,
                                    struct error *error);

/* A forced server-side apply, as the field manager "flinksync". */
enum kube_result kube_apply(struct kube *kube, struct arena *arena, struct kube_ref ref,
                            const struct node *object, struct node **out, struct error *error);

/*
 * A JSON merge patch; a metadata.resourceVersion in it is a precondition. Its field manager is
 * CONTROL_MANAGER_NAME, so that a later apply leaves the patched fields alone.
 */
enum kube_result kube_patch(struct kube *kube, struct arena *arena, struct kube_ref ref,
                            const struct node *patch, struct node **out, struct error *error);

enum kube_result kube_create(struct kube *kube, struct arena *arena, struct kube_ref ref,
                             const struct node *object, struct node **out, struct error *error);

/* The object's metadata.resourceVersion is a precondition. */
enum kube_result kube_replace(struct kube *kube, struct arena *arena, struct kube_ref ref,
                              const struct node *object, struct node **out, struct error *error);

/* With a `uid`, only that very object. What it owns is deleted in the background. */
enum kube_result kube_delete(struct kube *kube, struct kube_ref ref, const char *uid,
                             struct error *error);

/* The apiVersion, kind, name and namespace of a new object. */
struct node *kube_new_object(struct arena *arena, struct kube_ref ref);

/* NULL if it has none. */
const char *kube_label(const struct node *object, const char *key);
