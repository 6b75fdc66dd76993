#include "stream/broker/connection.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/broker/dispatch.h"
#include "stream/broker/login.h"
#include "stream/broker/loop.h"

enum {
    BUDGET_BYTES = 256 << 20,
    /* On top of the budget, for lone small requests: heartbeats go on while producers wait. */
    RESERVE_BYTES = 64 << 20,
    MIN_FRAME_BYTES = 10,
    MAX_PIPELINE = 1024,
    MAX_PIPELINE_BYTES = 16 << 20,
};

void connections_warn_closed(Connections *all, const Peer *peer, const char *reason) {
    if (all->warnings_left > 0) {
        all->warnings_left--;
        logging_write(LOG_LEVEL_WARNING, "broker", "closed the connection from %s: %s",
                      peer->address, reason);
    }
}

void connections_wake_starved(const Connections *all) {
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
        connections_wake_starved(all);
    }
    connection->is_starved = is_starved;
}

static void release(const Connection *connection, Request *request) {
    request_free(request);
    connections_wake_starved(connection->all);
}

/* Only a request that runs alone can be waiting for something, so only the first. */
void connection_hurry(Connection *connection) {
    if (connection->first != NULL && connection->first->hurry != NULL) {
        connection->first->hurry(connection->first);
    }
}

void connection_stop_reading(Connection *connection) {
    release(connection, connection->incoming);
    release(connection, connection->waiting);
    connection->incoming = connection->waiting = NULL;
    buffer_free(&connection->input);
    connection->input_taken = 0;
    set_starved(connection, false);
    connection_hurry(connection);
    event_active(connection->woken, 0, 0);
}

void connection_hang_up(Connection *connection, const char *reason) {
    if (connection->channel.descriptor < 0) {
        return;
    }
    /* A client need not wait to hear that its login has failed. */
    if (reason == NULL && connection->first != NULL) {
        reason = connection->first->refusal;
    }
    if (reason != NULL) {
        connections_warn_closed(connection->all, &connection->peer, reason);
    }
    event_del(connection->readable);
    event_del(connection->writable);
    event_del(connection->resumed);
    channel_close(&connection->channel);
    lobby_leave(&connection->all->lobby, &connection->guest);
    connection_stop_reading(connection);
}

static void destroy(Connection *connection) {
    Connections *all = connection->all;
    LIST_REMOVE(connection, link);
    event_free(connection->readable);
    event_free(connection->writable);
    event_free(connection->woken);
    event_free(connection->resumed);
    login_free(connection->peer.login);
    free(connection->client_id);
    free(connection);
    if (--all->count == 0 && all->is_draining) {
        event_base_loopbreak(all->services->loop);
    }
}

static void hang_up_if_ended(Connection *connection) {
    const Channel *channel = &connection->channel;
    if (channel->has_ended && channel->failure != NULL) {
        char reason[256];
        (void)snprintf(reason, sizeof reason, "TLS failed: %s%s", channel->failure,
                       channel_is_shaking_hands(channel)
                           ? " (clients must use TLS and trust the listener's certificate)"
                           : "");
        connection_hang_up(connection, reason);
    } else if (channel->has_ended) {
        connection_hang_up(connection, NULL);
    }
}

