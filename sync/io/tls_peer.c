#include "sync/io/tls_peer.h"

#include <curl/curl.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <time.h>

#include "render/base/memory.h"
#include "render/base/table.h"
#include "sync/io/clock.h"
#include "sync/io/task.h"
#include "sync/io/tls_identity.h"

#define FORGOTTEN_AFTER (2 * MINUTE)
#define EARLIEST_WARNING (30 * DAY)
#define HOW_TO_RENEW                                                                               \
    "Flink reads it only as it starts, so renew it and run \"flinksync restart\", or \"retry\" "   \
    "if "                                                                                          \
    "the commit that renews it fails"

enum {
    /* For all peers together; a process may have as few as 1,024 descriptors. */
    KEPT_CONNECTIONS = 512,
    /* cert-manager renews when a third of the time is left. */
    WARNS_IN_LAST = 4,
    LONGEST_NAME = 200,
};

struct validity {
    millis from;
    millis until; /* 0: not known */
};

struct peer {
    struct arena arena;
    struct texts names;
    CURLSH *share;
    int generation; /* of the identity */
    int requests;   /* under way */
    bool is_dropped;
    bool has_a_place;  /* for a connection that is kept */
    bool has_answered; /* its last request */
    millis used_at;
    struct validity theirs;
    struct validity ours; /* known only if it has asked for the agent's certificate */

    /* What the last handshake found, in case its request fails. */
    unsigned findings;
    char *finding;
    bool is_certain;
};

static struct {
    struct table by_id;
    bool is_open;
    int places_taken;
    millis swept_at;
} peers;

static millis moment_of(const ASN1_TIME *time)
{
    struct tm parts = {0};
    return ASN1_TIME_to_tm(time, &parts) == 1 ? (millis)timegm(&parts) * SECOND : 0;
}

static struct validity validity_of(const X509 *certificate)
{
    return (struct validity){moment_of(X509_get0_notBefore(certificate)),
                             moment_of(X509_get0_notAfter(certificate))};
}

/* That of the first to run out. `first` may be NULL. */
static struct validity validity_of_chain(const X509 *first, const STACK_OF(X509) * rest)
{
    struct validity shortest = first != NULL ? validity_of(first) : (struct validity){0};
    for (int i = 0; i < sk_X509_num(rest); i++) {
        struct validity next = validity_of(sk_X509_value(rest, i));
        shortest = shortest.until == 0 || next.until < shortest.until ? next : shortest;
    }
    return shortest;
}

static bool has_run_out(struct validity validity)
{
    return validity.until != 0 && clock_now() >= validity.until;
}

/* It escapes what is not printable. */
static const char *name_text(struct arena *arena, const X509_NAME *name)
{
    char text[LONGEST_NAME] = "";
    (void)X509_NAME_oneline(name, text, sizeof(text));
    return arena_text(arena, text + (text[0] == '/'));
}

static void note(struct peer *peer, bool is_certain, const char *finding)
{
    free(peer->finding);
    peer->finding = memory_copy_text(finding);
    peer->is_certain = is_certain;
    peer->findings++;
}

static const char *why_unverified(struct arena *arena, const struct peer *peer,
                                  const X509_STORE_CTX *check)
{
    const X509 *leaf = X509_STORE_CTX_get0_cert(check);
    const X509 *culprit = X509_STORE_CTX_get_current_cert(check);
    struct validity validity = validity_of(culprit != NULL ? culprit : leaf);
    const char *which = X509_STORE_CTX_get_error_depth(check) == 0
                            ? "Flink's certificate"
                            : "the certificate of Flink's authority";
    int code = X509_STORE_CTX_get_error(check);
    switch (code) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return arena_printf(arena, "%s expired at %s; " HOW_TO_RENEW, which,
                            moment_text(arena, validity.until));
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return arena_printf(arena, "%s is not valid before %s", which,
                            moment_text(arena, validity.from));
    case X509_V_ERR_HOSTNAME_MISMATCH:
        return arena_printf(arena, "Flink's certificate is for another name; it needs the name %s",
                            peer->names.items[0]);
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
        return arena_printf(arena,
                            "Flink's certificate is from an authority that --flink-ca-file does "
                            "not hold: %s",
                            name_text(arena, X509_get_issuer_name(leaf)));
    default:
        return arena_printf(arena, "%s cannot be used: %s", which,
                            X509_verify_cert_error_string(code));
    }
}

