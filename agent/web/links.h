/* The status page's addresses as others reach it, from --external-url. */
#pragma once

#include <stdbool.h>

#include "render/base/arena.h"
#include "render/base/error.h"

/* The error never repeats the text, which may hold a password. */
bool external_url_check(const char *url, struct error *error);

/* The page for a commit status of this context: its cluster's, or the fleet's. NULL without `url`.
 */
const char *status_link(struct arena *arena, const char *url, const char *context);

/* Whether a request's Host header names this machine's loopback, or the host of `url` (or NULL). */
bool host_is_expected(const char *host_header, const char *url);
