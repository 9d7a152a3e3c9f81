#include "sync/flink/rest.h"

#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/flink/replies.h"
#include "sync/io/tls_peer.h"
#include "sync/io/traffic.h"
#include "sync/kube/objects.h"

/* A little more than the time for which Flink's REST server waits for a JobMaster. */
#define REQUEST_TIMEOUT (12 * SECOND)

static const char *authority_of(struct arena *arena, const struct job_manager *to)
{
    return arena_printf(arena, text_contains(to->address, ":") ? "[%s]:%d" : "%s:%d", to->address,
                        to->port);
}

/* An address can pass to another pod, which must not inherit what was verified. */
static const char *peer_id(struct arena *arena, const struct job_manager *to)
{
    return arena_printf(arena, "%s/%s %s", to->namespace, to->pod, authority_of(arena, to));
}

/* Nobody can know a pod's address when they ask for a certificate. */
static bool send_with_tls(struct arena *arena, const struct job_manager *to,
                          const struct http_request *request, struct http_response *out,
                          struct error *error)
{
    const char *service = arena_printf(arena, "%s-rest", to->tls_cluster);
    struct texts names = {0};
    texts_printf(arena, &names, "%s.%s.svc", service, to->namespace);
    texts_printf(arena, &names, "%s.%s.svc.cluster.local", service, to->namespace);
    texts_printf(arena, &names, "%s.%s", service, to->namespace);
    texts_add(arena, &names, service);
    if (tls_peer_send(arena, peer_id(arena, to), names, request, out, error)) {
        return true;
    }
    if (!out->tls_failed && !kube_is_inside(to->kube)) {
        error_wrap(error, "from outside Kubernetes, TLS needs a route to the pod's address, since "
                          "the API server's proxy neither verifies a certificate nor shows one");
    }
    return false;
}

const char *flink_tls_warning(struct arena *arena, const struct job_manager *job_manager)
{
    return job_manager->tls_cluster != NULL ? tls_peer_warning(arena, peer_id(arena, job_manager))
                                            : NULL;
}

static bool send_directly(struct arena *arena, const struct job_manager *to, const char *method,
                          const char *path, const char *body, struct http_response *out,
                          struct error *error)
{
    static const char *const headers[] = {"Content-Type: application/json"};
    bool has_tls = to->tls_cluster != NULL;
    struct http_request request = {
        .method = method,
        .url = arena_printf(arena, "%s://%s%s", has_tls ? "https" : "http", authority_of(arena, to),
                            path),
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
           (has_tls ? send_with_tls(arena, to, &request, out, error)
                    : http_send(arena, &request, out, error));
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
        return (struct flink_reply){.status = status, .body = body};
    }
    const char *message = reply_error(arena, body);
    if (message != NULL && status >= 400) {
        return (struct flink_reply){.status = status, .body = body, .problem = message};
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
        kube_is_inside(job_manager->kube) || job_manager->tls_cluster != NULL
            ? send_directly(&scratch, job_manager, method, path, text, &response, &error)
            : send_through_proxy(&scratch, job_manager, method, path, text, &response, &error);
    struct flink_reply reply =
        answered ? flink_read_response(arena, &response)
                 : (struct flink_reply){.problem = arena_text(arena, error.message),
                                        .tls_failed = response.tls_failed};
    traffic_count(PEER_FLINK, reply.status == 0 || reply.status >= 500);
    return reply;
}

/* Some handlers make a 404 of it, and others, such as the one for the status, a 500. */
bool flink_knows_no_such_job(struct flink_reply reply)
{
    return reply.status == 404 ||
           (reply.status == 500 && text_contains(reply.problem, "FlinkJobNotFoundException"));
}
