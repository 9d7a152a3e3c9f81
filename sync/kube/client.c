#include "sync/kube/client.h"

#include <stdlib.h>
#include <string.h>

#include "render/base/json.h"
#include "render/base/text.h"
#include "sync/io/clock.h"
#include "sync/io/log.h"
#include "sync/io/traffic.h"
#include "sync/kube/credentials.h"

#define LONGEST_RETRY_AFTER MINUTE

enum {
    MAX_REQUESTS = 32,
    MAX_TRIES = 5,
    LARGEST_REPLY = 64 * 1024 * 1024,
    LONGEST_MESSAGE = 1000,
};

struct kube {
    struct arena arena;
    struct kube_config config;
    const char *base_url;
    const char *connect_to;
    struct credentials credentials;
    struct semaphore places;
    struct kube_known_types known_types;
    bool (*allows_writes)(void *context);
    void *guard_context;
};

/* libcurl checks the certificate against the URL's host, so the real address is dialled apart. */
static void aim_at_server(struct kube *kube)
{
    kube->base_url = kube->config.server;
    if (kube->config.server_name == NULL || !text_starts_with(kube->base_url, "https://")) {
        return;
    }
    const char *start = kube->base_url + strlen("https://");
    const char *address = arena_text_sized(&kube->arena, start, strcspn(start, "/"));
    bool has_port = text_contains(address, ":") && !text_ends_with(address, "]");
    kube->connect_to = arena_printf(&kube->arena, "%s%s", address, has_port ? "" : ":443");
    kube->base_url = arena_printf(&kube->arena, "https://%s%s", kube->config.server_name,
                                  start + strlen(address));
}

struct kube *kube_open(const struct kube_options *options, struct error *error)
{
    struct kube *kube = memory_alloc(sizeof(*kube));
    if (!kube_config_load(&kube->arena, options, &kube->config, error)) {
        kube_close(kube);
        return NULL;
    }
    kube->places.limit = MAX_REQUESTS;
    aim_at_server(kube);
    return kube;
}

void kube_close(struct kube *kube)
{
    if (kube != NULL) {
        credentials_release(&kube->credentials);
        table_release(&kube->known_types.by_name);
        arena_release(&kube->known_types.arena);
        arena_release(&kube->arena);
        free(kube);
    }
}

const char *kube_namespace(const struct kube *kube)
{
    return kube->config.namespace;
}

const char *kube_server(const struct kube *kube)
{
    return kube->config.server;
}

bool kube_is_inside(const struct kube *kube)
{
    return kube->config.is_inside;
}

struct kube_known_types *kube_known_types(struct kube *kube)
{
    return &kube->known_types;
}

void kube_guard_writes(struct kube *kube, bool (*allows)(void *context), void *context)
{
    kube->allows_writes = allows;
    kube->guard_context = context;
}

bool kube_may_write(const struct kube *kube, struct error *error)
{
    return kube->allows_writes == NULL || kube->allows_writes(kube->guard_context) ||
           error_set(error, "this process no longer holds the Lease");
}

static void add_headers(struct arena *arena, const struct kube *kube,
                        const struct kube_request *request, struct http_request *out)
{
    struct texts headers = {0};
    for (size_t i = 0; i < kube->config.impersonation.count; i++) {
        texts_add(arena, &headers, kube->config.impersonation.items[i]);
    }
    texts_printf(arena, &headers, "Accept: %s", text_or(request->accept, "application/json"));
    if (request->body != NULL) {
        texts_printf(arena, &headers, "Content-Type: %s",
                     text_or(request->content_type, "application/json"));
    }
    if (!text_is_empty(kube->credentials.token)) {
        texts_printf(arena, &headers, "Authorization: Bearer %s", kube->credentials.token);
    }
    out->headers = headers.items;
    out->header_count = headers.count;
}

static bool send_once(struct kube *kube, struct arena *arena, const struct kube_request *request,
                      struct http_response *out, struct error *error)
{
    if (request->method != NULL && !request->unguarded && !kube_may_write(kube, error)) {
        return false;
    }
    SCOPED_ARENA(scratch);
    struct http_request http = {
        .method = request->method,
        .url = arena_printf(&scratch, "%s%s", kube->base_url, request->path),
        .body = request->body,
        .timeout = request->timeout,
        .largest_body = request->largest_reply > 0 ? request->largest_reply : LARGEST_REPLY,
        .tls = {kube->config.authorities, kube->credentials.certificate, kube->credentials.key,
                kube->config.insecure},
        .proxy = kube->config.proxy,
        .connect_to = kube->connect_to,
        /* All that we create has a name, and all that we trigger in Flink may be repeated. */
        .repeatable = true,
    };
    add_headers(&scratch, kube, request, &http);
    if (!http_stream(arena, &http, request->on_line, request->context, out, error)) {
        return error_wrap(error, "cannot reach Kubernetes at %s", kube->config.server);
    }
    log_debug("%s %s: %d", text_or(request->method, "GET"), request->path, out->status);
    return true;
}

