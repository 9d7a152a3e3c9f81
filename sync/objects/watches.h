/* Watches the objects with an agent's label, so that a pass need fetch only those that changed. */
#pragma once

#include "sync/io/task.h"
#include "sync/objects/pass.h"

/* Fill in the first part. It must not move. */
struct object_watches {
    const struct object_options *options;
    /* The version is NULL for a deletion, and for a kind's key, which stands for all its objects.
     */
    void (*touched)(void *context, const char *key, const char *version);
    void *context;

    struct arena arena;
    struct table started;
    struct task_group tasks;
};

/* Does nothing for a kind and a namespace that are watched already. */
void object_watches_add(struct object_watches *watches, const struct kube_type *type,
                        const char *namespace);
void object_watches_stop(struct object_watches *watches);
