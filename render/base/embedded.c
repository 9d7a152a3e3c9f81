#include "render/base/embedded.h"

#include <string.h>

const struct embedded_file *embedded_find(const struct embedded_file *folder, const char *name)
{
    for (const struct embedded_file *file = folder; file->name != NULL; file++) {
        if (strcmp(file->name, name) == 0) {
            return file;
        }
    }
    return NULL;
}
