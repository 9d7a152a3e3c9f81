/*
 * Summaries of the agent's objects by cluster, kept up by watches. The replies to the agent's own
 * writes go in too, so that it never reads a state from before them.
 */
#pragma once

#include "sync/live/summary.h"

struct cache;

/* Neither may wait. */
struct cache_listener {
    void *context;
    /* A watch has brought news. The id is borrowed for the call. */
    void (*changed)(void *context, struct cluster_id id, bool is_resource);
    void (*trouble_changed)(void *context);
};

struct summaries {
    const struct summary **items;
    size_t count;
};

/* With no namespaces, it covers all. They are borrowed. */
struct cache *cache_new(struct kube *kube, const char *const *namespaces, size_t namespace_count,
                        struct cache_listener listener);
void cache_free(struct cache *cache);

/* Before the first list, for a user that needs pods only to reach Flink. Most pods are these. */
void cache_skip_task_manager_pods(struct cache *cache);

/* Lists everything, without a word to the listener, and then follows it. */
bool cache_start(struct cache *cache, struct error *error);

/* Only lists, for a command that looks once. */
bool cache_list(struct cache *cache, struct error *error);

/*
 * Takes in one more kind, for its fingerprints. False if it may not be listed, or is out of date at
 * present; the caller must then ask the server.
 */
bool cache_follow(struct cache *cache, const struct kube_type *type, const char *namespace);

/* Changes when any of the cluster's objects comes, goes or changes, but for pods and statuses. */
uint64_t cache_digest(const struct cache *cache, struct cluster_id id);

/* Calls `visit` for each cluster that has a resource. */
void cache_each_resource(const struct cache *cache, void (*visit)(void *, struct cluster_id),
                         void *context);

/* Why it may be out of date for a namespace, or with NULL for any; else NULL. Borrowed. */
const char *cache_trouble(const struct cache *cache, const char *namespace);
bool cache_covers(const struct cache *cache, const char *namespace);

/* With its status, which a resource's summary lacks. Leaves `out` as it is if there is none. */
void cache_copy_resource(const struct cache *cache, struct arena *arena, struct cluster_id id,
                         struct resource *out);

/* NULL if it has none. Borrowed until the caller next waits. */
const struct summary *cache_find(const struct cache *cache, struct cluster_id id,
                                 const struct kube_type *type, const char *name);

/* Copies of all but the cluster's resource. */
struct summaries cache_copy_objects(const struct cache *cache, struct arena *arena,
                                    struct cluster_id id);

/* Takes in what a request has returned. Objects of types that it does not watch are ignored. */
void cache_note_object(struct cache *cache, const struct kube_type *type,
                       const struct node *object);
void cache_note_deletion(struct cache *cache, struct cluster_id id, const struct kube_type *type,
                         const char *name, const char *uid);
