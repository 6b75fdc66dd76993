/* The bytes of one connection, in TLS or plain, for the one thread that serves it. Every wait has
 * a deadline on the steady clock, and ends at once if another thread shuts the socket down. */
#pragma once

#include <openssl/ssl.h>

#include "base/buffer.h"
#include "base/clock.h"

/* No wait for the other side is longer, whatever its deadline. */
#define CHANNEL_PATIENCE_US (10 * US_PER_SECOND)

/* Set the first two. With `tls`, every byte passes through it, the handshake first. */
typedef struct {
    int descriptor; /* non-blocking; the caller closes it */
    SSL *tls;
    bool has_failed;
    Buffer input;
    size_t taken_bytes; /* of `input` */
} Channel;

/* What has arrived and is not yet taken. Valid until the next channel_receive. */
Slice http_channel_input(const Channel *channel);
void http_channel_take(Channel *channel, size_t size_bytes);
/* Adds a few kilobytes at most. False at the end, on a failure, or if the time ran out. */
bool http_channel_receive(Channel *channel, int64_t deadline_us);
bool http_channel_send(Channel *channel, Slice bytes, int64_t deadline_us);
/* Does not wait. */
bool http_channel_peer_has_left(const Channel *channel);
/* Frees it, having first let a client that is still sending read what it was told. */
void http_channel_end(Channel *channel);
