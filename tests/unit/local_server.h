/* An HTTP server on a loopback port, run by tasks, that answers as a test tells it to. */
#pragma once

#include "sync/io/task.h"
#include "sync/kube/client.h"

struct served_request {
    const char *line; /* "GET /path" */
    const char *head;
    const char *body;
    int socket; /* for `serve_bytes` */
};

struct local_server {
    /* Gives the whole response, or NULL to just hang up. It may wait. */
    const char *(*answer)(struct local_server *server, const struct served_request *request);
    /* Without that: the responses in turn, up to a NULL. Then it keeps silent. */
    const char *const *script;
    void *context;

    struct arena arena;
    const char *url;
    int port;
    struct served_request *requests;
    size_t request_count;
    size_t scripted;
    int listener;
    struct task_group tasks;
};

#define SCOPED_SERVER(name, ...)                                                                   \
    CLEANUP(local_server_stop) struct local_server name = {__VA_ARGS__};                           \
    local_server_start(&(name))

#define SCRIPT(...)                                                                                \
    .script = (const char *const[])                                                                \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

/* A response that ends with the connection. `status` is a number. */
#define RESPONSE(status, body) "HTTP/1.1 " #status " X\r\nConnection: close\r\n\r\n" body

void local_server_start(struct local_server *server);
void local_server_stop(struct local_server *server);
void serve_bytes(const struct served_request *request, const char *text);
const char *json_response(struct local_server *server, int status, const struct node *body);

/* A client of it, closed with the arena. `user` is the kubeconfig's user, as YAML on one line. */
struct kube *local_kube(struct arena *arena, const struct local_server *server, const char *user);
