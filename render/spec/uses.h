/* The objects of its namespace that a spec names, and cannot run without. */
#pragma once

#include "render/base/tree.h"
#include "render/spec/spec.h"

struct object_use {
    const char *kind; /* ConfigMap, Secret, PersistentVolumeClaim or ServiceAccount */
    const char *name; /* the original's, and never a copy's */
    bool is_read;     /* its content reaches the containers, as files or as variables */
};

struct object_uses {
    struct object_use *items; /* each once */
    size_t count;
};

struct object_uses spec_uses(struct arena *arena, const struct cluster_spec *spec);

/* Those of a resolved tree, in the form in which a spec keeps them; and from that form. */
struct node *uses_find(struct arena *arena, struct node *resolved);
struct object_uses uses_decode(struct arena *arena, const struct node *found);

bool uses_reads(struct object_uses uses, const char *kind, const char *name);

/* The kind of object that `field` names in a map under `key`, or NULL. "" is the spec itself. */
const char *uses_kind_named(const char *key, const char *field);

/* In a resolved tree, has the containers read the object `name` in place of `original`. */
void uses_redirect(struct arena *arena, struct node *tree, const char *kind, const char *original,
                   const char *name);
