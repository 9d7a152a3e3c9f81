/* What the two halves of the driver share: `driver.c` steps, `driver_record.c` reads and writes. */
#pragma once

#include "sync/reconcile/driver.h"
#include "sync/reconcile/job_memo.h"
#include "sync/reconcile/receipts.h"

#define OWN_VERSIONS_KEPT 16

/* The resource as the driver last read or wrote it. */
struct resource_copy {
    struct arena arena;
    struct resource resource; /* without its status text */
    const struct record *record;
    const char *obstacle;
    enum reason obstacle_reason;
    bool shows_secrets; /* as it is stored, so it is to be written again */
};

struct driver {
    const struct port *port;
    struct driver_host host;
    struct arena names;
    struct cluster_id id;
    const char *agent;

    struct resource_copy known;
    char *cached_version; /* of the resource in the cache, when it was last read */
    bool must_reread;     /* the cache is known or feared to be behind */
    int64_t serial_sent;  /* of a write whose reply was lost */
    char *wave_claimed;   /* by a record that is being written */

    char *own_versions[OWN_VERSIONS_KEPT]; /* the last that it wrote, which the cache will echo */
    size_t writes;
    millis stored_at;

    struct receipts receipts;
    int64_t receipt_epoch;
    struct driver_memory memory;
    struct job_memo job_memo;
    struct load_monitor *load;
    millis first_sample_at;
    millis step_began_at;
    millis last_look_at;
    millis checkpoint_at;

    bool observes;
    struct drift_note observed_drift; /* its texts are owned */

    struct error error;
    int failures;
    bool is_waiting;
    bool awaits_takeover;
};

/* Brings `known` up to date: from the cache, or from the server if the cache may be behind. */
bool driver_refresh(struct driver *driver, struct arena *scratch, struct error *error);

bool driver_would_change(const struct driver *driver, const struct record *next);

/* By compare-and-swap. It creates the resource if there is none. */
enum result driver_store(struct driver *driver, struct arena *scratch, struct record *record,
                         struct error *error);

/* An effect must follow from the record as it is now, and not as the cache remembers it. */
enum result driver_confirm(struct driver *driver, struct arena *scratch, struct error *error);
