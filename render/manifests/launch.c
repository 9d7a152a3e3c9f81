/* The words that render/companion/Program.java reads. */
#include "render/manifests.h"
#include "render/spec/details.h"
#include "render/spec/jar.h"

struct texts launcher_arguments(struct arena *arena, const struct cluster_spec *spec)
{
    struct jar_plan jar = jar_plan_of(spec_resolved_tree(arena, spec), spec->flink_version);
    struct texts words = {0};
    if (jar.is_python || spec->job.entry_class != NULL) {
        texts_add(arena, &words, jar.is_python ? PYTHON_DRIVER : spec->job.entry_class);
    } else {
        texts_printf(arena, &words, "manifest:%s", text_or(jar.local_path, ""));
    }
    /* If Flink saw "-py" among them, it would run its own driver in place of the launcher. */
    for (size_t i = 0; i < spec->job.arg_count; i++) {
        const char *word = spec->job.args[i];
        bool needs_escape = jar.is_python && (is_python_option(word) || word[0] == '+');
        texts_printf(arena, &words, "%s%s", needs_escape ? "+" : "", word);
    }
    return words;
}
