/*
 * The one HTTP client. A call holds up only the task that makes it. Redirects are never followed,
 * since they would take a token to another host. An error's words do not change from try to try,
 * and name neither the URL nor a header: the caller says whom it was asking.
 */
#pragma once

#include "render/base/arena.h"
#include "render/base/error.h"
#include "render/base/moment.h"

/* All as PEM text. Zeroed trusts the system's authorities and shows no certificate. */
struct http_tls {
    const char *authorities; /* trusted in place of the system's */
    const char *certificate;
    const char *key;
    bool insecure;
};

struct http_request {
    const char *method; /* NULL: GET */
    const char *url;
    const char *const *headers; /* each "Name: value"; a NULL among them is left out */
    size_t header_count;
    const char *body;
    millis timeout;      /* for the whole exchange; 0: 30 s */
    size_t largest_body; /* of the response, or of a line of a stream; 0: 16 MiB */
    struct http_tls tls;
    const char *proxy;      /* NULL: as the environment says; "": none */
    const char *connect_to; /* "host:port" to dial in place of the URL's; or NULL */
    bool repeatable;        /* a POST that does no harm if it arrives twice */
    bool close_after;       /* the connection is not worth keeping */
    bool host_is_address;   /* and so not worth remembering */
    /* Has the last word on libcurl's handle, unless it is NULL. False stops the request. */
    bool (*prepare)(void *handle, void *context, struct error *error);
    void *prepare_context;
};

struct http_response {
    int status;
    const char *body; /* NUL-terminated */
    size_t length;
    const char *headers; /* as they were received; see `http_header` */
    /* Why no whole response came. */
    bool too_large;
    bool was_cut;    /* it was connected, and one side broke off */
    bool tls_failed; /* only `tls_peer_send` knows */
};

/* True if a whole response came, whatever its status. */
bool http_send(struct arena *arena, const struct http_request *request, struct http_response *out,
               struct error *error);

/*
 * As `http_send`, but hands over each line of a 200 response as it arrives, without its newline.
 * `on_line` runs in the caller's task, and returns false to hang up, which is no error.
 */
bool http_stream(struct arena *arena, const struct http_request *request,
                 bool (*on_line)(void *context, const char *line, size_t length), void *context,
                 struct http_response *out, struct error *error);

/* The value of a response's header, in any case of its name; or NULL. */
const char *http_header(struct arena *arena, const struct http_response *response,
                        const char *name);

/* Percent-encodes a path segment or a query value. */
const char *http_escape(struct arena *arena, const char *text);
