/* `plan --comment`: a CI job posts its plan to a pull request as the agent would. */
#pragma once

#include "agent/commands/source_flags.h"
#include "agent/plan/plan.h"

extern const struct flag comment_flag;

#define COMMENT_FLAGS &comment_flag, FORGE_FLAGS

/* Reads COMMENT_FLAGS and --name. `revision` is the one that was planned. Needs a task. */
bool comment_on_pull_request(const struct invocation *invocation, const char *revision,
                             const struct plan *plan, struct error *error);
