/* The simulator's only source of randomness. One seed gives one run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct chance {
    uint64_t state;
};

uint64_t chance_next(struct chance *chance);
/* Both ends are included. */
int chance_between(struct chance *chance, int64_t low, int64_t high);
bool chance_one_in(struct chance *chance, int count);
