#include "tests/sim/chance.h"

/* SplitMix64, for which neighbouring seeds give unrelated sequences. */
uint64_t chance_next(struct chance *chance)
{
    chance->state += 0x9e3779b97f4a7c15U;
    uint64_t mixed = chance->state;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

int chance_between(struct chance *chance, int64_t low, int64_t high)
{
    return (int)(low + (int64_t)(chance_next(chance) % (uint64_t)(high - low + 1)));
}

bool chance_one_in(struct chance *chance, int count)
{
    return chance_between(chance, 1, count) == 1;
}
