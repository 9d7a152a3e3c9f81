#include <stdio.h>
#include <string.h>

#include "tests/sim/runs.h"

enum {
    RANDOM_RUNS = 10000,
    QUICK_RANDOM_RUNS = 100
};

static const char USAGE[] =
    "usage: sim [OPTION]...\n"
    "       sim --replay ADDRESS\n"
    "\n"
    "  --quick           one seed for each scenario, a thin sweep and 100 random runs\n"
    "  --every-call      sweep each fault over every call, idle polls too\n"
    "  --only START      the runs whose address starts so: scenario, sweep/suspend, session\n"
    "  --runs N          how many random runs (10000), and one in 20 more for session jobs\n"
    "  --first-seed N    where their seeds begin (0)\n"
    "  --list-failures   name every run that fails, and trace none\n"
    "  --trace           print every run's trace, to compare two builds by\n"
    "  --replay ADDRESS  play one run again, with its trace\n";

static bool read_count(const char *text, long *out)
{
    int64_t number = 0;
    bool good = text_to_integer(text, &number) && number >= 0;
    *out = number;
    return good;
}

static bool read_option(struct runner *runner, const char *option, const char *value)
{
    if (text_equal(option, "--runs")) {
        return read_count(value, &runner->random_runs);
    }
    if (text_equal(option, "--first-seed")) {
        return read_count(value, &runner->first_seed);
    }
    runner->only = value;
    runner->replay = text_equal(option, "--replay");
    if (runner->replay &&
        (text_starts_with(value, "random/") || text_starts_with(value, "session/"))) {
        runner->random_runs = 1;
        return read_count(strchr(value, '/') + 1, &runner->first_seed);
    }
    return value != NULL && (runner->replay || text_equal(option, "--only"));
}

static bool read_arguments(struct runner *runner, char **arguments)
{
    while (*arguments != NULL) {
        const char *option = *arguments++;
        if (text_equal(option, "--quick")) {
            runner->quick = true;
            runner->random_runs = QUICK_RANDOM_RUNS;
        } else if (text_equal(option, "--every-call")) {
            runner->every_call = true;
        } else if (text_equal(option, "--trace")) {
            runner->traces = true;
        } else if (text_equal(option, "--list-failures")) {
            runner->quiet = true;
        } else if (!read_option(runner, option, *arguments++)) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    struct runner runner = {.random_runs = RANDOM_RUNS};
    if (argc < 1 || !read_arguments(&runner, argv + 1)) {
        fputs(USAGE, stderr);
        return 2;
    }
    run_scenarios(&runner);
    run_sweep(&runner);
    run_random(&runner);
    repository_free_cache();
    if (runner.runs == 0) {
        fprintf(stderr, "sim: no run has the address %s\n", text_or(runner.only, "asked for"));
        return 2;
    }
    printf("%ld runs; %d passed, %d failed\n", runner.runs, runner.passed, runner.failed);
    return runner.failed == 0 ? 0 : 1;
}
