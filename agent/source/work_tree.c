#include "agent/source/work_tree.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/source/losses.h"
#include "render/base/text.h"

struct walk {
    struct arena *arena;
    struct spec_files *files;
};

static const char *resolve(struct arena *arena, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    return arena_text(arena, real);
}

static const char *parent_of(struct arena *arena, const char *path)
{
    size_t length = (size_t)(strrchr(path, '/') - path);
    return length == 0 ? "/" : arena_text_sized(arena, path, length);
}

/* `path` from `folder`, or NULL if it is not there. Both are absolute. */
static const char *relative_to(const char *path, const char *folder)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0')) {
        return NULL;
    }
    return path + length + (path[length] == '/');
}

static const char *join(struct arena *arena, const char *folder, const char *name)
{
    bool needs_slash = folder[0] != '\0' && !text_ends_with(folder, "/");
    return arena_printf(arena, "%s%s%s", folder, needs_slash ? "/" : "", name);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *work_tree_of(struct arena *arena, const char *folder)
{
    while (access(join(arena, folder, ".git"), F_OK) != 0) {
        if (text_equal(folder, "/")) {
            return NULL;
        }
        folder = parent_of(arena, folder);
    }
    return folder;
}

/*
 * Absolute. A link inside a repository keeps its own place, since its defaults are found from
 * there.
 */
static const char *locate(struct arena *arena, const char *path)
{
    const char *real = resolve(arena, path);
    const char *here = text_or(resolve(arena, "."), "/");
    const char *written = path_join(arena, path[0] == '/' ? "" : here + 1, path);
    const char *root = real != NULL ? work_tree_of(arena, real) : NULL;
    written = written != NULL ? join(arena, "/", written) : NULL;
    bool is_inside = root != NULL && written != NULL && relative_to(written, root) != NULL;
    return is_inside && text_equal(resolve(arena, written), real) ? written : real;
}

static const char *find_root(struct arena *arena, const char *const *paths, size_t count)
{
    const char *common = is_folder(paths[0]) ? paths[0] : parent_of(arena, paths[0]);
    for (size_t i = 1; i < count; i++) {
        while (relative_to(paths[i], common) == NULL) {
            common = parent_of(arena, common);
        }
    }
    const char *here = text_or(resolve(arena, "."), "/");
    bool is_below = !text_equal(here, "/") && relative_to(common, here) != NULL;
    return text_or(work_tree_of(arena, common), is_below ? here : common);
}

static struct source_file *add_file(const struct walk *walk, const char *path)
{
    struct source_files *files = &walk->files->files;
    struct source_file *file = ARENA_PUSH(walk->arena, files->items, files->count);
    file->path = arena_text(walk->arena, path);
    return file;
}

static void read_stream(struct arena *arena, FILE *stream, size_t limit, struct source_file *file)
{
    SCOPED_BUFFER(bytes);
    char chunk[16384];
    for (size_t length = sizeof(chunk); length == sizeof(chunk) && bytes.length <= limit;) {
        length = fread(chunk, 1, sizeof(chunk), stream);
        buffer_add_sized(&bytes, chunk, length);
    }
    file->size = bytes.length;
    if (ferror(stream) != 0) {
        file->unreadable = arena_text(arena, strerror(errno));
    } else if (file->size > limit) {
        file->unreadable =
            arena_printf(arena, "it is larger than the limit of %zu MiB", limit >> 20);
    } else {
        file->bytes = arena_text_sized(arena, buffer_text(&bytes), file->size);
    }
}

static void read_file(struct arena *arena, const char *full, size_t limit, struct source_file *file)
{
    FILE *stream = fopen(full, "rbe");
    if (stream == NULL) {
        file->unreadable = arena_text(arena, strerror(errno));
        return;
    }
    read_stream(arena, stream, limit, file);
    fclose(stream);
}

static void visit_folder(const struct walk *walk, const char *folder, int depth);

static void visit(const struct walk *walk, const char *path, int depth)
{
    SCOPED_ARENA(arena);
    const char *full = join(&arena, walk->files->root, path);
    struct stat status;
    if (lstat(full, &status) != 0) {
        return;
    }
    if (S_ISDIR(status.st_mode)) {
        visit_folder(walk, path, depth + 1);
    } else if (S_ISLNK(status.st_mode)) {
        char *target = arena_alloc(walk->arena, (size_t)status.st_size + 1);
        struct source_file *file = add_file(walk, path);
        file->unreadable = "it is a symbolic link";
        file->link = readlink(full, target, (size_t)status.st_size) > 0 ? target : "/";
    } else if (S_ISREG(status.st_mode) && catalog_wants_file(path)) {
        read_file(walk->arena, full, CATALOG_LARGEST_FILE, add_file(walk, path));
    } else if (S_ISREG(status.st_mode)) {
        texts_add(walk->arena, &walk->files->files.other_paths, arena_text(walk->arena, path));
    }
}

static void visit_folder(const struct walk *walk, const char *folder, int depth)
{
    static const char *const skipped[] = {".", "..", ".git", "node_modules"};
    SCOPED_ARENA(arena);
    if (depth > GIT_DEEPEST_FOLDER) {
        add_file(walk, folder)->unreadable =
            arena_printf(walk->arena, "it lies more than %d folders deep", GIT_DEEPEST_FOLDER);
        return;
    }
    DIR *listing = opendir(join(&arena, walk->files->root, folder));
    if (listing == NULL) {
        const char *reason = arena_text(walk->arena, strerror(errno));
        add_file(walk, text_or(folder, "."))->unreadable = reason;
        return;
    }
    for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
        if (text_index(entry->d_name, skipped, ARRAY_LENGTH(skipped)) < 0) {
            visit(walk, join(&arena, folder, entry->d_name), depth);
        }
    }
    closedir(listing);
}

