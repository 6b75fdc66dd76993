#include "stream/broker/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/logging.h"
#include "base/socket_address.h"
#include "stream/broker/loop.h"

enum { MAX_LISTENERS = 8, ACCEPTS_PER_TURN = 64, ACCEPT_PAUSE_MS = 1000 };

typedef struct {
    Listeners *all;
    struct event *acceptable;
    struct event *pause;
    Peer peer; /* what its clients share; no advertised host if it listens on every address */
} Listener;

struct Listeners {
    struct event_base *loop;
    Connections *connections;
    GatePolicy policy;
    char *socket_path; /* once bound */
    Listener items[MAX_LISTENERS];
    size_t count;
};

/* Writes the host as a number and returns the port. */
static int32_t describe_address(const struct sockaddr *address, socklen_t size, char *host,
                                socklen_t host_bytes) {
    static const char mapped[] = "::ffff:";
    char port[8] = "0";
    (void)getnameinfo(address, size, host, host_bytes, port, sizeof port,
                      NI_NUMERICHOST | NI_NUMERICSERV);
    if (strncmp(host, mapped, strlen(mapped)) == 0) {
        memmove(host, host + strlen(mapped), strlen(host) - strlen(mapped) + 1);
    }
    return (int32_t)strtol(port, NULL, 10);
}

static void describe_tcp_peer(int descriptor, Peer *peer) {
    struct sockaddr_storage storage;
    struct sockaddr *address = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    if (getpeername(descriptor, address, &size) == 0) {
        describe_address(address, size, peer->address, sizeof peer->address);
    }
    /* The address that this client reached is one that works for it. */
    char reached[sizeof peer->advertised_host] = "";
    size = sizeof storage;
    if (peer->advertised_port == 0 && getsockname(descriptor, address, &size) == 0) {
        peer->advertised_port = describe_address(address, size, reached, sizeof reached);
    }
    if (peer->advertised_host[0] == '\0') {
        memcpy(peer->advertised_host, reached, sizeof reached);
    }
}

static void accept_clients(evutil_socket_t listening, short events, void *argument) {
    (void)events;
    Listener *listener = argument;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int descriptor = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                Error error;
                error_from_errno(&error, errno, "cannot accept a connection");
                logging_write_error(LOG_LEVEL_WARNING, "broker", &error);
                event_del(listener->acceptable);
                loop_timer_set(listener->pause, ACCEPT_PAUSE_MS);
            }
            return;
        }
        Peer peer = listener->peer;
        if (!peer.is_local) {
            (void)setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            describe_tcp_peer(descriptor, &peer);
        }
        connections_add(listener->all->connections, descriptor, &peer);
    }
}

static void end_pause(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    event_add(((Listener *)argument)->acceptable, NULL);
}

/* Returns 0 or an errno. */
static int add_listener(Listeners *all, const struct sockaddr *address, socklen_t size,
                        const Peer *peer) {
    int descriptor = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return errno;
    }
    /* On Linux a socket's file takes its mode from the descriptor. */
    int failed = peer->is_local
                     ? fchmod(descriptor, S_IRUSR | S_IWUSR)
                     : setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (failed != 0 || bind(descriptor, address, size) != 0 || listen(descriptor, SOMAXCONN) != 0) {
        int code = errno;
        close(descriptor);
        return code;
    }
    Listener *listener = &all->items[all->count++];
    *listener = (Listener){.all = all, .peer = *peer};
    listener->acceptable =
        loop_event(all->loop, descriptor, EV_READ | EV_PERSIST, accept_clients, listener);
    listener->pause = loop_timer(all->loop, end_pause, listener);
    event_add(listener->acceptable, NULL);
    return 0;
}

static Status listen_locally(Listeners *all, const char *path, Error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        return error_set(error, STATUS_LIMIT, "the socket path %s is longer than %zu bytes", path,
                         sizeof address.sun_path - 1);
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    (void)unlink(path);
    Peer peer = {.is_local = true,
                 .address = "localhost",
                 .advertised_host = BROKER_LOCAL_HOST,
                 .advertised_port = BROKER_LOCAL_PORT};
    int code = add_listener(all, (const struct sockaddr *)&address, sizeof address, &peer);
    if (code != 0) {
        return error_from_errno(error, code, "cannot listen on %s", path);
    }
    all->socket_path = string_copy(path);
    return STATUS_OK;
}

