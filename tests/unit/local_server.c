#include "tests/unit/local_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "render/base/json.h"
#include "tests/unit/in_loop.h"

struct connection {
    struct local_server *server;
    int socket;
};

static bool is_whole(const struct buffer *received)
{
    const char *text = buffer_text(received);
    const char *gap = strstr(text, "\r\n\r\n");
    const char *length = strcasestr(text, "Content-Length:");
    size_t wanted = length != NULL ? strtoul(length + strlen("Content-Length:"), NULL, 10) : 0;
    return gap != NULL && strlen(gap + 4) >= wanted;
}

static bool receive(const struct connection *connection, struct served_request *out)
{
    SCOPED_BUFFER(received);
    while (!is_whole(&received)) {
        char chunk[4096];
        if (task_wait_readable(connection->socket, NO_TIMEOUT) != WAIT_DONE) {
            return false;
        }
        ssize_t length = read(connection->socket, chunk, sizeof(chunk));
        if (length <= 0) {
            return false;
        }
        buffer_add_sized(&received, chunk, (size_t)length);
    }
    struct arena *arena = &connection->server->arena;
    const char *text = buffer_text(&received);
    const char *gap = strstr(text, "\r\n\r\n");
    *out = (struct served_request){
        .line = arena_text_sized(arena, text, (size_t)(strstr(text, " HTTP/") - text)),
        .head = arena_text_sized(arena, text, (size_t)(gap - text) + 2),
        .body = arena_text(arena, gap + 4),
        .socket = connection->socket,
    };
    return true;
}

void serve_bytes(const struct served_request *request, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = write(request->socket, text, left);
        if (written > 0) {
            text += written;
            left -= (size_t)written;
        } else if (errno != EAGAIN ||
                   task_wait_writable(request->socket, NO_TIMEOUT) != WAIT_DONE) {
            return;
        }
    }
}

static const char *follow_script(struct local_server *server)
{
    if (server->script == NULL || server->script[server->scripted] == NULL) {
        task_sleep(NO_TIMEOUT);
        return NULL;
    }
    return server->script[server->scripted++];
}

static void serve(void *argument)
{
    struct connection *connection = argument;
    struct local_server *server = connection->server;
    struct served_request request = {0};
    if (receive(connection, &request)) {
        *ARENA_PUSH(&server->arena, server->requests, server->request_count) = request;
        const char *response =
            server->answer != NULL ? server->answer(server, &request) : follow_script(server);
        serve_bytes(&request, text_or(response, ""));
    }
    close(connection->socket);
}

static void accept_all(void *argument)
{
    struct local_server *server = argument;
    while (task_wait_readable(server->listener, NO_TIMEOUT) == WAIT_DONE) {
        struct connection *connection = ARENA_NEW(&server->arena, struct connection);
        connection->server = server;
        connection->socket = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (connection->socket >= 0) {
            task_spawn(&server->tasks, serve, connection);
        }
    }
}

void local_server_start(struct local_server *server)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(server->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(server->listener, SOMAXCONN), 0);
    assert_int_equal(getsockname(server->listener, (struct sockaddr *)&address, &size), 0);
    server->port = ntohs(address.sin_port);
    server->url = arena_printf(&server->arena, "http://127.0.0.1:%d", server->port);
    task_spawn(&server->tasks, accept_all, server);
}

void local_server_stop(struct local_server *server)
{
    task_group_stop(&server->tasks);
    close(server->listener);
    arena_release(&server->arena);
}

const char *json_response(struct local_server *server, int status, const struct node *body)
{
    return arena_printf(&server->arena, "HTTP/1.1 %d X\r\nConnection: close\r\n\r\n%s", status,
                        json_text(&server->arena, body));
}

static void close_kube(void *kube)
{
    kube_close(kube);
}

struct kube *local_kube(struct arena *arena, const struct local_server *server, const char *user)
{
    SCOPED_ERROR(error);
    const char *config = arena_printf(arena,
                                      "current-context: c\n"
                                      "contexts: [{name: c, context: {cluster: c, user: u}}]\n"
                                      "clusters: [{name: c, cluster: {server: '%s'}}]\n"
                                      "users: [{name: u, user: %s}]\n",
                                      server->url, user);
    struct kube_options options = {.kubeconfig = scratch_file("kubeconfig", config)};
    struct kube *kube = kube_open(&options, &error);
    assert_string_equal(text_or(error.message, ""), "");
    arena_defer(arena, close_kube, kube);
    return kube;
}
