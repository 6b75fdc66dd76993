#include "app/http/peer.h"

#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#define STEP_BYTES (16 * KIB)
#define LINGER_US (5 * US_PER_SECOND)

static bool wait_for(int descriptor, int events, int64_t deadline_us) {
    int64_t wait_us = MIN_OF(deadline_us - clock_steady_us(), PEER_PATIENCE_US);
    struct pollfd watched = {.fd = descriptor, .events = (short)events};
    return wait_us > 0 && poll(&watched, 1, (int)(wait_us / US_PER_MS) + 1) != 0;
}

Slice peer_input(const Peer *peer) {
    return peer->input.data == NULL ? slice_of_string("")
                                    : slice_of(peer->input.data + peer->taken_bytes,
                                               peer->input.size - peer->taken_bytes);
}

void peer_take(Peer *peer, size_t size_bytes) {
    peer->taken_bytes += size_bytes;
}

bool peer_receive(Peer *peer, int64_t deadline_us) {
    Channel *channel = &peer->channel;
    Buffer *input = &peer->input;
    if (peer->taken_bytes > 0) {
        input->size -= peer->taken_bytes;
        memmove(input->data, input->data + peer->taken_bytes, input->size);
        peer->taken_bytes = 0;
    }
    uint8_t *room = buffer_reserve(input, STEP_BYTES);
    size_t size_bytes = 0;
    ERR_clear_error(); /* S3's and PostgreSQL's clients use this thread's queue too */
    while (!channel->has_ended && clock_steady_us() < deadline_us &&
           (size_bytes = channel_receive(channel, room, STEP_BYTES)) == 0 && !channel->has_ended &&
           wait_for(channel->descriptor, channel->needs_room ? POLLOUT : POLLIN, deadline_us)) {
    }
    /* A client that has stopped sending may still read. */
    channel->has_ended = channel->failure != NULL;
    input->size += size_bytes;
    return size_bytes > 0;
}

bool peer_send(Peer *peer, Slice bytes, int64_t deadline_us) {
    Channel *channel = &peer->channel;
    ERR_clear_error();
    while (bytes.size > 0 && !channel->has_ended) {
        size_t sent = channel_send(channel, bytes, false);
        bytes = slice_of(bytes.data + sent, bytes.size - sent);
        if (sent == 0 && !channel->has_ended) {
            channel->has_ended = !wait_for(channel->descriptor, POLLOUT, deadline_us);
        }
    }
    return !channel->has_ended;
}

bool peer_has_left(const Peer *peer) {
    return poll(&(struct pollfd){.fd = peer->channel.descriptor, .events = POLLRDHUP}, 1, 0) > 0;
}

/* Closing a socket with unread bytes resets it, which can take the reply from the client. */
static void linger(int descriptor, uint8_t *room) {
    int64_t deadline_us = clock_steady_us() + LINGER_US;
    shutdown(descriptor, SHUT_WR);
    while (wait_for(descriptor, POLLIN, deadline_us) && recv(descriptor, room, STEP_BYTES, 0) > 0) {
    }
}

void peer_end(Peer *peer) {
    bool has_failed = peer->channel.has_ended;
    int descriptor = channel_release(&peer->channel);
    if (!has_failed) {
        linger(descriptor, buffer_reserve(&peer->input, STEP_BYTES));
    }
    buffer_free(&peer->input);
}
