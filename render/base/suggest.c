#include "render/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "render/base/text.h"

#define LONGEST_NAME 64
#define SHORTEST_PREFIX 3

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

static size_t least(size_t left, size_t right)
{
    return left < right ? left : right;
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. Case is free. */
static size_t edit_distance(const char *from, size_t from_length, const char *to, size_t to_length)
{
    unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= from_length; i++) {
        for (size_t j = 0; j <= to_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = cost[i - 1][j - 1] + (same_letter(from[i - 1], to[j - 1]) ? 0U : 1U);
                best = least(best, least(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && same_letter(from[i - 1], to[j - 2]) &&
                same_letter(from[i - 2], to[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[from_length][to_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t name_length = strlen(name);
    if (typed_length > LONGEST_NAME || name_length > LONGEST_NAME)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, name, name_length);
    bool is_near = distance <= least(3, (typed_length + 1) / 3) ||
                   (typed_length >= SHORTEST_PREFIX && text_starts_with(name, suggestion->typed));
    if (is_near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
