#include "render/spec/compare.h"

#include <string.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "render/mask/mask.h"
#include "render/spec/details.h"
#include "render/spec/fields.h"
#include "render/spec/secrets.h"

struct comparison {
    struct arena *arena;
    struct spec_changes changes;
};

/* One spec at one place. Masking is slow, so it waits until a value is shown. */
struct side {
    const struct node *value;
    bool is_secret;  /* by what stands around it */
    bool is_by_name; /* a list that has been made a map */
    bool is_named;   /* an item of such a list, whose name is in the path */
};

static struct side side_under(struct side map, const char *key)
{
    return (struct side){
        .value = map_get(map.value, key),
        .is_secret = map.is_secret || (!map.is_by_name && mask_hides_entry(map.value, key)),
        .is_named = map.is_by_name,
    };
}

static const char *show(struct arena *arena, struct side side)
{
    if (side.value == NULL) {
        return NULL;
    }
    struct node *shown = mask_value(arena, side.value, side.is_secret);
    if (side.is_named) {
        map_remove(shown, "name");
    }
    return node_is_scalar(shown) ? shown->text : json_text(arena, shown);
}

static void compare(struct comparison *comparison, const char *path, struct side from,
                    struct side to, enum impact impact);

static void compare_maps(struct comparison *comparison, const char *path, struct side from,
                         struct side to, enum impact impact)
{
    const struct node *sides[] = {from.value, to.value};
    for (size_t side = 0; side < ARRAY_LENGTH(sides); side++) {
        for (size_t i = 0; i < map_count(sides[side]); i++) {
            const char *key = sides[side]->entries[i].key;
            const struct node *old = map_get(from.value, key);
            if ((side == 0 || old == NULL) && !node_equal(old, map_get(to.value, key))) {
                const char *inner =
                    path == NULL ? key : arena_printf(comparison->arena, "%s.%s", path, key);
                compare(comparison, inner, side_under(from, key), side_under(to, key), impact);
            }
        }
    }
}

/* A list of things with distinct names, as a map from each name; otherwise without a value. */
static struct side side_by_name(struct arena *arena, struct side list)
{
    struct node *map = node_map(arena);
    for (size_t i = 0; i < list_count(list.value); i++) {
        const char *name = map_string(list.value->items[i], "name");
        if (name == NULL || map_get(map, name) != NULL) {
            return (struct side){0};
        }
        map_append(arena, map, (struct entry){.key = name, .value = list.value->items[i]});
    }
    bool is_list = list.value == NULL || list.value->kind == NODE_LIST;
    return (struct side){.value = is_list && !list.is_secret ? map : NULL, .is_by_name = true};
}

static bool starts_line(const char *text, size_t offset)
{
    return offset == 0 || text[offset - 1] == '\n';
}

/* Of two texts whose lines all end in a line break, shows only from the first change to the last.
 */
static void show_changed_lines(struct arena *arena, struct spec_change *change)
{
    const char *old = change->from;
    const char *new = change->to;
    size_t lead = 0;
    for (size_t i = 0; old[i] != '\0' && old[i] == new[i]; i++) {
        lead = old[i] == '\n' ? i + 1 : lead;
    }
    size_t ends[] = {strlen(old), strlen(new)};
    for (size_t i = ends[0], j = ends[1]; i > lead && j > lead && old[--i] == new[--j];) {
        if (starts_line(old, i) && starts_line(new, j)) {
            ends[0] = i;
            ends[1] = j;
        }
    }
    const char **sides[] = {&change->from, &change->to};
    for (size_t i = 0; i < ARRAY_LENGTH(sides) && !text_equal(old, new); i++) {
        *sides[i] =
            ends[i] > lead ? arena_text_sized(arena, *sides[i] + lead, ends[i] - lead - 1) : "";
    }
}

