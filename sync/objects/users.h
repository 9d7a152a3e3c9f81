/* What the clusters of one namespace make of its objects, by their records. Any agent's count. */
#pragma once

#include "sync/kube/client.h"
#include "sync/model/record.h"
#include "sync/objects/goal.h"

struct object_user {
    const char *name;
    const struct record *record; /* NULL if it cannot be read, and then it may use anything */
    bool is_held;
};

struct object_users {
    struct object_user *items;
    size_t count;
    const char *unreadable; /* the first without a record, or NULL */
    struct table by_use;    /* of each spec that one runs, may return to or is to run */
};

/* Reads past every cache. NULL on failure. */
const struct object_users *object_users_read(struct arena *arena, struct kube *kube,
                                             const char *namespace, struct error *error);

/* Each gives the name of the first such cluster, or NULL. Every cluster uses its Namespace. */
const char *object_users_using(const struct object_users *users, const char *kind,
                               const char *name);
/* Its pods read the object itself and no copy, or would after a rollback; and its next release will
 * not. */
const char *object_users_mounting(const struct object_users *users, const struct object_goal *goal,
                                  const char *namespace, struct object_ref ref);
/* It is on hold, or has `drift: report`. With no `names`, any cluster counts. */
const char *object_users_against_healing(const struct object_users *users, struct texts names);
