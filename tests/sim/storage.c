#include "tests/sim/storage.h"

#include <string.h>

#include "tests/sim/world.h"

const char *storage_spelling(struct arena *arena, const char *path)
{
    if (!text_starts_with(path, "file:///")) {
        return path;
    }
    return arena_printf(arena, "file:/%s", path + strlen("file:///"));
}

struct snapshot *storage_write(struct world *world, struct snapshot snapshot)
{
    struct snapshot *written = ARENA_NEW(&world->arena, struct snapshot);
    *written = snapshot;
    written->path = storage_spelling(&world->arena, snapshot.path);
    written->at = world->now;
    written->older = world->snapshots;
    world->snapshots = written;
    return written;
}

struct snapshot *storage_find(struct world *world, const char *path)
{
    const char *spelled = storage_spelling(&world->arena, path);
    for (struct snapshot *each = world->snapshots; each != NULL; each = each->older) {
        if (!each->deleted && text_equal(each->path, spelled)) {
            return each;
        }
    }
    return NULL;
}
