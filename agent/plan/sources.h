/* What the `plan` command plans from: a work tree, its commits, and the records in Kubernetes. */
#pragma once

#include "agent/build/build.h"
#include "agent/git/tree.h"
#include "agent/plan/plan.h"
#include "sync/kube/client.h"

struct plan_sources {
    const char *const *operands; /* files or folders, from the current one; none: that one */
    size_t operand_count;
    const char *base;           /* a revision; NULL: none */
    const char *head;           /* a revision; NULL: the work tree */
    struct build_request build; /* its default namespace and its settings */

    /* Set by `plan_read_catalogs`. */
    const char **paths; /* the operands, from the repository's root */
    size_t path_count;
    const char *root;
    struct source_files head_files;
    struct catalog head_catalog;
    struct catalog base_catalog;
};

/* Points the request's `head` and `base` into the sources. A path need exist on one side only. */
bool plan_read_catalogs(struct arena *arena, struct plan_sources *sources,
                        struct plan_request *request, struct error *error);

/* Makes the request a live one, as the agent of that name sees the records. Needs a task. */
bool plan_read_records(struct arena *arena, struct kube *kube, const char *agent,
                       const struct plan_sources *sources, struct plan_request *request,
                       struct error *error);

/* Only if the plan covers all that the agent reads does a missing spec mean a deletion. */
bool plan_covers_scope(const struct plan_sources *sources, const char *scope);

/* The last step: adds to the catalogs what Git's history shows them to have lost. */
void plan_find_losses(struct arena *arena, struct plan_sources *sources,
                      const struct plan_request *request);
