/*
 * Starts a program that is given input from strangers. The kernel holds it to these bounds, and
 * that takes no privilege: it has no network, starts no other process, reaches none of ours, and
 * writes no file.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The exit status of a child that could not be confined, or could not run the program. */
#define CONFINEMENT_NOT_STARTED 126

struct confinement {
    const char *folder;    /* where it starts, and all that it may read */
    const char *also_file; /* one more file that it may read; or NULL */
    size_t max_memory;
};

/* If not, the kernel lacks Landlock or seccomp, and files or the network are within reach. */
bool confinement_is_enforced(void);

/*
 * `path` is absolute, and the arrays end in NULL. `streams` become its standard input, output and
 * error. Returns an errno value.
 */
int confinement_spawn(const struct confinement *confinement, const char *path,
                      const char *const *arguments, const char *const *environment,
                      const int streams[3], pid_t *child);
