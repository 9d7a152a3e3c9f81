/*
 * A client of one Kubernetes API server. It keeps its credentials fresh, bounds how many requests
 * are under way, and obeys Retry-After. All but `kube_open` and `kube_close` need a task.
 */
#pragma once

#include "render/base/table.h"
#include "render/base/tree.h"
#include "sync/io/http.h"

struct kube;

/* Both may be NULL. Then it is KUBECONFIG, ~/.kube/config or the pod's service account. */
struct kube_options {
    const char *kubeconfig;
    const char *context;
};

/* Reads the configuration, and sends nothing. */
struct kube *kube_open(const struct kube_options *options, struct error *error);
/* Takes NULL. */
void kube_close(struct kube *kube);

/* The context's namespace, or the pod's, or "default". */
const char *kube_namespace(const struct kube *kube);
const char *kube_server(const struct kube *kube);
/* True with the pod's service account, and then other pods can be reached by their addresses. */
bool kube_is_inside(const struct kube *kube);

/*
 * From now on a write is sent only if `allows(context)` is true at the last moment before it.
 * NULL lifts that.
 */
void kube_guard_writes(struct kube *kube, bool (*allows)(void *context), void *context);
/* Asks that guard, for a write that goes elsewhere. */
bool kube_may_write(const struct kube *kube, struct error *error);

/* Where discovery keeps what it has learnt, for the life of the client. */
struct kube_known_types {
    struct arena arena;
    struct table by_name;
};
struct kube_known_types *kube_known_types(struct kube *kube);

enum kube_result {
    KUBE_OK,
    KUBE_NOT_FOUND,    /* the API server itself says that there is no such object */
    KUBE_UNKNOWN_TYPE, /* it does not serve this kind */
    KUBE_CONFLICT,     /* it exists already, or a precondition failed */
    KUBE_EXPIRED,      /* the version to list or watch from is too old */
    KUBE_FORBIDDEN,
    KUBE_REJECTED,  /* the request is invalid */
    KUBE_FAILED,    /* for a reason that may pass; a write may or may not have been done */
    KUBE_TOO_LARGE, /* likewise, but the reply was past the limit, so each try is costly */
};

struct kube_request {
    const char *method; /* NULL: GET */
    const char *path;   /* with its query */
    const char *body;
    const char *content_type; /* NULL: JSON */
    const char *accept;       /* NULL: JSON */
    millis timeout;           /* 0: the HTTP client's */
    size_t largest_reply;     /* 0: room for a page of any list */
    bool unqueued;            /* it neither waits for a place nor takes one */
    bool unguarded;           /* it is sent whatever the guard of writes says */
    size_t *reply_size;       /* is set to the bytes that came, unless it is NULL */
    /* For a watch: as in `http_stream`. */
    bool (*on_line)(void *context, const char *line, size_t length);
    void *context;
};

/* Gives the reply as a tree; `out` may be NULL. Any result but KUBE_OK comes with an error. */
enum kube_result kube_call(struct kube *kube, struct arena *arena,
                           const struct kube_request *request, struct node **out,
                           struct error *error);

/* Gives the response as it came, whatever its status: for what is passed on to a pod. */
bool kube_send(struct kube *kube, struct arena *arena, const struct kube_request *request,
               struct http_response *out, struct error *error);

/* What a Status object means, as the API server sends it for a failure, also inside a watch. */
enum kube_result kube_explain_status(const struct node *status, struct error *error);
