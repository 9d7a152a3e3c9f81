/*
 * What tools printed, by a digest of all that went in. That makes it right for any commit, so the
 * process has one memo. It stays in memory, since it holds what was decrypted.
 */
#pragma once

#include "agent/build/stage.h"

/* Copies the result into the arena. */
bool tool_memo_recall(struct arena *arena, const char *key, struct tool_result *out);
void tool_memo_remember(const char *key, const struct tool_result *result);

/* Ends one catalog's builds, and forgets what the last few have not used. */
void tool_memo_age(void);
