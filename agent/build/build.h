/* The build stage: a commit or a work tree to its catalog, by way of Kustomize, Helm and SOPS. */
#pragma once

#include "render/base/error.h"
#include "render/base/moment.h"
#include "render/catalog/catalog.h"

/* Of all the files that one run of a tool reads. */
#define BUILD_LARGEST_INPUT ((size_t)32 * 1024 * 1024)

struct build_settings {
    const char *scratch;      /* a folder for the tools' input; NULL: $TMPDIR, or /tmp */
    const char *age_key_file; /* NULL: nothing is decrypted */
    millis timeout;           /* of one run of a tool; 0: a minute */
    bool is_from_fork; /* tools run only where the kernel confines them, and share one timeout */
};

struct build_request {
    const struct source_file *files; /* the links, and the files that `catalog_wants_file` */
    size_t file_count;
    struct texts other_paths;
    /* Gives one of those others its bytes, or says why it is unreadable. */
    void (*read)(void *context, struct arena *arena, struct source_file *file);
    void *context;
    struct catalog_options catalog;
    struct build_settings settings;
};

/*
 * In a task. A build that fails is an error in the catalog. False means that the machine is at
 * fault, or the task was cancelled, so that the same files are worth another try.
 */
bool build_catalog(struct arena *arena, const struct build_request *request, struct catalog *out,
                   struct error *error);
