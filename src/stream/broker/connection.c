#include "stream/broker/connection.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/broker/dispatch.h"
#include "stream/broker/handlers.h"
#include "stream/broker/loop.h"

enum {
    /* A frame claims its memory only when so much of it has come: announcing one costs nothing. */
    INPUT_BYTES = 64 << 10,
    BUDGET_BYTES = 256 << 20,
    /* On top of the budget, for lone small requests: heartbeats go on while producers wait. */
    RESERVE_BYTES = 64 << 20,
    MIN_FRAME_BYTES = 10,
    MAX_PIPELINE = 1024,
    MAX_PIPELINE_BYTES = 16 << 20,
    MAX_CONNECTIONS = 10000,
    SWEEP_MS = 1000,
    WARNINGS_PER_SWEEP = 5,
};

#define IDLE_US (10 * US_PER_MINUTE)
#define STALL_US US_PER_MINUTE
/* How long one frame or reply may take while others wait for its memory, or for the broker's end.
 */
#define HASTE_US (3 * US_PER_SECOND)

typedef struct Connection {
    Connections *all;
    LIST_ENTRY(Connection) link;
    Peer peer;
    char *client_id; /* of its first request, if it is local; or NULL */
    int descriptor;  /* -1 once closed; the rest stays until its requests have finished */
    struct event *readable;
    struct event *writable;
    struct event *woken;
    int64_t progress_us; /* when a byte last moved */

    Buffer input;
    size_t input_taken;
    Request *incoming; /* a large frame, which is read straight into its request */
    size_t incoming_filled;
    int64_t incoming_since_us;
    bool is_starved; /* its next frame waits for room in the budget */
    TAILQ_ENTRY(Connection) starved_link;
    Request *waiting; /* decoded, but not yet allowed to start */

    Request *first; /* started, oldest first */
    Request *last;
    size_t started_count;
    size_t started_bytes;
    size_t sent_bytes; /* of the first one's reply */
    size_t sent_pieces;
    size_t sent_piece_bytes;
    int64_t blocked_since_us; /* when that reply first filled the socket; or 0 */
} Connection;

struct Connections {
    Services *services;
    LIST_HEAD(, Connection) list;
    size_t count;
    size_t max_count;
    TAILQ_HEAD(, Connection) starved; /* served in turn, so that a large frame gets its room too */
    struct event *sweep;

    int warnings_left;
    bool is_draining;
};

static void warn_closed(Connections *all, const Peer *peer, const char *reason) {
    if (all->warnings_left > 0) {
        all->warnings_left--;
        logging_write(LOG_LEVEL_WARNING, "broker", "closed the connection from %s: %s",
                      peer->address, reason);
    }
}

static void wake_starved(const Connections *all) {
    if (!TAILQ_EMPTY(&all->starved)) {
        event_active(TAILQ_FIRST(&all->starved)->woken, 0, 0);
    }
}

static void set_starved(Connection *connection, bool is_starved) {
    Connections *all = connection->all;
    if (is_starved && !connection->is_starved) {
        TAILQ_INSERT_TAIL(&all->starved, connection, starved_link);
    } else if (!is_starved && connection->is_starved) {
        TAILQ_REMOVE(&all->starved, connection, starved_link);
        wake_starved(all);
    }
    connection->is_starved = is_starved;
}

static void release(const Connection *connection, Request *request) {
    request_free(request);
    wake_starved(connection->all);
}

/* Only a request that runs alone can be waiting for something, so only the first. */
static void hurry(Connection *connection) {
    if (connection->first != NULL && connection->first->hurry != NULL) {
        connection->first->hurry(connection->first);
    }
}

static void stop_reading(Connection *connection) {
    release(connection, connection->incoming);
    release(connection, connection->waiting);
    connection->incoming = connection->waiting = NULL;
    buffer_free(&connection->input);
    connection->input_taken = 0;
    set_starved(connection, false);
    hurry(connection);
    event_active(connection->woken, 0, 0);
}

/* `reason` is NULL for an ordinary end. */
static void hang_up(Connection *connection, const char *reason) {
    if (connection->descriptor < 0) {
        return;
    }
    if (reason != NULL) {
        warn_closed(connection->all, &connection->peer, reason);
    }
    event_del(connection->readable);
    event_del(connection->writable);
    close(connection->descriptor);
    connection->descriptor = -1;
    stop_reading(connection);
}

static void destroy(Connection *connection) {
    Connections *all = connection->all;
    LIST_REMOVE(connection, link);
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->woken);
    free(connection->client_id);
    free(connection);
    if (--all->count == 0 && all->is_draining) {
        event_base_loopbreak(all->services->loop);
    }
}

/* Takes what a transfer on the socket returned, and gives the bytes that moved. */
static size_t transferred(Connection *connection, ssize_t result) {
    if (result > 0) {
        connection->progress_us = clock_steady_us();
        return (size_t)result;
    }
    if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
        hang_up(connection, NULL);
    }
    return 0;
}

