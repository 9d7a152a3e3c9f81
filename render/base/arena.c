#include "render/base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BLOCK_SIZE = 512,
    LARGEST_BLOCK_SIZE = 32 * 1024,
    FIRST_ARRAY_CAPACITY = 4,
};

struct arena_block {
    struct arena_block *next;
    size_t capacity;
    size_t used;
    alignas(max_align_t) char bytes[];
};

struct arena_deferred {
    struct arena_deferred *next;
    void (*release)(void *);
    void *subject;
};

void arena_release(struct arena *arena)
{
    for (struct arena_deferred *each = arena->deferred; each != NULL; each = each->next) {
        each->release(each->subject);
    }
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->deferred = NULL;
}

static size_t next_block_size(const struct arena *arena)
{
#ifdef __SANITIZE_ADDRESS__
    /* One block for each allocation lets the sanitizer see an overrun. */
    (void)arena;
    return 0;
#else
    size_t size = arena->blocks == NULL ? 0 : arena->blocks->capacity * 3 / 2;
    return MIN(MAX(size, FIRST_BLOCK_SIZE), LARGEST_BLOCK_SIZE);
#endif
}

static struct arena_block *add_block(struct arena_block **link, size_t size, size_t capacity)
{
    struct arena_block *block = memory_resize(NULL, 1, sizeof(*block) + size);
    *block = (struct arena_block){.next = *link, .capacity = capacity};
    *link = block;
    return block;
}

static char *take(struct arena *arena, size_t size, size_t alignment)
{
    struct arena_block *block = arena->blocks;
    size_t start = block == NULL ? 0 : (block->used + alignment - 1) & ~(alignment - 1);
    if (block == NULL || start > block->capacity || size > block->capacity - start) {
        size_t capacity = next_block_size(arena);
        /* A large item gets a block to itself, so the others stay in use and stay small. */
        if (size >= capacity) {
            return add_block(block != NULL ? &block->next : &arena->blocks, size, 0)->bytes;
        }
        block = add_block(&arena->blocks, capacity, capacity);
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(take(arena, size, alignof(void *)), 0, size);
}

void *arena_alloc_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size)) {
        memory_exhausted();
    }
    return arena_alloc(arena, size);
}

void *arena_copy_array(struct arena *arena, const void *items, size_t count, size_t extra,
                       size_t item_size)
{
    void *copy = arena_alloc_array(arena, count + extra, item_size);
    return count == 0 ? copy : memcpy(copy, items, count * item_size);
}

/* The capacity is not stored: it is the count, rounded up to a power of two. */
void *arena_grow_array(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count == 0) {
        return arena_alloc_array(arena, FIRST_ARRAY_CAPACITY, item_size);
    }
    if (count < FIRST_ARRAY_CAPACITY || (count & (count - 1)) != 0) {
        memset((char *)items + count * item_size, 0, item_size);
        return items;
    }
    return memcpy(arena_alloc_array(arena, count * 2, item_size), items, count * item_size);
}

char *arena_text_sized(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (length > 0) {
        memcpy(copy, text, length);
    }
    copy[length] = '\0';
    return copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return text == NULL ? NULL : arena_text_sized(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int printed = vsnprintf(small, sizeof(small), format, arguments);
    size_t length = printed < 0 ? 0 : (size_t)printed;
    char *text = NULL;
    if (length < sizeof(small)) {
        text = arena_text_sized(arena, small, length);
    } else {
        text = take(arena, length + 1, 1);
        (void)vsnprintf(text, length + 1, format, again);
    }
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *subject)
{
    struct arena_deferred *deferred = ARENA_NEW(arena, struct arena_deferred);
    *deferred = (struct arena_deferred){arena->deferred, release, subject};
    arena->deferred = deferred;
}
