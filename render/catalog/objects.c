/* Collects the objects beside the specs, and chooses those that are applied. */
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/catalog/loader.h"
#include "render/spec/fields.h"
#include "render/spec/neighbours.h"

static enum object_policy policy_at(const struct loader *loader, const char *path)
{
    const struct shared *nearest = NULL;
    for (size_t i = 0; i < loader->shared_count; i++) {
        const struct shared *shared = &loader->shared[i];
        if (shared->document.kind == DOCUMENT_DEFAULTS && path_is_within(path, shared->folder) &&
            map_get(shared->document.tree, "objects") != NULL &&
            (nearest == NULL || path_is_within(shared->folder, nearest->folder))) {
            nearest = shared;
        }
    }
    const char *word = nearest != NULL ? map_string(nearest->document.tree, "objects") : NULL;
    if (text_equal(word, "all")) {
        return OBJECTS_ALL;
    }
    return text_equal(word, "none") ? OBJECTS_NONE : OBJECTS_NEEDED;
}

void loader_add_object(struct loader *loader, const struct input_file *file,
                       const struct node *tree)
{
    tree = node_copy(loader->arena, tree);
    const char *namespace = text_or(node_scalar_at(tree, "metadata.namespace"),
                                    text_or(loader->options->default_namespace, "default"));
    *ARENA_PUSH(loader->arena, loader->catalog.objects, loader->catalog.object_count) =
        (struct catalog_object){.kind = map_string(tree, "kind"),
                                .namespace = arena_text(loader->arena, namespace),
                                .name = text_or(node_scalar_at(tree, "metadata.name"), ""),
                                .at = tree->at,
                                .tree = tree,
                                .is_encrypted = map_get(tree, "sops") != NULL,
                                .policy = policy_at(loader, file->path)};
    if (neighbour_is_doubtful(tree)) {
        *ARENA_PUSH(&loader->scratch, loader->neighbours, loader->neighbour_count) = tree;
    }
    const struct node *target = node_find(tree, "spec.scaleTargetRef.kind");
    if (!text_equal(node_as_string(target), "FlinkDeployment")) {
        return;
    }
    const char *message = arena_printf(
        &loader->scratch,
        "this autoscaler targets a FlinkDeployment, which will not exist in the cluster; write "
        "\"apiVersion: " OUR_API_VERSION "\" and \"kind: FlinkCluster\" here and "
        "\"autoscaling: {external: true}\" in the spec, or replace it with "
        "\"autoscaling: {minReplicas: %s, maxReplicas: %s}\" in the spec",
        text_or(node_scalar_at(tree, "spec.minReplicas"), "1"),
        text_or(node_scalar_at(tree, "spec.maxReplicas"), "10"));
    loader_report(loader, (struct diagnostic){SEVERITY_WARNING, target->at, .message = message});
}

void loader_choose_objects(struct loader *loader)
{
    for (size_t i = 0; loader->neighbour_count > 0 && i < loader->catalog.cluster_count; i++) {
        SCOPED_ARENA(arena);
        struct report report = {.arena = &arena};
        neighbours_check(&report, loader->catalog.clusters[i].spec, loader->neighbours,
                         loader->neighbour_count);
        for (size_t j = 0; j < report.found.count; j++) {
            loader_report(loader, report.found.items[j]);
        }
    }
}
