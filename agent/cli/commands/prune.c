#include "agent/cli/commands/request.h"
#include "sync/objects/prune_now.h"

static const struct flag without_savepoint_flag = {
    .name = "without-savepoint",
    .help = "delete it even though its state cannot be saved",
};

static const struct flag kind_flag = {
    .name = "kind",
    .kind = FLAG_TEXT,
    .value_name = "KIND",
    .help = "NAME is no cluster but an object of this kind, such as PersistentVolumeClaim",
};

static enum exit_status prune_object(const struct invocation *invocation, struct kube *kube)
{
    SCOPED_ERROR(error);
    struct arena *arena = invocation->arena;
    struct object_status object = {
        .ref = {.kind = flag_text(invocation, &kind_flag), .name = invocation->operands[0]},
        .namespace = text_or(flag_text(invocation, &namespace_flag), kube_namespace(kube)),
        .state = OBJECT_TO_DELETE,
    };
    enum prune_result result = object_prune_now(arena, kube, &object, &error);
    const char *label = output_one_line(arena, object_label(arena, &object));
    if (result != PRUNE_DONE) {
        return output_failure(result == PRUNE_REFUSED ? EXIT_NO : EXIT_TROUBLE,
                              "%s is not deleted: %s", label, error.message);
    }
    if (output_wants_json(invocation)) {
        output_json(object_status_json(arena, &object));
    } else {
        output_printf(stdout, STYLE_PLAIN, "%s: deleted\n", label);
    }
    return EXIT_GOOD;
}

static enum exit_status ask(const struct invocation *invocation, struct kube *kube)
{
    if (flag_given(invocation, &kind_flag)) {
        return prune_object(invocation, kube);
    }
    struct overrides overrides = {.request.kind = REQUEST_PRUNE};
    overrides.request.without_savepoint = flag_is_on(invocation, &without_savepoint_flag);
    return request_and_wait(invocation, kube, overrides);
}

const struct command prune_command = {
    .name = "prune",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "finish a deletion that is held back or stuck",
    .description = "Has the agent delete a cluster whose spec has left the repository, when that "
                   "deletion is held back by --max-deletes or its last savepoint has failed. A "
                   "cluster that is still in the repository is not deleted.\n\n"
                   "With --kind it deletes, with your own rights, an object that has left the "
                   "repository and may hold data.",
    .examples = "flinksync prune orders -n streaming\n"
                "flinksync prune orders -n streaming --without-savepoint\n"
                "flinksync prune state --kind PersistentVolumeClaim -n streaming",
    .flags = FLAGS(&without_savepoint_flag, &kind_flag, REQUEST_FLAGS),
    .run_with_kube = ask,
};
