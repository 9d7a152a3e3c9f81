/* The objects that stand beside the releases. */
#include "render/base/text.h"
#include "render/manifests/built_in.h"
#include "render/spec/details.h"

#define RBAC "rbac.authorization.k8s.io/v1"

static bool needs_account(const struct node *tree)
{
    return map_get(tree, "serviceAccount") == NULL &&
           (node_find(tree, "jobManager.podTemplate.spec.serviceAccountName") == NULL ||
            node_find(tree, "taskManager.podTemplate.spec.serviceAccountName") == NULL);
}

static bool needs_role(const struct node *tree)
{
    return needs_account(tree) &&
           text_equal(node_string_at(tree, "highAvailability.type"), "kubernetes");
}

static const struct stable_kind {
    const char *api_version;
    const char *kind;
    const char *name_suffix;
    const char *template;
    enum object_stage stage;
    /* Any of these may be NULL. */
    bool (*is_needed)(const struct node *tree);
    const char *needs_field;
    const char *labels_path; /* of the user's labels for it */
} stable_kinds[] = {
    {"v1", "ServiceAccount", "-flink", "service-account.yaml", STAGE_SUPPORT,
     .is_needed = needs_account},
    {RBAC, "Role", "-flink", "role.yaml", STAGE_SUPPORT, .is_needed = needs_role},
    {RBAC, "RoleBinding", "-flink", "role-binding.yaml", STAGE_SUPPORT, .is_needed = needs_role},
    {"v1", "Service", "-rest", "rest-service.yaml", STAGE_FRONT, .labels_path = "service.labels"},
    {"networking.k8s.io/v1", "Ingress", "", "ingress.yaml", STAGE_FRONT, .needs_field = "ingress",
     .labels_path = "ingress.labels"},
    {"policy/v1", "PodDisruptionBudget", "", "disruption-budget.yaml", STAGE_FRONT,
     .needs_field = "podDisruptionBudget"},
    {"autoscaling/v2", "HorizontalPodAutoscaler", "", "autoscaler.yaml", STAGE_AUTOSCALER,
     .needs_field = "autoscaling.metrics"},
};

/* One of ours, or else one of a template's manifests. */
struct source {
    struct stable_object object;
    const struct stable_kind *kind;
    struct node *manifest;
};

struct sources {
    struct source *items;
    size_t count;
};

static void add_manifests(struct arena *arena, struct sources *sources, const struct node *tree,
                          enum object_stage stage)
{
    const struct node *manifests = map_get(tree, "manifests");
    for (size_t i = 0; i < map_count(manifests); i++) {
        struct node *manifest = manifests->entries[i].value;
        struct object_ref ref = {map_get(manifest, "apiVersion")->text,
                                 map_get(manifest, "kind")->text,
                                 node_find(manifest, "metadata.name")->text};
        /* An autoscaler of the user's needs the scale subresource to answer, as ours does. */
        bool scales =
            text_equal(ref.kind, "HorizontalPodAutoscaler") || text_equal(ref.kind, "ScaledObject");
        if (stage == (scales ? STAGE_AUTOSCALER : STAGE_SUPPORT)) {
            *ARENA_PUSH(arena, sources->items, sources->count) =
                (struct source){{ref, stage}, .manifest = manifest};
        }
    }
}

static struct sources list_sources(struct arena *arena, const struct cluster_spec *spec,
                                   const struct node *tree)
{
    struct sources sources = {0};
    if (spec->session != NULL) {
        return sources;
    }
    for (enum object_stage stage = STAGE_SUPPORT; stage <= STAGE_AUTOSCALER; stage++) {
        for (size_t i = 0; i < ARRAY_LENGTH(stable_kinds); i++) {
            const struct stable_kind *kind = &stable_kinds[i];
            if (kind->stage == stage && (kind->is_needed == NULL || kind->is_needed(tree)) &&
                (kind->needs_field == NULL || node_find(tree, kind->needs_field) != NULL)) {
                const char *name = arena_printf(arena, "%s%s", spec->name, kind->name_suffix);
                *ARENA_PUSH(arena, sources.items, sources.count) =
                    (struct source){{{kind->api_version, kind->kind, name}, stage}, .kind = kind};
            }
        }
        add_manifests(arena, &sources, tree, stage);
    }
    return sources;
}

