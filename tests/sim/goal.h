/* The last judge: once faults stop, a cluster reaches its goal or is rightly `Blocked`, and rests.
 */
#pragma once

#include "tests/sim/world.h"

/* Runs until no operation is under way and nothing has been written for a while. */
void settle(struct world *world);

/* How the world differs from what Git wants of the cluster, or NULL if it does not. */
const char *goal_gap(struct cluster *cluster);

/*
 * Settles, and fails the run unless the cluster reaches its goal with no more help than is fair:
 * the advice of a rightful `Blocked`, and with `may_retry` a `retry` or `restart` after a failure.
 * A job that follows its load must also come to a steady size that suits it.
 */
void expect_goal(struct cluster *cluster, bool may_retry);
/* The same for all clusters, but for their load. */
void expect_all_goals(struct world *world, bool may_retry);
/* How a run under faults ends. It may retry only if one of them has harmed the job. */
void expect_goal_and_rest(struct cluster *cluster);

/* Fails the run if anything is written in that time. */
void expect_quiet(struct world *world, millis duration);

/* True if the leading release runs `spec`'s program, and keeps the promise of a green status. */
bool runs_well(const struct cluster *cluster, const struct cluster_spec *spec);
