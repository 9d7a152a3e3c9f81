/* The documents that left their files between two versions of a repository. */
#pragma once

#include "agent/git/tree.h"
#include "render/catalog/departures.h"

struct step_departure {
    struct departure departure;
    const char *from; /* its file before */
    bool was_patch;   /* a kustomization named that file, but took no object from it */
    const char *to;   /* that file afterwards, if it is still there or has a damaged successor */
};

/* A file or folder that a kustomization took its objects from. */
struct dropped_resource {
    const char *kustomization;
    const char *path;
};

struct commit_step {
    const char *before; /* a commit */
    struct step_departure *items;
    size_t count;
    size_t file_count; /* that were compared */
    struct dropped_resource *dropped;
    size_t dropped_count;
    struct texts listed;  /* the resources that kustomizations have gained */
    struct table changed; /* by path */
};

/* Commits never change, so each is compared with its parent once. Zeroed is empty. */
struct step_memo {
    struct arena arena;
    struct table parents;
    struct table steps;
};

void step_memo_release(struct step_memo *memo);

struct step_reader {
    git_repository *repository;
    const char *default_namespace; /* the same for the life of the memo */
    struct step_memo *memo;
};

/* NULL at the root, and where a shallow clone ends. The results below live in the memo too. */
const char *commit_step_parent(const struct step_reader *reader, const char *commit);

const struct commit_step *commit_step_between(const struct step_reader *reader, const char *before,
                                              const char *after, struct error *error);

/* To files that are in no commit: a work tree's, or a trial merge's. This one lives in `arena`. */
const struct commit_step *commit_step_to_files(const struct step_reader *reader,
                                               struct arena *arena, const char *before,
                                               const struct source_files *after,
                                               struct error *error);
