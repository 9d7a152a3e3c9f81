/* Requests to a JobManager over TLS. */
#include "render/base/buffer.h"
#include "sync/flink/rest.h"
#include "sync/io/tls_identity.h"
#include "tests/unit/in_loop.h"
#include "tests/unit/local_server.h"
#include "tests/unit/tls_server.h"

#define SERVICE "orders-rest.shop.svc"
#define MAKE(...) certificate_make(&arena, (struct certificate_order){__VA_ARGS__})
#define ISSUE(...) MAKE(.issuer = root, __VA_ARGS__)

static struct arena arena;
static struct kube *kube;
static const struct certificate *root;
static const struct certificate *stranger;
static const struct certificate *good_server;
static const struct certificate *good_client;

static struct tls_files write_files(const char *authorities, const struct certificate *own)
{
    struct tls_files files = {.authorities = scratch_file("ca.crt", authorities)};
    if (own != NULL) {
        files.certificate = scratch_file("tls.crt", own->text);
        files.key = scratch_file("tls.key", own->key_text);
    }
    return files;
}

static void start_with(const char *authorities, const struct certificate *own)
{
    SCOPED_ERROR(error);
    assert_true(tls_identity_configure(write_files(authorities, own), &error));
}

static struct job_manager job_manager_at(int port)
{
    if (kube == NULL) {
        kube = local_kube(&arena, &(struct local_server){.url = "http://127.0.0.1:1"}, "{}");
    }
    return (struct job_manager){.kube = kube,
                                .namespace = "shop",
                                .pod = "orders-r1",
                                .address = "127.0.0.1",
                                .port = port,
                                .tls_cluster = "orders"};
}

static struct flink_reply ask(int port)
{
    struct job_manager job_manager = job_manager_at(port);
    return flink_call(&arena, &job_manager, NULL, "/overview", NULL);
}

static const char *warning_about(const struct tls_server *server)
{
    struct job_manager job_manager = job_manager_at(server->port);
    return flink_tls_warning(&arena, &job_manager);
}

static void expect_answer(const struct tls_server *server)
{
    struct flink_reply reply = ask(server->port);
    assert_string_equal(text_or(reply.problem, "none"), "none");
    assert_int_equal(reply.status, 200);
}

static void expect_refusal(const struct tls_server *server, const char *words)
{
    int requests = server->requests;
    struct flink_reply first = ask(server->port);
    expect_words(first.problem, words);
    assert_true(first.tls_failed);
    assert_int_equal(first.status, 0);
    assert_string_equal(ask(server->port).problem, first.problem);
    assert_int_equal(server->requests, requests);
}

static void without_an_authority_nothing_is_sent(void **state)
{
    (void)state;
    SCOPED_ERROR(error);
    assert_true(tls_identity_configure((struct tls_files){0}, &error));
    SCOPED_TLS_SERVER(server, .own = good_server);
    expect_refusal(&server, "give --flink-ca-file");
}

static void any_name_of_the_rest_service_will_do(void **state)
{
    (void)state;
    const char *names[] = {SERVICE, "orders-rest.shop.svc.cluster.local", "orders-rest.shop",
                           "orders-rest", "*.shop.svc"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        start_with(root->text, NULL);
        SCOPED_TLS_SERVER(server, .own = ISSUE(.name = names[i]));
        expect_answer(&server);
    }
}

static void an_authority_may_be_a_root_an_intermediate_or_the_certificate_itself(void **state)
{
    (void)state;
    const struct certificate *middle = ISSUE(.name = "middle", .is_authority = true);
    const struct certificate *leaf = MAKE(.name = SERVICE, .issuer = middle);
    const struct certificate *trusted[] = {root, middle, leaf};
    SCOPED_TLS_SERVER(server, .own = leaf, .intermediate = middle);
    for (size_t i = 0; i < ARRAY_LENGTH(trusted); i++) {
        start_with(arena_printf(&arena, "%s%s", stranger->text, trusted[i]->text), NULL);
        expect_answer(&server);
    }
    assert_int_equal(server.handshakes, ARRAY_LENGTH(trusted));
}

