/* Runs what blocks, such as a library without an event-driven form, away from the event loop. */
#pragma once

#include "render/base/error.h"
#include "render/base/moment.h"

/*
 * Calls `work(job)` on a thread of its own, where nothing of the loop may be used, and waits for
 * it. On success the job is the caller's again. After a timeout or a cancellation it is not:
 * `discard(job)` is called, now or once the work has ended.
 */
bool thread_run(void (*work)(void *job), void (*discard)(void *job), void *job, millis timeout,
                struct error *error);
