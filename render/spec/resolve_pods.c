/* Gives each role one whole pod template, whose first container is the main one. */
#include <string.h>

#include "render/base/names.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/spec/kubernetes.h"
#include "render/spec/merge.h"
#include "render/spec/mounts.h"
#include "render/spec/resolution.h"
#include "render/spec/spec.h"

#define MERGE_BY_NAME_KEY "kubernetes.operator.pod-template.merge-arrays-by-name"

struct node *resolve_main_container(struct arena *arena, struct node *template)
{
    struct node *containers = tree_ensure(arena, template, "spec.containers", NODE_LIST);
    struct node *flink = list_find(containers, "name", MAIN_CONTAINER);
    if (flink == NULL) {
        flink = node_map(arena);
        map_set_string(arena, flink, "name", MAIN_CONTAINER);
        list_add(arena, containers, flink);
    }
    for (size_t i = containers->count - 1; i > 0; i--) {
        if (containers->items[i] == flink) {
            containers->items[i] = containers->items[i - 1];
            containers->items[i - 1] = flink;
        }
    }
    return flink;
}

/* Merging by position makes one thing of two that merely stand in the same place. */
static void warn_of_mixed_items(struct resolution *resolution, const struct node *shared,
                                const struct node *own)
{
    for (size_t i = 0; i < map_count(own); i++) {
        warn_of_mixed_items(resolution, map_get(shared, own->entries[i].key),
                            own->entries[i].value);
    }
    for (size_t i = 0; i < list_count(own) && i < list_count(shared); i++) {
        const char *lower = map_scalar(shared->items[i], "name");
        const char *upper = map_scalar(own->items[i], "name");
        if (lower == NULL || upper == NULL || text_equal(lower, upper)) {
            warn_of_mixed_items(resolution, shared->items[i], own->items[i]);
            continue;
        }
        report_warning(resolution->report, own->items[i]->at,
                       "\"%s\" is merged over the shared pod template's \"%s\", since lists merge "
                       "by position; to keep both, set " MERGE_BY_NAME_KEY ": true",
                       upper, lower);
    }
}

static void take_overridden(struct resolution *resolution, struct node *map, const char *key,
                            const char *winner, const char *reason)
{
    const struct entry *entry = map_entry(map, key);
    if (entry != NULL && (winner == NULL || !text_equal(scalar_text(entry->value), winner))) {
        report_warning(resolution->report, entry->at, "%s has no effect here, since %s", key,
                       reason);
    }
    map_remove(map, key);
}

/* Resources other than CPU and memory, such as GPUs, are kept. */
static void move_resources(struct resolution *resolution, const struct role *role,
                           struct node *flink)
{
    static const char *const sides[] = {"requests", "limits"};
    struct node *given = tree_take(flink, "resources");
    struct node *resources = map_get(map_get(resolution->spec, role->field), "resources");
    for (size_t side = 0; side < ARRAY_LENGTH(sides); side++) {
        const struct node *amounts = map_get(given, sides[side]);
        struct node *ours = map_get(resources, sides[side]);
        for (size_t i = 0; i < map_count(amounts); i++) {
            const struct entry *amount = &amounts->entries[i];
            if (map_get(ours, amount->key) == NULL) {
                map_append(resolution->arena, ours, *amount);
            } else if (!node_equal(map_get(ours, amount->key), amount->value)) {
                report_warning(resolution->report, amount->at,
                               "%s has no effect here, since spec.%s.resource overrides it",
                               amount->key, role->field);
            }
        }
    }
    map_set(resolution->arena, resources, "claims", map_get(given, "claims"));
}

static void clear_our_fields(struct resolution *resolution, const struct role *role,
                             struct node *template)
{
    static const char *const our_labels[] = {LABEL_MANAGED_BY, LABEL_INSTANCE, LABEL_COMPONENT,
                                             LABEL_RELEASE,    "app",          "component"};
    const char *const our_values[] = {MANAGER_NAME, resolution->name, role->key,
                                      NULL,         resolution->name, role->key};
    struct node *flink = resolve_main_container(resolution->arena, template);
    struct node *pod = map_get(template, "spec");
    for (size_t i = 0; i < ARRAY_LENGTH(our_labels); i++) {
        take_overridden(resolution, node_find(template, "metadata.labels"), our_labels[i],
                        our_values[i], "flinksync sets this label");
    }
    take_overridden(resolution, flink, "image", field_text(resolution, "image"),
                    "spec.image overrides it");
    take_overridden(resolution, flink, "command", NULL,
                    "flinksync starts Flink; see kubernetes.entry.path");
    take_overridden(resolution, flink, "args", NULL, "a job's arguments are job.args");
    take_overridden(resolution, flink, "terminationMessagePolicy", "FallbackToLogsOnError",
                    "the agent reads failures from the log's end");
    take_overridden(resolution, pod, "restartPolicy", "Always",
                    "a Deployment's pods always restart");
    if (field_is_given(resolution, "imagePullPolicy")) {
        take_overridden(resolution, flink, "imagePullPolicy",
                        field_text(resolution, "imagePullPolicy"),
                        "spec.imagePullPolicy overrides it");
    }
    if (map_get(pod, "serviceAccountName") == NULL) {
        map_set(resolution->arena, pod, "serviceAccountName", map_get(pod, "serviceAccount"));
    }
    map_remove(pod, "serviceAccount");
    if (field_text(resolution, "serviceAccount") != NULL) {
        take_overridden(resolution, pod, "serviceAccountName",
                        field_text(resolution, "serviceAccount"),
                        "spec.serviceAccount overrides it");
    }
    move_resources(resolution, role, flink);
}

