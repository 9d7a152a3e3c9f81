#include "sync/io/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "render/base/text.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"

#define EXIT_POLL ((millis)5)

#define LARGEST_OUTPUT (1024 * 1024)

/* Returns an errno value. */
static int spawn(struct program program, int input, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    /* libcurl's sockets are not closed on exec. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    /* We ignore SIGPIPE, but a program expects it to end the first half of a pipeline. */
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int problem =
        posix_spawnp(child, text_or(program.path, program.arguments[0]), &actions, &attributes,
                     (char *const *)program.arguments, (char *const *)program.environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* Adds to `out` until the end of the stream. */
static enum process_end read_stream(int stream, millis deadline, size_t limit, struct buffer *out)
{
    for (ssize_t length = -1; length != 0;) {
        millis left = deadline - clock_steady();
        enum wait_result waited = left > 0 ? task_wait_readable(stream, left) : WAIT_TIMED_OUT;
        if (waited != WAIT_DONE) {
            return waited == WAIT_CANCELLED ? PROCESS_CANCELLED : PROCESS_TIMED_OUT;
        }
        char chunk[16384];
        length = read(stream, chunk, sizeof(chunk));
        buffer_add_sized(out, chunk, (size_t)MAX(length, 0));
        if (out->length > limit) {
            return PROCESS_WROTE_TOO_MUCH;
        }
    }
    return PROCESS_EXITED;
}

static enum process_end await_end(struct program program, pid_t child, int output, millis deadline,
                                  struct buffer *out)
{
    enum process_end end = read_stream(
        output, deadline, program.max_output > 0 ? program.max_output : LARGEST_OUTPUT, out);
    siginfo_t info = {0};
    while (end == PROCESS_EXITED && !program.is_done_at_eof &&
           waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0) {
        if (clock_steady() >= deadline || !task_sleep(EXIT_POLL)) {
            return PROCESS_TIMED_OUT;
        }
    }
    return end;
}

/* What does not fit into the pipe is lost, so a program can neither block on it nor flood us. */
static int spawn_confined(struct program program, int input, int output, int *complaints,
                          pid_t *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return errno;
    }
    int problem = confinement_spawn(program.confinement, program.path, program.arguments,
                                    program.environment, (int[]){input, output, ends[1]}, child);
    close(ends[1]);
    *complaints = ends[0];
    return problem;
}

enum process_end process_run(struct program program, millis timeout, struct buffer *out,
                             int *status)
{
    /* Unlike a pipe, a file in memory takes an input of any size without blocking. */
    int input = memfd_create("input", MFD_CLOEXEC);
    const char *text = text_or(program.input, "");
    int ends[2] = {-1, -1};
    int complaints = -1;
    pid_t child = 0;
    bool is_ready = input >= 0 && pwrite(input, text, strlen(text), 0) == (ssize_t)strlen(text) &&
                    pipe2(ends, O_CLOEXEC) == 0;
    int problem = errno;
    if (is_ready) {
        problem = program.confinement != NULL
                      ? spawn_confined(program, input, ends[1], &complaints, &child)
                      : spawn(program, input, ends[1], &child);
    }
    close(input);
    close(ends[1]);
    enum process_end end = PROCESS_NOT_STARTED;
    if (is_ready && problem == 0) {
        end = await_end(program, child, ends[0], clock_steady() + timeout, out);
        /* If it has exited, this changes nothing. */
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, status, 0));
    }
    if (complaints >= 0) {
        read_stream(complaints, clock_steady() + SECOND, LARGEST_OUTPUT, program.complaints);
        close(complaints);
    }
    close(ends[0]);
    errno = problem;
    return end;
}

bool process_capture(struct program program, millis timeout, struct buffer *out,
                     struct error *error)
{
    const char *name = program.arguments[0];
    int status = 0;
    enum process_end end = process_run(program, timeout, out, &status);
    if (end == PROCESS_NOT_STARTED) {
        return errno == ENOENT && !text_is_empty(program.install_hint)
                   ? error_set(error, "%s is not installed: %s", name, program.install_hint)
                   : error_set(error, "cannot run %s: %s", name, strerror(errno));
    }
    if (end != PROCESS_EXITED) {
        return error_set(error, "%s %s", name,
                         end == PROCESS_WROTE_TOO_MUCH ? "wrote too much" : "did not end in time");
    }
    if (WIFSIGNALED(status)) {
        return error_set(error, "%s was ended by signal %d", name, WTERMSIG(status));
    }
    return WEXITSTATUS(status) == 0 ||
           error_set(error, "%s ended with status %d", name, WEXITSTATUS(status));
}
