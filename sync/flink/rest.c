#include "sync/flink/rest.h"

#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/flink/replies.h"
#include "sync/io/traffic.h"
#include "sync/kube/objects.h"

/* A little more than the time for which Flink's REST server waits for a JobMaster. */
#define REQUEST_TIMEOUT (12 * SECOND)

static bool send_directly(struct arena *arena, const struct job_manager *to, const char *method,
                          const char *path, const char *body, struct http_response *out,
                          struct error *error)
{
    static const char *const headers[] = {"Content-Type: application/json"};
    const char *host =
        text_contains(to->address, ":") ? arena_printf(arena, "[%s]", to->address) : to->address;
    struct http_request request = {
        .method = method,
        .url = arena_printf(arena, "http://%s:%d%s", host, to->port, path),
        .headers = headers,
        .header_count = body != NULL ? 1 : 0,
        .body = body,
        .timeout = to->timeout > 0 ? to->timeout : REQUEST_TIMEOUT,
        .proxy = "",
        .repeatable = true,
        .host_is_address = true,
        /* A fleet's connections would push the API server's, which cost more, out of the pool. */
        .close_after = !to->keeps_connection,
    };
    return (method == NULL || kube_may_write(to->kube, error)) &&
           http_send(arena, &request, out, error);
}

static bool send_through_proxy(struct arena *arena, const struct job_manager *to,
                               const char *method, const char *path, const char *body,
                               struct http_response *out, struct error *error)
{
    struct kube_ref pod = {&KUBE_POD, to->namespace, to->pod, NULL};
    struct kube_request request = {
        .method = method,
        .path = arena_printf(arena, "%s:%d/proxy%s", kube_path(arena, pod), to->port, path),
        .body = body,
        .timeout = to->timeout > 0 ? to->timeout : REQUEST_TIMEOUT,
        /* JobManagers that hang must not use up the places that records are written through. */
        .unqueued = true,
    };
    return kube_send(to->kube, arena, &request, out, error) ||
           error_wrap(error, "through the API server");
}

/* The proxy's messages can hold port numbers that change from try to try. */
static const char *proxy_problem(struct arena *arena, int status, const struct node *body)
{
    const char *message = text_or(map_string(body, "message"), "");
    if (text_contains(message, "connection refused")) {
        return "cannot connect: Connection refused";
    }
    if (status == 403 || status == 404) {
        return message;
    }
    return arena_printf(arena, "the API server cannot pass the request on (%d)", status);
}

struct flink_reply flink_read_response(struct arena *arena, const struct http_response *response)
{
    SCOPED_ERROR(syntax);
    const struct node *body = json_parse(arena, response->body, response->length, &syntax);
    int status = response->status;
    if (text_equal(map_string(body, "kind"), "Status")) {
        return (struct flink_reply){.problem = proxy_problem(arena, status, body)};
    }
    if (body != NULL && status >= 200 && status < 300) {
        return (struct flink_reply){status, body, NULL};
    }
    const char *message = reply_error(arena, body);
    if (message != NULL && status >= 400) {
        return (struct flink_reply){status, body, message};
    }
    return (struct flink_reply){
        .problem = arena_printf(arena, "something other than Flink answered (%d)", status)};
}

struct flink_reply flink_call(struct arena *arena, const struct job_manager *job_manager,
                              const char *method, const char *path, const struct node *body)
{
    SCOPED_ARENA(scratch);
    SCOPED_ERROR(error);
    const char *text = body != NULL ? json_text(&scratch, body) : NULL;
    struct http_response response = {0};
    bool answered =
        kube_is_inside(job_manager->kube)
            ? send_directly(&scratch, job_manager, method, path, text, &response, &error)
            : send_through_proxy(&scratch, job_manager, method, path, text, &response, &error);
    struct flink_reply reply =
        answered ? flink_read_response(arena, &response)
                 : (struct flink_reply){.problem = arena_text(arena, error.message)};
    traffic_count(PEER_FLINK, reply.status == 0 || reply.status >= 500);
    return reply;
}

/* Some handlers make a 404 of it, and others, such as the one for the status, a 500. */
bool flink_knows_no_such_job(struct flink_reply reply)
{
    return reply.status == 404 ||
           (reply.status == 500 && text_contains(reply.problem, "FlinkJobNotFoundException"));
}
