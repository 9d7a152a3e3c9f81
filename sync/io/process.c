#include "sync/io/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "render/base/text.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"

#define EXIT_POLL ((millis)5)

enum {
    LARGEST_OUTPUT = 1024 * 1024
};

/* Returns an errno value. */
static int spawn(struct program program, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* We ignore SIGPIPE, but a program expects it to end the first half of a pipeline. */
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int problem =
        posix_spawnp(child, program.arguments[0], &actions, &attributes,
                     (char *const *)program.arguments, (char *const *)program.environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static bool read_to_end(int descriptor, millis deadline, struct buffer *out)
{
    while (out->length <= LARGEST_OUTPUT && clock_steady() < deadline &&
           task_wait_readable(descriptor, deadline - clock_steady()) == WAIT_DONE) {
        char chunk[4096];
        ssize_t length = read(descriptor, chunk, sizeof(chunk));
        if (length <= 0) {
            return length == 0;
        }
        buffer_add_sized(out, chunk, (size_t)length);
    }
    return false;
}

static bool await_exit(pid_t child, millis deadline, int *status)
{
    while (waitpid(child, status, WNOHANG) == 0) {
        if (clock_steady() >= deadline || !task_sleep(EXIT_POLL)) {
            return false;
        }
    }
    return true;
}

bool process_capture(struct program program, millis timeout, struct buffer *out,
                     struct error *error)
{
    const char *name = program.arguments[0];
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_set(error, "cannot make a pipe: %s", strerror(errno));
    }
    pid_t child = 0;
    int problem = spawn(program, ends[1], &child);
    close(ends[1]);
    millis deadline = clock_steady() + timeout;
    int status = 0;
    bool ended =
        problem == 0 && read_to_end(ends[0], deadline, out) && await_exit(child, deadline, &status);
    close(ends[0]);
    if (problem == ENOENT && !text_is_empty(program.install_hint)) {
        return error_set(error, "%s is not installed: %s", name, program.install_hint);
    }
    if (problem != 0) {
        return error_set(error, "cannot run %s: %s", name, strerror(problem));
    }
    if (!ended) {
        (void)kill(child, SIGKILL);
        (void)waitpid(child, NULL, 0);
        return error_set(error, "%s %s", name,
                         out->length > LARGEST_OUTPUT ? "wrote too much" : "did not end in time");
    }
    if (WIFSIGNALED(status)) {
        return error_set(error, "%s was ended by signal %d", name, WTERMSIG(status));
    }
    return WEXITSTATUS(status) == 0 ||
           error_set(error, "%s ended with status %d", name, WEXITSTATUS(status));
}
