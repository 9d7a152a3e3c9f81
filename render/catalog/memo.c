/*
 * What each file came to at the last load, so that a commit costs only the files that it changes.
 * A file is remembered only if it gave nothing but valid clusters and nothing was said about it.
 */
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "render/base/text.h"
#include "render/catalog/loader.h"

struct remembered_cluster {
    const struct cluster_spec *spec; /* retained */
    uint32_t line;
    uint32_t column;
    char *template;
};

struct remembered_file {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    size_t cluster_count;
    struct remembered_cluster clusters[];
};

static void forget(void *subject)
{
    struct remembered_file *remembered = subject;
    for (size_t i = 0; remembered != NULL && i < remembered->cluster_count; i++) {
        spec_release(remembered->clusters[i].spec);
        free(remembered->clusters[i].template);
    }
    free(remembered);
}

void catalog_memo_release(struct catalog_memo *memo)
{
    table_release_with(&memo->files, forget);
    buffer_release(&memo->basis);
}

static void digest_file(const struct input_file *file, unsigned char *out)
{
    const struct source_file *source = file->source;
    if (!EVP_Digest(source->bytes, source->bytes != NULL ? source->size : 0, out, NULL,
                    EVP_sha256(), NULL)) {
        memory_exhausted();
    }
}

/* All that a cluster's spec depends on, but for its own file. */
static void describe_basis(const struct loader *loader, struct buffer *out)
{
    buffer_printf(out, "%s\n", text_or(loader->options->default_namespace, ""));
    for (size_t i = 0; i < loader->shared_count; i++) {
        const struct input_file *file = loader->shared[i].file;
        unsigned char digest[SHA256_DIGEST_LENGTH];
        if (i == 0 || file != loader->shared[i - 1].file) {
            digest_file(file, digest);
            buffer_printf(out, "%zu %s ", strlen(file->path), file->path);
            buffer_add_sized(out, (const char *)digest, sizeof(digest));
        }
    }
}

void memo_begin(struct loader *loader)
{
    struct catalog_memo *memo = loader->options->memo;
    if (memo == NULL) {
        return;
    }
    struct buffer basis = {0};
    describe_basis(loader, &basis);
    if (basis.length != memo->basis.length ||
        memcmp(basis.bytes, memo->basis.bytes, basis.length) != 0) {
        table_release_with(&memo->files, forget);
    }
    buffer_release(&memo->basis);
    memo->basis = basis;
    loader->last_files = memo->files;
    memo->files = (struct table){0};
}

void memo_end(struct loader *loader)
{
    table_release_with(&loader->last_files, forget);
}

static bool can_be_remembered(const struct loader *loader, const struct input_file *file)
{
    return loader->options->memo != NULL && file->source->unreadable == NULL &&
           file->source->link == NULL;
}

bool memo_recall(struct loader *loader, const struct input_file *file)
{
    struct remembered_file *remembered = table_get(&loader->last_files, file->path);
    if (remembered == NULL || !can_be_remembered(loader, file)) {
        return false;
    }
    unsigned char digest[SHA256_DIGEST_LENGTH];
    digest_file(file, digest);
    if (memcmp(digest, remembered->digest, sizeof(digest)) != 0) {
        return false;
    }
    for (size_t i = 0; i < remembered->cluster_count; i++) {
        const struct remembered_cluster *cluster = &remembered->clusters[i];
        *ARENA_PUSH(loader->arena, loader->catalog.clusters, loader->catalog.cluster_count) =
            (struct catalog_cluster){
                .namespace = cluster->spec->namespace,
                .name = cluster->spec->name,
                .at = {file->path, cluster->line, cluster->column},
                .spec = spec_hold(loader->arena, cluster->spec),
                .template = arena_text(loader->arena, cluster->template),
            };
    }
    table_remove(&loader->last_files, file->path);
    forget(table_put(&loader->options->memo->files, file->path, remembered));
    return true;
}

void memo_remember(struct loader *loader, const struct input_file *file, size_t first_cluster)
{
    size_t count = loader->catalog.cluster_count - first_cluster;
    if (!can_be_remembered(loader, file)) {
        return;
    }
    struct remembered_file *remembered =
        memory_alloc(sizeof(*remembered) + count * sizeof(struct remembered_cluster));
    digest_file(file, remembered->digest);
    remembered->cluster_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct catalog_cluster *cluster = &loader->catalog.clusters[first_cluster + i];
        remembered->clusters[i] = (struct remembered_cluster){
            spec_retain(cluster->spec), cluster->at.line, cluster->at.column,
            cluster->template != NULL ? memory_copy_text(cluster->template) : NULL};
    }
    forget(table_put(&loader->options->memo->files, file->path, remembered));
}
