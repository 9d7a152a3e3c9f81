/* Runs another program from a task. */
#pragma once

#include "render/base/arena.h"
#include "render/base/buffer.h"
#include "render/base/error.h"
#include "render/base/moment.h"
#include "sync/io/confinement.h"

/* Both arrays end in NULL. */
struct program {
    const char *const *arguments; /* the first is looked for on the PATH */
    const char *const *environment;
    const char *install_hint; /* told if there is no such program; or NULL */
    const char *path;         /* in place of the first argument; or NULL */
    const char *input;        /* NULL: none */
    size_t max_output;        /* 0: 1 MiB */
    bool is_done_at_eof;      /* the end of its output is not followed by a wait for its exit */

    /* Both or neither. It then needs a `path`, and the start of its standard error is kept. */
    const struct confinement *confinement;
    struct buffer *complaints;
};

enum process_end {
    PROCESS_EXITED,
    PROCESS_NOT_STARTED, /* `errno` says why */
    PROCESS_TIMED_OUT,
    PROCESS_CANCELLED,
    PROCESS_WROTE_TOO_MUCH,
};

/* Adds its standard output to `out`. It shares our standard error, and is gone afterwards. */
enum process_end process_run(struct program program, millis timeout, struct buffer *out,
                             int *status);
/* The same, and anything but exit status 0 is an error. */
bool process_capture(struct program program, millis timeout, struct buffer *out,
                     struct error *error);

/* Names this process so that another on the same machine can prove that it has ended. */

/* The boot, the PID namespace, the process id and its start time; NULL if /proc does not tell. */
const char *process_identity(struct arena *arena);

/* False if that process runs, and also if there is no telling from here. Takes NULL. */
bool process_is_gone(const char *identity);
