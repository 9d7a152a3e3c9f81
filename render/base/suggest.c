#include "render/base/suggest.h"

#include <ctype.h>
#include <string.h>

#include "render/base/text.h"

enum {
    LONGEST_COMPARED = 127,
    SHORTEST_PREFIX = 3,
};

static size_t smaller(size_t left, size_t right)
{
    return left < right ? left : right;
}

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Edits from one to the other, where case is free and a swap is one; past `limit`, any more. */
static size_t edit_distance(const char *left, const char *right, size_t limit)
{
    size_t height = strlen(left);
    size_t width = strlen(right);
    if (width > LONGEST_COMPARED || height > width + limit || width > height + limit) {
        return limit + 1;
    }
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= width; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        size_t least = row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = above[j - 1] + !same_letter(left[i - 1], right[j - 1]);
            row[j] = smaller(replaced, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
                row[j] = smaller(row[j], rows[(i - 2) % 3][j - 2] + 1);
            }
            least = smaller(least, row[j]);
        }
        if (least > limit) {
            return least;
        }
    }
    return rows[height % 3][width];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->typed);
    size_t limit = smaller(suggestion->is_strict ? 2 : 3, (length + 1) / 3);
    size_t distance = edit_distance(suggestion->typed, name, limit);
    bool is_prefix = !suggestion->is_strict && length >= SHORTEST_PREFIX &&
                     text_starts_with(name, suggestion->typed);
    if (is_prefix) {
        distance = strlen(name) - length;
    }
    if ((is_prefix || distance <= limit) &&
        (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
