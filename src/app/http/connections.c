#include "app/http/connections.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/socket_address.h"
#include "base/thread.h"

enum { MAX_CONNECTIONS = 256 };
#define PAUSE_US (100 * US_PER_MS)
#define STOP_GRACE_US (2 * US_PER_SECOND)

struct Connection {
    Connections *owner;
    enum { SLOT_FREE, SLOT_OPEN, SLOT_ENDED } state;
    pthread_t thread;
    int descriptor;
    bool is_at_work;
    int64_t idle_since_us;
};

struct Connections {
    Address address;
    int listener;
    bool is_on_loopback;
    ConnectionHandler *handler; /* NULL until it has started */
    void *context;
    pthread_t thread;
    atomic_bool is_stopping;
    pthread_mutex_t mutex; /* guards the slots */
    pthread_cond_t has_room;
    Connection slots[MAX_CONNECTIONS];
};

static Status refuse_address(const Address *address, int code, Error *error) {
    Arena arena = {0};
    error_from_errno(error, code, "cannot serve HTTP on %s", address_text(address, &arena));
    arena_free(&arena);
    return error_hint(error, "%schoose another address with --http HOST:PORT",
                      code == EADDRINUSE ? "stop the program that has this port, or " : "");
}

/* Returns 0 or an errno. */
static int bind_to(Connections *connections, const struct addrinfo *address) {
    int descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return errno;
    }
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, address->ai_addr, address->ai_addrlen) != 0) {
        int code = errno;
        close(descriptor);
        return code;
    }
    connections->listener = descriptor;
    connections->is_on_loopback = socket_address_is_loopback(address->ai_addr);
    return 0;
}

Status connections_bind(const Address *address, Connections **connections, Error *error) {
    Arena arena = {0};
    struct addrinfo *found = NULL;
    int result = getaddrinfo(
        address->host, arena_format(&arena, "%u", address->port),
        &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (result != 0) {
        error_set(error, STATUS_USAGE, "cannot serve HTTP on %s: %s", address_text(address, &arena),
                  gai_strerror(result));
    }
    arena_free(&arena);
    if (result != 0) {
        return error->status;
    }
    Connections *made = memory_zeroed(1, sizeof *made);
    *made = (Connections){.address = *address,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .has_room = PTHREAD_COND_INITIALIZER};
    int code = EADDRNOTAVAIL;
    for (const struct addrinfo *each = found; each != NULL && code != 0 && code != EADDRINUSE;
         each = each->ai_next) {
        code = bind_to(made, each);
    }
    freeaddrinfo(found);
    if (code != 0) {
        free(made);
        return refuse_address(address, code, error);
    }
    *connections = made;
    return STATUS_OK;
}

bool connections_are_on_loopback(const Connections *connections) {
    return connections->is_on_loopback;
}

void connection_set_at_work(Connection *connection, bool is_at_work) {
    pthread_mutex_lock(&connection->owner->mutex);
    connection->is_at_work = is_at_work;
    connection->idle_since_us = clock_steady_us();
    pthread_mutex_unlock(&connection->owner->mutex);
}

static void *serve_connection(void *argument) {
    Connection *connection = argument;
    Connections *owner = connection->owner;
    owner->handler(owner->context, connection, connection->descriptor);
    pthread_mutex_lock(&owner->mutex);
    close(connection->descriptor);
    connection->state = SLOT_ENDED;
    pthread_cond_broadcast(&owner->has_room);
    pthread_mutex_unlock(&owner->mutex);
    return NULL;
}

/* Frees the slots of the connections that have ended, and gives a free one or NULL. */
static Connection *reap(Connections *connections, size_t *open_count) {
    Connection *free_slot = NULL;
    *open_count = 0;
    for (Connection *each = connections->slots; each < connections->slots + MAX_CONNECTIONS;
         each++) {
        if (each->state == SLOT_ENDED) {
            pthread_join(each->thread, NULL);
            each->state = SLOT_FREE;
        }
        free_slot = each->state == SLOT_FREE ? each : free_slot;
        *open_count += each->state == SLOT_OPEN;
    }
    return free_slot;
}

static void end_longest_idle(Connections *connections) {
    const Connection *longest = NULL;
    for (const Connection *each = connections->slots; each < connections->slots + MAX_CONNECTIONS;
         each++) {
        if (!each->is_at_work &&
            (longest == NULL || each->idle_since_us < longest->idle_since_us)) {
            longest = each;
        }
    }
    if (longest != NULL) {
        shutdown(longest->descriptor, SHUT_RDWR);
    }
}

static void admit(Connections *connections, int descriptor) {
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    pthread_mutex_lock(&connections->mutex);
    size_t open_count;
    Connection *slot;
    while ((slot = reap(connections, &open_count)) == NULL) {
        end_longest_idle(connections);
        thread_wait_for(&connections->has_room, &connections->mutex, PAUSE_US);
    }
    *slot = (Connection){.owner = connections,
                         .state = SLOT_OPEN,
                         .descriptor = descriptor,
                         .idle_since_us = clock_steady_us()};
    slot->thread = thread_start("http-client", serve_connection, slot);
    pthread_mutex_unlock(&connections->mutex);
}

static void *accept_connections(void *argument) {
    Connections *connections = argument;
    while (!connections->is_stopping) {
        int descriptor = accept4(connections->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor >= 0) {
            admit(connections, descriptor);
        } else if (!connections->is_stopping && errno != ECONNABORTED) {
            clock_sleep_us(PAUSE_US); /* out of descriptors, most likely */
        }
    }
    return NULL;
}

Status connections_start(Connections *connections, ConnectionHandler *handler, void *context,
                         Error *error) {
    if (listen(connections->listener, SOMAXCONN) != 0) {
        return refuse_address(&connections->address, errno, error);
    }
    connections->handler = handler;
    connections->context = context;
    connections->thread = thread_start("http", accept_connections, connections);
    return STATUS_OK;
}

void connections_stop(Connections *connections) {
    connections->is_stopping = true;
    if (connections->handler != NULL) {
        shutdown(connections->listener, SHUT_RDWR);
        pthread_join(connections->thread, NULL);
    }
    close(connections->listener);
    int64_t deadline_us = clock_steady_us() + STOP_GRACE_US;
    pthread_mutex_lock(&connections->mutex);
    size_t open_count;
    for (reap(connections, &open_count); open_count > 0; reap(connections, &open_count)) {
        bool is_late = clock_steady_us() > deadline_us;
        for (const Connection *each = connections->slots;
             each < connections->slots + MAX_CONNECTIONS; each++) {
            if (each->state == SLOT_OPEN && (is_late || !each->is_at_work)) {
                shutdown(each->descriptor, SHUT_RDWR);
            }
        }
        thread_wait_for(&connections->has_room, &connections->mutex, PAUSE_US);
    }
    pthread_mutex_unlock(&connections->mutex);
    free(connections);
}
