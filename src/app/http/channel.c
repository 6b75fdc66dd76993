#include "app/http/channel.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#define STEP_BYTES (16 * KIB)
#define LINGER_US (5 * US_PER_SECOND)

/* How far one attempt got: it moved bytes, or must wait for `events`, or with neither failed. */
typedef struct {
    size_t size_bytes;
    int events;
} Step;

static bool wait_for(const Channel *channel, int events, int64_t deadline_us) {
    int64_t wait_us = MIN_OF(deadline_us - clock_steady_us(), CHANNEL_PATIENCE_US);
    struct pollfd watched = {.fd = channel->descriptor, .events = (short)events};
    return wait_us > 0 && poll(&watched, 1, (int)(wait_us / US_PER_MS) + 1) != 0;
}

static Step plain_step(ssize_t result, int events) {
    return result >= 0 ? (Step){.size_bytes = (size_t)result}
                       : (Step){.events = errno == EAGAIN || errno == EINTR ? events : 0};
}

static Step tls_step(Channel *channel, int result) {
    if (result > 0) {
        return (Step){.size_bytes = (size_t)result};
    }
    int code = SSL_get_error(channel->tls, result);
    ERR_clear_error();
    int events = code == SSL_ERROR_WANT_READ ? POLLIN : code == SSL_ERROR_WANT_WRITE ? POLLOUT : 0;
    channel->has_failed |= events == 0 && code != SSL_ERROR_ZERO_RETURN;
    return (Step){.events = events};
}

Slice http_channel_input(const Channel *channel) {
    return channel->input.data == NULL ? slice_of_string("")
                                       : slice_of(channel->input.data + channel->taken_bytes,
                                                  channel->input.size - channel->taken_bytes);
}

void http_channel_take(Channel *channel, size_t size_bytes) {
    channel->taken_bytes += size_bytes;
}

bool http_channel_receive(Channel *channel, int64_t deadline_us) {
    Buffer *input = &channel->input;
    if (channel->taken_bytes > 0) {
        input->size -= channel->taken_bytes;
        memmove(input->data, input->data + channel->taken_bytes, input->size);
        channel->taken_bytes = 0;
    }
    uint8_t *room = buffer_reserve(input, STEP_BYTES);
    Step step = {0};
    while (!channel->has_failed && clock_steady_us() < deadline_us) {
        ERR_clear_error();
        step = channel->tls != NULL
                   ? tls_step(channel, SSL_read(channel->tls, room, (int)STEP_BYTES))
                   : plain_step(recv(channel->descriptor, room, STEP_BYTES, 0), POLLIN);
        if (step.events == 0 || !wait_for(channel, step.events, deadline_us)) {
            break;
        }
    }
    input->size += step.size_bytes;
    return step.size_bytes > 0;
}

bool http_channel_send(Channel *channel, Slice bytes, int64_t deadline_us) {
    while (bytes.size > 0 && !channel->has_failed) {
        ERR_clear_error();
        Step step =
            channel->tls != NULL
                ? tls_step(channel,
                           SSL_write(channel->tls, bytes.data, (int)MIN_OF(bytes.size, STEP_BYTES)))
                : plain_step(send(channel->descriptor, bytes.data, bytes.size, MSG_NOSIGNAL),
                             POLLOUT);
        bytes = slice_of(bytes.data + step.size_bytes, bytes.size - step.size_bytes);
        channel->has_failed |= step.size_bytes == 0 &&
                               (step.events == 0 || !wait_for(channel, step.events, deadline_us));
    }
    return !channel->has_failed;
}

bool http_channel_peer_has_left(const Channel *channel) {
    return poll(&(struct pollfd){.fd = channel->descriptor, .events = POLLRDHUP}, 1, 0) > 0;
}

/* Closing a socket with unread bytes resets it, which can take the reply from the client. */
static void linger(Channel *channel) {
    int64_t deadline_us = clock_steady_us() + LINGER_US;
    uint8_t *room = buffer_reserve(&channel->input, STEP_BYTES);
    shutdown(channel->descriptor, SHUT_WR);
    while (wait_for(channel, POLLIN, deadline_us) &&
           recv(channel->descriptor, room, STEP_BYTES, 0) > 0) {
    }
}

void http_channel_end(Channel *channel) {
    if (channel->tls != NULL && !channel->has_failed) {
        SSL_shutdown(channel->tls);
    }
    SSL_free(channel->tls);
    if (!channel->has_failed) {
        linger(channel);
    }
    buffer_free(&channel->input);
}