static void each_fault_of_flinks_certificate_is_named(void **state)
{
    (void)state;
    const struct certificate *old =
        ISSUE(.name = "old", .is_authority = true, .from = -DAY, .until = -HOUR);
    const struct certificate *namesake = MAKE(.name = "root", .is_authority = true);
    const struct {
        const struct certificate *own;
        const char *words;
    } cases[] = {
        {ISSUE(.name = SERVICE, .from = -DAY, .until = -HOUR), "Flink's certificate expired at 2"},
        {ISSUE(.name = SERVICE, .from = HOUR, .until = DAY),
         "Flink's certificate is not valid bef"},
        {ISSUE(.name = "orders-rest.other.svc"), "another name; it needs the name " SERVICE},
        {ISSUE(.name = "127.0.0.1"), "another name"},
        {MAKE(.name = SERVICE, .issuer = stranger), "--flink-ca-file does not hold: CN=stranger"},
        {MAKE(.name = SERVICE, .issuer = namesake), "--flink-ca-file does not hold: CN=root"},
        {MAKE(.name = SERVICE), "--flink-ca-file does not hold: CN=" SERVICE},
        {MAKE(.name = SERVICE, .issuer = old), "the certificate of Flink's authority expired at"},
        {ISSUE(.name = SERVICE, .usage = "clientAuth"), "Flink's certificate cannot be used"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        start_with(root->text, good_client);
        SCOPED_TLS_SERVER(server, .own = cases[i].own, .intermediate = old, .trusted = root);
        expect_refusal(&server, cases[i].words);
    }
}

static void each_fault_of_the_agents_certificate_is_named(void **state)
{
    (void)state;
    const struct {
        const struct certificate *own;
        const char *words;
    } cases[] = {
        {NULL, "the agent has none; give --flink-cert-file"},
        {ISSUE(.name = "a", .from = -DAY, .until = -HOUR), "the agent's certificate expired at 2"},
        {ISSUE(.name = "a", .from = HOUR, .until = DAY), "the agent's certificate is not valid be"},
        {ISSUE(.name = "a", .usage = "serverAuth"), "needs the usage \"client auth\""},
        {MAKE(.name = "a", .issuer = stranger), "certificate, whose authority is CN=stranger"},
    };
    /* TLS 1.2 refuses a client within the handshake, and 1.3 after it. */
    SCOPED_TLS_SERVER(older, .own = good_server, .trusted = root, .ciphers = "ECDHE");
    SCOPED_TLS_SERVER(newer, .own = good_server, .trusted = root);
    SCOPED_TLS_SERVER(one_way, .own = good_server);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        start_with(root->text, cases[i].own);
        expect_refusal(&older, cases[i].words);
        expect_refusal(&newer, cases[i].words);
        expect_answer(&one_way);
        assert_null(warning_about(&one_way));
    }
}

static void a_cipher_that_does_not_suit_the_key_is_named(void **state)
{
    (void)state;
    start_with(root->text, NULL);
    SCOPED_TLS_SERVER(server, .own = good_server, .ciphers = "AES128-SHA");
    expect_refusal(&server, "set security.ssl.protocol and security.ssl.algorithms");
}

static void a_server_that_is_gone_or_plain_is_silent_and_gets_nothing_in_clear(void **state)
{
    (void)state;
    start_with(root->text, good_client);
    SCOPED_TLS_SERVER(server, .own = good_server, .trusted = root);
    expect_answer(&server);
    tls_server_stop(&server);
    struct flink_reply reply = ask(server.port);
    assert_false(reply.tls_failed);
    expect_words(reply.problem, "from outside Kubernetes, TLS needs a route to the pod's address");
    expect_words(reply.problem, "Connection refused");

    SCOPED_SERVER(plain, SCRIPT(RESPONSE(200, "{}")));
    struct job_manager job_manager = job_manager_at(plain.port);
    job_manager.timeout = SECOND / 5;
    assert_int_equal(flink_call(&arena, &job_manager, NULL, "/overview", NULL).status, 0);
    assert_int_equal(plain.request_count, 0);
}

static void polls_share_a_connection_or_else_a_session(void **state)
{
    (void)state;
    start_with(root->text, good_client);
    SCOPED_TLS_SERVER(keeping, .own = good_server, .trusted = root);
    SCOPED_TLS_SERVER(closing, .own = good_server, .trusted = root, .hangs_up = true);
    for (int i = 0; i < 5; i++) {
        expect_answer(&keeping);
        expect_answer(&closing);
    }
    assert_int_equal(keeping.handshakes, 1);
    assert_int_equal(closing.handshakes, 5);
    assert_int_equal(closing.resumed, 4);
}

static long serial_of(const struct certificate *certificate)
{
    return ASN1_INTEGER_get(X509_get_serialNumber(certificate->x509));
}

static void new_files_end_both_connections_and_sessions(void **state)
{
    (void)state;
    start_with(root->text, good_client);
    SCOPED_TLS_SERVER(server, .own = good_server, .trusted = root);
    expect_answer(&server);

    /* Half of a renewal changes nothing. */
    const struct certificate *renewed = ISSUE(.name = "agent");
    scratch_file("tls.crt", renewed->text);
    expect_answer(&server);
    assert_int_equal(server.client_serial, serial_of(good_client));

    scratch_file("tls.key", renewed->key_text);
    expect_answer(&server);
    assert_int_equal(server.client_serial, serial_of(renewed));
    assert_int_equal(server.resumed, 0);

    write_files(stranger->text, renewed);
    expect_refusal(&server, "does not hold: CN=root");
    write_files(root->text, good_client);
    expect_answer(&server);
}

