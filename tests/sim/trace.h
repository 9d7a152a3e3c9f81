/* The story of a run, a line for each thing that happens. It costs nothing while it is off. */
#pragma once

#include "render/base/memory.h"

struct world;

#define TRACE(world, who, ...)                                                                     \
    do {                                                                                           \
        if ((world)->tracing) {                                                                    \
            trace_line((world), (who), __VA_ARGS__);                                               \
        }                                                                                          \
    } while (0)

/* Prints the virtual time, who acts, and what happens. */
void trace_line(const struct world *world, const char *who, const char *format, ...)
    PRINTF_LIKE(3, 4);
