/* What the clusters of one namespace make of its objects, by their records. Any agent's count. */
#pragma once

#include "sync/kube/client.h"
#include "sync/model/record.h"

struct object_user {
    const char *name;
    const struct record *record; /* NULL if it cannot be read, and then it may use anything */
    bool is_held;
    struct texts uses; /* "Kind/name", of each spec that it runs, may return to or is to run */
};

struct object_users {
    struct object_user *items;
    size_t count;
};

/* Reads past every cache. */
bool object_users_read(struct arena *arena, struct kube *kube, const char *namespace,
                       struct object_users *out, struct error *error);

const char *object_use_name(struct arena *arena, const char *kind, const char *name);

/* Adds the "Kind/name" of all that the spec uses, with the accounts that it renders. Takes NULL. */
void object_uses_add(struct arena *arena, struct texts *uses, const struct cluster_spec *spec);

/* Each gives the name of the first such cluster, or NULL. Every cluster uses its Namespace. */
const char *object_users_using(const struct object_users *users, const char *kind,
                               const char *name);
/* Its pods read the object itself and no copy, or would after a rollback. */
const char *object_users_mounting(const struct object_users *users, struct object_ref ref);
/* It is on hold, or has `drift: report`. With no `names`, any cluster counts. */
const char *object_users_against_healing(const struct object_users *users, struct texts names);
