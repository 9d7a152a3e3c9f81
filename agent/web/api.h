/*
 * The documents of the JSON API. They are those of `status` and `history`, with what only a running
 * agent knows under keys of its own. They borrow from the agent's state.
 */
#pragma once

#include "agent/web/overview.h"

struct node *api_agent(struct arena *arena, const struct agent_state *agent, millis now);
struct node *api_fleet_status(struct arena *arena, const struct agent_state *agent);
struct node *api_cluster_status(struct arena *arena, const struct cluster_state *cluster);
struct node *api_cluster_history(struct arena *arena, const struct agent_state *agent,
                                 const struct cluster_state *cluster);
