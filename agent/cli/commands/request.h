/*
 * A request is stored in the cluster's resource under a new random id. The agent carries it out
 * once, and answers in the record under that id.
 */
#pragma once

#include "agent/cli/commands/waiting.h"
#include "agent/cli/flags/kube.h"

#define REQUEST_FLAGS CLUSTER_FLAGS, WAIT_FLAGS

/* Stores `overrides.request` in place of one that has not been taken up. It may lack an id. */
bool request_store(struct arena *arena, struct kube *kube, struct cluster_view view,
                   struct overrides overrides, struct wait *out, struct error *error);

/* The whole of a command that makes one request of the cluster that it names. */
enum exit_status request_and_wait(const struct invocation *invocation, struct kube *kube,
                                  struct overrides overrides);
