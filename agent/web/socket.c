#include "agent/web/socket.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "render/base/text.h"

enum {
    BACKLOG = 128,
    NO_SOCKET = -1
};

bool listen_address_parse(struct arena *arena, const char *text, struct listen_address *out,
                          struct error *error)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon == NULL ? 0 : (size_t)(colon - text);
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
    int64_t port = 0;
    if (colon == NULL || !text_to_integer(colon + 1, &port) || port < 0 || port > UINT16_MAX ||
        (!bracketed && strcspn(text, ":/[] ") < length)) {
        return error_set(error,
                         "\"%s\" is no address to listen on; write it as 127.0.0.1:8080, "
                         "[::1]:8080, or :8080 for all addresses",
                         text);
    }
    *out = (struct listen_address){.port = arena_printf(arena, "%d", (int)port)};
    if (bracketed) {
        out->host = arena_text_sized(arena, text + 1, length - 2);
    } else if (length > 0) {
        out->host = arena_text_sized(arena, text, length);
    }
    return true;
}

/* Leaves the reason for a failure in errno. */
static int listen_at(const struct addrinfo *place)
{
    static const int on = 1;
    static const int off = 0;
    int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return NO_SOCKET;
    }
    /* Or a restarted agent would find its port held by the connections of the last one. */
    (void)setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    if (place->ai_family == AF_INET6) {
        (void)setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
    }
    if (bind(descriptor, place->ai_addr, place->ai_addrlen) != 0 ||
        listen(descriptor, BACKLOG) != 0) {
        int reason = errno;
        (void)close(descriptor);
        errno = reason;
        return NO_SOCKET;
    }
    return descriptor;
}

/* A name can stand for an IPv6 address on a machine that has no IPv6. */
static bool is_worth_another_address(int reason)
{
    return reason == EAFNOSUPPORT || reason == EADDRNOTAVAIL;
}

static int listen_on_host(const char *host, const char *port, struct error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places = NULL;
    int problem = getaddrinfo(host, port, &hints, &places);
    if (problem != 0) {
        error_set(error, "%s", gai_strerror(problem));
        return NO_SOCKET;
    }
    int descriptor = NO_SOCKET;
    int reason = 0;
    for (const struct addrinfo *place = places; place != NULL; place = place->ai_next) {
        descriptor = listen_at(place);
        reason = errno;
        if (descriptor != NO_SOCKET || !is_worth_another_address(reason)) {
            break;
        }
    }
    freeaddrinfo(places);
    if (descriptor == NO_SOCKET) {
        error_set(error, "%s", strerror(reason));
    }
    return descriptor;
}

/* One IPv6 socket serves both families. */
static int listen_everywhere(const char *port, struct error *error)
{
    SCOPED_ERROR(without_ipv6);
    int descriptor = listen_on_host("::", port, &without_ipv6);
    return descriptor != NO_SOCKET ? descriptor : listen_on_host("0.0.0.0", port, error);
}

static void describe(struct arena *arena, struct listening_socket *bound)
{
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof(own);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    (void)getsockname(bound->descriptor, (struct sockaddr *)&own, &size);
    (void)getnameinfo((struct sockaddr *)&own, size, host, sizeof(host), port, sizeof(port),
                      NI_NUMERICHOST | NI_NUMERICSERV);
    bound->address = own.ss_family == AF_INET6 ? arena_printf(arena, "[%s]:%s", host, port)
                                               : arena_printf(arena, "%s:%s", host, port);
    bound->is_loopback = text_starts_with(host, "127.") || text_equal(host, "::1");
}

bool socket_listen(struct arena *arena, const char *address, struct listening_socket *out,
                   struct error *error)
{
    struct listen_address parsed = {0};
    if (!listen_address_parse(arena, address, &parsed, error)) {
        return false;
    }
    out->descriptor = parsed.host == NULL ? listen_everywhere(parsed.port, error)
                                          : listen_on_host(parsed.host, parsed.port, error);
    if (out->descriptor == NO_SOCKET) {
        return error_wrap(error, "cannot listen on %s", address);
    }
    describe(arena, out);
    return true;
}
