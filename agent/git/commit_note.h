/* What a commit says of itself, to show beside its id. */
#pragma once

#include "agent/git/library.h"
#include "render/base/moment.h"

/* The texts are cut short, and are otherwise whatever the author wrote. */
struct commit_note {
    const char *subject;
    const char *author;
    millis at;
};

/* False if the repository lacks the commit, as after a force push, or if it is too large. */
bool git_commit_note(struct arena *arena, git_repository *repository, const char *commit,
                     struct commit_note *out);
