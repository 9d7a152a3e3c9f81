/*
 * What the agent would do about a catalog of specs, cluster by cluster. Making a plan does no I/O.
 * A plan borrows the catalogs' specs and texts, and nothing from the records.
 */
#pragma once

#include "agent/view/capacity.h"
#include "render/base/text.h"
#include "render/catalog/catalog.h"
#include "sync/decide/change/change.h"
#include "sync/load/advice.h"
#include "sync/model/objects.h"

/*
 * With `base` alone the plan is made from Git, and with `is_live` alone from the records.
 * With both, it covers the clusters that differ between the catalogs, each as its record has it.
 */
struct plan_request {
    const struct catalog *head;
    const struct catalog *base;
    bool is_live;
    const struct live_cluster *live; /* one that is not in `head` counts as deleted */
    size_t live_count;
    const struct live_cluster *others; /* beyond the plan's paths; only session jobs matter */
    size_t other_count;
    const struct object_report *objects; /* as they are live, or NULL; without a base, at `head` */
    int max_deletes;
    int max_concurrent_upgrades;
};

/* The kinds of `enum fate`, as programs read them. */
enum state_effect {
    STATE_EFFECT_NONE,    /* there is none, or nothing happens */
    STATE_EFFECT_KEPT,    /* the job goes on with it */
    STATE_EFFECT_SAVED,   /* the job stops, and it is kept for later */
    STATE_EFFECT_REWOUND, /* the job goes back to older state */
    STATE_EFFECT_LOST,
    STATE_EFFECT_AT_STAKE, /* the change is refused or held back to protect it */
};

/* A running cluster's change of size. Zeroed, there is none. */
struct resize {
    const char *words; /* "6 → 3 TaskManagers" */
    const char *agent; /* that may know the job's load; else NULL */
    const char *job_id;
    const char *widths;            /* its vertices' parallelism afterwards, as "4,4,1" */
    struct load_forecast forecast; /* unknown until `plan_set_forecast` */
};

/* A job that its session cluster's upgrade stops and starts again. */
struct carried_job {
    const char *name;
    enum state_effect state_effect;
    const char *state; /* in a few words */
    bool takes_savepoint;
};

/* A change, and the words for it. */
struct planned_cluster {
    struct cluster_id id;
    const char *label;       /* "namespace/name" */
    struct position at;      /* of its spec; for a deletion, of the base's if there is one */
    bool is_invalid;         /* its spec has errors; the action is then a refusal */
    struct change change;    /* its reasons are those of the commit's status */
    const char *wait_reason; /* why the agent would wait for a person, with the way out; or NULL */

    /* Of a session cluster that has jobs in Git. */
    size_t job_count;
    int replicas_for_jobs; /* the TaskManagers that they need afterwards */
    struct carried_job *carried;
    size_t carried_count;
    bool is_carried; /* it is among the `carried` of its own cluster */

    /* The rest is zero for a cluster that does not change. */
    const char *brief; /* a few words, for the table */
    enum state_effect state_effect;
    const char *state;        /* in a few words; may be NULL */
    int release;              /* the number of the one that runs; 1 if that is not known */
    struct capacity capacity; /* afterwards, less before */
    struct capacity surge;    /* what is needed on top while the old pods still run */
    int slots;                /* of its cluster that a session job takes afterwards, less before */
    const char *pause_words;  /* in a live plan that pauses a running job; else NULL */
    struct pause pause;       /* the one to expect; zero if that is not known */
    struct resize resize;
    struct texts steps;
    struct texts warnings;
    struct texts assumptions;
};

/* An object beside the specs that changes, or that is left alone. */
struct planned_object {
    struct object_status status;
    const char *label;
    const char *file; /* NULL if it has left Git */
    const char *diff; /* masked; empty for a Secret */
};

struct plan {
    struct planned_cluster *clusters; /* all of them, by namespace and then name */
    size_t cluster_count;
    struct planned_object *objects;
    size_t object_count;
    bool is_live;
    struct texts errors;   /* in the head's files */
    struct texts warnings; /* about the files, if the base did not have them */
    struct texts notes;    /* about the change as a whole */
};

struct plan plan_make(struct arena *arena, const struct plan_request *request);

/* Takes the agent's answer about a cluster that has `resize.widths`. Borrows it. */
void plan_set_forecast(struct arena *arena, struct planned_cluster *cluster,
                       struct load_forecast forecast);
/* A copy that tells nothing of any job's load. */
struct plan plan_without_load(struct arena *arena, const struct plan *plan);

/* False if anything is invalid or refused. */
bool plan_is_acceptable(const struct plan *plan);

/* True if no cluster or object changes and there is nothing to tell. */
bool plan_is_empty(const struct plan *plan);

/* A plan for people and for programs. Secrets are masked, and text from a spec stays text. */

/* One line for a commit status, with the worst first: "1 refused, 2 to upgrade". */
const char *plan_summary(struct arena *arena, const struct plan *plan);

/* At most `limit` bytes, which must be 2,000 or more. What does not fit is left out, and named. */
const char *plan_markdown(struct arena *arena, const struct plan *plan, size_t limit);

/* To standard output. The manifests' diff is printed only `with_diff`. */
void plan_print(const struct plan *plan, bool with_diff);

struct node *plan_json(struct arena *arena, const struct plan *plan);
