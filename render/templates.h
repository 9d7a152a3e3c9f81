/* The files of render/templates/, which the build compiles in. */
#pragma once

#include "render/base/embedded.h"

extern const struct embedded_file embedded_render_templates[];

/* The text of a file that is known to be there. */
static inline const char *built_in_text(const char *name)
{
    return embedded_find(embedded_render_templates, name)->text;
}
