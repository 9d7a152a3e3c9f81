/* The folder that a repository is fetched into. It holds nothing that cannot be fetched again. */
#pragma once

#include "agent/git/library.h"

/*
 * Waits until no other process is fetching into it, and makes its parent folders. Gives a
 * descriptor that holds the lock until it is closed, or -1.
 */
int cache_lock(const char *folder, struct error *error);

/* Opens it, or makes a new one in place of one that is missing, unreadable or not wanted. */
git_repository *cache_open(const char *folder, bool afresh, struct error *error);

size_t cache_pack_count(const char *folder);
