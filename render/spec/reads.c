#include "render/spec/reads.h"

#include "render/base/text.h"
#include "render/spec/details.h"
#include "render/spec/uses.h"

const char *const read_source_names[READ_SOURCE_COUNT] = {
    [READ_OUTSIDE_GIT] = "outsideGit",
    [READ_RELOADED] = "reloaded",
    [READ_FROM_GIT] = "git",
    [READ_CONTESTED] = "contested",
};

const struct object_read *reads_find(struct object_reads reads, const char *kind, const char *name)
{
    for (size_t i = 0; i < reads.count; i++) {
        if (text_equal(reads.items[i].kind, kind) && text_equal(reads.items[i].name, name)) {
            return &reads.items[i];
        }
    }
    return NULL;
}

struct object_read *reads_edit(struct arena *arena, struct object_reads reads)
{
    return arena_copy_array(arena, reads.items, reads.count, 0, sizeof(*reads.items));
}

bool read_is_in_git(const struct object_read *read)
{
    return read != NULL && (read->source == READ_FROM_GIT || read->source == READ_CONTESTED);
}

bool read_is_copied(const struct object_read *read)
{
    return read != NULL && read->source == READ_FROM_GIT && read->digest != NULL;
}

bool read_differs(const struct object_read *left, const struct object_read *right)
{
    if (!read_is_in_git(left) || !read_is_in_git(right)) {
        return left != NULL && right != NULL && left->source != right->source;
    }
    if (left->digest != NULL && right->digest != NULL) {
        return !text_equal(left->digest, right->digest);
    }
    /* An agent goes only by what it can store, or it would think otherwise after a restart. */
    return !left->is_bound && !right->is_bound && left->private_digest != NULL &&
           right->private_digest != NULL &&
           !text_equal(left->private_digest, right->private_digest);
}

bool reads_equal(struct object_reads left, struct object_reads right)
{
    for (size_t i = 0; left.items != right.items && i < left.count; i++) {
        const struct object_read *read = &left.items[i];
        if (read_differs(read, reads_find(right, read->kind, read->name))) {
            return false;
        }
    }
    return true;
}

bool spec_knows_the_same(const struct cluster_spec *left, const struct cluster_spec *right)
{
    struct object_reads reads = spec_reads(left);
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        const struct object_read *other = reads_find(spec_reads(right), read->kind, read->name);
        if (other == NULL || other->source != read->source ||
            !text_equal(other->digest, read->digest)) {
            return false;
        }
    }
    return reads.count == spec_reads(right).count;
}

/* A template's object stands in the spec itself, so one spec's digest may not be the other's. */
static bool reads_the_same_object(const struct cluster_spec *spec, const struct cluster_spec *other,
                                  const struct object_read *read)
{
    SCOPED_ARENA(scratch);
    const char *key = arena_printf(&scratch, "%s/%s", read->kind, read->name);
    return uses_reads(spec_uses(&scratch, spec), read->kind, read->name) &&
           node_equal(map_get(map_get(spec_resolved_tree(&scratch, spec), "manifests"), key),
                      map_get(map_get(spec_resolved_tree(&scratch, other), "manifests"), key));
}

static bool knows_more(const struct object_read *other, const struct object_read *own)
{
    if (own == NULL) {
        return true;
    }
    if (!read_is_in_git(own) || other->digest == NULL) {
        return false;
    }
    return own->digest == NULL || (own->source == READ_CONTESTED && read_is_copied(other) &&
                                   text_equal(own->digest, other->digest));
}

const struct cluster_spec *spec_completed_by(struct arena *arena, const struct cluster_spec *spec,
                                             const struct cluster_spec *other)
{
    struct object_reads own = spec_reads(spec);
    struct object_reads known = spec_reads(other);
    struct object_read *items = NULL;
    size_t count = own.count;
    for (size_t i = 0; spec != NULL && spec != other && i < known.count; i++) {
        const struct object_read *read = &known.items[i];
        const struct object_read *mine = reads_find(own, read->kind, read->name);
        if (!knows_more(read, mine) || !reads_the_same_object(spec, other, read)) {
            continue;
        }
        if (items == NULL) {
            items = arena_copy_array(arena, own.items, own.count, known.count, sizeof(*items));
        }
        items[mine != NULL ? (size_t)(mine - own.items) : count++] = *read;
    }
    return items == NULL ? spec : spec_with_reads(arena, spec, (struct object_reads){items, count});
}

struct node *reads_encode(struct arena *arena, struct object_reads reads)
{
    struct node *list = node_list(arena);
    for (size_t i = 0; i < reads.count; i++) {
        struct node *item = node_map(arena);
        map_set_string(arena, item, "kind", reads.items[i].kind);
        map_set_string(arena, item, "name", reads.items[i].name);
        map_set_string(arena, item, "source", read_source_names[reads.items[i].source]);
        map_set_string(arena, item, "digest", reads.items[i].digest);
        list_add(arena, list, item);
    }
    return list;
}

struct object_reads reads_decode(struct arena *arena, const struct node *list)
{
    struct object_read *items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list_count(list); i++) {
        const struct node *item = list->items[i];
        int source = text_index(map_string(item, "source"), read_source_names, READ_SOURCE_COUNT);
        struct object_read read = {map_string(item, "kind"), map_string(item, "name"),
                                   (enum read_source)source, map_string(item, "digest"),
                                   .is_bound = true};
        if (source >= 0 && read.kind != NULL && read.name != NULL) {
            *ARENA_PUSH(arena, items, count) = read;
        }
    }
    return (struct object_reads){items, count};
}
