#pragma once

#include "render/base/buffer.h"

/* Adds a unified diff of two masked texts, if they differ. NULL stands for one that is absent. */
void manifest_diff_add(struct buffer *out, const char *name, const char *before, const char *after);
