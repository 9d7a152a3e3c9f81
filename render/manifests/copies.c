/* The immutable copies of the ConfigMaps and Secrets that a spec's pods read. */
#include <string.h>

#include "render/base/digest.h"
#include "render/base/json.h"
#include "render/manifests/built_in.h"
#include "render/spec/contents.h"

enum {
    LONGEST_STEM = 200, /* a name holds 253 characters */
    SUFFIX_DIGITS = 12,
};

struct object_ref manifests_copy_ref(struct arena *arena, const char *cluster,
                                     const struct object_read *read)
{
    SCOPED_ARENA(scratch);
    const char *suffix = digest_of_text(
        &scratch, arena_printf(&scratch, "%s/%s/%s", cluster, read->name, read->digest));
    int length = (int)strnlen(read->name, LONGEST_STEM);
    length -= length > 0 && read->name[length - 1] == '.';
    return (struct object_ref){
        "v1", read->kind,
        arena_printf(arena, "%.*s-copy-%.*s", length, read->name, SUFFIX_DIGITS, suffix)};
}

bool object_ref_equal(const struct object_ref *left, const struct object_ref *right)
{
    return text_equal(left->kind, right->kind) && text_equal(left->name, right->name);
}

bool manifests_lists(const struct stable_objects *objects, const struct object_ref *ref)
{
    for (size_t i = 0; i < objects->count; i++) {
        if (object_ref_equal(&objects->items[i].ref, ref)) {
            return true;
        }
    }
    return false;
}

void manifests_add_copies(struct arena *arena, struct stable_objects *objects, const char *cluster,
                          struct object_reads reads)
{
    for (size_t i = 0; i < reads.count; i++) {
        if (!read_is_copied(&reads.items[i])) {
            continue;
        }
        struct object_ref ref = manifests_copy_ref(arena, cluster, &reads.items[i]);
        if (!manifests_lists(objects, &ref)) {
            *ARENA_PUSH(arena, objects->items, objects->count) =
                (struct stable_object){ref, STAGE_SUPPORT};
        }
    }
}

struct node *manifests_render_copy(struct arena *arena, const struct cluster_spec *spec,
                                   const struct object_read *read)
{
    struct object_ref ref = manifests_copy_ref(arena, spec->name, read);
    struct node *metadata =
        built_in_metadata(arena, spec, ref.name, manifests_labels(arena, spec->name, 0, NULL));
    map_set_string(arena, map_ensure(arena, metadata, "annotations"), ANNOTATION_COPY_OF,
                   read->name);
    struct node *copy = node_map(arena);
    map_set_string(arena, copy, "apiVersion", ref.api_version);
    map_set_string(arena, copy, "kind", ref.kind);
    map_set(arena, copy, "metadata", metadata);
    map_set_bool(arena, copy, "immutable", true);
    return map_add_missing(arena, copy, json_try_parse(arena, contents_find(read->digest)));
}
