/* Where specs name other objects, whose names a kustomization may change. */
#include <string.h>

#include "agent/build/stage.h"
#include "render/base/tree_edit.h"
#include "render/spec/fields.h"
#include "render/spec/uses.h"
#include "sync/io/task.h"

/* Among the names, that of a cluster is told from an object's by this. */
#define OF_CLUSTER "cluster/"

static void add_name(struct references *found, const char *name)
{
    if (!texts_has(found->names, name)) {
        texts_add(found->arena, &found->names, name);
    }
}

static void add_rule(struct references *found, const char *kind, const char *version,
                     const char *path)
{
    struct arena *arena = found->arena;
    const char *key = arena_printf(arena, "%s %s %s", found->referrer, path, kind);
    if (table_put(&found->known, key, found) == NULL) {
        struct node *rule = node_map(arena);
        struct node *field = node_map(arena);
        map_set_string(arena, field, "kind", found->referrer);
        map_set_string(arena, field, "path", arena_text(arena, path));
        map_set_string(arena, rule, "kind", kind);
        map_set_string(arena, rule, "version", version);
        list_add(arena, tree_ensure(arena, rule, "fieldSpecs", NODE_LIST), field);
        list_add(arena, found->rules, rule);
    }
}

static void add_cluster_reference(struct references *found, const struct node *spec,
                                  const char *key)
{
    const char *name = map_string(spec, key);
    if (name != NULL) {
        const char *path = arena_printf(found->arena, "spec/%s", key);
        add_name(found, arena_printf(found->arena, OF_CLUSTER "%s", name));
        add_rule(found, "FlinkCluster", "v1", path);
        add_rule(found, "FlinkDeployment", "v1beta1", path);
    }
}

static void find_references(struct references *found, const char *path, const char *key,
                            const struct node *node)
{
    for (size_t i = 0; i < list_count(node); i++) {
        find_references(found, path, key, list_at(node, i));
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
        if (kind != NULL) {
            add_name(found, entry->value->text);
            add_rule(found, kind, "v1", buffer_text(&inner));
        }
        find_references(found, inner.bytes, entry->key, entry->value);
    }
}

void references_add(struct references *found, const struct node *tree)
{
    if (document_is_spec(tree)) {
        found->referrer = map_string(tree, "kind");
        find_references(found, "spec", "", map_get(tree, "spec"));
        add_cluster_reference(found, map_get(tree, "spec"), "cluster");
        add_cluster_reference(found, map_get(tree, "spec"), OPERATOR_CLUSTER_FIELD);
    }
}

struct references references_in(const struct stage *stage, struct staged_files files)
{
    struct references references = {.arena = stage->arena, .rules = node_list(stage->arena)};
    for (size_t i = 0; i < files.count; i++) {
        struct staged_file *file = files.items[i];
        const struct node *documents =
            text_names_our_kinds(stage_text(stage, file)) ? stage_documents(stage, file) : NULL;
        for (size_t j = 0; j < list_count(documents); j++) {
            references_add(&references, list_at(documents, j));
        }
    }
    return references;
}

static bool defines(const struct stage *stage, struct staged_files files, const char *name,
                    bool *may_rename)
{
    static const char *const renaming[] = {"configMapGenerator", "secretGenerator", "namePrefix",
                                           "nameSuffix"};
    bool is_cluster = text_starts_with(name, OF_CLUSTER);
    const char *own_name = is_cluster ? name + strlen(OF_CLUSTER) : name;
    bool is_defined = false;
    for (size_t i = 0; i < files.count; i++) {
        const struct node *documents = path_holds_documents(files.items[i]->source.path)
                                           ? stage_documents(stage, files.items[i])
                                           : NULL;
        for (size_t j = 0; j < list_count(documents); j++) {
            const struct node *tree = list_at(documents, j);
            is_defined |= document_is_spec(tree) == is_cluster &&
                          text_equal(node_scalar_at(tree, "metadata.name"), own_name);
            for (size_t key = 0; key < ARRAY_LENGTH(renaming); key++) {
                *may_rename |= map_get(tree, renaming[key]) != NULL;
                is_defined |= list_find(map_get(tree, renaming[key]), "name", name) != NULL;
            }
        }
    }
    return is_defined;
}

bool references_cross(const struct stage *stage, const struct staged_files *parts, size_t count)
{
    SCOPED_TABLE(seen);
    bool crosses = false;
    for (size_t i = 0; i < count && !crosses; i++) {
        struct references found = references_in(stage, parts[i]);
        table_release(&found.known);
        for (size_t j = 0; j < found.names.count; j++) {
            const char *name = found.names.items[j];
            bool may_rename = false;
            if (defines(stage, parts[i], name, &may_rename) ||
                table_put(&seen, name, &seen) != NULL) {
                continue;
            }
            for (size_t other = 0; other < count; other++) {
                may_rename = false;
                crosses |= defines(stage, parts[other], name, &may_rename) && may_rename;
            }
            (void)task_sleep(0);
        }
    }
    return crosses;
}
