/* A TLS server on a loopback port, on threads, that answers {} to all; and certificates for it. */
#pragma once

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "render/base/moment.h"

struct certificate {
    X509 *x509;
    EVP_PKEY *key;
    const char *text; /* these two in PEM */
    const char *key_text;
};

struct certificate_order {
    const char *name;
    const struct certificate *issuer; /* NULL: it signs itself */
    bool is_authority;
    const char *usage; /* its extended key usage; or NULL */
    millis from;       /* from now; with both 0 it is valid for long */
    millis until;
};

/* It lasts as long as the arena. */
const struct certificate *certificate_make(struct arena *arena, struct certificate_order order);

struct tls_server {
    const struct certificate *own;
    const struct certificate *intermediate; /* or NULL */
    const struct certificate *trusted;      /* NULL: it asks for no certificate */
    const char *ciphers;                    /* with these it speaks TLS 1.2; or NULL */
    bool hangs_up;                          /* after each answer */

    int port;
    atomic_int handshakes; /* those that succeeded */
    atomic_int resumed;    /* of those */
    atomic_int requests;
    atomic_long client_serial; /* of the last request */

    SSL_CTX *settings;
    int listener;
    pthread_t acceptor;
    struct tls_connection {
        struct tls_server *server;
        int socket;
        pthread_t thread;
    } connections[32];
    size_t connection_count;
};

#define SCOPED_TLS_SERVER(name, ...)                                                               \
    CLEANUP(tls_server_stop) struct tls_server name = {__VA_ARGS__};                               \
    tls_server_start(&(name))

void tls_server_start(struct tls_server *server);
void tls_server_stop(struct tls_server *server);
