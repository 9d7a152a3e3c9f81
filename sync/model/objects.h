/* How the objects that stand in Git beside the specs compare with those in Kubernetes. */
#pragma once

#include "sync/model/drift.h"

/* Holds the agent's name. No object is changed or deleted without it. */
#define LABEL_OWNER "flinksync.dev/owner"

/* The flags of `install` that grant the rights. */
#define FLAG_FOR_SECRETS "manage-secrets"
#define FLAG_FOR_NAMESPACES "manage-namespaces"

enum object_state {
    /* Git wants it. */
    OBJECT_IN_SYNC,
    OBJECT_TO_CREATE,
    OBJECT_TO_UPDATE,
    OBJECT_DRIFTED,
    OBJECT_DEFERRED,  /* its change waits until no running release mounts it */
    OBJECT_FOREIGN,   /* it exists, and is another tool's */
    OBJECT_UNCHECKED, /* it cannot be read, and has never been applied */
    OBJECT_RETRYING,
    OBJECT_FAILED,
    /* It has left Git. */
    OBJECT_TO_DELETE,
    OBJECT_KEPT, /* for as long as something uses it */
    OBJECT_AWAITS_PRUNE,
};

struct object_status {
    const char *key; /* as in the catalog */
    struct object_ref ref;
    const char *namespace; /* empty if its kind has none */
    enum object_state state;
    const char *message; /* masked; why it is in that state, and the way out; or NULL */
    struct drift_findings findings;
    bool is_in_inventory;
    const char *scope; /* where an object that has left Git came from */
    const struct node
        *applied; /* from a dry run, for a change of any but a Secret: its other side */
};

struct object_report {
    struct object_status *items;
    size_t count;
    bool is_pending;     /* the head's objects have not all been seen to */
    const char *trouble; /* why not, or NULL */
};

const char *object_state_name(enum object_state state);

/* "ConfigMap shop/rules", "Namespace shop". */
const char *object_label(struct arena *arena, const struct object_status *status);

/* Its kind, namespace, name, state and message. */
struct node *object_status_json(struct arena *arena, const struct object_status *status);

/* The first in that state with its message, and how many more there are. NULL if there is none. */
const char *object_report_text(struct arena *arena, const struct object_report *report,
                               enum object_state state);

/* What a green commit should still mention, or NULL. */
const char *object_report_note(struct arena *arena, const struct object_report *report);
