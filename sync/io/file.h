/* Small files, read and written whole, and their folders. */
#pragma once

#include <sys/types.h>

#include "render/base/arena.h"
#include "render/base/error.h"

/* At most 16 MiB, as text. The error names the path. */
char *file_read_text(struct arena *arena, const char *path, struct error *error);

/* Likewise, without the white space around it, as a token needs. */
char *file_read_trimmed(struct arena *arena, const char *path, struct error *error);

/* These give false with `errno` set. */

/* Fails if the file exists. */
bool file_create(const char *path, const char *bytes, size_t size);
/* Makes the folders on the way to `path` that are missing. */
bool file_make_parents(const char *path, mode_t mode);
/* With all that it holds, if it is there. */
bool file_remove_folder(const char *path);
