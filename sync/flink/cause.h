/* The one line that matters in a Java stack trace or at the end of a log. Pure. */
#pragma once

#include "render/base/arena.h"

/*
 * The innermost exception with its message. If that does not name the savepoint or checkpoint that
 * an outer one is about, the outer one's message follows. NULL for an empty trace.
 */
const char *trace_root_cause(struct arena *arena, const char *trace);

/* The root cause of what a JobManager's log calls fatal, or NULL. Its shutdown logs much more. */
const char *log_fatal_cause(struct arena *arena, const char *log);

/* The root cause of the last trace in a log's end, or else its last line unless that is routine. */
const char *log_tail_cause(struct arena *arena, const char *tail);
