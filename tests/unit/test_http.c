#include <string.h>

#include "render/base/buffer.h"
#include "tests/unit/in_loop.h"
#include "tests/unit/local_server.h"

static void a_request_and_its_response_arrive_whole(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    SCOPED_SERVER(server, SCRIPT("HTTP/1.1 201 X\r\netag:  \"7\"\r\nContent-Length: 2\r\n\r\nhi"));
    const char *headers[] = {NULL, "X-Token: t"};
    struct http_request request = {
        .method = "PUT", .url = server.url, .headers = headers, .header_count = 2, .body = "data"};
    struct http_response response = {0};
    assert_true(http_send(&arena, &request, &response, &error));
    assert_int_equal(response.status, 201);
    assert_string_equal(response.body, "hi");
    assert_string_equal(http_header(&arena, &response, "ETag"), "\"7\"");
    assert_null(http_header(&arena, &response, "Content"));
    assert_string_equal(server.requests[0].line, "PUT /");
    assert_string_equal(server.requests[0].body, "data");
    expect_words(server.requests[0].head, "X-Token: t\r\n");
    expect_words(server.requests[0].head, "User-Agent: flinksync/");
}

static void a_redirect_is_not_followed(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    SCOPED_SERVER(server, SCRIPT("HTTP/1.1 302 X\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"));
    struct http_response response = {0};
    assert_true(http_send(&arena, &(struct http_request){.url = server.url}, &response, &error));
    assert_int_equal(response.status, 302);
    assert_int_equal(server.request_count, 1);
}

static void expect_failure(struct http_request request, const char *message)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    struct http_response response = {0};
    assert_false(http_send(&arena, &request, &response, &error));
    assert_string_equal(error.message, message);
}

static void each_failure_has_words_that_never_change(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    const char *large = arena_printf(&arena, RESPONSE(200, "%2000s"), "");
    SCOPED_SERVER(server, SCRIPT("", "HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\nshort", large));
    struct http_request request = {.url = server.url, .largest_body = 1024};
    expect_failure(request, "the connection was cut");
    expect_failure(request, "the connection was cut");
    expect_failure(request, "the reply is larger than 1 KiB");
    request.timeout = 30;
    expect_failure(request, "no answer in time");
}

static void a_header_with_a_line_break_is_never_sent(void **state)
{
    (void)state;
    SCOPED_SERVER(server, SCRIPT(RESPONSE(200, "")));
    const char *headers[] = {"X-Token: a\nb"};
    expect_failure((struct http_request){.url = server.url, .headers = headers, .header_count = 1},
                   "a token or another header holds a line break");
    assert_int_equal(server.request_count, 0);
}

/* Sends the rest only once the first line has been seen, and then stays open. */
static const char *drip(struct local_server *server, const struct served_request *request)
{
    const struct buffer *seen = server->context;
    serve_bytes(request, RESPONSE(200, "one\ntw"));
    AWAIT(seen->length > 0);
    serve_bytes(request, "o\nstop\nnever\n");
    task_sleep(NO_TIMEOUT);
    return NULL;
}

static bool note_line(void *seen, const char *line, size_t length)
{
    buffer_printf(seen, "[%s %zu]", line, length);
    return strcmp(line, "stop") != 0;
}

static void a_stream_hands_over_lines_as_they_come(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    SCOPED_BUFFER(seen);
    SCOPED_SERVER(server, .answer = drip, .context = &seen);
    struct http_response response = {0};
    struct http_request request = {.url = server.url};
    assert_true(http_stream(&arena, &request, note_line, &seen, &response, &error));
    assert_string_equal(buffer_text(&seen), "[one 3][two 3][stop 4]");
}

static void send_until_interrupted(void *argument)
{
    const struct local_server *server = argument;
    expect_failure((struct http_request){.url = server->url}, "interrupted");
}

static void a_request_that_hangs_holds_up_no_other_and_can_be_cancelled(void **state)
{
    (void)state;
    SCOPED_SERVER(silent, .script = NULL);
    SCOPED_SERVER(rude, SCRIPT(""));
    struct task_group group = {0};
    task_spawn(&group, send_until_interrupted, &silent);
    AWAIT(silent.request_count == 1);
    expect_failure((struct http_request){.url = rude.url}, "the connection was cut");
    task_group_stop(&group);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_and_its_response_arrive_whole),
        cmocka_unit_test(a_redirect_is_not_followed),
        cmocka_unit_test(each_failure_has_words_that_never_change),
        cmocka_unit_test(a_header_with_a_line_break_is_never_sent),
        cmocka_unit_test(a_stream_hands_over_lines_as_they_come),
        cmocka_unit_test(a_request_that_hangs_holds_up_no_other_and_can_be_cancelled),
    };
    return run_tests_in_loop(tests, ARRAY_LENGTH(tests));
}
