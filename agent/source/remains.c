#include "agent/source/remains.h"

#include <string.h>

#include "render/catalog/departures.h"

struct remaining_document {
    struct document_id id;
    const char *file;
    bool is_near; /* under the path, or beside a kustomization, which an overlay may include */
};

static void read_documents(struct remains *remains)
{
    SCOPED_TABLE(kustomized);
    struct arena *arena = remains->arena;
    const struct source_files *files = remains->files;
    for (size_t i = 0; i < files->count; i++) {
        if (path_is_kustomization(files->items[i].path)) {
            table_put(&kustomized, path_folder(arena, files->items[i].path), remains);
        }
    }
    for (size_t i = 0; i < files->count; i++) {
        const struct source_file *file = &files->items[i];
        struct departures held = departures_of(
            arena,
            (struct file_change){.before = file, .default_namespace = remains->default_namespace});
        bool is_near = path_is_within_any(file->path, remains->paths, remains->path_count) ||
                       table_get(&kustomized, path_folder(arena, file->path)) != NULL;
        for (size_t j = 0; j < held.count; j++) {
            *ARENA_PUSH(arena, remains->documents, remains->document_count) =
                (struct remaining_document){held.items[j].id, file->path, is_near};
        }
    }
    remains->is_read = true;
}

static bool is_own(struct document_id id, struct cluster_id cluster)
{
    return id.role == ROLE_OF_CLUSTER && text_equal(id.namespace, cluster.namespace) &&
           text_equal(id.name, cluster.name);
}

/*
 * A document that is still there, and fits the cluster at least as well as the removed one. A build
 * may have changed the namespace of a spec, and lengthened any name.
 */
static const char *find_rival(const struct remains *remains, struct cluster_id cluster,
                              const struct removal *removal)
{
    bool is_exact = removal != NULL && removal->was_under_path && is_own(removal->id, cluster);
    size_t length = removal != NULL ? strlen(removal->id.name) : 0;
    for (size_t i = 0; i < remains->document_count; i++) {
        const struct remaining_document *each = &remains->documents[i];
        struct document_id id = each->id;
        bool may_fit = id.role == ROLE_OF_CLUSTER ||
                       (id.role == ROLE_OF_CHART && text_equal(id.namespace, cluster.namespace));
        if (is_exact
                ? each->is_near && is_own(id, cluster)
                : may_fit && text_contains(cluster.name, id.name) && strlen(id.name) >= length) {
            return each->file;
        }
    }
    return NULL;
}

const char *remains_why_kept(struct remains *remains, struct cluster_id cluster,
                             const struct removal *removals, size_t count)
{
    if (!remains->is_read) {
        read_documents(remains);
    }
    for (size_t i = 0; i < count; i++) {
        const struct removal *removal = &removals[i];
        /* Damage under the path is an error until the file is mended or deleted. */
        bool counts = (removal->is_plain || removal->was_under_path) &&
                      (removal->id.role == ROLE_OF_CLUSTER ||
                       text_equal(removal->id.namespace, cluster.namespace));
        if (counts && find_rival(remains, cluster, removal) == NULL) {
            return NULL;
        }
    }
    const struct removal own = {{ROLE_OF_CLUSTER, cluster.namespace, cluster.name}, true, true};
    const char *source =
        text_or(find_rival(remains, cluster, &own), find_rival(remains, cluster, NULL));
    return source != NULL
               ? arena_printf(
                     remains->arena,
                     "its source is still in %s, but is ignored or no longer built into it", source)
               : "no commit took its spec out; a build, a link or an ignore file no longer gives "
                 "it";
}
