/* A fiber is a function with a stack of its own, which can pause and be resumed. For task.c. */
#pragma once

#include <stdbool.h>

struct fiber;

/* The fiber does not run until it is resumed. */
struct fiber *fiber_new(void (*function)(void *), void *argument);

/* Runs it until it pauses. Returns true if it has ended instead, and then it is freed. */
bool fiber_resume(struct fiber *fiber);

/* Goes back to whoever resumed the running fiber. */
void fiber_pause(void);

/* Frees the stacks that were kept for reuse. */
void fiber_release_spares(void);
