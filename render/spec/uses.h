/* The objects of its namespace that a spec names, and cannot run without. */
#pragma once

#include "render/spec/spec.h"

struct object_use {
    const char *kind; /* ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount */
    const char *name;
    bool is_copied; /* a release of this spec reads a copy of its own, and not the original */
};

struct object_uses {
    struct object_use *items; /* each once */
    size_t count;
};

struct object_uses spec_uses(struct arena *arena, const struct cluster_spec *spec);