static void check_name(struct resolution *resolution, const struct node *list,
                       const struct node *item, const char *what)
{
    const char *name = map_scalar(item, "name");
    if (name == NULL || !name_is_dns_label(name)) {
        report_error(resolution->report, item->at,
                     "a %s needs a name of lower-case letters, digits and dashes", what);
    } else if (text_starts_with(name, MANAGER_NAME "-")) {
        report_error(resolution->report, item->at,
                     "names that start with \"" MANAGER_NAME "-\" are taken; rename this %s", what);
    } else if (list_find(list, "name", name) != item) {
        report_error(resolution->report, item->at, "there are two %ss named \"%s\"", what, name);
    }
}

static void check_main_mount(struct resolution *resolution, const struct node *mount)
{
    struct arena *arena = resolution->arena;
    const char *path = map_scalar(mount, "mountPath");
    const char *place = mount_place_in_config(arena, mount);
    if (text_equal(place, "")) {
        report_error(resolution->report, mount->at,
                     CONFIG_FOLDER " holds the release's configuration; mount single files inside "
                                   "it with subPath, or mount this elsewhere");
    } else if (place != NULL && config_file_is_ours(place)) {
        report_error(resolution->report, mount->at,
                     "this would hide the %s that flinksync writes; put settings in "
                     "flinkConfiguration, or mount this elsewhere",
                     place);
    } else if (path_below(arena, path, "/flinksync/gate") != NULL ||
               (path_below(arena, path, "/flinksync/tls") != NULL &&
                map_get(resolution->spec, "restTLS") != NULL) ||
               text_equal(path_below(arena, path, "/flinksync/run"), "")) {
        report_error(resolution->report, mount->at,
                     "flinksync has a volume of its own there; mount this outside /flinksync");
    }
}

static void check_mounts(struct resolution *resolution, const struct node *pod,
                         const struct node *container, bool is_main)
{
    const struct node *mounts = map_get(container, "volumeMounts");
    for (size_t i = 0; i < list_count(mounts); i++) {
        const struct node *mount = mounts->items[i];
        const char *name = map_scalar(mount, "name");
        const char *path = map_scalar(mount, "mountPath");
        if (name == NULL || path == NULL) {
            report_error(resolution->report, mount->at,
                         "a volume mount needs a name and a mountPath");
        } else if (list_find(map_get(pod, "volumes"), "name", name) == NULL) {
            report_error(resolution->report, mount->at,
                         "the pod has no volume \"%s\"; add it to the pod template's spec.volumes",
                         name);
        } else if (list_find(mounts, "mountPath", path) != mount) {
            report_error(resolution->report, mount->at, "two volumes are mounted at %s", path);
        } else if (is_main) {
            check_main_mount(resolution, mount);
        }
    }
}

static void check_containers(struct resolution *resolution, const struct node *pod, const char *key)
{
    const struct node *containers = map_get(pod, key);
    for (size_t i = 0; i < list_count(containers); i++) {
        const struct node *container = containers->items[i];
        const char *name = text_or(map_scalar(container, "name"), "");
        const char *image = map_scalar(container, "image");
        bool is_main = text_equal(name, MAIN_CONTAINER) && text_equal(key, "containers");
        check_name(resolution, containers, container, "container");
        check_mounts(resolution, pod, container, is_main);
        if (!is_main && image == NULL) {
            report_error(
                resolution->report, container->at,
                "the container \"%s\" needs an image; Flink's own is named " MAIN_CONTAINER, name);
        } else if (text_contains(image, "${")) {
            report_error(resolution->report, map_get(container, "image")->at,
                         "nothing fills in the variable in the image \"%s\"; write the value",
                         image);
        }
    }
}

