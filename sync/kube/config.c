#include "sync/kube/config.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "render/base/base64.h"
#include "render/base/text.h"
#include "render/yaml/yaml.h"
#include "sync/io/file.h"

#define SERVICE_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

/* A kubeconfig, or a context, cluster or user in one. */
struct section {
    const char *file;
    const struct node *fields;
};

struct kubeconfigs {
    struct section *files;
    size_t count;
};

static const char *field(struct section section, const char *key)
{
    const struct node *value = map_get(section.fields, key);
    bool is_given = node_is_scalar(value) && !node_is(value, NODE_NULL);
    return is_given && !text_is_empty(value->text) ? value->text : NULL;
}

/* A relative path counts from the file that holds it. */
static const char *path_field(struct arena *arena, struct section section, const char *key)
{
    const char *path = field(section, key);
    const char *slash = strrchr(section.file, '/');
    if (path == NULL || path[0] == '/' || slash == NULL) {
        return path;
    }
    return arena_printf(arena, "%.*s/%s", (int)(slash - section.file), section.file, path);
}

/* `key` names a file, and `key`-data holds its content. */
static bool read_pem_field(struct arena *arena, struct section section, const char *key,
                           struct kube_secret *out, struct error *error)
{
    const char *data = field(section, arena_printf(arena, "%s-data", key));
    if (data == NULL) {
        out->file = path_field(arena, section, key);
        return true;
    }
    out->text = base64_decode(arena, data, NULL);
    if (!text_contains(out->text, "-----BEGIN ")) {
        return error_set(error, "%s: %s-data is not PEM text in base64", section.file, key);
    }
    return true;
}

static bool add_file(struct arena *arena, struct kubeconfigs *configs, const char *path,
                     struct error *error)
{
    const char *text = file_read_text(arena, path, error);
    const struct node *root =
        text != NULL ? yaml_parse(arena, path, text, strlen(text), error) : NULL;
    if (root == NULL) {
        return false;
    }
    if (!node_is(root, NODE_MAP) && !node_is(root, NODE_NULL)) {
        return error_set(error, "%s does not hold clusters, users and contexts", path);
    }
    *ARENA_PUSH(arena, configs->files, configs->count) = (struct section){path, root};
    return true;
}

/* kubectl ignores a file of KUBECONFIG that is not there. */
static bool add_listed_files(struct arena *arena, struct kubeconfigs *configs, const char *list,
                             struct error *error)
{
    char *rest = arena_text(arena, list);
    for (char *path = strsep(&rest, ":"); path != NULL; path = strsep(&rest, ":")) {
        if (access(path, F_OK) == 0 && !add_file(arena, configs, path, error)) {
            return false;
        }
    }
    /* It would then try other places too, but that could lead to the wrong cluster. */
    return configs->count > 0 ||
           error_set(error, "KUBECONFIG names %s, which does not exist", list);
}

static bool find_files(struct arena *arena, const struct kube_options *options,
                       struct kubeconfigs *configs, struct error *error)
{
    if (!text_is_empty(options->kubeconfig)) {
        return add_file(arena, configs, arena_text(arena, options->kubeconfig), error);
    }
    const char *list = getenv("KUBECONFIG");
    if (!text_is_empty(list)) {
        return add_listed_files(arena, configs, list, error);
    }
    const char *usual = arena_printf(arena, "%s/.kube/config", text_or(getenv("HOME"), ""));
    return access(usual, F_OK) != 0 || add_file(arena, configs, usual, error);
}

/* The first file that has the name wins. `kind` is "context", "cluster" or "user". */
static bool find_section(struct arena *arena, const struct kubeconfigs *configs, const char *kind,
                         const char *name, struct section *out, struct error *error)
{
    for (size_t i = 0; i < configs->count; i++) {
        struct section file = configs->files[i];
        const struct node *list = map_get(file.fields, arena_printf(arena, "%ss", kind));
        for (size_t at = 0; at < list_count(list); at++) {
            struct section item = {file.file, list_at(list, at)};
            if (text_equal(field(item, "name"), name)) {
                *out = (struct section){file.file, map_get(item.fields, kind)};
                return true;
            }
        }
    }
    return error_set(error, "there is no %s \"%s\" in %s%s", kind, text_or(name, ""),
                     configs->files[0].file, configs->count > 1 ? " or the other files" : "");
}

/* Unlike libcurl, kubectl has a SOCKS proxy look names up, and goes to loopback directly. */
static const char *proxy_for(struct arena *arena, const char *url, const char *given)
{
    if (text_starts_with(given, "socks5://")) {
        return arena_printf(arena, "socks5h%s", given + strlen("socks5"));
    }
    const char *host = strstr(url, "://") + strlen("://");
    size_t length = strcspn(host, ":/");
    bool is_loopback = text_equal(arena_text_sized(arena, host, length), "localhost") ||
                       (text_starts_with(host, "127.") && strspn(host, "0123456789.") == length) ||
                       text_starts_with(host, "[::1]");
    return given == NULL && is_loopback ? "" : given;
}

