#include "agent/git/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "render/base/text.h"
#include "sync/io/file.h"

#define WAY_OUT "; name a folder that can be written with --cache-dir"

int cache_lock(const char *folder, struct error *error)
{
    SCOPED_ARENA(arena);
    /* Private, since a repository's content may be. What goes wrong shows at the lock. */
    (void)file_make_parents(folder, 0700);
    int lock = open(arena_printf(&arena, "%s.lock", folder), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX) == 0) {
        return lock;
    }
    error_set(error, "cannot use the cache %s: %s" WAY_OUT, folder, strerror(errno));
    if (lock >= 0) {
        close(lock);
    }
    return -1;
}

/* Opening a repository does not read it, and later it would fail as the connection's fault. */
static bool has_config(git_repository *repository)
{
    git_config *config = NULL;
    bool is_readable = git_repository_config_snapshot(&config, repository) == 0;
    git_config_free(config);
    return is_readable;
}

git_repository *cache_open(const char *folder, bool afresh, struct error *error)
{
    git_repository *repository = NULL;
    if (!afresh && git_repository_open_bare(&repository, folder) == 0 && has_config(repository)) {
        return repository;
    }
    git_repository_free(repository);
    repository = NULL;
    if (!file_remove_folder(folder) || mkdir(folder, 0700) != 0) {
        error_set(error, "cannot make the cache %s: %s" WAY_OUT, folder, strerror(errno));
    } else if (git_repository_init(&repository, folder, true) < 0) {
        error_set(error, "cannot make the cache %s: %s" WAY_OUT, folder, git_last_cause());
    }
    return repository;
}

size_t cache_pack_count(const char *folder)
{
    SCOPED_ARENA(arena);
    DIR *packs = opendir(arena_printf(&arena, "%s/objects/pack", folder));
    if (packs == NULL) {
        return 0;
    }
    size_t count = 0;
    /* What a killed fetch leaves behind has no suffix, and counts too. */
    for (struct dirent *entry = readdir(packs); entry != NULL; entry = readdir(packs)) {
        count += entry->d_name[0] != '.' && !text_ends_with(entry->d_name, ".idx");
    }
    closedir(packs);
    return count;
}