static int verify_server(X509_STORE_CTX *check, void *context)
{
    struct peer *peer = context;
    if (X509_verify_cert(check) == 1) {
        peer->theirs = validity_of_chain(NULL, X509_STORE_CTX_get0_chain(check));
        return 1;
    }
    SCOPED_ARENA(scratch);
    note(peer, true, why_unverified(&scratch, peer, check));
    return 0;
}

/* Java gives one alert for all of these, and may hang up before that can be read. */
static const char *why_refused(struct arena *arena, X509 *own, struct validity validity)
{
    if (own == NULL) {
        return "Flink asks for a client certificate, and the agent has none; give "
               "--flink-cert-file and --flink-key-file";
    }
    if (has_run_out(validity)) {
        return arena_printf(arena, "the agent's certificate expired at %s; renew --flink-cert-file",
                            moment_text(arena, validity.until));
    }
    if (clock_now() < validity_of(own).from) {
        return arena_printf(arena, "the agent's certificate is not valid before %s",
                            moment_text(arena, validity_of(own).from));
    }
    if ((X509_get_extended_key_usage(own) & XKU_SSL_CLIENT) == 0) {
        return "the agent's certificate is not one for a client; it needs the usage \"client "
               "auth\"";
    }
    return arena_printf(arena,
                        "Flink does not trust the agent's certificate, whose authority is %s",
                        name_text(arena, X509_get_issuer_name(own)));
}

static int on_request_for_certificate(SSL *connection, void *context)
{
    struct peer *peer = context;
    SCOPED_ARENA(scratch);
    X509 *own = SSL_get_certificate(connection);
    STACK_OF(X509) *chain = NULL;
    (void)SSL_get0_chain_certs(connection, &chain);
    peer->ours = validity_of_chain(own, chain);
    note(peer, false, why_refused(&scratch, own, peer->ours));
    return 1;
}

static void on_progress(const SSL *connection, int where, int value)
{
    int alert = value & UINT8_MAX;
    bool is_mismatch = alert == SSL_AD_HANDSHAKE_FAILURE || alert == SSL_AD_PROTOCOL_VERSION ||
                       alert == SSL_AD_INSUFFICIENT_SECURITY;
    if (where == SSL_CB_READ_ALERT && is_mismatch &&
        SSL_get0_peer_certificate(connection) == NULL) {
        note(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)), true,
             "Flink has no protocol and cipher that suit both its key and the agent; set "
             "security.ssl.protocol and security.ssl.algorithms");
    }
}

/* The identity is parsed once, which libcurl would do for each connection. */
static CURLcode prepare_connection(CURL *handle, void *settings, void *context)
{
    (void)handle;
    struct peer *peer = context;
    const struct tls_identity *own = tls_identity_current();
    X509_VERIFY_PARAM *rules = SSL_CTX_get0_param(settings);
    /* An authority need not be a root. */
    bool ok = X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN) == 1 &&
              SSL_CTX_set1_verify_cert_store(settings, own->authorities) == 1 &&
              SSL_CTX_set_app_data(settings, peer) == 1 &&
              (own->certificate == NULL ||
               SSL_CTX_use_cert_and_key(settings, own->certificate, own->key, own->chain, 1) == 1);
    for (size_t i = 0; ok && i < peer->names.count; i++) {
        ok = X509_VERIFY_PARAM_add1_host(rules, peer->names.items[i], 0) == 1;
    }
    SSL_CTX_set_verify(settings, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(settings, verify_server, peer);
    SSL_CTX_set_cert_cb(settings, on_request_for_certificate, peer);
    SSL_CTX_set_info_callback(settings, on_progress);
    return ok ? CURLE_OK : CURLE_SSL_CERTPROBLEM;
}

static bool prepare_request(void *handle, void *context, struct error *error)
{
    const struct peer *peer = context;
    (void)curl_easy_setopt(handle, CURLOPT_SHARE, peer->share);
    (void)curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    (void)curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
    (void)curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    /* OpenSSL checks the names, since libcurl would take only the URL's host, an address. */
    (void)curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
    (void)curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, peer);
    return (text_starts_with(curl_version_info(CURLVERSION_NOW)->ssl_version, "OpenSSL") &&
            curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, prepare_connection) == CURLE_OK) ||
           error_set(error, "TLS with Flink needs a libcurl that is built with OpenSSL");
}

static void free_if_unused(struct peer *peer)
{
    if (peer->is_dropped && peer->requests == 0) {
        peers.places_taken -= peer->has_a_place;
        (void)curl_share_cleanup(peer->share);
        arena_release(&peer->arena);
        free(peer->finding);
        free(peer);
    }
}

