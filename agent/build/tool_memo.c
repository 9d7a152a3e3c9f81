#include "agent/build/tool_memo.h"

#include <stdlib.h>
#include <string.h>

#include "sync/io/task.h"

#define ROUNDS_KEPT 8
#define MAX_BYTES ((size_t)64 * 1024 * 1024)

struct remembered_run {
    size_t round; /* the last that used it */
    bool has_failed;
    size_t size;
    char bytes[];
};

static struct {
    struct table runs;
    size_t size;
    size_t round;
    bool is_in_use;
} memo;

static void release(void *unused)
{
    (void)unused;
    table_release_with(&memo.runs, free);
    memo.size = 0;
    memo.is_in_use = false;
}

bool tool_memo_recall(struct arena *arena, const char *key, struct tool_result *out)
{
    struct remembered_run *run = table_get(&memo.runs, key);
    if (run == NULL) {
        return false;
    }
    run->round = memo.round;
    const char *bytes = arena_text_sized(arena, run->bytes, run->size);
    *out = run->has_failed ? (struct tool_result){.failure = bytes}
                           : (struct tool_result){.output = bytes, .size = run->size};
    return true;
}

void tool_memo_remember(const char *key, const struct tool_result *result)
{
    bool has_failed = result->output == NULL;
    size_t size = has_failed ? strlen(result->failure) : result->size;
    if (memo.size + size > MAX_BYTES || table_get(&memo.runs, key) != NULL) {
        return;
    }
    if (!memo.is_in_use) {
        memo.is_in_use = true;
        loop_defer(release, NULL);
    }
    struct remembered_run *run = memory_alloc(sizeof(*run) + size);
    *run = (struct remembered_run){memo.round, has_failed, size};
    memcpy(run->bytes, has_failed ? result->failure : result->output, size);
    table_put(&memo.runs, key, run);
    memo.size += size;
}

void tool_memo_age(void)
{
    struct table_cursor cursor = {0};
    memo.round++;
    for (struct remembered_run *run; (run = table_next(&memo.runs, &cursor)) != NULL;) {
        if (memo.round - run->round > ROUNDS_KEPT) {
            memo.size -= run->size;
            free(table_remove(&memo.runs, cursor.key));
        }
    }
}
