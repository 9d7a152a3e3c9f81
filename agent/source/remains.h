/*
 * A cluster is deleted unasked only if a commit took its spec out. One that a build, a link or an
 * ignore file no longer gives has gone by a route that people take by mistake.
 */
#pragma once

#include "agent/git/tree.h"
#include "sync/model/record.h"

/* A spec or a FlinkChart that left its file. */
struct removal {
    struct document_id id;
    bool was_under_path;
    bool is_plain;
};

/* Today's files. Give the first five. */
struct remains {
    struct arena *arena;
    const struct source_files *files;
    const char *default_namespace;
    const char *const *paths;
    size_t path_count;

    bool is_read;
    struct remaining_document *documents;
    size_t document_count;
};

/* Why the removals do not account for the cluster's absence, or NULL. */
const char *remains_why_kept(struct remains *remains, struct cluster_id cluster,
                             const struct removal *removals, size_t count);
