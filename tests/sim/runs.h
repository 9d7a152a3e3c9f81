/*
 * The three kinds of run. Each has an address, from which `sim --replay` plays it again:
 *
 *   scenario/NAME/HA/SEED, or scenario/on-session/NAME/HA/SEED
 *   sweep/LIFECYCLE/HA/FAULT/CALL
 *   random/SEED, or session/SEED for a session cluster with its jobs
 */
#pragma once

#include "tests/sim/world.h"

struct run {
    const char *address;
    uint64_t seed;
    void (*play)(struct world *world, const void *script);
    const void *script;
};

/* Decides which runs are played, and keeps their score. */
struct runner {
    const char *only; /* play only the runs whose address starts with this; or NULL */
    bool replay;      /* `only` is a whole address, and its run is traced */
    bool traces;      /* of every run */
    bool quick;
    bool every_call; /* the sweep takes in the polls that find nothing to do */
    bool quiet;      /* print no trace for the first failure */
    long random_runs;
    long first_seed;

    long runs;
    long failed_runs;
    int passed;
    int failed;
    long runs_before_test;
    long failed_runs_before_test;
};

/* Whether any run whose address starts like this is to be played. */
bool runner_wants(const struct runner *runner, const char *start);
void runner_play(struct runner *runner, struct run run);
/* Counts the runs since the last call as one test. */
void runner_end_test(struct runner *runner, const char *name);

const char *ha_type_name(enum ha_type type);

void run_scenarios(struct runner *runner);
void run_sweep(struct runner *runner);
void run_random(struct runner *runner);
