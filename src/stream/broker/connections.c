#include "stream/broker/connections.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "stream/broker/connection.h"
#include "stream/broker/handlers.h"
#include "stream/broker/login.h"
#include "stream/broker/loop.h"

enum { MAX_CONNECTIONS = 10000, SWEEP_MS = 1000, WARNINGS_PER_SWEEP = 5 };

#define IDLE_US (10 * US_PER_MINUTE)
#define LOGIN_US (10 * US_PER_SECOND)
/* How long a login may take while the lobby is full and another connection comes. */
#define CROWDED_LOGIN_US US_PER_SECOND
#define STALL_US US_PER_MINUTE
/* How long one frame or reply may take while others wait for its memory, or for the broker's end.
 */
#define HASTE_US (3 * US_PER_SECOND)

static void close_if_stalled(Connection *connection, int64_t now_us) {
    const Connections *all = connection->all;
    int64_t quiet_us = now_us - connection->channel.progress_us;
    bool is_short = !TAILQ_EMPTY(&all->starved);
    if (connection->blocked_since_us != 0) {
        bool is_in_the_way =
            all->is_draining || (is_short && connection->first->charged_bytes > INPUT_BYTES / 4);
        if (quiet_us > STALL_US ||
            (is_in_the_way && now_us - connection->blocked_since_us > HASTE_US)) {
            connection_hang_up(connection, "it does not read its replies");
        }
    } else if (connection->incoming != NULL) {
        if (quiet_us > STALL_US ||
            (is_short && now_us - connection->incoming_since_us > HASTE_US)) {
            connection_hang_up(connection, "it stalled in the middle of a request");
        }
    } else if (connection->first != NULL) {
        if (is_short && connection->first->header.api_key == API_FETCH) {
            connection_hurry(connection);
        }
    } else if (!connection->is_starved && connection->input.size > 0 && quiet_us > STALL_US) {
        connection_hang_up(connection, "it stalled in the middle of a request");
    } else if (!connection->peer.is_local && quiet_us > IDLE_US) {
        connection_hang_up(connection, NULL);
    }
}

static void sweep(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    Connections *all = argument;
    all->warnings_left = WARNINGS_PER_SWEEP;
    int64_t now_us = clock_steady_us();
    Connection *connection;
    LIST_FOREACH (connection, &all->list, link) {
        close_if_stalled(connection, now_us);
        if (login_is_revoked(connection->peer.login)) {
            connection_hang_up(connection, "its user has been removed or has another password");
        }
    }
    while ((connection = lobby_overdue(&all->lobby, LOGIN_US)) != NULL) {
        connection_hang_up(connection, "it took too long over TLS or SASL");
    }
    connections_wake_starved(all);
    loop_timer_set(all->sweep, SWEEP_MS);
}

Connections *connections_new(Services *services) {
    Connections *all = memory_zeroed(1, sizeof *all);
    all->services = services;
    services->connections = all;
    /* The other half is for the log and the archive. */
    struct rlimit files;
    all->max_count = getrlimit(RLIMIT_NOFILE, &files) == 0
                         ? MIN_OF(files.rlim_cur / 2, MAX_CONNECTIONS)
                         : MAX_CONNECTIONS;
    all->warnings_left = WARNINGS_PER_SWEEP;
    lobby_init(&all->lobby, MIN_OF(all->max_count / 2, LOBBY_MAX_GUESTS));
    TAILQ_INIT(&all->starved);
    all->sweep = loop_timer(services->loop, sweep, all);
    loop_timer_set(all->sweep, SWEEP_MS);
    return all;
}

void connections_free(Connections *connections) {
    if (connections == NULL) {
        return;
    }
    ASSERT(connections->count == 0 && connections->services->request_bytes == 0);

    event_free(connections->sweep);
    free(connections);
}

/* Connections that only sit in the lobby cannot keep the others out. */
static bool make_room(Connections *all) {
    if (all->lobby.count == all->lobby.max_count) {
        Connection *slowest = lobby_overdue(&all->lobby, CROWDED_LOGIN_US);
        if (slowest == NULL) {
            return false;
        }
        connection_hang_up(slowest, "it took too long over TLS or SASL while others were waiting");
    }
    return all->count < all->max_count;
}

void connections_add(Connections *connections, int descriptor, const Peer *peer) {
    /* Varve's own commands get in however many clients there are. */
    if (!peer->is_local && !make_room(connections)) {
        connections_warn_closed(connections, peer, "there are too many connections");
        close(descriptor);
        return;
    }
    connection_open(connections, descriptor, peer);
}

void connections_drain(Connections *connections) {
    connections->is_draining = true;
    Connection *connection;
    LIST_FOREACH (connection, &connections->list, link) {
        connection_stop_reading(connection);
    }
    if (connections->count == 0) {
        event_base_loopbreak(connections->services->loop);
    }
}

void answer_count_connections(Request *request) {
    const char *client_id = ((const CountConnectionsRequest *)request->message)->client_id;
    CountConnectionsResponse *response = request->response;
    const Connection *connection;
    LIST_FOREACH (connection, &request->services->connections->list, link) {
        response->count +=
            connection->client_id != NULL && strcmp(connection->client_id, client_id) == 0;
    }
}
