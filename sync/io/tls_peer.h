/*
 * Requests over TLS to JobManagers, with the agent's identity. Each peer has connections and
 * sessions of its own, since a handshake costs more than a poll. They are dropped when the
 * identity changes, and when a certificate that they rest on runs out.
 */
#pragma once

#include "render/base/text.h"
#include "sync/io/http.h"

/*
 * As `http_send`. The peer's certificate must hold one of `names`, of which messages give the
 * first. `out->tls_failed` says that one side did not accept the other.
 */
bool tls_peer_send(struct arena *arena, const char *id, struct texts names,
                   const struct http_request *request, struct http_response *out,
                   struct error *error);

/* Of a certificate in use with that peer which is about to run out; or NULL. */
const char *tls_peer_warning(struct arena *arena, const char *id);