static void drop(struct peer *peer, const char *id)
{
    (void)table_remove(&peers.by_id, id);
    peer->is_dropped = true;
    free_if_unused(peer);
}

static void drop_unused_since(millis since)
{
    struct table_cursor cursor = {0};
    for (struct peer *peer = NULL; (peer = table_next(&peers.by_id, &cursor)) != NULL;) {
        if (peer->used_at < since) {
            drop(peer, cursor.key);
        }
    }
}

static void close_peers(void *unused)
{
    (void)unused;
    drop_unused_since(INT64_MAX);
    table_release(&peers.by_id);
    peers.is_open = false;
    curl_global_cleanup();
}

static struct peer *add_peer(const char *id, struct texts names, int generation)
{
    if (!peers.is_open) {
        (void)curl_global_init(CURL_GLOBAL_DEFAULT);
        loop_defer(close_peers, NULL);
        peers.is_open = true;
    }
    struct peer *peer = memory_alloc(sizeof(*peer));
    peer->generation = generation;
    peer->share = curl_share_init();
    if (curl_share_setopt(peer->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) != CURLSHE_OK ||
        curl_share_setopt(peer->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION) != CURLSHE_OK) {
        memory_exhausted();
    }
    for (size_t i = 0; i < names.count; i++) {
        texts_add(&peer->arena, &peer->names, arena_text(&peer->arena, names.items[i]));
    }
    table_put(&peers.by_id, id, peer);
    return peer;
}

static struct peer *find_peer(const char *id, struct texts names, int generation)
{
    millis now = clock_steady();
    if (now > peers.swept_at + FORGOTTEN_AFTER) {
        peers.swept_at = now;
        drop_unused_since(now - FORGOTTEN_AFTER);
    }
    struct peer *peer = table_get(&peers.by_id, id);
    if (peer != NULL &&
        (peer->generation != generation || has_run_out(peer->theirs) || has_run_out(peer->ours))) {
        drop(peer, id);
        peer = NULL;
    }
    peer = peer != NULL ? peer : add_peer(id, names, generation);
    peer->used_at = now;
    return peer;
}

/* Of more peers than there are connections to keep, the first ones get one each. */
static int connections_to_keep(struct peer *peer)
{
    if (!peer->has_a_place && peers.places_taken < KEPT_CONNECTIONS) {
        peer->has_a_place = true;
        peers.places_taken++;
    }
    return peer->has_a_place ? KEPT_CONNECTIONS / peers.places_taken : 0;
}

bool tls_peer_send(struct arena *arena, const char *id, struct texts names,
                   const struct http_request *request, struct http_response *out,
                   struct error *error)
{
    const struct tls_identity *own = tls_identity_current();
    if (own->authorities == NULL) {
        *out = (struct http_response){.tls_failed = true};
        return error_set(error, "Flink's REST port speaks TLS, and there is no authority to verify "
                                "it against; give --flink-ca-file");
    }
    struct peer *peer = find_peer(id, names, own->generation);
    unsigned findings = peer->findings;
    bool had_answered = peer->has_answered;
    struct http_request prepared = *request;
    prepared.prepare = prepare_request;
    prepared.prepare_context = peer;
    prepared.close_after = request->close_after && peer->requests >= connections_to_keep(peer);
    peer->requests++;
    bool answered = http_send(arena, &prepared, out, error);
    peer->requests--;
    peer->has_answered = answered;
    /* One that has just accepted the agent, and hangs up after a handshake, is going down. */
    if (out->was_cut && peer->findings != findings && (peer->is_certain || !had_answered)) {
        out->tls_failed = true;
        error_set(error, "%s", peer->finding);
    }
    free_if_unused(peer);
    return answered;
}

static bool runs_out_soon(struct validity validity)
{
    millis notice = MIN((validity.until - validity.from) / WARNS_IN_LAST, EARLIEST_WARNING);
    return validity.until != 0 && clock_now() > validity.until - notice;
}

const char *tls_peer_warning(struct arena *arena, const char *id)
{
    const struct peer *peer = table_get(&peers.by_id, id);
    if (peer != NULL && runs_out_soon(peer->theirs)) {
        return arena_printf(arena, "Flink's certificate expires at %s; " HOW_TO_RENEW,
                            moment_text(arena, peer->theirs.until));
    }
    if (peer != NULL && runs_out_soon(peer->ours)) {
        return arena_printf(arena, "the agent's certificate expires at %s; renew --flink-cert-file",
                            moment_text(arena, peer->ours.until));
    }
    return NULL;
}
