/* Runs another program from a task. */
#pragma once

#include "render/base/buffer.h"
#include "render/base/error.h"
#include "render/base/moment.h"

/*
 * Adds its standard output, of at most 1 MiB, to `out`. It gets no input, and shares our standard
 * error. Both arrays end in NULL, and the program is looked for on the PATH. It is killed at the
 * timeout. Anything but exit status 0 is an error.
 */
bool process_capture(const char *const *arguments, const char *const *environment, millis timeout,
                     struct buffer *out, struct error *error);
