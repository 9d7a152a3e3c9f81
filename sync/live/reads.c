#include "sync/live/reads.h"

#include <string.h>

#include "render/base/digest.h"
#include "render/manifests/manifests.h"
#include "render/spec/contents.h"
#include "render/spec/secrets.h"
#include "sync/io/clock.h"
#include "sync/live/digest_key.h"
#include "sync/model/objects.h"

#define ASK_AGAIN_AFTER (10 * SECOND)

static struct {
    struct table trusted; /* the originals that were found to be Git's to say; they stay so */
    struct table contested;
    millis ask_again_at;
} known;

static const struct kube_type *type_of(const struct object_read *read)
{
    return text_equal(read->kind, "Secret") ? &KUBE_SECRET : &KUBE_CONFIG_MAP;
}

static enum kube_result public_digest(struct kube *kube, struct arena *arena, struct kube_ref ref,
                                      const char *content, bool may_write, const char **digest,
                                      struct error *error)
{
    if (ref.type != &KUBE_SECRET) {
        *digest = digest_of_text(arena, content);
        return KUBE_OK;
    }
    const char *key = NULL;
    enum kube_result result = digest_key_get(kube, ref.namespace, may_write, &key, error);
    *digest = result == KUBE_OK ? digest_keyed(arena, key, content, strlen(content)) : NULL;
    return result;
}

static enum kube_result find_source(struct kube *kube, struct kube_ref ref, const char *content,
                                    enum read_source *source, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *key = kube_path(&scratch, ref);
    struct node *live = NULL;
    if (table_get(&known.trusted, key) != NULL) {
        *source = READ_FROM_GIT;
        return KUBE_OK;
    }
    enum kube_result result = kube_get(kube, &scratch, ref, &live, error);
    if (result != KUBE_OK && result != KUBE_NOT_FOUND) {
        return result;
    }
    bool is_ours = kube_label(live, LABEL_OWNER) != NULL ||
                   text_equal(kube_label(live, LABEL_MANAGED_BY), MANAGER_NAME);
    /* Its tool may be in the middle of making it anew. */
    bool is_trusted =
        result == KUBE_NOT_FOUND
            ? table_get(&known.contested, key) == NULL
            : is_ours || text_equal(contents_of(&scratch, ref.type->kind, live), content);
    table_put(is_trusted ? &known.trusted : &known.contested, key, &known);
    *source = is_trusted ? READ_FROM_GIT : READ_CONTESTED;
    return KUBE_OK;
}

static bool is_settled(const struct object_read *read)
{
    return !read_is_in_git(read) ||
           (read->is_bound &&
            (read_is_copied(read) || contents_find(read->private_digest) == NULL));
}

struct binding {
    struct kube *kube;
    struct arena *arena;
    bool may_write;
    bool asks_again;
    struct error *error;
};

/* A "no" is an answer too. */
static bool is_answer(const struct binding *binding, enum kube_result result)
{
    if (result != KUBE_OK && result != KUBE_FORBIDDEN && result != KUBE_NOT_FOUND &&
        result != KUBE_REJECTED) {
        return error_wrap(binding->error,
                          "cannot look at the ConfigMaps and Secrets that jobs read");
    }
    error_clear(binding->error);
    return true;
}

/* What may not be looked at, or is still encrypted, is left without a digest, and so not copied. */
static bool bind_read(const struct binding *binding, struct arena *scratch, const char *namespace,
                      struct object_read *read)
{
    struct kube_ref ref = {type_of(read), namespace, read->name, NULL};
    const char *content = contents_find(read->private_digest);
    const char *digest = NULL;
    enum kube_result result = KUBE_FORBIDDEN;
    if (content != NULL) {
        result = public_digest(binding->kube, scratch, ref, content, binding->may_write, &digest,
                               binding->error);
    }
    if (result == KUBE_OK) {
        result = find_source(binding->kube, ref, content, &read->source, binding->error);
    }
    if (!is_answer(binding, result)) {
        return false;
    }
    read->is_bound = true;
    read->digest = result == KUBE_OK || !binding->may_write ? digest : NULL;
    if (read->digest != NULL) {
        contents_hold(scratch, digest);
        contents_learn(digest, content);
    }
    return true;
}

/* A template's Secrets have a seal beside the digests, which must give no more away than they. */
static bool key_seal(const struct binding *binding, const struct cluster_spec *spec)
{
    struct object_reads reads = spec_reads(spec);
    bool reads_secret = false;
    for (size_t i = 0; i < reads.count; i++) {
        reads_secret = reads_secret || (type_of(&reads.items[i]) == &KUBE_SECRET &&
                                        reads.items[i].source != READ_OUTSIDE_GIT);
    }
    if (!reads_secret || spec_seal(spec) == NULL || seal_is_keyed(spec_seal(spec))) {
        return true;
    }
    const char *key = NULL;
    enum kube_result result =
        digest_key_get(binding->kube, spec->namespace, binding->may_write, &key, binding->error);
    if (result == KUBE_OK) {
        spec_key_seal(spec, key);
    }
    return is_answer(binding, result);
}

static bool bind_cluster(const struct binding *binding, struct catalog_cluster *cluster)
{
    SCOPED_ARENA(scratch);
    struct object_reads reads = spec_reads(spec_hold(&scratch, cluster->spec));
    struct object_read *edited = NULL;
    bool is_news = false;
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        bool has_doubtful_digest = type_of(read) == &KUBE_SECRET && read_is_in_git(read) &&
                                   !digest_key_is_firm(cluster->namespace);
        if (!has_doubtful_digest &&
            (is_settled(read) || (read->is_bound && !binding->asks_again))) {
            continue;
        }
        edited = edited != NULL ? edited : reads_edit(&scratch, reads);
        if (!bind_read(binding, &scratch, cluster->namespace, &edited[i])) {
            return false;
        }
        is_news = is_news || !read->is_bound || edited[i].source != read->source ||
                  !text_equal(edited[i].digest, read->digest);
    }
    if (is_news) {
        cluster->spec = spec_with_reads(binding->arena, cluster->spec,
                                        (struct object_reads){edited, reads.count});
    }
    return key_seal(binding, cluster->spec);
}

bool reads_bind(struct kube *kube, struct arena *arena, struct catalog *catalog, bool may_write,
                struct error *error)
{
    struct binding binding = {kube, arena, may_write, clock_steady() >= known.ask_again_at, error};
    if (binding.asks_again) {
        known.ask_again_at = clock_steady() + ASK_AGAIN_AFTER;
    }
    for (size_t i = 0; i < catalog->cluster_count; i++) {
        if (!bind_cluster(&binding, &catalog->clusters[i])) {
            return false;
        }
    }
    return true;
}

void reads_recall(struct kube *kube, const struct cluster_spec *spec)
{
    struct object_reads reads = spec_reads(spec);
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        if (!read_is_copied(read) || contents_find(read->digest) != NULL) {
            continue;
        }
        SCOPED_ARENA(scratch);
        SCOPED_ERROR(ignored);
        struct kube_ref ref = {type_of(read), spec->namespace,
                               manifests_copy_ref(&scratch, spec->name, read).name, NULL};
        struct node *live = NULL;
        const char *digest = NULL;
        (void)kube_get(kube, &scratch, ref, &live, &ignored);
        const char *content = contents_of(&scratch, read->kind, live);
        if (content != NULL &&
            public_digest(kube, &scratch, ref, content, false, &digest, &ignored) == KUBE_OK &&
            text_equal(digest, read->digest)) {
            contents_learn(digest, content);
        }
    }
}
