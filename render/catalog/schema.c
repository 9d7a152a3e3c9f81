#include "render/catalog/catalog.h"

#include "render/base/text.h"
#include "render/base/tree_edit.h"
#include "render/catalog/parameters.h"
#include "render/manifests/built_in.h"
#include "render/spec/fields.h"
#include "render/yaml/yaml.h"

/* As templates/schema-types.yaml names them. */
static const char *const type_names[] = {
    [FIELD_BLOCK] = "block",
    [FIELD_OPTIONAL_BLOCK] = "block",
    [FIELD_TEXT] = "text",
    [FIELD_INTEGER] = "integer",
    [FIELD_BOOLEAN] = "boolean",
    [FIELD_CHOICE] = "choice",
    [FIELD_COUNT_OR_PERCENT] = "amount",
    [FIELD_DURATION] = "amount",
    [FIELD_MEMORY] = "amount",
    [FIELD_CPU] = "amount",
    [FIELD_QUANTITY] = "amount",
    [FIELD_VERSION] = "amount",
    [FIELD_TEXT_LIST] = "textList",
    [FIELD_TEXT_MAP] = "textMap",
    [FIELD_RESOURCE_MAP] = "textMap",
    [FIELD_OBJECT] = "object",
    [FIELD_OBJECT_LIST] = "objectList",
    [FIELD_FREE_MAP] = "object",
};

static struct node *list_of(struct arena *arena, const char *const *words)
{
    struct node *list = node_list(arena);
    for (; words != NULL && *words != NULL; words++) {
        list_add(arena, list, node_string(arena, *words));
    }
    return list;
}

static struct node *describe(struct arena *arena, const struct field *field)
{
    struct node *properties = node_map(arena);
    for (const struct field *inner = spec_fields; inner->path != NULL; inner++) {
        const char *name = field_name_in(inner, field->path);
        if (name != NULL) {
            map_set(arena, properties, name, describe(arena, inner));
        }
    }
    struct node *variables = node_map(arena);
    bool is_bounded = field->maximum != 0;
    variable_set(arena, variables, "properties", properties);
    variable_set(arena, variables, "choices", list_of(arena, field->choices));
    variable_set(arena, variables, "minimum",
                 is_bounded ? node_integer(arena, field->minimum) : NULL);
    variable_set(arena, variables, "maximum",
                 is_bounded ? node_integer(arena, field->maximum) : NULL);
    struct node *schema =
        map_get(built_in_expand(arena, "schema-types.yaml", variables), type_names[field->type]);
    map_set_string(arena, schema, "description", field->description);
    if (field->fallback != NULL) {
        map_set(arena, schema, "default",
                scalar_at(arena, NULL, scalar_kind(field->fallback), field->fallback));
    }
    if (text_equal(field->path, "highAvailability")) {
        /* Its type alone may stand for the block. */
        list_add(arena, map_get(schema, "type"), node_string(arena, "string"));
    }
    return schema;
}

struct node *spec_schema(struct arena *arena)
{
    static const struct field spec = {"", FIELD_BLOCK, .description = "What the cluster runs."};
    struct node *variables = node_map(arena);
    variable_set(arena, variables, "spec", describe(arena, &spec));
    struct node *only_of_clusters = node_list(arena);
    for (const struct field *field = spec_fields; field->path != NULL; field++) {
        if (!field_is_for(field, true)) {
            list_add(arena, only_of_clusters, node_string(arena, field_name_in(field, "")));
        }
    }
    variable_set(arena, variables, "onlyOfClusters", only_of_clusters);
    variable_set(arena, variables, "parameterTypes", list_of(arena, parameter_types));
    return built_in_expand(arena, "schema.yaml", variables);
}
