#include "agent/cli/output.h"
#include "agent/commands/commands.h"
#include "sync/live/resources.h"

static const struct flag crd_only_flag = {
    .name = "crd-only",
    .help = "print only the CustomResourceDefinition",
};

static enum exit_status run(const struct invocation *invocation)
{
    if (!flag_is_on(invocation, &crd_only_flag))
        return output_failure(EXIT_TROUBLE, "--crd-only is missing");
    output_text(stdout, STYLE_PLAIN, resource_definition());
    return EXIT_GOOD;
}

const struct command install_command = {
    .name = "install",
    .summary = "print what Kubernetes needs before the agent can run",
    .description = "Prints the definition of the FlinkCluster resource, in which the agent keeps "
                   "each cluster's record. It changes nothing itself.",
    .examples = "flinksync install --crd-only | kubectl apply -f -",
    .flags = FLAGS(&crd_only_flag),
    .run = run,
};
