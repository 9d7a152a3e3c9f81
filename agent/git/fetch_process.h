/*
 * Runs a fetch in a child process, which can be ended at a deadline. The child is this program
 * started anew, because a plain fork would inherit locks that other threads hold.
 */
#pragma once

#include "agent/git/fetch.h"
#include "render/base/moment.h"

/* The child's only argument. Its request comes on standard input, where no `ps` shows a token. */
#define FETCH_PROCESS_ARGUMENT "--fetch-for-parent"

/* Holds up only the calling task. */
bool fetch_in_process(struct arena *arena, const struct fetch_request *request, millis timeout,
                      struct fetch_result *out, struct error *error);

/* The child's `main`. */
int fetch_process_main(void);
