/* The Kubernetes objects that run an agent: its rights and its Deployment. */
#pragma once

#include "render/base/text.h"
#include "render/base/tree.h"

/* What templates/pod.yaml provides. */
#define POD_LISTEN_ADDRESS ":8080"
#define POD_CACHE_FOLDER "/var/cache/flinksync"
#define POD_SECRET_FOLDER "/etc/flinksync"
#define POD_TLS_FOLDER "/etc/flinksync-tls"

struct installation {
    const char *agent;
    const char *namespace; /* where it runs */
    bool makes_namespace;
    const char *lease_namespace;
    struct texts managed; /* the namespaces of its clusters; none: all */
    bool manages_secrets;
    bool manages_namespaces;
    const char *image;
    int replicas;
    struct texts arguments; /* of `flinksync run` */
    const char *secret;
    struct texts secret_keys; /* none: it needs no Secret */
    const char *tls_secret;   /* for TLS with Flink; or NULL */
};

/* The name of the Deployment and its ServiceAccount. */
const char *installation_name(struct arena *arena, const char *agent);

/* A list, in an order in which it can be applied. It lacks the CRD. */
struct node *installation_objects(struct arena *arena, const struct installation *installation);
