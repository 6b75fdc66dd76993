#include "base/channel.h"

#include <errno.h>
#include <openssl/err.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/tls.h"

enum { DECRYPTED_BYTES_PER_TURN = 256 << 10, FILE_COPY_BYTES = 64 << 10 };

void channel_open(Channel *channel, int descriptor, SSL *tls) {
    *channel = (Channel){.descriptor = descriptor, .tls = tls, .progress_us = clock_steady_us()};
    if (tls != NULL) {
        ASSERT(SSL_set_fd(tls, descriptor) == 1);
        SSL_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        SSL_set_accept_state(tls);
    }
}

int channel_release(Channel *channel) {
    int descriptor = channel->descriptor;
    if (channel->tls != NULL && SSL_is_init_finished(channel->tls) &&
        (!channel->has_ended || (channel->failure == NULL &&
                                 (SSL_get_shutdown(channel->tls) & SSL_RECEIVED_SHUTDOWN) != 0))) {
        (void)SSL_shutdown(channel->tls);
        ERR_clear_error();
    }
    SSL_free(channel->tls);
    *channel = (Channel){.descriptor = -1, .has_ended = true};
    return descriptor;
}

void channel_close(Channel *channel) {
    close(channel_release(channel));
}

/* Takes what a call on the socket returned, and gives the bytes that moved. */
static size_t transferred(Channel *channel, ssize_t result) {
    if (result > 0) {
        channel->progress_us = clock_steady_us();
        return (size_t)result;
    }
    channel->has_ended |= result == 0 || (errno != EAGAIN && errno != EINTR);
    return 0;
}

/* The same for a call on TLS. */
static size_t tls_transferred(Channel *channel, int result, bool is_reading) {
    if (result > 0) {
        return transferred(channel, result);
    }
    int outcome = SSL_get_error(channel->tls, result);
    if (outcome == SSL_ERROR_WANT_WRITE) {
        channel->needs_room |= is_reading;
    } else if (outcome != SSL_ERROR_WANT_READ || !is_reading) {
        const char *failure = tls_take_failure();
        channel->failure = outcome == SSL_ERROR_SSL ? failure : NULL;
        channel->has_ended = true;
    }
    return 0;
}

bool channel_is_shaking_hands(const Channel *channel) {
    /* The library's own test holds again whenever the keys are being renewed. */
    return channel->tls != NULL && !channel->has_shaken_hands;
}

void channel_shake_hands(Channel *channel) {
    channel->needs_room = false;
    channel->has_shaken_hands = tls_transferred(channel, SSL_do_handshake(channel->tls), true) > 0;
}

size_t channel_receive(Channel *channel, uint8_t *into, size_t room_bytes) {
    if (channel->tls == NULL) {
        return transferred(channel, recv(channel->descriptor, into, room_bytes, 0));
    }
    /* What is left of a record has a turn to itself. The next one then waits for the socket's
     * event, as other connections do. */
    size_t left_bytes = (size_t)SSL_pending(channel->tls);
    room_bytes = MIN_OF(room_bytes, left_bytes > 0 ? left_bytes : DECRYPTED_BYTES_PER_TURN);
    channel->needs_room = false;
    size_t total = 0;
    for (size_t count = 1; count > 0 && total < room_bytes; total += count) {
        count = tls_transferred(
            channel, SSL_read(channel->tls, into + total, (int)(room_bytes - total)), true);
    }
    /* Requests that came with the end, as those of acks=0 may, are still carried out. */
    if (total > 0 && channel->has_ended && channel->failure == NULL) {
        channel->has_ended = false;
        (void)shutdown(channel->descriptor, SHUT_RD);
    }
    return total;
}

bool channel_has_buffered(const Channel *channel) {
    return channel->tls != NULL && SSL_pending(channel->tls) > 0;
}

static size_t send_encrypted(Channel *channel, const uint8_t *bytes, size_t size) {
    size_t total = 0;
    for (size_t count = 1; count > 0 && total < size; total += count) {
        count = tls_transferred(channel,
                                SSL_write(channel->tls, bytes + total, (int)(size - total)), false);
    }
    return total;
}

size_t channel_send(Channel *channel, Slice bytes, bool has_more) {
    return channel->tls != NULL
               ? send_encrypted(channel, bytes.data, bytes.size)
               : transferred(channel, send(channel->descriptor, bytes.data, bytes.size,
                                           MSG_NOSIGNAL | (has_more ? MSG_MORE : 0)));
}

size_t channel_send_file(Channel *channel, int file, off_t position, size_t size_bytes) {
    if (channel->tls == NULL) {
        return transferred(channel, sendfile(channel->descriptor, file, &position, size_bytes));
    }
    uint8_t bytes[FILE_COPY_BYTES];
    size_bytes = MIN_OF(size_bytes, sizeof bytes);
    if (pread(file, bytes, size_bytes, position) != (ssize_t)size_bytes) {
        channel->has_ended = true;
        return 0;
    }
    return send_encrypted(channel, bytes, size_bytes);
}