/* How long the server asks us to wait before the next try; negative if it does not ask for one. */
static millis requested_pause(struct arena *arena, const struct http_response *response)
{
    int64_t seconds = 0;
    if (!text_to_integer(http_header(arena, response, "Retry-After"), &seconds) || seconds < 0) {
        return response->status == 429 ? SECOND : -1;
    }
    if (response->status != 429 && response->status < 500) {
        return -1;
    }
    return MIN(seconds, LONGEST_RETRY_AFTER / SECOND) * SECOND;
}

static bool send_with_retries(struct kube *kube, struct arena *arena,
                              const struct kube_request *request, struct http_response *out,
                              struct error *error)
{
    millis give_up_at = clock_steady() + (request->timeout > 0 ? request->timeout : 2 * MINUTE);
    bool logged_in_again = false;
    for (int tries = 1;; tries++) {
        if (!credentials_refresh(&kube->credentials, &kube->config, error)) {
            return false;
        }
        millis sent_at = clock_steady();
        if (!send_once(kube, arena, request, out, error)) {
            return false;
        }
        if (out->status == 401 && !logged_in_again &&
            credentials_refused(&kube->credentials, &kube->config, sent_at)) {
            logged_in_again = true;
            continue;
        }
        millis pause = requested_pause(arena, out);
        if (pause < 0 || tries >= MAX_TRIES || clock_steady() + pause > give_up_at ||
            !task_sleep(pause)) {
            return true;
        }
    }
}

bool kube_send(struct kube *kube, struct arena *arena, const struct kube_request *request,
               struct http_response *out, struct error *error)
{
    if (!request->unqueued && !semaphore_enter(&kube->places)) {
        return error_set(error, "interrupted");
    }
    /* A throttled request keeps its place while it waits, which slows the others down too. */
    bool answered = send_with_retries(kube, arena, request, out, error);
    if (!request->unqueued) {
        semaphore_leave(&kube->places);
    }
    return answered;
}

enum kube_result kube_explain_status(const struct node *status, struct error *error)
{
    SCOPED_ARENA(scratch);
    int64_t code = map_integer(status, "code", 0);
    const char *message = text_or(map_string(status, "message"), "no reason given");
    error_set(error, "%s", text_shorten(&scratch, message, LONGEST_MESSAGE));
    switch (code) {
    case 403:
        return KUBE_FORBIDDEN;
    case 404:
        return node_find(status, "details.name") != NULL ? KUBE_NOT_FOUND : KUBE_UNKNOWN_TYPE;
    case 409:
        return KUBE_CONFLICT;
    case 410:
        return KUBE_EXPIRED;
    case 400:
    case 405:
    case 413:
    case 415:
    case 422:
        return KUBE_REJECTED;
    default:
        /* An applied object that does not fit its schema is reported as the server's own fault. */
        if (text_starts_with(message, "failed to create typed patch object")) {
            return KUBE_REJECTED;
        }
        error_wrap(error, "Kubernetes answered %d", (int)code);
        return KUBE_FAILED;
    }
}

static enum kube_result explain_refusal(const struct kube *kube,
                                        const struct http_response *response,
                                        const struct node *body, struct error *error)
{
    if (response->status == 401) {
        error_set(error,
                  "Kubernetes at %s refused the credentials (401 Unauthorized); check the token "
                  "or certificate in the kubeconfig",
                  kube->config.server);
        return KUBE_FAILED;
    }
    if (text_equal(map_string(body, "kind"), "Status")) {
        return kube_explain_status(body, error);
    }
    /* This is how the API server answers for a group that it does not have. */
    if (response->status == 404 && text_starts_with(response->body, "404 page not found")) {
        error_set(error, "the server could not find the requested resource");
        return KUBE_UNKNOWN_TYPE;
    }
    error_set(error, "%s answered %d, and not as Kubernetes does", kube->config.server,
              response->status);
    return KUBE_FAILED;
}

enum kube_result kube_call(struct kube *kube, struct arena *arena,
                           const struct kube_request *request, struct node **out,
                           struct error *error)
{
    SCOPED_ARENA(scratch);
    struct http_response response = {0};
    struct node *reply = NULL;
    enum kube_result result =
        kube_send(kube, &scratch, request, &response, error) ? KUBE_OK : KUBE_FAILED;
    bool streamed = request->on_line != NULL && response.status == 200;
    if (result == KUBE_OK && !streamed) {
        SCOPED_ERROR(syntax);
        reply = json_parse(out != NULL ? arena : &scratch, response.body, response.length, &syntax);
        if (response.status < 200 || response.status >= 300 || !node_is(reply, NODE_MAP)) {
            result = explain_refusal(kube, &response, reply, error);
            reply = NULL;
        }
    }
    traffic_count(PEER_KUBERNETES, result == KUBE_FAILED || result == KUBE_FORBIDDEN);
    if (request->reply_size != NULL) {
        *request->reply_size = response.length;
    }
    if (out != NULL) {
        *out = reply;
    }
    return response.too_large ? KUBE_TOO_LARGE : result;
}
