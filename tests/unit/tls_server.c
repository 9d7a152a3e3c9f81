#include "tests/unit/tls_server.h"

#include <netinet/in.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/in_loop.h"

static void free_certificate(void *context)
{
    struct certificate *certificate = context;
    X509_free(certificate->x509);
    EVP_PKEY_free(certificate->key);
}

static void extend(X509 *x509, int kind, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    assert_int_equal(X509_add_ext(x509, extension, -1), 1);
    X509_EXTENSION_free(extension);
}

static const char *take_text(struct arena *arena, BIO *written)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(written, &bytes);
    const char *text = arena_text_sized(arena, bytes, (size_t)length);
    (void)BIO_reset(written);
    return text;
}

const struct certificate *certificate_make(struct arena *arena, struct certificate_order order)
{
    static long serial;
    struct certificate *made = ARENA_NEW(arena, struct certificate);
    *made = (struct certificate){.x509 = X509_new(), .key = EVP_EC_gen("P-256")};
    arena_defer(arena, free_certificate, made);
    const struct certificate *issuer = order.issuer != NULL ? order.issuer : made;
    bool is_lasting = order.from == 0 && order.until == 0;
    X509 *x509 = made->x509;
    (void)X509_set_version(x509, X509_VERSION_3);
    (void)ASN1_INTEGER_set(X509_get_serialNumber(x509), ++serial);
    (void)X509_gmtime_adj(X509_getm_notBefore(x509), (is_lasting ? -HOUR : order.from) / SECOND);
    (void)X509_gmtime_adj(X509_getm_notAfter(x509),
                          (is_lasting ? 365 * DAY : order.until) / SECOND);
    (void)X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                                     (const unsigned char *)order.name, -1, -1, 0);
    (void)X509_set_issuer_name(x509, X509_get_subject_name(issuer->x509));
    (void)X509_set_pubkey(x509, made->key);
    extend(x509, NID_basic_constraints, order.is_authority ? "CA:TRUE" : "CA:FALSE");
    extend(x509, NID_subject_alt_name, arena_printf(arena, "DNS:%s", order.name));
    if (order.usage != NULL) {
        extend(x509, NID_ext_key_usage, order.usage);
    }
    assert_true(X509_sign(x509, issuer->key, EVP_sha256()) > 0);

    BIO *written = BIO_new(BIO_s_mem());
    (void)PEM_write_bio_X509(written, x509);
    made->text = take_text(arena, written);
    (void)PEM_write_bio_PrivateKey(written, made->key, NULL, NULL, 0, NULL, NULL);
    made->key_text = take_text(arena, written);
    BIO_free(written);
    return made;
}

static void answer_requests(struct tls_server *server, SSL *tls)
{
    const char *response =
        server->hangs_up ? "HTTP/1.1 200 X\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}"
                         : "HTTP/1.1 200 X\r\nContent-Length: 2\r\n\r\n{}";
    server->resumed += SSL_session_reused(tls);
    server->handshakes++;
    char request[4096];
    while (SSL_read(tls, request, sizeof(request)) > 0) {
        X509 *client = SSL_get0_peer_certificate(tls);
        server->client_serial =
            client != NULL ? ASN1_INTEGER_get(X509_get_serialNumber(client)) : 0;
        server->requests++;
        (void)SSL_write(tls, response, (int)strlen(response));
    }
    (void)SSL_shutdown(tls);
}

static void *serve_connection(void *context)
{
    struct tls_connection *connection = context;
    SSL *tls = SSL_new(connection->server->settings);
    if (SSL_set_fd(tls, connection->socket) == 1 && SSL_accept(tls) == 1) {
        answer_requests(connection->server, tls);
    }
    SSL_free(tls);
    (void)shutdown(connection->socket, SHUT_RDWR);
    return NULL;
}

static void *accept_connections(void *context)
{
    struct tls_server *server = context;
    for (int client = 0; server->connection_count < ARRAY_LENGTH(server->connections) &&
                         (client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct tls_connection *connection = &server->connections[server->connection_count++];
        *connection = (struct tls_connection){.server = server, .socket = client};
        (void)pthread_create(&connection->thread, NULL, serve_connection, connection);
    }
    return NULL;
}

static SSL_CTX *settings_of(const struct tls_server *server)
{
    SSL_CTX *settings = SSL_CTX_new(TLS_server_method());
    assert_int_equal(
        SSL_CTX_use_cert_and_key(settings, server->own->x509, server->own->key, NULL, 1), 1);
    (void)SSL_CTX_set_session_id_context(settings, (const unsigned char *)"test", 4);
    if (server->intermediate != NULL) {
        (void)SSL_CTX_add1_chain_cert(settings, server->intermediate->x509);
    }
    if (server->trusted != NULL) {
        (void)X509_STORE_add_cert(SSL_CTX_get_cert_store(settings), server->trusted->x509);
        SSL_CTX_set_verify(settings, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    }
    if (server->ciphers != NULL) {
        (void)SSL_CTX_set_max_proto_version(settings, TLS1_2_VERSION);
        assert_int_equal(SSL_CTX_set_cipher_list(settings, server->ciphers), 1);
    }
    return settings;
}

void tls_server_start(struct tls_server *server)
{
    (void)signal(SIGPIPE, SIG_IGN);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    server->settings = settings_of(server);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(server->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(server->listener, SOMAXCONN), 0);
    assert_int_equal(getsockname(server->listener, (struct sockaddr *)&address, &size), 0);
    server->port = ntohs(address.sin_port);
    assert_int_equal(pthread_create(&server->acceptor, NULL, accept_connections, server), 0);
}

void tls_server_stop(struct tls_server *server)
{
    if (server->settings == NULL) {
        return;
    }
    (void)shutdown(server->listener, SHUT_RDWR);
    (void)pthread_join(server->acceptor, NULL);
    (void)close(server->listener);
    for (size_t i = 0; i < server->connection_count; i++) {
        (void)shutdown(server->connections[i].socket, SHUT_RDWR);
        (void)pthread_join(server->connections[i].thread, NULL);
        (void)close(server->connections[i].socket);
    }
    SSL_CTX_free(server->settings);
    server->settings = NULL;
}
