/*
 * One pass over the objects of a goal: read the inventory, look at each object, and unless it is a
 * dry run, apply what is due and prune what has left Git.
 */
#pragma once

#include "sync/objects/goal.h"
#include "sync/objects/inventory.h"
#include "sync/objects/users.h"

struct object_options {
    struct kube *kube;
    const char *agent;       /* NULL, for a dry run: whichever has applied the object */
    struct texts namespaces; /* none: all */
    struct texts cluster_scoped_kinds;
    bool is_dry_run;
    bool is_unbounded; /* a dry run that does not know the agent's bounds */
};

/* One object in a pass. What outlives the pass's goal is in the pass's arena. */
struct object_item {
    struct object_status status;
    const char *key;              /* as in the inventory */
    const struct kube_type *type; /* NULL if it is not known */
    const char *home;             /* the namespace of its inventory */
    const char *full_digest;
    const char *version; /* the resourceVersion that was judged or written */
    bool is_hidden;      /* there is nothing to tell of it */
    millis look_again_at;
    int failures; /* in a row */
    int heals;    /* in quick succession */
    millis healed_at;

    /* Valid only while the pass runs. */
    const struct wanted_object *wanted; /* NULL if it has left Git */
    const struct object_item *before;   /* in the last pass; or NULL */
    struct inventory_entry *entry;      /* or NULL */
    bool is_fresh;                      /* it is looked at in this pass */
    enum kube_result found;
    const char *trouble; /* why it was not */
    struct node *live;
    struct node *manifest;
};

/* Fill in the first part. It must not move. */
struct object_pass {
    const struct object_options *options;
    const struct object_goal *goal;
    const struct object_pass *last; /* what it found holds on, but for the next three; or NULL */
    bool is_new_goal;
    const struct table *touched;         /* keys of objects, and of kinds with "" for a name */
    const struct table *busy_namespaces; /* where a record has changed */
    const bool *is_overtaken;            /* a newer goal has come; may be NULL */

    struct arena arena;
    struct object_item *items;
    size_t count;
    struct table by_key; /* the catalog's */
    struct object_report report;

    /* Valid only while it runs. */
    struct arena scratch;
    struct inventory inventory;
    struct table users; /* by namespace */
    struct table waits; /* likewise: why nothing is deleted there */
};

/* False if the inventory cannot be read; an object's own trouble is in its status. Needs a task. */
bool object_pass_run(struct object_pass *pass, struct error *error);
void object_pass_release(struct object_pass *pass);

/* A dry run. If it cannot be made, the report has only its `trouble`. */
struct object_report objects_inspect(struct arena *arena, struct object_options options,
                                     const struct catalog *catalog);
