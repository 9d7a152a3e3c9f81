#include "sync/io/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sync/io/task.h"

struct errand {
    void (*work)(void *job);
    void (*discard)(void *job);
    void *job;
    int done;             /* an eventfd */
    atomic_bool one_left; /* set by the first of the two sides to leave; the second cleans up */
};

static void free_errand(struct errand *errand)
{
    if (errand->done >= 0) {
        close(errand->done);
    }
    free(errand);
}

static void leave(struct errand *errand)
{
    if (atomic_exchange(&errand->one_left, true)) {
        errand->discard(errand->job);
        free_errand(errand);
    }
}

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->job);
    (void)eventfd_write(errand->done, 1);
    leave(errand);
    return NULL;
}

bool thread_run(void (*work)(void *job), void (*discard)(void *job), void *job, millis timeout,
                struct error *error)
{
    struct errand *errand = memory_alloc(sizeof(*errand));
    errand->work = work;
    errand->discard = discard;
    errand->job = job;
    errand->done = eventfd(0, EFD_CLOEXEC);
    pthread_t thread = 0;
    int problem = errand->done < 0 ? errno : pthread_create(&thread, NULL, run_errand, errand);
    if (problem != 0) {
        discard(job);
        free_errand(errand);
        return error_set(error, "cannot start a thread: %s", strerror(problem));
    }
    enum wait_result result = task_wait_readable(errand->done, timeout);
    if (result == WAIT_DONE) {
        (void)pthread_join(thread, NULL);
        free_errand(errand);
        return true;
    }
    (void)pthread_detach(thread);
    leave(errand);
    return error_set(error, result == WAIT_CANCELLED ? "interrupted" : "no answer in time");
}