static void a_certificate_is_warned_of_and_then_runs_out_under_an_open_connection(void **state)
{
    (void)state;
    const struct certificate *brief = ISSUE(.name = SERVICE, .from = -DAY, .until = 4 * SECOND);
    const struct certificate *due = ISSUE(.name = "agent", .from = -70 * DAY, .until = 20 * DAY);
    SCOPED_TLS_SERVER(lasting, .own = good_server, .trusted = root);
    SCOPED_TLS_SERVER(server, .own = brief, .trusted = root);
    start_with(root->text, due);
    expect_answer(&server);
    expect_words(warning_about(&server), "Flink's certificate expires at 2");
    expect_answer(&lasting);
    expect_words(warning_about(&lasting), "the agent's certificate expires at 2");
    AWAIT(ask(server.port).tls_failed || !task_sleep(SECOND / 10));
    expect_refusal(&server, "Flink's certificate expired at 2");

    write_files(root->text, ISSUE(.name = "agent", .from = -60 * DAY, .until = 30 * DAY));
    expect_answer(&lasting);
    assert_null(warning_about(&lasting));
}

static const char *as_on_windows(const char *text)
{
    SCOPED_BUFFER(out);
    buffer_add(&out, "\xEF\xBB\xBF");
    for (; *text != '\0'; text++) {
        buffer_printf(&out, "%s%c", *text == '\n' ? "\r" : "", *text);
    }
    return buffer_copy_to(&out, &arena);
}

static void files_may_have_a_byte_order_mark_and_carriage_returns(void **state)
{
    (void)state;
    start_with(as_on_windows(root->text),
               &(struct certificate){.text = as_on_windows(good_client->text),
                                     .key_text = as_on_windows(good_client->key_text)});
    SCOPED_TLS_SERVER(server, .own = good_server, .trusted = root);
    expect_answer(&server);
}

static void files_that_make_no_sense_are_refused_at_the_start(void **state)
{
    (void)state;
    const char *cut = arena_printf(&arena, "%s%.200s", root->text, stranger->text);
    const char *const cases[][4] = {
        {"", good_client->text, good_client->key_text, "ca.crt holds no certificate"},
        {cut, good_client->text, good_client->key_text, "ca.crt holds a damaged certificate"},
        {root->text, good_client->key_text, good_client->key_text, "tls.crt holds no certificate"},
        {root->text, good_client->text, good_client->text, "tls.key holds no private key"},
        {root->text, good_client->text, root->key_text, "tls.key is not the key of the first"},
    };
    SCOPED_ERROR(error);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct certificate own = {.text = cases[i][1], .key_text = cases[i][2]};
        assert_false(tls_identity_configure(write_files(cases[i][0], &own), &error));
        expect_words(error.message, cases[i][3]);
    }
    assert_false(tls_identity_configure((struct tls_files){.authorities = "/no/ca.crt"}, &error));
    expect_words(error.message, "/no/ca.crt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_an_authority_nothing_is_sent),
        cmocka_unit_test(any_name_of_the_rest_service_will_do),
        cmocka_unit_test(an_authority_may_be_a_root_an_intermediate_or_the_certificate_itself),
        cmocka_unit_test(each_fault_of_flinks_certificate_is_named),
        cmocka_unit_test(each_fault_of_the_agents_certificate_is_named),
        cmocka_unit_test(a_cipher_that_does_not_suit_the_key_is_named),
        cmocka_unit_test(a_server_that_is_gone_or_plain_is_silent_and_gets_nothing_in_clear),
        cmocka_unit_test(polls_share_a_connection_or_else_a_session),
        cmocka_unit_test(new_files_end_both_connections_and_sessions),
        cmocka_unit_test(a_certificate_is_warned_of_and_then_runs_out_under_an_open_connection),
        cmocka_unit_test(files_may_have_a_byte_order_mark_and_carriage_returns),
        cmocka_unit_test(files_that_make_no_sense_are_refused_at_the_start),
    };
    root = MAKE(.name = "root", .is_authority = true);
    stranger = MAKE(.name = "stranger", .is_authority = true);
    good_server = ISSUE(.name = SERVICE);
    good_client = ISSUE(.name = "agent");
    int failures = run_tests_in_loop(tests, ARRAY_LENGTH(tests));
    arena_release(&arena);
    return failures;
}
