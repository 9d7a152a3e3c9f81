/* "Did you mean": of the names that are offered one by one, the one nearest to what was typed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct suggestion {
    const char *typed;
    bool is_strict;   /* only a slip of the hand counts, since unknown names may well be right */
    const char *best; /* borrowed; NULL while no name is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
