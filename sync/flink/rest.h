/*
 * A request to one JobManager pod: straight to its address from inside Kubernetes, and through the
 * API server's proxy from outside. A Service would hide which pod answers, and lags behind it.
 * TLS always goes straight to the pod, since that proxy verifies no certificate and shows none.
 */
#pragma once

#include "sync/kube/client.h"
#include "sync/model/effect.h"

struct job_manager {
    struct kube *kube;
    const char *namespace;
    const char *pod;
    const char *address;
    int port;
    const char
        *tls_cluster;      /* the cluster whose REST Service its certificate names; NULL: no TLS */
    millis timeout;        /* 0: the usual */
    bool keeps_connection; /* another request follows at once */
};

struct flink_reply {
    int status; /* Flink's own; 0 if Flink did not answer, whatever a proxy may have said */
    const struct node *body;
    const char *problem; /* NULL for a success; its words stay the same from try to try */
    bool tls_failed;
};

/* A NULL `method` is GET, and `body` may be NULL. */
struct flink_reply flink_call(struct arena *arena, const struct job_manager *job_manager,
                              const char *method, const char *path, const struct node *body);

/* Of a certificate, on either side of the last request, that is about to run out; or NULL. */
const char *flink_tls_warning(struct arena *arena, const struct job_manager *job_manager);

/* Tells Flink's answers from those of whatever stands before it. Pure. */
struct flink_reply flink_read_response(struct arena *arena, const struct http_response *response);

/* For the reply to a request about a job. */
bool flink_knows_no_such_job(struct flink_reply reply);

/* The effects that go to Flink. For savepoints, checkpoints, cancelling and requirements. */
enum result flink_perform(const struct job_manager *job_manager, const struct effect *effect,
                          struct error *error);
