#include "tests/sim/trace.h"

#include <stdio.h>

#include "tests/sim/world.h"

void trace_line(const struct world *world, const char *who, const char *format, ...)
{
    millis elapsed = world->now - WORLD_BEGINS;
    printf("%4d:%02d.%03d  %-12s ", (int)(elapsed / MINUTE), (int)(elapsed % MINUTE / SECOND),
           (int)(elapsed % SECOND), who);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}
