#include "agent/source/commit_steps.h"

#include <string.h>

#include "render/catalog/kustomization.h"
#include "render/yaml/yaml.h"

void step_memo_release(struct step_memo *memo)
{
    table_release(&memo->parents);
    table_release(&memo->steps);
    arena_release(&memo->arena);
}

const char *commit_step_parent(const struct step_reader *reader, const char *commit)
{
    struct step_memo *memo = reader->memo;
    const char *parent = table_get(&memo->parents, commit);
    if (parent != NULL) {
        return parent;
    }
    SCOPED_ARENA(scratch);
    struct texts found = git_ancestors(&scratch, reader->repository, commit, 1);
    if (found.count == 1 && git_has_commit(reader->repository, found.items[0])) {
        char *copy = arena_text(&memo->arena, found.items[0]);
        table_put(&memo->parents, commit, copy);
        return copy;
    }
    return NULL;
}

static void index_files(struct table *table, const struct source_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        table_put(table, files->items[i].path, &files->items[i]);
    }
}

static bool starts_with(const struct source_file *whole, const struct source_file *start)
{
    return start->unreadable == NULL && start->size <= whole->size &&
           memcmp(whole->bytes, start->bytes, start->size) == 0;
}

/* The commit that damages a file may also move it, or make orders.enc.yaml of orders.yaml. */
static const struct source_file *find_successor(const struct source_file *old,
                                                const struct source_files *after,
                                                const struct table *earlier)
{
    const char *name = path_base_name(old->path);
    size_t stem = strcspn(name, ".") + 1;
    for (size_t i = 0; i < after->count; i++) {
        const struct source_file *file = &after->items[i];
        if (strncmp(path_base_name(file->path), name, stem) == 0 &&
            table_get(earlier, file->path) == NULL &&
            (departures_opaque_format(file) != NULL ||
             (file->size < old->size && starts_with(old, file)))) {
            return file;
        }
    }
    return NULL;
}

static bool is_same(const struct source_file *old, const struct source_file *current)
{
    return old != NULL && current != NULL && old->unreadable == NULL &&
           current->size == old->size && starts_with(old, current);
}

static struct texts resources_of(struct arena *arena, const struct source_file *file)
{
    SCOPED_ERROR(ignored);
    if (file == NULL || file->unreadable != NULL) {
        return (struct texts){0};
    }
    return kustomization_resources(arena,
                                   yaml_parse(arena, file->path, file->bytes, file->size, &ignored),
                                   path_folder(arena, file->path));
}

/* `others` gathers the old texts, which name the patches too. */
static void compare_kustomizations(struct arena *arena, struct commit_step *step,
                                   const struct source_file *old, const struct source_file *current,
                                   struct buffer *others)
{
    SCOPED_ARENA(scratch);
    struct texts had = resources_of(&scratch, old);
    struct texts has = resources_of(&scratch, current);
    for (size_t i = 0; old != NULL && i < had.count; i++) {
        if (!texts_has(has, had.items[i])) {
            *ARENA_PUSH(arena, step->dropped, step->dropped_count) = (struct dropped_resource){
                arena_text(arena, old->path), arena_text(arena, had.items[i])};
        }
    }
    for (size_t i = 0; i < has.count; i++) {
        if (!texts_has(had, has.items[i])) {
            texts_add(arena, &step->listed, arena_text(arena, has.items[i]));
        }
    }
    buffer_add(others, old != NULL ? source_file_text(&scratch, old) : "");
}

static bool was_patch(const struct commit_step *step, const char *path, const struct buffer *others)
{
    for (size_t i = 0; i < step->dropped_count; i++) {
        if (text_equal(step->dropped[i].path, path)) {
            return false;
        }
    }
    return text_contains(buffer_text(others), path_base_name(path));
}

static struct commit_step *compare(const struct step_reader *reader, struct arena *arena,
                                   const char *commit, const struct source_files *before,
                                   const struct source_files *after)
{
    SCOPED_TABLE(earlier);
    SCOPED_TABLE(later);
    index_files(&earlier, before);
    index_files(&later, after);
    struct commit_step *step = ARENA_NEW(arena, struct commit_step);
    step->before = arena_text(arena, commit);
    step->file_count = before->count;
    table_defer_release(arena, &step->changed);
    SCOPED_BUFFER(others);
    for (size_t i = 0; i < before->count + after->count; i++) {
        const char *path =
            i < before->count ? before->items[i].path : after->items[i - before->count].path;
        const struct source_file *old = table_get(&earlier, path);
        const struct source_file *current = table_get(&later, path);
        if (is_same(old, current) || table_put(&step->changed, path, step) != NULL) {
            continue;
        }
        if (path_is_kustomization(path)) {
            compare_kustomizations(arena, step, old, current, &others);
        }
    }
    for (size_t i = 0; i < before->count; i++) {
        const struct source_file *old = &before->items[i];
        const struct source_file *current = table_get(&later, old->path);
        if (old->unreadable != NULL || is_same(old, current)) {
            continue;
        }
        current = current != NULL ? current : find_successor(old, after, &earlier);
        /* A link is read in its target's place, so this file is as good as deleted. */
        current = current != NULL && current->link != NULL ? NULL : current;
        struct departures found = departures_of(
            arena, (struct file_change){old, current, reader->default_namespace, false});
        for (size_t each = 0; each < found.count; each++) {
            *ARENA_PUSH(arena, step->items, step->count) =
                (struct step_departure){found.items[each], arena_text(arena, old->path),
                                        current == NULL && was_patch(step, old->path, &others),
                                        current != NULL ? arena_text(arena, current->path) : NULL};
        }
    }
    return step;
}

/* A commit that is past the limits is read as far as they allow, so that it blocks no later one. */
static bool read_files(const struct step_reader *reader, struct arena *arena, const char *commit,
                       const char *other_commit, struct source_files *out, struct error *error)
{
    SCOPED_GIT(tree, tree);
    SCOPED_GIT(tree, other);
    tree = git_tree_at(reader->repository, commit, error);
    if (tree == NULL || (other_commit != NULL &&
                         (other = git_tree_at(reader->repository, other_commit, error)) == NULL)) {
        return false;
    }
    if (git_read_changed_files(arena, reader->repository, tree, other, out, error)) {
        return true;
    }
    if (out->past_limit) {
        error_clear(error);
        out->count -= out->count > 0; /* the one that broke the limit has no bytes */
    }
    return out->past_limit;
}

const struct commit_step *commit_step_between(const struct step_reader *reader, const char *before,
                                              const char *after, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *key = arena_printf(&scratch, "%s %s", before, after);
    struct commit_step *step = table_get(&reader->memo->steps, key);
    struct source_files old;
    struct source_files current;
    if (step == NULL && read_files(reader, &scratch, before, after, &old, error) &&
        read_files(reader, &scratch, after, before, &current, error)) {
        step = compare(reader, &reader->memo->arena, before, &old, &current);
        table_put(&reader->memo->steps, key, step);
    }
    return step;
}

const struct commit_step *commit_step_to_files(const struct step_reader *reader,
                                               struct arena *arena, const char *before,
                                               const struct source_files *after,
                                               struct error *error)
{
    SCOPED_ARENA(scratch);
    struct source_files old;
    return read_files(reader, &scratch, before, NULL, &old, error)
               ? compare(reader, arena, before, &old, after)
               : NULL;
}