static bool is_every_address(const struct addrinfo *found) {
    char host[NI_MAXHOST] = "";
    describe_address(found->ai_addr, found->ai_addrlen, host, sizeof host);
    return strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

static bool is_repeated(const struct addrinfo *first, const struct addrinfo *found) {
    for (; first != found; first = first->ai_next) {
        if (slice_equal(slice_of(first->ai_addr, first->ai_addrlen),
                        slice_of(found->ai_addr, found->ai_addrlen))) {
            return true;
        }
    }
    return false;
}

/* Listens on each address of the host that this machine has. Returns 0 or an errno. */
static int listen_on_each(Listeners *all, const struct addrinfo *first, Peer peer) {
    size_t count_before = all->count;
    const Address *advertised = &all->policy.advertise;
    if (advertised->port != 0) {
        (void)snprintf(peer.advertised_host, sizeof peer.advertised_host, "%s", advertised->host);
        peer.advertised_port = advertised->port;
    } else if (is_every_address(first)) {
        peer.advertised_host[0] = '\0';
    }
    for (const struct addrinfo *found = first; found != NULL && all->count < MAX_LISTENERS;
         found = found->ai_next) {
        int code = is_repeated(first, found)
                       ? 0
                       : add_listener(all, found->ai_addr, found->ai_addrlen, &peer);
        if (code != 0 && code != EADDRNOTAVAIL && code != EAFNOSUPPORT) {
            return code;
        }
    }
    return all->count > count_before ? 0 : EADDRNOTAVAIL;
}

/* Goes by what the name resolves to, which is what gets bound. */
static Status check_exposure(const GatePolicy *policy, const struct addrinfo *found,
                             const char *address, Error *error) {
    while (found != NULL && socket_address_is_loopback(found->ai_addr)) {
        found = found->ai_next;
    }
    if (found == NULL) {
        return STATUS_OK;
    }
    if (!policy->has_users && !policy->allows_unauthenticated) {
        error_set(error, STATUS_USAGE,
                  "listening on %s would let anyone who reaches it read and delete every topic",
                  address);
        return error_hint(error, "add security.kafka.users, or set security.allow_unauthenticated: "
                                 "true if the network itself keeps strangers out");
    }
    if (policy->has_users && !policy->has_tls) {
        logging_write(
            LOG_LEVEL_WARNING, "broker",
            "without security.kafka.tls, records and PLAIN passwords reach %s unencrypted",
            address);
    }
    return STATUS_OK;
}

static Status listen_on_tcp(Listeners *all, const char *address, Error *error) {
    const char *colon = strrchr(address, ':');
    if (colon == NULL || colon == address) {
        return error_set(error, STATUS_USAGE, "cannot listen on \"%s\": it is not HOST:PORT",
                         address);
    }
    int brackets = address[0] == '[' && colon[-1] == ']';
    Peer peer = {.address = "an unknown address"};
    (void)snprintf(peer.advertised_host, sizeof peer.advertised_host, "%.*s",
                   (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int code = getaddrinfo(peer.advertised_host, colon + 1, &wanted, &found);
    if (code != 0) {
        return error_set(error, STATUS_USAGE, "cannot listen on %s: %s", address,
                         gai_strerror(code));
    }
    Status status = check_exposure(&all->policy, found, address, error);
    code = status == STATUS_OK ? listen_on_each(all, found, peer) : 0;
    freeaddrinfo(found);
    if (code == 0) {
        return status;
    }
    error_from_errno(error, code, "cannot listen for Kafka clients on %s", address);
    return error_hint(error, "choose another address with --listen");
}

Status listeners_open(struct event_base *loop, Connections *connections,
                      const BrokerOptions *options, Listeners **listeners, Error *error) {
    Listeners *all = memory_zeroed(1, sizeof *all);
    all->loop = loop;
    all->connections = connections;
    all->policy = gate_policy(options->gate);
    if (listen_locally(all, options->socket_path, error) != STATUS_OK ||
        (options->listen != NULL && listen_on_tcp(all, options->listen, error) != STATUS_OK)) {
        listeners_close(all);
        return error->status;
    }
    *listeners = all;
    return STATUS_OK;
}

void listeners_close(Listeners *listeners) {
    if (listeners == NULL) {
        return;
    }
    if (listeners->socket_path != NULL) {
        (void)unlink(listeners->socket_path);
    }
    for (size_t i = 0; i < listeners->count; i++) {
        int descriptor = event_get_fd(listeners->items[i].acceptable);
        event_free(listeners->items[i].acceptable);
        event_free(listeners->items[i].pause);
        close(descriptor);
    }
    free(listeners->socket_path);
    free(listeners);
}
