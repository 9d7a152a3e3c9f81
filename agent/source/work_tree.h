/* Specs from a work tree, read so that they mean what they would mean in a commit. */
#pragma once

#include "agent/source/commit.h"

struct spec_files {
    /* Absolute: the Git work tree's top, or else the current or the common folder. */
    const char *root;
    struct source_files files;
    const char **paths; /* what was asked for, from the root; "" is the root */
    size_t path_count;
};

/*
 * Reads the whole repository around `paths`, since defaults and templates come from its root. The
 * path "-" is standard input, as a file in the current folder.
 */
bool spec_files_read(struct arena *arena, const char *const *paths, size_t path_count,
                     struct spec_files *out, struct error *error);

/* In a task, as `build_catalog`. The request needs no files. */
bool spec_files_build(struct arena *arena, const struct spec_files *files,
                      struct build_request request, struct catalog *out, struct error *error);

/* Builds all that was asked for, and searches the history for what it has lost. */
bool spec_files_catalog(struct arena *arena, const struct spec_files *files,
                        struct build_request request, struct catalog *out, struct error *error);

/* A path from the root, as the user would name it from the current folder. */
const char *spec_files_shown_path(struct arena *arena, const struct spec_files *files,
                                  const char *path);