static size_t send_bytes(Connection *connection, const Request *request, size_t end) {
    const Request *next = request->next;
    bool has_more = connection->sent_pieces < request->piece_count ||
                    (next != NULL && next->is_finished && next->reply.size > 0);
    size_t sent = transferred(
        connection, send(connection->descriptor, request->reply.data + connection->sent_bytes,
                         end - connection->sent_bytes, MSG_NOSIGNAL | (has_more ? MSG_MORE : 0)));
    connection->sent_bytes += sent;
    return sent;
}

static size_t send_piece(Connection *connection, LogRange *range) {
    off_t position = (off_t)(range->position + connection->sent_piece_bytes);
    size_t sent =
        transferred(connection, sendfile(connection->descriptor, range->descriptor, &position,
                                         range->size_bytes - connection->sent_piece_bytes));
    connection->sent_piece_bytes += sent;
    if (connection->sent_piece_bytes == range->size_bytes) {
        connection->sent_piece_bytes = 0;
        connection->sent_pieces++;
    }
    return sent;
}

/* False if the rest has to wait for room in the socket. */
static bool send_reply(Connection *connection, Request *request) {
    while (connection->descriptor >= 0) {
        FilePiece *piece = connection->sent_pieces < request->piece_count
                               ? &request->pieces[connection->sent_pieces]
                               : NULL;
        size_t end = piece != NULL ? piece->splice.position : request->reply.size;
        if (piece == NULL && connection->sent_bytes == end) {
            break;
        }
        size_t sent = connection->sent_bytes < end ? send_bytes(connection, request, end)
                                                   : send_piece(connection, &piece->range);
        if (sent == 0) {
            return connection->descriptor < 0;
        }
    }
    return true;
}

static void send_replies(Connection *connection) {
    while (connection->first != NULL && connection->first->is_finished) {
        Request *request = connection->first;
        if (request->refusal != NULL) {
            hang_up(connection, request->refusal);
        }
        if (!send_reply(connection, request)) {
            if (connection->blocked_since_us == 0) {
                connection->blocked_since_us = connection->progress_us = clock_steady_us();
            }
            event_add(connection->writable, NULL);
            return;
        }
        connection->first = request->next;
        connection->started_count--;
        connection->started_bytes -= request->frame_bytes;
        connection->sent_bytes = connection->sent_pieces = connection->sent_piece_bytes = 0;
        connection->blocked_since_us = 0;
        release(connection, request);
    }
}

static bool budget_admits(const Connection *connection, size_t frame_bytes) {
    const Connections *all = connection->all;
    size_t needed_bytes = all->services->request_bytes + frame_bytes;
    if (connection->first == NULL && FRAME_PREFIX_BYTES + frame_bytes <= INPUT_BYTES) {
        return needed_bytes <= BUDGET_BYTES + RESERVE_BYTES;
    }
    return needed_bytes <= BUDGET_BYTES &&
           (TAILQ_EMPTY(&all->starved) || TAILQ_FIRST(&all->starved) == connection);
}

/* It takes its turn as any request, so that the replies before it still go out. */
static void refuse_frame(Connection *connection, size_t frame_bytes) {
    Request *request = request_new(connection->all->services, &connection->peer, MIN_FRAME_BYTES,
                                   connection->woken);
    request_refuse(request, arena_format(&request->arena,
                                         "a frame of %zu bytes is not within %d to %d (the "
                                         "listener speaks Kafka's protocol, without TLS)",
                                         frame_bytes, MIN_FRAME_BYTES, REQUEST_MAX_BYTES));
    connection->waiting = request;
}

/* Moves the next frame from the input into a request, once enough of it is there. */
static void begin_frame(Connection *connection) {
    size_t available = connection->input.size - connection->input_taken;
    if (available < FRAME_PREFIX_BYTES) {
        return;
    }
    const uint8_t *start = connection->input.data + connection->input_taken;
    size_t frame_bytes = frame_size(start);
    if (frame_bytes < MIN_FRAME_BYTES || frame_bytes > REQUEST_MAX_BYTES) {
        refuse_frame(connection, frame_bytes);
        return;
    }
    if (available < MIN_OF(FRAME_PREFIX_BYTES + frame_bytes, INPUT_BYTES)) {
        return;
    }
    set_starved(connection, !budget_admits(connection, frame_bytes));
    if (connection->is_starved) {
        return;
    }
    connection->incoming =
        request_new(connection->all->services, &connection->peer, frame_bytes, connection->woken);
    connection->incoming_filled = MIN_OF(available - FRAME_PREFIX_BYTES, frame_bytes);
    connection->incoming_since_us = connection->progress_us = clock_steady_us();
    memcpy(connection->incoming->frame, start + FRAME_PREFIX_BYTES, connection->incoming_filled);
    connection->input_taken += FRAME_PREFIX_BYTES + connection->incoming_filled;
    if (connection->input_taken == connection->input.size) {
        buffer_free(&connection->input);
        connection->input_taken = 0;
    }
}

