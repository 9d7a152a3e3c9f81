/* How the user's image and jar behave. The model reads that off the spec's names and arguments. */
#pragma once

#include "render/spec/traits.h"

#define JAR_IS_GONE "java.io.FileNotFoundException: https://example.com/gone.jar"

struct program {
    bool image_missing; /* "missing" in the image's name */
    bool jar_missing;   /* "missing" in the jar's name */
    bool jar_is_gone;   /* "gone" in the jar's name: the JobManager fails to fetch it */
    bool too_big;       /* a TaskManager asks for more than 32 CPUs, which no node has */
    bool crashes;       /* --crash: it throws as soon as it runs, and completes no checkpoint */
    /* With --only-flink-1, it does that on any later Flink. */
    bool fragile;    /* --fragile: it has no restart strategy */
    int pinned_sink; /* its code sets the sink's parallelism: --pin-sink to 1, --wide-sink to 3 */
    bool two_groups; /* --two-groups: the sink has a slot sharing group of its own */
    bool discards;   /* --discard: its code has its checkpoints deleted on a cancel */
    int layout;      /* --new-uids makes it 1 */

    /* What main() throws before it has a job: "Missing" in the entry class, or --throw-later. */
    const char *main_error;
    bool passes_preflight; /* --throw-later */
    bool has_second_job;   /* --two-jobs */
    bool main_lingers;     /* --linger: main() neither returns nor waits for its job */
    bool wrong_key;        /* --wrong-key: its storage refuses it */
    bool unknown_flink;    /* --unknown-flink: the companion cannot hook into it */
};

struct program program_of(const struct cluster_spec *spec);
/* With what its code sets: --rocksdb, --hashmap, --forst, or --heap-timers for RocksDB. */
struct state_traits program_traits(const struct cluster_spec *spec);
/* Its image may hold another than the spec says: --next-flink, or --patched-flink. */
const char *program_flink_version(struct arena *arena, const struct cluster_spec *spec);

/* True if pods of one spec run the same job in the same way as pods of the other. */
bool program_is_same(const struct cluster_spec *left, const struct cluster_spec *right);

/* The size that it should run at. For a session cluster, its TaskManagers stand for parallelism. */
int program_replicas(const struct cluster_spec *spec);
int program_parallelism(const struct cluster_spec *spec, int replicas);
