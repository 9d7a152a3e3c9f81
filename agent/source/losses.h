/*
 * Finds in Git's history the documents that a catalog lacks although nobody took them out, and
 * makes each an error. What counts is how a document last left a file.
 */
#pragma once

#include "agent/source/commit.h"
#include "agent/source/commit_steps.h"
#include "sync/reconcile/fleet.h"

struct loss_search {
    struct step_reader reader;
    const char *commit; /* the newest that leads to the catalog */
    /* What the catalog was loaded from, if not that commit. Any loss on the way to them counts. */
    const struct source_files *files;
    const char *const *paths; /* as in `struct catalog_options` */
    size_t path_count;

    /*
     * With records, a loss in the history counts if it would delete or change a cluster, however
     * long ago it was. Without, every recent one counts.
     */
    bool is_live;
    const struct live_cluster *live; /* read before the first pause */
    size_t live_count;
    const struct catalog *base; /* without records, what the catalog is compared with; or NULL */

    bool lists_lost;       /* a lost cluster is listed as invalid, as a plan's base needs it */
    bool (*pause)(millis); /* called now and then with 0; false ends the search. May be NULL. */
};

/* `arena` is the catalog's. False if the history cannot be read. A repeat adds nothing twice. */
bool losses_find(struct arena *arena, struct catalog *catalog, const struct loss_search *search,
                 struct error *error);

/* The records are borrowed until the caller next waits. */
const struct live_cluster *losses_live_clusters(struct arena *arena, const struct fleet *fleet,
                                                size_t *count);

/* The search for losses, in the two places where a history is kept. */

/*
 * In a task. Of the search, give the commit, the memo and any records. `merged` is the tree that
 * the catalog came from if that is not the commit's, or NULL.
 */
bool losses_find_in_mirror(struct arena *arena, struct catalog *catalog, struct mirror *mirror,
                           struct loss_search search, const char *merged, struct error *error);

/*
 * The search's commit may be any revision, and it needs no repository and no memo. A folder without
 * Git, or a shallow or partial clone, is searched as far as it goes.
 */
void losses_find_in_work_tree(struct arena *arena, struct catalog *catalog, const char *root,
                              struct loss_search search);
