/*
 * Builds each kustomization through one of our own that includes it. That one asks where each
 * object came from, and names the fields in which a spec refers to objects, so that it follows
 * their prefixes and hashes.
 */
#include <string.h>

#include "agent/build/stage.h"
#include "render/base/json.h"
#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/spec/uses.h"
#include "render/yaml/yaml.h"
#include "sync/io/confinement.h"

#define ORIGIN "config.kubernetes.io/origin"

static const struct tool kustomize = {"kustomize", "kustomize"};

struct references {
    struct arena *arena;
    const char *referrer; /* the kind of the document in hand */
    struct node *rules;   /* a list, as `nameReference` takes it */
    struct table known;
};

static void find_references(struct references *found, const char *path, const char *key,
                            const struct node *node)
{
    struct arena *arena = found->arena;
    for (size_t i = 0; i < list_count(node); i++) {
        find_references(found, path, key, node->items[i]);
    }
    for (size_t i = 0; i < map_count(node); i++) {
        SCOPED_BUFFER(inner);
        const struct entry *entry = &node->entries[i];
        buffer_printf(&inner, "%s/", path);
        for (const char *at = entry->key; *at != '\0'; at++) {
            buffer_printf(&inner, "%s%c", *at == '/' ? "\\" : "", *at);
        }
        const char *kind =
            node_is(entry->value, NODE_STRING) ? uses_kind_named(key, entry->key) : NULL;
        if (kind != NULL &&
            table_put(&found->known, arena_printf(arena, "%s %s", found->referrer, inner.bytes),
                      found) == NULL) {
            struct node *rule = node_map(arena);
            struct node *field = node_map(arena);
            map_set_string(arena, field, "kind", found->referrer);
            map_set_string(arena, field, "path", buffer_copy_to(&inner, arena));
            map_set_string(arena, rule, "kind", kind);
            map_set_string(arena, rule, "version", "v1");
            list_add(arena, tree_ensure(arena, rule, "fieldSpecs", NODE_LIST), field);
            list_add(arena, found->rules, rule);
        }
        find_references(found, inner.bytes, entry->key, entry->value);
    }
}

static void add_references(struct references *found, const struct node *tree)
{
    if (document_is_spec(tree)) {
        found->referrer = map_string(tree, "kind");
        find_references(found, "spec", "", map_get(tree, "spec"));
    }
}

static bool run_once(struct kustomize_build *planned, const struct references *references)
{
    struct arena *arena = planned->build.stage->arena;
    struct node *top = node_map(arena);
    struct node *configuration = node_map(arena);
    list_add(arena, tree_ensure(arena, top, "resources", NODE_LIST),
             node_string(arena, arena_printf(arena, "../" TOOL_TREE "/%s", planned->folder)));
    list_add(arena, tree_ensure(arena, top, "buildMetadata", NODE_LIST),
             node_string(arena, "originAnnotations"));
    list_add(arena, tree_ensure(arena, top, "configurations", NODE_LIST),
             node_string(arena, "references.yaml"));
    map_set(arena, configuration, "nameReference", references->rules);

    struct tool_run run = planned->run;
    run.tool = &kustomize;
    run.subject = planned->build.at.file;
    run.inputs = arena_copy_array(arena, run.inputs, run.input_count, 2, sizeof(*run.inputs));
    run.inputs[run.input_count++] =
        (struct tool_input){"top/kustomization.yaml", .text = json_text(arena, top)};
    run.inputs[run.input_count++] =
        (struct tool_input){"top/references.yaml", .text = json_text(arena, configuration)};
    texts_add(arena, &run.arguments, "build");
    texts_add(arena, &run.arguments, "top");
    /* Flux lets a kustomization list files above its folder. That is safe only within our bounds.
     */
    if (confinement_is_enforced()) {
        texts_add(arena, &run.arguments, "--load-restrictor=LoadRestrictionsNone");
    }
    const char *text = NULL;
    return build_run(&planned->build, &run, &text);
}

static struct staged_file *take_origin(const struct build *build, struct node *tree)
{
    const struct stage *stage = build->stage;
    SCOPED_ERROR(ignored);
    struct node *annotations = node_find(tree, "metadata.annotations");
    const char *text = text_or(map_string(annotations, ORIGIN), "");
    const struct node *origin = yaml_parse(stage->arena, NULL, text, strlen(text), &ignored);
    if (text[0] != '\0') {
        map_remove(annotations, ORIGIN);
    }
    if (text[0] != '\0' && map_count(annotations) == 0) {
        tree_take(tree, "metadata.annotations");
    }
    const char *path = text_or(map_scalar(origin, "path"), map_scalar(origin, "configuredIn"));
    path = path != NULL ? path_join(stage->arena, "top", path) : NULL;
    struct staged_file *file = text_starts_with(path, TOOL_TREE "/")
                                   ? stage_find(stage, path + strlen(TOOL_TREE "/"))
                                   : NULL;
    /* The path is wrong if it goes through a link and up again. */
    for (size_t i = 0; file == NULL && path != NULL && i < build->inputs.count; i++) {
        struct staged_file *input = build->inputs.items[i];
        file = text_equal(path_base_name(input->source.path), path_base_name(path)) ? input : NULL;
    }
    return file;
}

static void run_build(void *context, size_t index)
{
    struct kustomize_build *planned = ((struct kustomize_builds *)context)->items[index];
    struct build *build = &planned->build;
    const struct stage *stage = build->stage;
    struct references references = {.arena = stage->arena, .rules = node_list(stage->arena)};
    for (size_t i = 0; i < build->inputs.count; i++) {
        struct staged_file *file = build->inputs.items[i];
        const struct node *documents =
            text_names_our_kinds(stage_text(stage, file)) ? stage_documents(stage, file) : NULL;
        for (size_t j = 0; j < list_count(documents); j++) {
            add_references(&references, documents->items[j]);
        }
    }
    /* An inline patch may add a reference, which only the output shows. */
    size_t known = references.known.count;
    if (build->report.found.error_count == 0 && run_once(planned, &references)) {
        for (size_t i = 0; i < build->output_count; i++) {
            add_references(&references, build->outputs[i].tree);
        }
        if (references.known.count > known) {
            run_once(planned, &references);
        }
    }
    for (size_t i = 0; i < build->output_count; i++) {
        build->outputs[i].source = take_origin(build, build->outputs[i].tree);
    }
    table_release(&references.known);
}

void stage_run_kustomize(struct stage *stage)
{
    struct kustomize_builds plan = stage_plan_kustomize(stage);
    tool_for_each(plan.count, run_build, &plan);
    for (size_t i = 0; i < plan.count; i++) {
        build_finish(&plan.items[i]->build);
    }
}