/* kubernetes.hostnetwork.enabled is refused; these can work where nodes are to spare. */
static void warn_of_host_ports(struct resolution *resolution, const struct node *pod)
{
    const struct node *containers = map_get(pod, "containers");
    const struct node *network = map_get(pod, "hostNetwork");
    const struct node *cause = node_as_bool(network, false) ? network : NULL;
    for (size_t i = 0; i < list_count(containers); i++) {
        const struct node *ports = map_get(containers->items[i], "ports");
        for (size_t j = 0; cause == NULL && j < list_count(ports); j++) {
            const struct node *port = map_get(ports->items[j], "hostPort");
            cause = node_as_integer(port, 0) > 0 ? port : NULL;
        }
    }
    if (cause != NULL && !text_equal(field_text(resolution, "upgrade.strategy"), "recreate")) {
        report_warning(resolution->report, cause->at,
                       "this takes ports of the node, and an upgrade runs two releases at once, "
                       "which then cannot share one; remove it, or set upgrade.strategy: recreate");
    }
}

static void check_pod(struct resolution *resolution, const struct node *template)
{
    const struct node *pod = map_get(template, "spec");
    const struct node *volumes = map_get(pod, "volumes");
    check_containers(resolution, pod, "containers");
    check_containers(resolution, pod, "initContainers");
    warn_of_host_ports(resolution, pod);
    for (size_t i = 0; i < list_count(volumes); i++) {
        check_name(resolution, volumes, volumes->items[i], "volume");
    }
    kubernetes_check_labels(resolution->report, node_find(template, "metadata.labels"));
    kubernetes_check_annotations(resolution->report, node_find(template, "metadata.annotations"));
}

/* An empty list or map says nothing here, and exported objects are full of them. */
static void drop_empty(struct node *map)
{
    for (size_t i = map_count(map); i-- > 0;) {
        const struct node *value = map->entries[i].value;
        if (!node_is_scalar(value) && value->count == 0) {
            map_remove(map, map->entries[i].key);
        }
    }
}

static struct node *merge_for(struct resolution *resolution, const struct node *shared,
                              const struct role *role, bool by_name)
{
    struct arena *arena = resolution->arena;
    const struct node *own = map_get(map_get(resolution->spec, role->field), "podTemplate");
    kubernetes_check_pod_template(resolution->report, own);
    if (!by_name) {
        warn_of_mixed_items(resolution, shared, own);
    }
    const struct node *merged = merge_pod_templates(arena, shared, own, by_name);
    struct node *template = node_map(arena);
    tree_set(arena, template, "metadata.labels", node_find(merged, "metadata.labels"));
    tree_set(arena, template, "metadata.annotations", node_find(merged, "metadata.annotations"));
    tree_set(arena, template, "spec", map_get(merged, "spec"));
    clear_our_fields(resolution, role, template);
    resolve_repeats(resolution, map_get(template, "spec"));
    return template;
}

static void check_service_account(struct resolution *resolution, struct node *const *templates)
{
    const char *account = field_text(resolution, "serviceAccount");
    bool is_rendered =
        account == NULL && (node_find(templates[0], "spec.serviceAccountName") == NULL ||
                            node_find(templates[1], "spec.serviceAccountName") == NULL);
    struct position at = field_place(resolution, "serviceAccountAnnotations");
    if (account != NULL && !name_is_dns_name(account)) {
        field_error(resolution, "serviceAccount", "\"%s\" cannot be a ServiceAccount's name",
                    account);
    }
    kubernetes_check_annotations(resolution->report,
                                 map_get(resolution->spec, "serviceAccountAnnotations"));
    if (!is_rendered && tree_take(resolution->spec, "serviceAccountAnnotations") != NULL) {
        report_warning(resolution->report, at,
                       "serviceAccountAnnotations have no effect, since the pods use a "
                       "ServiceAccount of yours; annotate that one");
    }
}

void resolve_pods(struct resolution *resolution)
{
    const struct node *shared = tree_take(resolution->spec, "podTemplate");
    bool by_name = setting_is(resolution, MERGE_BY_NAME_KEY, "true");
    struct node *templates[ARRAY_LENGTH(roles)];
    map_remove(resolution->config, MERGE_BY_NAME_KEY);
    kubernetes_check_pod_template(resolution->report, shared);
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        templates[i] = merge_for(resolution, shared, &roles[i], by_name);
    }
    resolve_pod_keys(resolution, templates);
    check_service_account(resolution, templates);
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        check_pod(resolution, templates[i]);
        resolve_variables(resolution, resolve_main_container(resolution->arena, templates[i]));
        drop_empty(resolve_main_container(resolution->arena, templates[i]));
        drop_empty(map_get(templates[i], "spec"));
        drop_empty(map_get(templates[i], "metadata"));
        drop_empty(templates[i]);
        map_set(resolution->arena, map_get(resolution->spec, roles[i].field), "podTemplate",
                templates[i]);
    }
}
