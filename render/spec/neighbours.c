#include "render/spec/neighbours.h"

#include "render/base/names.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/spec/details.h"
#include "render/spec/resolution.h"

/* The value that the selector asks of the label, or the first of several; or NULL. */
static const struct node *selected(const struct node *selector, const char *label)
{
    const struct node *expression = list_find(map_get(selector, "matchExpressions"), "key", label);
    if (text_equal(map_string(expression, "operator"), "In")) {
        return list_at(map_get(expression, "values"), 0);
    }
    const struct node *labels = map_get(selector, "matchLabels");
    return map_get(labels != NULL ? labels : selector, label);
}

/* Adds each selector of the label that Flink's native mode and the operator give their pods. */
static void find_selectors(struct arena *arena, const struct node *node, struct node *found)
{
    static const char *const keys[] = {"selector", "podSelector", "labelSelector", NULL};
    static const char *const types[] = {"flink-native-kubernetes", "flink-standalone-kubernetes",
                                        NULL};
    for (size_t i = 0; i < list_count(node); i++) {
        find_selectors(arena, node->items[i], found);
    }
    for (size_t i = 0; i < map_count(node); i++) {
        struct node *value = node->entries[i].value;
        if (names_contain(keys, node->entries[i].key) &&
            names_contain(types, text_or(scalar_text(selected(value, "type")), ""))) {
            list_add(arena, found, value);
        } else {
            find_selectors(arena, value, found);
        }
    }
}

static const struct node *selectors_of(struct arena *arena, const struct node *object)
{
    struct node *found = node_list(arena);
    /* A workload selects pods of its own. */
    if (node_find(object, "spec.template") == NULL) {
        find_selectors(arena, map_get(object, "spec"), found);
    }
    return found;
}

/* The claim's access mode, if that keeps it from pods on other nodes; else NULL. */
static const char *exclusive_mode(const struct node *object)
{
    const struct node *modes = node_find(object, "spec.accessModes");
    const char *exclusive = NULL;
    for (size_t i = 0; i < list_count(modes); i++) {
        const char *mode = scalar_text(modes->items[i]);
        if (text_ends_with(mode, "Many")) {
            return NULL;
        }
        exclusive = mode;
    }
    return text_equal(map_scalar(object, "kind"), "PersistentVolumeClaim") ? exclusive : NULL;
}

bool neighbour_is_doubtful(const struct node *object)
{
    SCOPED_ARENA(arena);
    return exclusive_mode(object) != NULL || list_count(selectors_of(&arena, object)) > 0;
}

static const struct node *template_of(const struct node *tree, const struct role *role)
{
    return map_get(map_get(tree, role->field), "podTemplate");
}

static void check_selector(struct report *report, const struct node *selector,
                           const struct node *tree)
{
    const char *name = map_scalar(tree, "name");
    const char *app = scalar_text(selected(selector, "app"));
    const char *component = scalar_text(selected(selector, "component"));
    const struct node *type = selected(selector, "type");
    bool misses = false;
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        const struct node *labels = node_find(template_of(tree, &roles[i]), "metadata.labels");
        bool is_meant = component == NULL || text_equal(component, roles[i].key);
        misses = misses || (is_meant && !node_equal(map_get(labels, "type"), type));
    }
    if (misses && (app == NULL || text_equal(app, name))) {
        const char *instance =
            app == NULL ? "" : arena_printf(report->arena, ", " LABEL_INSTANCE ": %s", app);
        report_warning(report, type->at,
                       "flinksync's pods and Services lack the label \"type: %s\", so this selects "
                       "none of them; select {" LABEL_MANAGED_BY ": " MANAGER_NAME "%s}",
                       type->text, instance);
    }
}

static bool mounts_claim(const struct node *tree, const char *claim)
{
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        const struct node *volumes = node_find(template_of(tree, &roles[i]), "spec.volumes");
        for (size_t j = 0; j < list_count(volumes); j++) {
            const struct node *name =
                node_find(volumes->items[j], "persistentVolumeClaim.claimName");
            if (name != NULL && text_equal(scalar_text(name), claim)) {
                return true;
            }
        }
    }
    return false;
}

static void check_claim(struct report *report, const struct node *object, const struct node *tree)
{
    const char *mode = exclusive_mode(object);
    const char *claim = node_scalar_at(object, "metadata.name");
    const char *namespace = node_scalar_at(object, "metadata.namespace");
    const char *strategy = node_scalar_at(tree, "upgrade.strategy");
    if (mode == NULL || text_equal(strategy, "recreate") || !mounts_claim(tree, claim) ||
        (namespace != NULL && !text_equal(namespace, map_scalar(tree, "namespace")))) {
        return;
    }
    struct position at = node_find(object, "spec.accessModes")->at;
    if (map_get(tree, "cluster") != NULL) {
        report_warning(report, at,
                       "the claim \"%s\" is %s, but the jobs of %s are submitted from pods of "
                       "their own, which may wait for it in vain; make it ReadWriteMany",
                       claim, mode, map_scalar(tree, "cluster"));
        return;
    }
    report_warning(report, at,
                   "the claim \"%s\" is %s, but a %s upgrade of %s runs two releases at once, and "
                   "the new pods may wait for it in vain; make it ReadWriteMany, or set "
                   "upgrade.strategy: recreate",
                   claim, mode, strategy, map_scalar(tree, "name"));
}

static void check_against(struct report *report, const struct node *object, const struct node *tree)
{
    const struct node *selectors = selectors_of(report->arena, object);
    for (size_t i = 0; i < selectors->count; i++) {
        check_selector(report, selectors->items[i], tree);
    }
    check_claim(report, object, tree);
}

void neighbours_check(struct report *report, const struct cluster_spec *spec,
                      const struct node *const *objects, size_t count)
{
    const struct node *tree = spec == NULL ? NULL : spec_resolved_tree(report->arena, spec);
    for (size_t i = 0; tree != NULL && i < count; i++) {
        check_against(report, objects[i], tree);
    }
}

void resolve_neighbours(struct resolution *resolution)
{
    const struct node *manifests = map_get(resolution->spec, "manifests");
    for (size_t i = 0; i < map_count(manifests); i++) {
        check_against(resolution->report, manifests->entries[i].value, resolution->spec);
    }
    /* Pods select each other for their affinity and spread. */
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++) {
        check_against(resolution->report, template_of(resolution->spec, &roles[i]),
                      resolution->spec);
    }
}
