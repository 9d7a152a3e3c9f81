#include "agent/cli/commands/request.h"

static enum exit_status ask(const struct invocation *invocation, struct kube *kube)
{
    return request_and_wait(invocation, kube, (struct overrides){.request.kind = REQUEST_RESTART});
}

const struct command restart_command = {
    .name = "restart",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "start a new release of the running spec",
    .description = "Has the agent replace the cluster's pods with a new release of the same spec. "
                   "The job keeps its state as in any upgrade. A session job is stopped and "
                   "submitted again, and its cluster runs on.",
    .examples = "flinksync restart orders -n streaming",
    .flags = FLAGS(REQUEST_FLAGS),
    .run_with_kube = ask,
};