static bool read_cluster(struct arena *arena, struct section cluster, struct kube_config *out,
                         struct error *error)
{
    const char *server = field(cluster, "server");
    if (server == NULL) {
        return error_set(error, "%s: the cluster has no server", cluster.file);
    }
    char *url = arena_printf(arena, "%s%s", text_contains(server, "://") ? "" : "https://", server);
    while (text_ends_with(url, "/")) {
        url[strlen(url) - 1] = '\0';
    }
    if (!text_starts_with(url, "https://") && !text_starts_with(url, "http://")) {
        return error_set(error, "%s: the server is not an http or https URL", cluster.file);
    }
    out->server = url;
    out->server_name = field(cluster, "tls-server-name");
    out->proxy = proxy_for(arena, url, field(cluster, "proxy-url"));
    out->insecure = map_bool(cluster.fields, "insecure-skip-tls-verify", false);
    out->cluster = cluster.fields;

    struct kube_secret authorities = {0};
    if (!read_pem_field(arena, cluster, "certificate-authority", &authorities, error)) {
        return false;
    }
    out->authorities = authorities.file != NULL ? file_read_text(arena, authorities.file, error)
                                                : authorities.text;
    return authorities.file == NULL || out->authorities != NULL;
}

static void impersonate(struct arena *arena, struct kube_config *out, const char *what,
                        const char *value)
{
    if (value != NULL) {
        texts_printf(arena, &out->impersonation, "Impersonate-%s: %s", what, value);
    }
}

static bool read_user(struct arena *arena, struct section user, struct kube_config *out,
                      struct error *error)
{
    if (map_count(map_get(user.fields, "auth-provider")) > 0 || field(user, "username") != NULL) {
        return error_set(error,
                         "%s: auth-provider and username are not supported; use a token, a "
                         "client certificate or an exec plugin",
                         user.file);
    }
    out->token = (struct kube_secret){field(user, "token"), path_field(arena, user, "tokenFile")};
    impersonate(arena, out, "User", field(user, "as"));
    impersonate(arena, out, "Uid", field(user, "as-uid"));
    const struct node *groups = map_get(user.fields, "as-groups");
    for (size_t i = 0; i < list_count(groups); i++) {
        impersonate(arena, out, "Group", node_as_string(list_at(groups, i)));
    }
    struct section exec = {user.file, map_get(user.fields, "exec")};
    if (node_is(exec.fields, NODE_MAP)) {
        const char *command = field(exec, "command");
        if (command == NULL || field(exec, "apiVersion") == NULL) {
            return error_set(error, "%s: exec needs a command and an apiVersion", user.file);
        }
        out->exec = exec.fields;
        out->exec_command =
            strchr(command, '/') != NULL ? path_field(arena, exec, "command") : command;
    }
    return read_pem_field(arena, user, "client-certificate", &out->certificate, error) &&
           read_pem_field(arena, user, "client-key", &out->key, error);
}

static bool read_context(struct arena *arena, const struct kubeconfigs *configs, const char *name,
                         struct kube_config *out, struct error *error)
{
    for (size_t i = 0; i < configs->count && text_is_empty(name); i++) {
        name = field(configs->files[i], "current-context");
    }
    if (text_is_empty(name)) {
        return error_set(error, "%s has no current-context; choose one with --context",
                         configs->files[0].file);
    }
    struct section context = {.file = ""};
    struct section cluster = {.file = ""};
    struct section user = {.file = ""};
    if (!find_section(arena, configs, "context", name, &context, error) ||
        !find_section(arena, configs, "cluster", field(context, "cluster"), &cluster, error) ||
        !read_cluster(arena, cluster, out, error)) {
        return false;
    }
    out->namespace = text_or(field(context, "namespace"), "default");
    return field(context, "user") == NULL ||
           (find_section(arena, configs, "user", field(context, "user"), &user, error) &&
            read_user(arena, user, out, error));
}

bool kube_config_from_service_account(struct arena *arena, const char *folder,
                                      struct kube_config *out, struct error *error)
{
    const char *host = text_or(getenv("KUBERNETES_SERVICE_HOST"), "kubernetes.default.svc");
    const char *port = text_or(getenv("KUBERNETES_SERVICE_PORT"), "443");
    *out = (struct kube_config){
        .server = text_contains(host, ":") ? arena_printf(arena, "https://[%s]:%s", host, port)
                                           : arena_printf(arena, "https://%s:%s", host, port),
        /* A proxy in the environment is there for Git and the forge. */
        .proxy = "",
        .is_inside = true,
        .token.file = arena_printf(arena, "%s/token", folder),
        .authorities = file_read_text(arena, arena_printf(arena, "%s/ca.crt", folder), error),
        .namespace = file_read_trimmed(arena, arena_printf(arena, "%s/namespace", folder), error),
    };
    return (out->authorities != NULL && out->namespace != NULL) ||
           error_wrap(error, "this pod has no service account token mounted");
}

bool kube_config_load(struct arena *arena, const struct kube_options *options,
                      struct kube_config *out, struct error *error)
{
    *out = (struct kube_config){0};
    struct kubeconfigs configs = {0};
    if (!find_files(arena, options, &configs, error)) {
        return error_wrap(error, "bad kubeconfig");
    }
    if (configs.count > 0) {
        return read_context(arena, &configs, options->context, out, error) ||
               error_wrap(error, "bad kubeconfig");
    }
    if (text_is_empty(getenv("KUBERNETES_SERVICE_HOST")) || !text_is_empty(options->context)) {
        return error_set(error, "no kubeconfig was found; pass --kubeconfig or set KUBECONFIG");
    }
    return kube_config_from_service_account(arena, SERVICE_ACCOUNT_FOLDER, out, error);
}
