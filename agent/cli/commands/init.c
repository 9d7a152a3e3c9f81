#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/cli/parser/command.h"
#include "agent/view/output.h"
#include "render/base/embedded.h"
#include "render/base/text.h"
#include "sync/io/file.h"

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static enum exit_status run_init(const struct invocation *invocation)
{
    static const char *const names[] = {"defaults.yaml", "example.yaml", "README.md"};
    struct arena *arena = invocation->arena;
    const char *folder =
        invocation->operand_count > 0 ? text_or(invocation->operands[0], ".") : ".";
    const char *paths[ARRAY_LENGTH(names)];
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        paths[i] =
            arena_printf(arena, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", names[i]);
        /* A repository that a forge has just made often has a README, which is left as it is. */
        if (exists(paths[i]) && text_ends_with(names[i], ".yaml")) {
            return output_failure(EXIT_NO, "%s exists, so nothing was written; name another folder",
                                  paths[i]);
        }
    }
    if (!file_make_parents(paths[0], 0777)) {
        return output_failure(EXIT_TROUBLE, "cannot make the folder %s: %s", folder,
                              strerror(errno));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (exists(paths[i])) {
            continue;
        }
        const char *text = embedded_template(arena_printf(arena, "starter/%s", names[i]));
        if (!file_create(paths[i], text, strlen(text))) {
            return output_failure(EXIT_TROUBLE, "cannot write %s: %s", paths[i], strerror(errno));
        }
        output_printf(stdout, STYLE_PLAIN, "Wrote %s\n", paths[i]);
    }
    output_printf(stdout, STYLE_PLAIN, "Check it with: flinksync validate %s\n", folder);
    return EXIT_GOOD;
}

const struct command init_command = {
    .name = "init",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "write a starter repository",
    .description = "Writes shared defaults and one example job into DIR, or into the current "
                   "folder. It overwrites nothing.",
    .examples = "flinksync init flink-clusters",
    .run = run_init,
};
