/* The catalog of a commit. */
#pragma once

#include "agent/git/mirror.h"
#include "agent/git/tree.h"

/* In a task, as `build_catalog`. `files` are the tree's, and the request needs no others. */
bool commit_build(struct arena *arena, git_repository *repository, const git_tree *tree,
                  const struct source_files *files, struct build_request request,
                  struct catalog *out, struct error *error);

enum mirror_reading {
    MIRROR_READ,
    MIRROR_REFUSED, /* the commit itself is at fault: it lacks the path, or is past a limit */
    MIRROR_DAMAGED, /* the cache or the machine is; fetch again */
};

/* Of a commit that has been fetched. In a task. */
enum mirror_reading mirror_read(struct mirror *mirror, struct arena *arena, const char *commit,
                                struct catalog *out, struct error *error);
