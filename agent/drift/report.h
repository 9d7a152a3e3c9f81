/* One look at the drift of a catalog's clusters. It needs only the rights to get and list. */
#pragma once

#include "render/catalog/catalog.h"
#include "sync/kube/client.h"
#include "sync/model/objects.h"
#include "sync/model/record.h"

struct cluster_drift {
    struct cluster_id id;
    const char *label; /* "namespace/name" */
    bool is_deployed;
    bool awaits_commit; /* its spec in the catalog is not the one that is applied */
    bool is_held;
    enum drift_policy policy;
    struct drift_findings findings; /* the job's first */
    const char *unchecked;          /* what could not be compared, and why; or NULL */
};

struct drift_report {
    struct cluster_drift *clusters; /* in the catalog's order */
    size_t count;
    size_t drifted_count;
    size_t unchecked_count;
    struct object_report objects; /* beside the specs: those applied, and those left alone */
    size_t drifted_object_count;
    size_t unchecked_object_count;
};

/* Needs a task. The report borrows the catalog's names. */
bool drift_report_make(struct arena *arena, struct kube *kube, const struct catalog *catalog,
                       struct drift_report *out, struct error *error);

/* To standard output. */
void drift_report_print(const struct drift_report *report);
const char *drift_report_markdown(struct arena *arena, const struct drift_report *report);
struct node *drift_report_json(struct arena *arena, const struct drift_report *report);
