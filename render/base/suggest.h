/* "Did you mean": of the names that are offered one by one, the one nearest to what was typed. */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* borrowed; NULL while no name is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
