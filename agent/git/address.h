/* Where a repository is: a local path, or a URL taken apart so that its secret stays apart. */
#pragma once

#include "render/base/arena.h"
#include "render/base/error.h"

enum transport {
    TRANSPORT_LOCAL,
    TRANSPORT_HTTP, /* with or without TLS */
    TRANSPORT_SSH,
};

struct git_address {
    enum transport transport;
    const char *url;      /* to fetch from and to show: it holds no secret */
    const char *identity; /* the same for all spellings and transports of one repository */
    const char *origin;   /* "https://host:port" of its web server; NULL for a local one */
    const char *host;     /* in lower case and without the port; NULL for a local one */
    const char *path;     /* on that host, without outer slashes and ".git" */
    const char *user;     /* from an HTTP URL, or NULL */
    const char *password; /* likewise */
};

/* The error never repeats the text, which may hold a secret. */
bool git_address_parse(struct arena *arena, const char *text, struct git_address *out,
                       struct error *error);

/* Whether `url` names the host that the repository is on. */
bool git_address_is_on(const struct git_address *address, const char *url);
