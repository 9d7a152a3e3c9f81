/* The Kubernetes objects that stand in Git beside the specs. */
#pragma once

#include "render/base/tree.h"

/* What the nearest FlinkDefaults says under `objects`. */
enum object_policy {
    OBJECTS_NEEDED,
    OBJECTS_ALL,
    OBJECTS_NONE,
};

struct catalog_object {
    const char *kind;
    const char *namespace; /* as written, or else the default one */
    const char *name;
    struct position at;
    const struct node *tree;
    bool is_encrypted; /* it has a `sops` key, and its values are still ciphertext */
    enum object_policy policy;
    bool is_managed; /* flinksync applies it */
};