/* Adds at least one change, since the two are known to differ. */
static void compare(struct comparison *comparison, const char *path, struct side from,
                    struct side to, enum impact impact)
{
    struct arena *arena = comparison->arena;
    const struct field *field = field_find(path);
    impact = field != NULL ? field->impact : impact;
    size_t before = comparison->changes.count;
    struct side from_items = side_by_name(arena, from);
    struct side to_items = side_by_name(arena, to);
    bool opens =
        field != NULL ? field->type != FIELD_OPTIONAL_BLOCK : text_equal(path, "manifests");
    if (secret_stub_seal(from.value) != NULL || secret_stub_seal(to.value) != NULL) {
        /* Of a stored Secret, no more is known than that it differs. */
        struct node *mask = node_string(arena, MASK);
        from = (struct side){.value = from.value != NULL ? mask : NULL};
        to = (struct side){.value = to.value != NULL ? mask : NULL};
    } else if (from_items.value != NULL && to_items.value != NULL) {
        compare_maps(comparison, path, from_items, to_items, impact);
    } else if (opens || (node_is(from.value, NODE_MAP) && node_is(to.value, NODE_MAP))) {
        compare_maps(comparison, path, from, to, impact);
    }
    if (comparison->changes.count > before) {
        return;
    }
    struct spec_change change = {path, show(arena, from), show(arena, to), impact, NULL};
    if (text_equal(path, "job.sql") && change.from != NULL && change.to != NULL) {
        show_changed_lines(arena, &change);
    }
    *ARENA_PUSH(arena, comparison->changes.items, comparison->changes.count) = change;
}

static bool is_twin(const struct spec_change *left, const struct spec_change *right)
{
    return text_starts_with(left->field, "jobManager.podTemplate") &&
           text_starts_with(right->field, "taskManager.podTemplate") &&
           text_equal(strchr(left->field, '.'), strchr(right->field, '.')) &&
           text_equal(left->from, right->from) && text_equal(left->to, right->to);
}

/* The same change to both roles' pods is shown once, as a change to the shared pod template. */
static void join_twins(struct spec_changes *changes)
{
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++) {
        size_t twin = 0;
        while (twin < kept && !is_twin(&changes->items[twin], &changes->items[i])) {
            twin++;
        }
        if (twin < kept) {
            changes->items[twin].field = strchr(changes->items[twin].field, '.') + 1;
        } else {
            changes->items[kept++] = changes->items[i];
        }
    }
    changes->count = kept;
}

static const char *show_read(const struct object_read *read)
{
    if (read == NULL || read_is_in_git(read)) {
        return "from Git";
    }
    return read->source == READ_RELOADED ? "reloaded by the job" : "not from Git";
}

static bool has_change_within(struct spec_changes changes, const char *path)
{
    for (size_t i = 0; i < changes.count; i++) {
        const char *field = changes.items[i].field;
        if (text_starts_with(field, path) && strchr(".", field[strlen(path)]) != NULL) {
            return true;
        }
    }
    return false;
}

static void compare_reads(struct comparison *comparison, const struct cluster_spec *from,
                          const struct cluster_spec *to)
{
    struct arena *arena = comparison->arena;
    struct object_reads reads = spec_reads(to);
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        const struct object_read *old = reads_find(spec_reads(from), read->kind, read->name);
        /* Without a digest to go by, a template's object is still known to have changed. */
        const char *path = arena_printf(arena, "manifests.%s/%s", read->kind, read->name);
        bool has_changed = old == NULL && read_is_in_git(read)
                               ? has_change_within(comparison->changes, path)
                               : read_differs(old, read);
        bool gets_copy = read->source == READ_FROM_GIT && (read->digest != NULL || !read->is_bound);
        if (has_changed) {
            *ARENA_PUSH(arena, comparison->changes.items, comparison->changes.count) =
                (struct spec_change){arena_printf(arena, "%s %s", read->kind, read->name),
                                     show_read(old), show_read(read),
                                     gets_copy ? IMPACT_RESTART : IMPACT_UPDATE, read};
        }
    }
}

struct spec_changes spec_compare(struct arena *arena, const struct cluster_spec *from,
                                 const struct cluster_spec *to)
{
    if (spec_equal(from, to)) {
        return (struct spec_changes){0};
    }
    SCOPED_ARENA(scratch);
    struct comparison comparison = {.arena = &scratch};
    struct node *(*open)(struct arena *, const struct cluster_spec *) =
        from->session != NULL && to->session != NULL ? spec_own_tree : spec_resolved_tree;
    struct side before = {.value = open(&scratch, from)};
    struct side after = {.value = open(&scratch, to)};
    /* Of what the field table does not list, only a template's manifests can differ. */
    compare_maps(&comparison, NULL, before, after, IMPACT_UPDATE);
    join_twins(&comparison.changes);
    compare_reads(&comparison, from, spec_hold(arena, to));
    struct spec_changes changes = {0};
    for (size_t i = 0; i < comparison.changes.count; i++) {
        struct spec_change change = comparison.changes.items[i];
        change.field = arena_text(arena, change.field);
        change.from = arena_text(arena, change.from);
        change.to = arena_text(arena, change.to);
        *ARENA_PUSH(arena, changes.items, changes.count) = change;
    }
    return changes;
}
