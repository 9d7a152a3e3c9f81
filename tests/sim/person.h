/* What people and autoscalers do to a cluster, other than push. */
#pragma once

#include "tests/sim/world.h"

/* For `savepoint`, `restart`, `retry` and `prune`. */
void person_ask(struct cluster *cluster, enum request_kind kind);
/* A NULL path is `--empty`. */
void person_restore(struct cluster *cluster, const char *path);
/* `restore --from PATH --claim` */
void person_give_away(struct cluster *cluster, const char *path);
void person_restore_latest(struct cluster *cluster);
void person_prune_without_savepoint(struct cluster *cluster);
void person_hold(struct cluster *cluster, bool on, int replicas);

/* Submits or cancels jobs that are not in Git, until the session cluster has that many. */
void person_submit_jobs(struct cluster *session, int count);

/* Writes to the scale subresource, as an HPA or `kubectl scale` does. */
void person_scale(struct cluster *cluster, int replicas);
void person_delete_resource(struct cluster *cluster);
/* With the resource and every object in it. The agent is restarted, and remembers nothing. */
void person_delete_namespace(struct cluster *cluster);

/* Puts a savepoint of some earlier job in the storage, and gives its path. */
const char *person_bring_savepoint(struct world *world, const char *name);

#define ADVICE_ON_A_STRAY_JOB "Stop it there"

/* Does what a `Blocked` message says, and fails the run if that leads nowhere. */
void person_follow_advice(struct cluster *cluster);
