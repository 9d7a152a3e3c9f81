/*
 * The objects that an agent has applied, or was about to: one ConfigMap in each namespace, with a
 * line of JSON for each object. Flink's pods can write to it too, so it only says where to look:
 * the label on the object itself says whose it is.
 */
#pragma once

#include "render/base/text.h"
#include "sync/kube/objects.h"
#include "sync/model/objects.h"

#define LABEL_INVENTORY "flinksync.dev/inventory"

struct inventory_entry {
    const char *agent;
    const char *home; /* the namespace of the ConfigMap that lists it */
    struct object_ref ref;
    bool is_cluster_scoped;
    const char *digest; /* of what was applied; NULL while an apply may be under way */
    const char *scope;
    const char *file; /* as in the catalog, and so is the next */
    struct texts accounts;
    bool is_implied;
    bool awaits_prune;
    bool is_dropped; /* the next write leaves it out */
};

/* Set the arena, and leave the rest zeroed. It must not move. */
struct inventory {
    struct arena *arena;
    struct inventory_entry **entries;
    size_t count;
    struct table by_key;
    struct table stored; /* the text of each ConfigMap, by namespace */
};

/* Adds the inventories of one agent, or with NULL of all. No `namespaces`: everywhere. */
enum kube_result inventory_read(struct inventory *inventory, struct kube *kube, const char *agent,
                                struct texts namespaces, struct error *error);
void inventory_release(struct inventory *inventory);

/* The catalog's key, but with no namespace for any kind that has none, and not only a known one. */
const char *inventory_key(struct arena *arena, const struct inventory_entry *entry);

/* NULL if it has none. */
struct inventory_entry *inventory_find(const struct inventory *inventory, const char *key);
struct inventory_entry *inventory_add(struct inventory *inventory, struct inventory_entry entry);

/* Writes one namespace's ConfigMap if that has changed, or deletes it once it lists nothing. */
enum kube_result inventory_write(struct inventory *inventory, struct kube *kube, const char *agent,
                                 const char *home, struct error *error);

const char *inventory_name(struct arena *arena, const char *agent);
