/* A client, for the one thread that serves its connection. Every wait has a deadline on the steady
 * clock, and ends at once if another thread shuts the socket down. */
#pragma once

#include "base/buffer.h"
#include "base/channel.h"
#include "base/clock.h"

/* No wait for the other side is longer, whatever its deadline. */
#define PEER_PATIENCE_US (10 * US_PER_SECOND)

/* Open the channel of a zeroed one. */
typedef struct {
    Channel channel;
    Buffer input;
    size_t taken_bytes; /* of `input` */
} Peer;

/* What has arrived and is not yet taken. Valid until the next peer_receive. */
Slice peer_input(const Peer *peer);
void peer_take(Peer *peer, size_t size_bytes);
/* Adds a few kilobytes at most. False at the end, on a failure, or if the time ran out. */
bool peer_receive(Peer *peer, int64_t deadline_us);
bool peer_send(Peer *peer, Slice bytes, int64_t deadline_us);
/* Does not wait. */
bool peer_has_left(const Peer *peer);
/* Frees it, having first let a client that is still sending read what it was told. The caller
 * closes the socket. */
void peer_end(Peer *peer);
