/*
 * What `flinksync adopt` and the agent tell each other through the Apache operator's object. The
 * command keeps a note in an annotation there, and the agent only reads it. The note changes in the
 * same writes as the job's state, so Kubernetes orders a hand-over and a resume that race.
 */
#pragma once

#include "render/base/tree.h"
#include "sync/model/graph.h"

#define ANNOTATION_ADOPTION "flinksync.dev/adoption"

struct hand_over_note {
    const char *id;              /* of the request that it belongs to; NULL: there is no note */
    struct vertex_caps vertices; /* the parallelism of each of the job's */
    const char *checkpoints;     /* for the preflight: the folder of the job's checkpoints; or */
    const char *snapshot;        /* one of its snapshots; or neither */
    bool may_drop_state; /* Git allows that and the operator's spec does not, so it is meant */

    bool stops_job;              /* the command has suspended the job, and only then resumes it */
    bool without_savepoint;      /* the job has no state to carry */
    const char *job_id;          /* as it was suspended */
    const char *old_path;        /* what the status named then */
    const struct node *settings; /* what the suspend replaced, as a merge patch of the spec */

    bool is_handed_over;   /* the job has provably stopped, and the agent may start its own */
    const char *savepoint; /* the one that stopped it */
    int64_t generation;    /* of the object then */

    const char *problem; /* why the command is resuming the job */
};

/* A FlinkDeployment or a FlinkSessionJob. */
struct operator_view {
    const char *kind;
    bool has_job;
    bool is_told_to_stop;
    bool has_stopped; /* the operator is done with that, and not in the midst of an upgrade */
    bool has_changed; /* its spec has, since the hand-over, so the job may have run again */
    struct hand_over_note note;
};

/* The results borrow from the object and the arena. */
struct operator_view operator_view_of(struct arena *arena, const struct node *object);
/* The spec that the operator last acted on, with its autoscaler's overrides; or NULL. */
const struct node *operator_reconciled_spec(struct arena *arena, const struct node *object);
int64_t operator_generation(const struct node *object);
const char *hand_over_note_text(struct arena *arena, const struct hand_over_note *note);

/* It runs no job, and starts none until someone changes its spec. */
static inline bool operator_stands_by(const struct operator_view *view)
{
    return !view->has_job || (view->is_told_to_stop && view->has_stopped);
}

/* Reads "VERTEX:PARALLELISM,...", as Flink's overrides are written, and skips what is not that. */
struct vertex_caps vertex_caps_read(struct arena *arena, const char *text);