bool spec_files_read(struct arena *arena, const char *const *paths, size_t path_count,
                     struct spec_files *out, struct error *error)
{
    static const char *const here[] = {"."};
    if (path_count == 0) {
        paths = here;
        path_count = 1;
    }
    *out = (struct spec_files){.path_count = path_count};
    out->paths = ARENA_ARRAY(arena, const char *, path_count);
    for (size_t i = 0; i < path_count; i++) {
        out->paths[i] = text_equal(paths[i], "-")
                            ? join(arena, text_or(resolve(arena, "."), "/"), STANDARD_INPUT_NAME)
                            : locate(arena, paths[i]);
        if (out->paths[i] == NULL) {
            return error_set(error, "cannot read %s: %s", paths[i], strerror(errno));
        }
    }
    out->root = find_root(arena, out->paths, out->path_count);
    struct walk walk = {arena, out};
    int input = text_index("-", paths, path_count);
    for (size_t i = 0; i < out->path_count; i++) {
        out->paths[i] = relative_to(out->paths[i], out->root);
    }
    if (input >= 0) {
        read_stream(arena, stdin, CATALOG_LARGEST_FILE, add_file(&walk, out->paths[input]));
    }
    /* Outside a repository, the folder in which a pipeline happens to run says nothing. */
    if (input < 0 || path_count > 1 || work_tree_of(arena, out->root) != NULL) {
        visit_folder(&walk, "", 0);
    }
    return true;
}

static void read_other(void *context, struct arena *arena, struct source_file *file)
{
    read_file(arena, join(arena, context, file->path), BUILD_LARGEST_INPUT, file);
}

bool spec_files_build(struct arena *arena, const struct spec_files *files,
                      struct build_request request, struct catalog *out, struct error *error)
{
    request.files = files->files.items;
    request.file_count = files->files.count;
    request.other_paths = files->files.other_paths;
    request.read = read_other;
    request.context = (void *)files->root;
    return build_catalog(arena, &request, out, error);
}

bool spec_files_catalog(struct arena *arena, const struct spec_files *files,
                        struct build_request request, struct catalog *out, struct error *error)
{
    request.catalog.paths = files->paths;
    request.catalog.path_count = files->path_count;
    if (!spec_files_build(arena, files, request, out, error)) {
        return false;
    }
    struct loss_search search = {
        .reader.default_namespace = request.catalog.default_namespace,
        .commit = "HEAD",
        .files = &files->files,
        .paths = files->paths,
        .path_count = files->path_count,
    };
    losses_find_in_work_tree(arena, out, files->root, search);
    return true;
}

const char *spec_files_shown_path(struct arena *arena, const struct spec_files *files,
                                  const char *path)
{
    const char *full = join(arena, files->root, path);
    return text_or(relative_to(full, text_or(resolve(arena, "."), "//")), full);
}
