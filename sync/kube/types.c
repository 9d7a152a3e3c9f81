#include <string.h>

#include "render/base/buffer.h"
#include "render/base/text.h"
#include "sync/kube/objects.h"

const struct kube_type KUBE_CONFIG_MAP = {"v1", "ConfigMap", "configmaps", false};
const struct kube_type KUBE_CONTROLLER_REVISION = {"apps/v1", "ControllerRevision",
                                                   "controllerrevisions", false};
const struct kube_type KUBE_DEPLOYMENT = {"apps/v1", "Deployment", "deployments", false};
const struct kube_type KUBE_RESOURCE_QUOTA = {"v1", "ResourceQuota", "resourcequotas", false};
const struct kube_type KUBE_EVENT = {"v1", "Event", "events", false};
const struct kube_type KUBE_FLINK_CLUSTER = {"flinksync.dev/v1", "FlinkCluster", "flinkclusters",
                                             false};
const struct kube_type KUBE_FLINK_DEPLOYMENT = {"flink.apache.org/v1beta1", "FlinkDeployment",
                                                "flinkdeployments", false};
const struct kube_type KUBE_LEASE = {"coordination.k8s.io/v1", "Lease", "leases", false};
const struct kube_type KUBE_POD = {"v1", "Pod", "pods", false};
const struct kube_type KUBE_REPLICA_SET = {"apps/v1", "ReplicaSet", "replicasets", false};
const struct kube_type KUBE_SECRET = {"v1", "Secret", "secrets", false};
const struct kube_type KUBE_SERVICE = {"v1", "Service", "services", false};
const struct kube_type KUBE_SERVICE_ACCOUNT = {"v1", "ServiceAccount", "serviceaccounts", false};

/* The kinds that flinksync itself renders, which need no discovery. */
static const struct kube_type *const BUILT_IN[] = {
    &KUBE_CONFIG_MAP,
    &KUBE_DEPLOYMENT,
    &KUBE_SECRET,
    &KUBE_SERVICE,
    &KUBE_SERVICE_ACCOUNT,
    &(const struct kube_type){"rbac.authorization.k8s.io/v1", "Role", "roles", false},
    &(const struct kube_type){"rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", false},
    &(const struct kube_type){"networking.k8s.io/v1", "Ingress", "ingresses", false},
    &(const struct kube_type){"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", false},
    &(const struct kube_type){"autoscaling/v2", "HorizontalPodAutoscaler",
                              "horizontalpodautoscalers", false},
};

/* Each part is escaped, since an extra manifest's apiVersion is whatever its author wrote. */
static const char *group_path(struct arena *arena, const char *api_version)
{
    char *version = arena_text(arena, api_version);
    const char *group = strsep(&version, "/");
    if (version == NULL) {
        return arena_printf(arena, "/api/%s", http_escape(arena, group));
    }
    return arena_printf(arena, "/apis/%s/%s", http_escape(arena, group),
                        http_escape(arena, version));
}

const char *kube_path(struct arena *arena, struct kube_ref ref)
{
    SCOPED_BUFFER(path);
    buffer_add(&path, group_path(arena, ref.type->api_version));
    if (ref.namespace != NULL && !ref.type->cluster_scoped) {
        buffer_printf(&path, "/namespaces/%s", http_escape(arena, ref.namespace));
    }
    buffer_printf(&path, "/%s", ref.type->plural);
    if (ref.name != NULL) {
        buffer_printf(&path, "/%s", http_escape(arena, ref.name));
    }
    if (ref.subresource != NULL) {
        buffer_printf(&path, "/%s", ref.subresource);
    }
    return buffer_copy_to(&path, arena);
}

static const struct kube_type *known_type(struct kube *kube, const char *api_version,
                                          const char *kind)
{
    for (size_t i = 0; i < ARRAY_LENGTH(BUILT_IN); i++) {
        if (text_equal(BUILT_IN[i]->api_version, api_version) &&
            text_equal(BUILT_IN[i]->kind, kind)) {
            return BUILT_IN[i];
        }
    }
    SCOPED_ARENA(scratch);
    const char *key = arena_printf(&scratch, "%s %s", api_version, kind);
    return table_get(&kube_known_types(kube)->by_name, key);
}

static void learn_types(struct kube *kube, const char *api_version, const struct node *resources)
{
    struct kube_known_types *known = kube_known_types(kube);
    for (size_t i = 0; i < list_count(resources); i++) {
        const struct node *resource = list_at(resources, i);
        const char *plural = map_string(resource, "name");
        const char *kind = map_string(resource, "kind");
        /* Subresources are listed too, as "plural/status", under their parent's kind. */
        if (plural == NULL || kind == NULL || text_contains(plural, "/") ||
            known_type(kube, api_version, kind) != NULL) {
            continue;
        }
        struct kube_type *type = ARENA_NEW(&known->arena, struct kube_type);
        type->api_version = arena_text(&known->arena, api_version);
        type->kind = arena_text(&known->arena, kind);
        type->plural = http_escape(&known->arena, plural);
        type->cluster_scoped = !map_bool(resource, "namespaced", true);
        table_put(&known->by_name, arena_printf(&known->arena, "%s %s", api_version, kind), type);
    }
}

/* A miss is not remembered, since the kind's CRD may be installed at any time. */
enum kube_result kube_find_type(struct kube *kube, const char *api_version, const char *kind,
                                const struct kube_type **out, struct error *error)
{
    *out = known_type(kube, api_version, kind);
    if (*out != NULL) {
        return KUBE_OK;
    }
    SCOPED_ARENA(scratch);
    struct node *group = NULL;
    struct kube_request request = {.path = group_path(&scratch, api_version)};
    enum kube_result result = kube_call(kube, &scratch, &request, &group, error);
    if (result != KUBE_OK && result != KUBE_UNKNOWN_TYPE && result != KUBE_NOT_FOUND) {
        return result;
    }
    learn_types(kube, api_version, map_get(group, "resources"));
    *out = known_type(kube, api_version, kind);
    if (*out == NULL) {
        error_set(error, "Kubernetes has no kind %s in %s; install its CRD", kind, api_version);
        return KUBE_UNKNOWN_TYPE;
    }
    return KUBE_OK;
}
