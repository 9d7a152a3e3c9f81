/* How two specs of one cluster differ, field by field, and what each difference costs. */
#pragma once

#include "render/spec/reads.h"

/* In rising order of cost. */
enum impact {
    IMPACT_UPDATE,  /* no pod and no Flink setting changes: policies, nonces, job.state, the HPA */
    IMPACT_SCALE,   /* TaskManager replicas and parallelism */
    IMPACT_RESTART, /* a new release is needed */
};

struct spec_change {
    const char *field; /* such as "image", or "flinkConfiguration.state.backend" */
    const char *from;  /* for people, with secrets masked; NULL if the field was absent */
    const char *to;
    enum impact impact;
    const struct object_read *read; /* the new spec's, if it is that which changes; or NULL */
};

struct spec_changes {
    struct spec_change *items;
    size_t count;
};

/* Compares resolved values, never rendered text. Empty exactly when `spec_equal` holds. */
struct spec_changes spec_compare(struct arena *arena, const struct cluster_spec *from,
                                 const struct cluster_spec *to);
