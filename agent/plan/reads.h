/* What a plan can tell of the ConfigMaps and Secrets that pods read, without a key. */
#pragma once

#include "agent/plan/plan.h"
#include "sync/kube/objects.h"

/*
 * Has a plan without a base compare Secrets by the agent's key, if the user may read it. With a
 * base it does not, or a pull request could test guesses at their values.
 */
bool plan_look_up_reads(struct arena *arena, struct kube *kube, const struct plan_request *request,
                        struct catalog *head, struct error *error);

/* The head's spec as the agent will see it. `base` is that cluster's spec there, or NULL. */
const struct cluster_spec *plan_goal_of(struct arena *arena, const struct record *record,
                                        const struct cluster_spec *base,
                                        const struct cluster_spec *head);

/* Says what the plan cannot know. `head` is the spec as Git has it. */
void plan_note_reads(struct arena *arena, struct plan *plan, const struct plan_request *request,
                     struct planned_cluster *cluster, const struct cluster_spec *head);
