/*
 * A cluster is deleted unasked only if a commit took its spec out. One that a build, a link or an
 * ignore file no longer gives has gone by a route that people take by mistake.
 */
#pragma once

#include "agent/source/commit_steps.h"
#include "sync/model/record.h"

/* A spec or a FlinkChart that left its file. */
struct removal {
    struct document_id id;
    bool was_under_path;
    bool is_plain;
    const char *before; /* the last commit that had it */
};

/* A cluster that the catalog lacks, and what has happened since a commit that had it. */
struct absence {
    struct cluster_id cluster;
    const char *origin;
    const struct removal *removals;
    size_t removal_count;
    bool lost_outer_part; /* a kustomization has dropped something that lies outside the path */
};

/* Today's files. Give the first five. */
struct remains {
    struct arena *arena;
    const struct source_files *files;
    const struct step_reader *reader;
    const char *const *paths;
    size_t path_count;

    bool is_read;
    struct remaining_document *documents;
    size_t document_count;
    struct texts templates; /* of charts, that make specs */
};

/* Why the removals do not account for the cluster's absence, or NULL. */
const char *remains_why_kept(struct remains *remains, const struct absence *absence);
