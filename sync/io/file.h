/* Small files, read whole: credentials and settings. */
#pragma once

#include "render/base/arena.h"
#include "render/base/error.h"

/* At most 16 MiB, as text. The error names the path. */
char *file_read_text(struct arena *arena, const char *path, struct error *error);

/* Likewise, without the white space around it, as a token needs. */
char *file_read_trimmed(struct arena *arena, const char *path, struct error *error);
