#include "tests/sim/program.h"

#include "render/base/text.h"
#include "render/base/units.h"
#include "render/spec/contents.h"
#include "render/spec/reads.h"

enum {
    LARGEST_NODE_CPU_MILLIS = 32000
};

static bool has_argument(const struct cluster_spec *spec, const char *argument)
{
    return text_index(argument, spec->job.args, spec->job.arg_count) >= 0;
}

static const char *rules_digest(const struct cluster_spec *spec)
{
    const struct object_read *read = reads_find(spec_reads(spec), "ConfigMap", "rules");
    return read != NULL ? read->digest : NULL;
}

static bool has_same_rules(const struct cluster_spec *left, const struct cluster_spec *right)
{
    return rules_digest(left) == NULL || rules_digest(right) == NULL ||
           text_equal(rules_digest(left), rules_digest(right));
}

struct program program_of(const struct cluster_spec *spec)
{
    bool throws_later = has_argument(spec, "--throw-later");
    const char *main_error = throws_later ? "java.net.ConnectException: the catalog is away" : NULL;
    if (text_contains(spec->job.entry_class, "Missing")) {
        main_error = "java.lang.ClassNotFoundException: com.example.Missing";
    }
    return (struct program){
        .image_missing = text_contains(spec->image, "missing"),
        .jar_missing = text_contains(spec->job.jar_uri, "missing"),
        .jar_is_gone = text_contains(spec->job.jar_uri, "gone"),
        .too_big = spec->task_manager.cpu_millis > LARGEST_NODE_CPU_MILLIS,
        .crashes =
            has_argument(spec, "--crash") ||
            (has_argument(spec, "--only-flink-1") && spec->flink_version >= FLINK_VERSION(2, 0)) ||
            text_contains(contents_find(rules_digest(spec)), "--crash"),
        .fragile = has_argument(spec, "--fragile"),
        .pinned_sink = has_argument(spec, "--wide-sink") ? 3 : has_argument(spec, "--pin-sink"),
        .discards = has_argument(spec, "--discard"),
        .layout = has_argument(spec, "--new-uids") ? 1 : 0,
        .two_groups = has_argument(spec, "--two-groups"),
        .main_error = main_error,
        .passes_preflight = throws_later,
        .has_second_job = has_argument(spec, "--two-jobs"),
        .main_lingers = has_argument(spec, "--linger"),
        .wrong_key = has_argument(spec, "--wrong-key"),
        .unknown_flink = has_argument(spec, "--unknown-flink"),
    };
}

struct state_traits program_traits(const struct cluster_spec *spec)
{
    struct state_traits traits = spec_state_traits(spec);
    for (size_t i = 0; i < spec->job.arg_count; i++) {
        enum state_backend backend = state_backend_named(spec->job.args[i]);
        traits.backend = backend != BACKEND_OTHER ? backend : traits.backend;
    }
    traits.has_heap_timers = traits.backend == BACKEND_ROCKSDB &&
                             (traits.has_heap_timers || has_argument(spec, "--heap-timers"));
    return traits;
}

const char *program_flink_version(struct arena *arena, const struct cluster_spec *spec)
{
    int version = spec->flink_version + (has_argument(spec, "--next-flink") ? 1 : 0);
    return arena_printf(arena, "%s.%d", version_text(arena, version),
                        has_argument(spec, "--patched-flink") ? 1 : 0);
}

static bool has_same_arguments(const struct job_spec *left, const struct job_spec *right)
{
    bool same = left->arg_count == right->arg_count;
    for (size_t i = 0; same && i < left->arg_count; i++) {
        same = text_equal(left->args[i], right->args[i]);
    }
    return same;
}

static bool has_same_pods(const struct cluster_spec *left, const struct cluster_spec *right)
{
    return text_equal(left->image, right->image) && left->flink_version == right->flink_version &&
           left->slots == right->slots && left->scheduler == right->scheduler &&
           left->ha.type == right->ha.type &&
           left->task_manager.cpu_millis == right->task_manager.cpu_millis &&
           has_same_rules(left, right);
}

bool program_is_same(const struct cluster_spec *left, const struct cluster_spec *right)
{
    return text_equal(left->session, right->session) &&
           (left->session != NULL || has_same_pods(left, right)) &&
           text_equal(left->job.jar_uri, right->job.jar_uri) &&
           text_equal(left->job.entry_class, right->job.entry_class) &&
           has_same_arguments(&left->job, &right->job);
}

static int groups_of(const struct cluster_spec *spec)
{
    return program_of(spec).two_groups ? 2 : 1;
}

int program_replicas(const struct cluster_spec *spec)
{
    int slots = spec->job.parallelism * groups_of(spec);
    return spec->counts_parallelism ? (slots + spec->slots - 1) / spec->slots
                                    : spec->task_manager.replicas;
}

int program_parallelism(const struct cluster_spec *spec, int replicas)
{
    if (!spec->job.present) {
        return replicas;
    }
    if (spec->counts_parallelism && replicas == program_replicas(spec)) {
        return spec->job.parallelism;
    }
    int slots = replicas * spec->slots / groups_of(spec);
    int most = spec->job.max_parallelism;
    return most != 0 && most < slots ? most : slots;
}
