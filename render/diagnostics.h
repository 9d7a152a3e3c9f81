/* Errors and warnings about spec files. One run collects them all. */
#pragma once

#include <stddef.h>

#include "render/base/tree.h"

enum severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
};

struct diagnostic {
    enum severity severity;
    struct position at;
    const char *message;
    struct position via; /* the cluster that a template or defaults brought it to, if any */
};

struct diagnostics {
    struct diagnostic *items;
    size_t count;
    size_t error_count;
};

/* "file:line:column: message", with the second place if there is one. */
const char *diagnostic_text(struct arena *arena, const struct diagnostic *diagnostic);
