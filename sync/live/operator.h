/* The Apache operator's objects, which the agent only ever reads. */
#pragma once

#include "sync/kube/objects.h"
#include "sync/model/record.h"

extern const struct kube_type KUBE_FLINK_SESSION_JOB;

/*
 * The FlinkDeployment or FlinkSessionJob of that name; of two, the one that has a job. `*out` is
 * NULL if there is none. An agent that was installed without the right to read session jobs goes on
 * with its clusters, so `needs_session_jobs` says whether lacking it is an error.
 */
bool operator_read(struct kube *kube, struct arena *arena, struct cluster_id id,
                   bool needs_session_jobs, struct node **out, struct error *error);
