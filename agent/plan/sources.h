/* What the `plan` command plans from: a work tree, its commits, and the records in Kubernetes. */
#pragma once

#include "agent/plan/plan.h"
#include "sync/kube/client.h"

struct plan_sources {
    const char *const *operands; /* files or folders, from the current one; none: that one */
    size_t operand_count;
    const char *base; /* a revision; NULL: none */
    const char *head; /* a revision; NULL: the work tree */
    const char *default_namespace;

    /* Set by `plan_read_catalogs`. */
    const char **paths; /* the operands, from the repository's root */
    size_t path_count;
};

/* Sets the request's `head` and `base`. A path need exist on one side only. */
bool plan_read_catalogs(struct arena *arena, struct plan_sources *sources,
                        struct plan_request *request, struct error *error);

/* Makes the request a live one, as the agent of that name sees the records. Needs a task. */
bool plan_read_records(struct arena *arena, struct kube *kube, const char *agent,
                       const struct plan_sources *sources, struct plan_request *request,
                       struct error *error);