static void take_request(Connection *connection) {
    if (connection->incoming == NULL) {
        begin_frame(connection);
    }
    if (connection->incoming != NULL &&
        connection->incoming_filled == connection->incoming->frame_bytes) {
        connection->waiting = connection->incoming;
        connection->incoming = NULL;
        dispatch_decode(connection->waiting);
        const char *client_id = connection->waiting->header.client_id;
        if (connection->peer.is_local && connection->client_id == NULL && client_id != NULL) {
            connection->client_id = string_copy(client_id);
        }
    }
}

static bool may_start(const Connection *connection, const Request *request) {
    return connection->first == NULL ||
           (request->header.api_key == API_PRODUCE && request->refusal == NULL &&
            connection->last->header.api_key == API_PRODUCE && connection->last->refusal == NULL &&
            connection->started_count < MAX_PIPELINE &&
            connection->started_bytes < MAX_PIPELINE_BYTES);
}

static bool start_next(Connection *connection) {
    if (connection->waiting == NULL) {
        take_request(connection);
    }
    Request *request = connection->waiting;
    if (request == NULL || !may_start(connection, request)) {
        return false;
    }
    connection->waiting = NULL;
    *(connection->first == NULL ? &connection->first : &connection->last->next) = request;
    connection->last = request;
    connection->started_count++;
    connection->started_bytes += request->frame_bytes;
    if (!request->is_finished) {
        dispatch_start(request);
    }
    return true;
}

/* Does all that can be done without waiting. Nothing else frees a connection. */
static void advance(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    Connection *connection = argument;
    do {
        send_replies(connection);
    } while (start_next(connection));
    bool is_draining = connection->all->is_draining;
    if (is_draining && connection->first == NULL) {
        hang_up(connection, NULL);
    }
    if (connection->descriptor < 0) {
        if (connection->first == NULL) {
            destroy(connection);
        }
    } else if (is_draining || connection->waiting != NULL || connection->is_starved) {
        event_del(connection->readable);
    } else {
        event_add(connection->readable, NULL);
    }
}

/* One read for each turn of the loop, so that no client can keep it to itself. */
static void receive(evutil_socket_t descriptor, short events, void *argument) {
    Connection *connection = argument;
    Request *incoming = connection->incoming;
    Buffer *input = &connection->input;
    if (incoming != NULL) {
        size_t filled = connection->incoming_filled;
        connection->incoming_filled +=
            transferred(connection, recv(descriptor, incoming->frame + filled,
                                         incoming->frame_bytes - filled, 0));
    } else if (!connection->all->is_draining) {
        if (connection->input_taken > 0) {
            input->size -= connection->input_taken;
            memmove(input->data, input->data + connection->input_taken, input->size);
            connection->input_taken = 0;
        }
        size_t room = INPUT_BYTES - input->size;
        size_t received =
            transferred(connection, recv(descriptor, buffer_reserve(input, room), room, 0));
        input->size += received;
    }
    advance(descriptor, events, connection);
}

static void close_if_stalled(Connection *connection, int64_t now_us) {
    const Connections *all = connection->all;
    int64_t quiet_us = now_us - connection->progress_us;
    bool is_short = !TAILQ_EMPTY(&all->starved);
    if (connection->blocked_since_us != 0) {
        bool is_in_the_way =
            all->is_draining || (is_short && connection->first->charged_bytes > INPUT_BYTES / 4);
        if (quiet_us > STALL_US ||
            (is_in_the_way && now_us - connection->blocked_since_us > HASTE_US)) {
            hang_up(connection, "it does not read its replies");
        }
    } else if (connection->incoming != NULL) {
        if (quiet_us > STALL_US ||
            (is_short && now_us - connection->incoming_since_us > HASTE_US)) {
            hang_up(connection, "it stalled in the middle of a request");
        }
    } else if (connection->first != NULL) {
        if (is_short && connection->first->header.api_key == API_FETCH) {
            hurry(connection);
        }
    } else if (!connection->is_starved && connection->input.size > 0 && quiet_us > STALL_US) {
        hang_up(connection, "it stalled in the middle of a request");
    } else if (!connection->peer.is_local && quiet_us > IDLE_US) {
        hang_up(connection, NULL);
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
    }
    wake_starved(all);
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

void connections_add(Connections *connections, int descriptor, const Peer *peer) {
    /* Varve's own commands get in however many clients there are. */
    if (!peer->is_local && connections->count >= connections->max_count) {
        warn_closed(connections, peer, "there are too many connections");
        close(descriptor);
        return;
    }
    struct event_base *loop = connections->services->loop;
    Connection *connection = memory_zeroed(1, sizeof *connection);
    connection->all = connections;
    connection->peer = *peer;
    connection->descriptor = descriptor;
    connection->progress_us = clock_steady_us();
    connection->readable = loop_event(loop, descriptor, EV_READ | EV_PERSIST, receive, connection);
    connection->writable = loop_event(loop, descriptor, EV_WRITE, advance, connection);
    connection->woken = loop_timer(loop, advance, connection);
    LIST_INSERT_HEAD(&connections->list, connection, link);
    connections->count++;
    event_add(connection->readable, NULL);
}

void connections_drain(Connections *connections) {
    connections->is_draining = true;
    Connection *connection;
    LIST_FOREACH (connection, &connections->list, link) {
        stop_reading(connection);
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
