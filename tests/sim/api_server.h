/* What the agent can write to Kubernetes: its resource, the stable objects and the releases. */
#pragma once

#include "sync/reconcile/port.h"

struct cluster;

/* A request for several writes may end part of the way through. */
enum {
    ALL_WRITES = 1000
};

enum result api_create_resource(struct cluster *cluster, int replicas, struct error *error);
enum result api_write_status(struct cluster *cluster, const struct resource *basis,
                             const char *status, struct error *error);

/* Gives the resource a new version, after a change to `cluster->resource`. */
void api_resource_changed(struct cluster *cluster);

/* Performs an effect that goes to Kubernetes, but no more than `writes` of its writes. */
enum result api_perform(struct cluster *cluster, const struct effect *effect, int writes,
                        struct error *error);

bool api_has_object(const struct cluster *cluster, const char *kind);
size_t api_count_objects(const struct cluster *cluster, const char *kind);
/* Whether all the copies are there that pods of this spec read. */
bool api_has_copies(const struct cluster *cluster, const struct cluster_spec *spec);
void api_delete_object(struct cluster *cluster, const char *kind, const char *name);
