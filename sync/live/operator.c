#include "sync/live/operator.h"

#include "sync/model/hand_over.h"

const struct kube_type KUBE_FLINK_SESSION_JOB = {"flink.apache.org/v1beta1", "FlinkSessionJob",
                                                 "flinksessionjobs", false};

bool operator_read(struct kube *kube, struct arena *arena, struct cluster_id id,
                   bool needs_session_jobs, struct node **out, struct error *error)
{
    SCOPED_ERROR(problem);
    struct kube_ref ref = {&KUBE_FLINK_DEPLOYMENT, id.namespace, id.name, NULL};
    struct node *object = NULL;
    enum kube_result result = kube_get(kube, arena, ref, &object, &problem);
    *out = result == KUBE_OK ? object : NULL;
    /* The operator's kinds are installed together. */
    if (result == KUBE_NOT_FOUND || (*out != NULL && !operator_view_of(arena, *out).has_job)) {
        ref.type = &KUBE_FLINK_SESSION_JOB;
        result = kube_get(kube, arena, ref, &object, &problem);
        *out = result == KUBE_OK ? object : *out;
        result = result == KUBE_FORBIDDEN && !needs_session_jobs ? KUBE_NOT_FOUND : result;
    }
    return result == KUBE_OK || result == KUBE_NOT_FOUND || result == KUBE_UNKNOWN_TYPE ||
           error_set(error, "cannot tell whether the Apache operator runs it: %s", problem.message);
}