struct stable_objects manifests_list_stable(struct arena *arena, const struct cluster_spec *spec)
{
    SCOPED_ARENA(scratch);
    struct sources sources = list_sources(&scratch, spec, spec_resolved_tree(&scratch, spec));
    struct stable_objects objects = {0};
    for (size_t i = 0; i < sources.count; i++) {
        struct stable_object object = sources.items[i].object;
        object.ref = (struct object_ref){arena_text(arena, object.ref.api_version),
                                         arena_text(arena, object.ref.kind),
                                         arena_text(arena, object.ref.name)};
        *ARENA_PUSH(arena, objects.items, objects.count) = object;
    }
    return objects;
}

static struct node *stable_variables(struct arena *arena, const struct cluster_spec *spec,
                                     const struct node *tree, int number)
{
    static const char *const passed_on[] = {"service.type",
                                            "service.annotations",
                                            "ingress.annotations",
                                            "ingress.className",
                                            "ingress.tls",
                                            "ingress.host",
                                            "ingress.path",
                                            "autoscaling.minReplicas",
                                            "autoscaling.maxReplicas",
                                            "autoscaling.metrics",
                                            "autoscaling.behavior"};
    struct node *variables = node_map(arena);
    for (size_t i = 0; i < ARRAY_LENGTH(passed_on); i++) {
        variable_set(arena, variables, passed_on[i], node_find(tree, passed_on[i]));
    }
    const struct node *behavior = node_find(tree, "autoscaling.behavior");
    map_set_bool(arena, variables, "needsScaleUp", map_get(behavior, "scaleUp") == NULL);
    map_set_bool(arena, variables, "needsScaleDown", map_get(behavior, "scaleDown") == NULL);
    variable_set(arena, variables, "accountAnnotations",
                 map_get(tree, "serviceAccountAnnotations"));
    variable_set_text(arena, variables, "account", built_in_account_name(arena, spec->name));
    variable_set(arena, variables, "budget", map_get(tree, "podDisruptionBudget"));
    variable_set_text(arena, variables, "cluster", spec->name);
    map_set_integer(arena, variables, "restPort", spec->rest_port);
    variable_set_text(arena, variables, "restProtocol", spec->rest_tls ? "https" : NULL);
    variable_set(arena, variables, "selector", manifests_labels(arena, spec->name, number, NULL));
    return variables;
}

static struct node *render_source(struct arena *arena, const struct cluster_spec *spec,
                                  const struct node *tree, const struct source *source,
                                  struct node *variables)
{
    const struct stable_kind *kind = source->kind;
    bool is_service = kind != NULL && text_equal(kind->kind, "Service");
    struct node *labels =
        manifests_labels(arena, spec->name, 0, is_service ? COMPONENT_JOB_MANAGER : NULL);
    if (kind == NULL) {
        struct node *metadata = map_get(source->manifest, "metadata");
        map_set_string(arena, metadata, "namespace", spec->namespace);
        map_set(arena, metadata, "labels",
                map_add_missing(arena, labels, map_get(metadata, "labels")));
        return source->manifest;
    }
    if (kind->labels_path != NULL) {
        map_add_missing(arena, labels, node_find(tree, kind->labels_path));
    }
    variable_set(arena, variables, "metadata",
                 built_in_metadata(arena, spec, source->object.ref.name, labels));
    return built_in_expand(arena, kind->template, variables);
}

struct node *manifests_render_stable(struct arena *arena, const struct cluster_spec *spec,
                                     int number)
{
    SCOPED_ARENA(scratch);
    const struct node *tree = spec_resolved_tree(&scratch, spec);
    struct sources sources = list_sources(&scratch, spec, tree);
    struct node *variables = stable_variables(&scratch, spec, tree, number);
    struct node *manifests = node_list(arena);
    for (size_t i = 0; i < sources.count; i++) {
        list_add(
            arena, manifests,
            node_copy(arena, render_source(&scratch, spec, tree, &sources.items[i], variables)));
    }
    return manifests;
}
