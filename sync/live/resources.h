/* FlinkCluster resources, for the commands that read them or leave an override in one. */
#pragma once

#include "sync/kube/objects.h"
#include "sync/reconcile/port.h"

/* The CustomResourceDefinition, as one YAML document. */
const char *resource_definition(void);

struct cluster_resource {
    struct cluster_id id;
    struct resource resource;
    const struct node *status; /* for `record_decode`; NULL if it has none yet */
};

struct cluster_resources {
    struct cluster_resource *items; /* by namespace, then name */
    size_t count;
};

struct kube_ref resource_ref(struct cluster_id id);

/* A resource that is not there is no error: `resource.exists` is false. */
bool resource_read(struct kube *kube, struct arena *arena, struct cluster_id id,
                   struct cluster_resource *out, struct error *error);

/* In all namespaces if `namespace` is NULL. */
enum kube_result resources_list(struct kube *kube, struct arena *arena, const char *namespace,
                                struct cluster_resources *out, struct error *error);

const char *request_new_id(struct arena *arena);

/*
 * Stores `overrides->request` in place of the last one. With a `version`, it is RESULT_CONFLICT if
 * the resource has changed since, so that a request that was not yet taken up is not overwritten.
 */
enum result resource_write_request(struct kube *kube, struct cluster_id id, const char *version,
                                   const struct overrides *overrides, struct error *error);

/* Stores or lifts `overrides->hold`. */
bool resource_write_hold(struct kube *kube, struct cluster_id id, const struct overrides *overrides,
                         struct error *error);

/* What an object from the API server says. The result borrows from it. */
struct cluster_resource resource_from_object(struct arena *arena, const struct node *object);

/* What the API server's answer to a write means to the driver. */
enum result resource_write_result(enum kube_result result);
