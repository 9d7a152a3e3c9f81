#include "render/base/shared_text.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_OWN_WORD = 4, /* a shorter one would stand everywhere by chance */
    SHORTEST_PIECE = 48,
    LONGEST_PIECE = 1024,
    CUT_BITS = 7, /* past the shortest, one byte in 128 ends a piece */
};

struct piece {
    const char *bytes; /* which follow it */
    uint32_t length;
    uint32_t references;
};

struct shared_text {
    size_t length;
    size_t piece_count;
    struct piece *pieces[];
};

static struct {
    void *pieces; /* a tree of tsearch's */
    size_t total;
} store;

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *one = left;
    const struct piece *other = right;
    if (one->length != other->length) {
        return one->length < other->length ? -1 : 1;
    }
    return memcmp(one->bytes, other->bytes, one->length);
}

/*
 * The last 32 bytes say where a piece ends, and not its place in the text. So after a stretch in
 * which two texts differ, they are soon cut alike again.
 */
static uint32_t next_piece_length(const char *bytes, size_t length)
{
    uint32_t longest = (uint32_t)MIN(length, LONGEST_PIECE);
    uint32_t recent = 0;
    for (uint32_t i = 0; i < longest; i++) {
        recent = (recent << 1U) + (unsigned char)bytes[i];
        if (i >= SHORTEST_PIECE && (recent * 0x9E3779B1U) >> (32U - CUT_BITS) == 0) {
            return i;
        }
    }
    return longest;
}

/* Of the word if the text begins with it, or else of all before it. */
static size_t next_stretch_length(const char *bytes, size_t length, const char *word)
{
    if (word == NULL || strlen(word) < SHORTEST_OWN_WORD) {
        return length;
    }
    const char *found = memmem(bytes, length, word, strlen(word));
    size_t before = found != NULL ? (size_t)(found - bytes) : length;
    return before > 0 ? before : strlen(word);
}

static struct piece *retain_piece(const char *bytes, uint32_t length)
{
    struct piece **known =
        tfind(&(struct piece){.bytes = bytes, .length = length}, &store.pieces, compare_pieces);
    if (known != NULL) {
        (*known)->references++;
        return *known;
    }
    struct piece *piece = memory_alloc(sizeof(*piece) + length);
    *piece = (struct piece){memcpy(piece + 1, bytes, length), length, 1};
    if (tsearch(piece, &store.pieces, compare_pieces) == NULL) {
        memory_exhausted();
    }
    store.total += length;
    return piece;
}

struct shared_text *shared_text_new(const char *bytes, size_t length, const char *own_word)
{
    SCOPED_ARENA(scratch);
    struct piece **pieces = NULL;
    size_t count = 0;
    const char *end = bytes + length;
    for (const char *at = bytes; at < end;) {
        const char *stop = at + next_stretch_length(at, (size_t)(end - at), own_word);
        for (; at < stop; at += pieces[count - 1]->length) {
            *ARENA_PUSH(&scratch, pieces, count) =
                retain_piece(at, next_piece_length(at, (size_t)(stop - at)));
        }
    }
    struct shared_text *text = memory_alloc(sizeof(*text) + count * sizeof(struct piece *));
    *text = (struct shared_text){length, count};
    for (size_t i = 0; i < count; i++) {
        text->pieces[i] = pieces[i];
    }
    return text;
}

void shared_text_free(struct shared_text *text)
{
    for (size_t i = 0; text != NULL && i < text->piece_count; i++) {
        struct piece *piece = text->pieces[i];
        if (--piece->references == 0) {
            (void)tdelete(piece, &store.pieces, compare_pieces);
            store.total -= piece->length;
            free(piece);
        }
    }
    free(text);
}

char *shared_text_copy(struct arena *arena, const struct shared_text *text)
{
    if (text == NULL) {
        return NULL;
    }
    char *copy = arena_alloc(arena, text->length + 1);
    char *end = copy;
    for (size_t i = 0; i < text->piece_count; i++) {
        end = mempcpy(end, text->pieces[i]->bytes, text->pieces[i]->length);
    }
    return copy;
}

size_t shared_text_total(void)
{
    return store.total;
}
