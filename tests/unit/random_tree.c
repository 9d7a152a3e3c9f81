#include "tests/unit/random_tree.h"

#include "render/base/buffer.h"

size_t random_below(uint64_t *seed, size_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33U) % bound;
}

const char *random_awkward_text(struct arena *arena, uint64_t *seed)
{
    static const char *const pieces[] = {
        "a",   "key", " ",    "\n",   "\n",   "\t",   "\r",  ":",
        ": ",  "#",   " #",   "- ",   "\"",   "'",    "\\",  "{",
        "}",   "[",   "]",    ",",    "&x",   "*x",   "!",   "|",
        ">",   "%",   "true", "null", "1.20", "007",  "1e3", "~",
        "yes", "---", "<<",   "é",    "😀",    "? ",   "...", "\x01",
        "$if", "${{", " }}",  "$(X)", "`",    "\x7F", "@",   "\xE2\x80\xA8",
    };
    SCOPED_BUFFER(text);
    for (size_t left = random_below(seed, 6); left > 0; left--) {
        buffer_add(&text, pieces[random_below(seed, ARRAY_LENGTH(pieces))]);
    }
    return buffer_copy_to(&text, arena);
}

static struct node *random_scalar(struct arena *arena, uint64_t *seed)
{
    switch (random_below(seed, 8)) {
    case 0:
        return node_null(arena);
    case 1:
        return node_bool(arena, random_below(seed, 2) == 0);
    case 2:
        return node_integer(arena, (int64_t)random_below(seed, 2000) - 1000);
    default:
        return node_string(arena, random_awkward_text(arena, seed));
    }
}

struct node *random_tree(struct arena *arena, uint64_t *seed, int depth)
{
    size_t choice = depth == 0 ? 0 : random_below(seed, 3);
    if (choice == 0) {
        return random_scalar(arena, seed);
    }
    struct node *node = choice == 1 ? node_list(arena) : node_map(arena);
    for (size_t left = random_below(seed, 5); left > 0; left--) {
        struct node *child = random_tree(arena, seed, depth - 1);
        if (node->kind == NODE_LIST) {
            list_add(arena, node, child);
        } else {
            map_set(arena, node, random_awkward_text(arena, seed), child);
        }
    }
    return node;
}
