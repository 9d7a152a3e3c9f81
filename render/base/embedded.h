/* Files that the build compiles into the binary: everything under a `templates/` folder. */
#pragma once

#include <stddef.h>

/* The build makes one array of these for each folder, ended by an entry without a name. */
struct embedded_file {
    const char *name; /* relative to the folder */
    const char *text; /* NUL-terminated */
    size_t size;
};

/* NULL if the folder has no such file. */
const struct embedded_file *embedded_find(const struct embedded_file *folder, const char *name);
