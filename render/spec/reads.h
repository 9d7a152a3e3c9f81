/*
 * The ConfigMaps and Secrets whose content reaches a spec's containers. The spec has a digest of
 * each that stands in Git, so a change to one makes another spec; and its pods read an immutable
 * copy that is named after the digest, so no release sees another's content.
 *
 * A spec may not know of a read, or of its digest: 0.1.0 stored none, a file may be broken, and a
 * Secret's digest needs a key. What one of two specs does not know makes no difference between
 * them.
 */
#pragma once

#include "render/base/tree.h"
#include "render/spec/spec.h"

#define ANNOTATION_RESTART "flinksync.dev/restart"

enum read_source {
    READ_OUTSIDE_GIT,
    READ_RELOADED, /* it has opted out, since the job reads it again by itself */
    READ_FROM_GIT,
    READ_CONTESTED, /* Git has it, but the live one is another tool's and holds something else */
    READ_SOURCE_COUNT,
};

/* Part of the stored format. */
extern const char *const read_source_names[READ_SOURCE_COUNT];

struct object_read {
    const char *kind;
    const char *name;
    enum read_source source;
    const char *digest; /* of Git's content, and keyed for a Secret; NULL: not known */

    /* The rest is never stored. */
    const char *private_digest; /* has no key, so it is never shown; of ciphertext, if need be */
    bool is_bound;              /* it has been held against the live original */
};

struct object_reads {
    const struct object_read *items;
    size_t count;
};

/* Borrowed from the spec. None for NULL. */
struct object_reads spec_reads(const struct cluster_spec *spec);

/* The same spec with other reads, which are copied. The arena holds the reference. */
const struct cluster_spec *spec_with_reads(struct arena *arena, const struct cluster_spec *spec,
                                           struct object_reads reads);

/* Whether neither of two equal specs knows more of its reads than the other. */
bool spec_knows_the_same(const struct cluster_spec *left, const struct cluster_spec *right);

/* `spec`, with what only `other` knows of its reads. It is `spec` itself if that is nothing. */
const struct cluster_spec *spec_completed_by(struct arena *arena, const struct cluster_spec *spec,
                                             const struct cluster_spec *other);

const struct object_read *reads_find(struct object_reads reads, const char *kind, const char *name);

/* A copy that can be changed, which borrows the texts. */
struct object_read *reads_edit(struct arena *arena, struct object_reads reads);

/* These three take NULL. */
bool read_is_in_git(const struct object_read *read);
bool read_is_copied(const struct object_read *read);
/* True only if both are known well enough to tell. */
bool read_differs(const struct object_read *left, const struct object_read *right);

/* The rest is for render/spec. */

bool reads_equal(struct object_reads left, struct object_reads right);
struct node *reads_encode(struct arena *arena, struct object_reads reads);
/* Leaves out what it cannot read, which is then not known. */
struct object_reads reads_decode(struct arena *arena, const struct node *list);
