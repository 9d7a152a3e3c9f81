/* A connection to a remote: its credentials, whom it trusts, and its failures in a user's words. */
#pragma once

#include "agent/git/fetch.h"
#include "agent/git/library.h"

struct connection {
    const struct fetch_request *request;
    git_remote_connect_options options; /* a fetch or a push must repeat these in its own */
    bool offered;                       /* credentials have been sent */
    const char *complaint;              /* why they were not sent, or not again */
};

/* Sets the authorities and host keys, which libgit2 keeps for the whole process. */
bool connection_set_up_process(const struct fetch_request *request, struct error *error);

/* Fills in `connection`, which must not move while the remote is in use. The caller frees that. */
git_remote *connection_open(struct connection *connection, const struct fetch_request *request,
                            git_repository *cache, git_direction direction, struct error *error);

/* Explains libgit2's last failure. Returns false. */
bool connection_failure(const struct connection *connection, struct error *error);
