/* The agent's read-only web site: probes, metrics, the JSON API and the status page. */
#pragma once

#include "agent/web/overview.h"

struct site;

/* The texts are borrowed for the life of the site. */
struct site_options {
    const char *address;      /* as the listener takes it */
    const char *external_url; /* or NULL */
    /* Called for each request. It must not wait. */
    struct agent_state (*look)(void *context, struct arena *arena);
    void *context;
};

/* Only inside `loop_run`. */
struct site *site_start(const struct site_options *options, struct error *error);
/* Takes NULL. */
void site_stop(struct site *site);

/* Where it listens, in numbers and with the port that it got. */
const char *site_address(const struct site *site);

/* Call it for every version of a record, so that actions are counted. */
void site_record_changed(struct site *site, const struct member *member);
