/* Maps a change of spec to the cheapest safe action. `plan` and the agent both ask here. */
#pragma once

#include "render/compare.h"
#include "sync/decide/record.h"

enum action_kind {
    ACTION_NONE,
    ACTION_UPDATE,
    ACTION_SCALE,
    ACTION_UPGRADE,
    ACTION_CREATE,
    ACTION_SUSPEND,
    ACTION_RESUME,
    ACTION_DELETE,
    ACTION_REFUSED,
};

/* What is known of the cluster beyond its spec. */
struct action_facts {
    int replicas;    /* TaskManagers now */
    int parallelism; /* as the job runs; 0 if not known */
    struct size_limits limits;
    bool takes_checkpoints;
    bool job_finished;      /* it ran to its end */
    bool job_down;          /* it should run, and does not */
    int checkpoint_version; /* if the state is a checkpoint and no job runs: its Flink version */
    struct nonces nonces;
};

struct action {
    enum action_kind kind;
    struct spec_changes changes;
    const char **reasons; /* for people; a refusal's names the way out */
    size_t reason_count;
    int replicas;   /* TaskManagers afterwards */
    bool redeploys; /* a raised savepointRedeployNonce sends the job to initialSavepointPath */
};

/* What may be assumed when only Git is at hand. */
struct action_facts action_facts_from_spec(const struct cluster_spec *spec);

/* The spec that a record's cluster runs at, and its facts. */
const struct cluster_spec *action_baseline(const struct record *record);
struct action_facts action_facts_from_record(const struct record *record);
/* The running graph also stands for the next release's, until preflight has seen that. */
struct size_limits size_limits_of(const struct record *record);

/* A NULL `from` is a new cluster, and a NULL `to` a deleted one. */
struct action action_for(struct arena *arena, const struct cluster_spec *from,
                         const struct cluster_spec *to, const struct action_facts *facts);

/* Whether a healthy job is stopped with a savepoint. A NULL `to` is its deletion. */
bool action_takes_savepoint(const struct cluster_spec *from, const struct cluster_spec *to,
                            bool carries_state, bool takes_checkpoints);

/* The reasons as one line. */
const char *action_summary(struct arena *arena, const struct action *action);
const char *action_name(enum action_kind kind);

/* True if `added` is the stateful job of `deleted` under another name, with no state to start from.
 */
bool action_is_rename(const struct cluster_spec *deleted, const struct cluster_spec *added);