static void send_replies(Connection *connection) {
    while (connection->first != NULL && connection->first->is_finished) {
        Request *request = connection->first;
        if (!reply_send(&connection->channel, request, &connection->reply_progress)) {
            if (connection->blocked_since_us == 0) {
                connection->blocked_since_us = connection->channel.progress_us = clock_steady_us();
            }
            event_add(connection->writable, NULL);
            return;
        }
        if (request->refusal != NULL) {
            connection_hang_up(connection, request->refusal);
        }
        hang_up_if_ended(connection);
        connection->first = request->next;
        connection->started_count--;
        connection->started_bytes -= request->frame_bytes;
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
static void refuse_frame(Connection *connection, size_t frame_bytes, size_t max_bytes) {
    Request *request = request_new(connection->all->services, &connection->peer, MIN_FRAME_BYTES,
                                   connection->woken);
    request_refuse(request,
                   arena_format(&request->arena,
                                "a frame of %zu bytes is not within %d to %zu (the listener speaks "
                                "Kafka's protocol, %s TLS%s)",
                                frame_bytes, MIN_FRAME_BYTES, max_bytes,
                                connection->channel.tls != NULL ? "with" : "without",
                                login_is_complete(connection->peer.login) ? "" : ", after SASL"));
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
    const Login *login = connection->peer.login;
    size_t max_bytes = login_is_complete(login) ? REQUEST_MAX_BYTES : LOGIN_MAX_FRAME_BYTES;
    if (frame_bytes > max_bytes || (frame_bytes < MIN_FRAME_BYTES && !login_expects_token(login))) {
        refuse_frame(connection, frame_bytes, max_bytes);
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
    connection->incoming_since_us = connection->channel.progress_us = clock_steady_us();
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

static void await_input(Connection *connection) {
    if (connection->channel.needs_room) {
        event_del(connection->readable);
        event_add(connection->writable, NULL);
    } else if (channel_has_buffered(&connection->channel)) {
        event_active(connection->resumed, 0, 0);
    } else if (!evtimer_pending(connection->resumed, NULL)) {
        event_add(connection->readable, NULL);
    }
}

/* Does all that can be done without waiting. Nothing else frees a connection. */
static void advance(evutil_socket_t descriptor, short events, void *argument) {
    (void)descriptor, (void)events;
    Connection *connection = argument;
    do {
        send_replies(connection);
    } while (start_next(connection));
    log_wake_writers(&connection->all->services->idle_writers);
    if (!channel_is_shaking_hands(&connection->channel) &&
        login_is_complete(connection->peer.login)) {
        lobby_leave(&connection->all->lobby, &connection->guest);
    }
    bool is_draining = connection->all->is_draining;
    if (is_draining && connection->first == NULL) {
        connection_hang_up(connection, NULL);
    }
    if (connection->channel.descriptor < 0) {
        if (connection->first == NULL) {
            destroy(connection);
        }
    } else if (is_draining || connection->waiting != NULL || connection->is_starved) {
        event_del(connection->readable);
        event_del(connection->resumed);
    } else {
        await_input(connection);
    }
}

static void shake_hands(Connection *connection) {
    Lobby *lobby = &connection->all->lobby;
    int32_t delay_ms = lobby_handshake_delay_ms(lobby);
    if (delay_ms > 0) {
        connection->channel.needs_room = false;
        event_del(connection->readable);
        loop_timer_set(connection->resumed, delay_ms);
        return;
    }
    int64_t started_us = clock_steady_us();
    channel_shake_hands(&connection->channel);
    lobby_count_handshake(lobby, started_us);
}

/* One read for each turn of the loop, so that no client can keep it to itself. */
static void receive(evutil_socket_t descriptor, short events, void *argument) {
    Connection *connection = argument;
    Request *incoming = connection->incoming;
    Buffer *input = &connection->input;
    Channel *channel = &connection->channel;
    if (channel_is_shaking_hands(channel)) {
        shake_hands(connection);
    } else if (incoming != NULL) {
        size_t filled = connection->incoming_filled;
        connection->incoming_filled +=
            channel_receive(channel, incoming->frame + filled, incoming->frame_bytes - filled);
    } else if (!connection->all->is_draining) {
        if (connection->input_taken > 0) {
            input->size -= connection->input_taken;
            memmove(input->data, input->data + connection->input_taken, input->size);
            connection->input_taken = 0;
        }
        size_t room = INPUT_BYTES - input->size;
        size_t received = channel_receive(channel, buffer_reserve(input, room), room);
        input->size += received;
    }
    hang_up_if_ended(connection);
    advance(descriptor, events, connection);
}

static void use_room(evutil_socket_t descriptor, short events, void *argument) {
    Connection *connection = argument;
    bool may_read = connection->waiting == NULL && !connection->is_starved;
    (connection->channel.needs_room && may_read ? receive : advance)(descriptor, events, argument);
}

void connection_open(Connections *all, int descriptor, const Peer *peer) {
    struct event_base *loop = all->services->loop;
    Connection *connection = memory_zeroed(1, sizeof *connection);
    connection->all = all;
    connection->peer = *peer;
    Gate *gate = peer->is_local ? NULL : all->services->options.gate;
    GatePolicy policy = gate_policy(gate);
    channel_open(&connection->channel, descriptor, policy.has_tls ? gate_new_tls(gate) : NULL);
    connection->peer.login = policy.has_users ? login_new(gate) : NULL;
    if (policy.has_tls || policy.has_users) {
        lobby_enter(&all->lobby, &connection->guest, connection);
    }
    connection->resumed = loop_timer(loop, receive, connection);
    connection->readable = loop_event(loop, descriptor, EV_READ | EV_PERSIST, receive, connection);
    connection->writable = loop_event(loop, descriptor, EV_WRITE, use_room, connection);
    connection->woken = loop_timer(loop, advance, connection);
    LIST_INSERT_HEAD(&all->list, connection, link);
    all->count++;
    event_add(connection->readable, NULL);
}
