/* A connection's bytes, in plain text or through TLS. No call waits. A channel that begins with TLS
 * carries nothing else. */
#pragma once

#include <openssl/ssl.h>
#include <sys/types.h>

#include "base/slice.h"

typedef struct {
    int descriptor;      /* -1 once closed */
    SSL *tls;            /* or NULL */
    int64_t progress_us; /* when a byte last moved */
    bool has_ended;      /* nothing more can move: close it */
    const char *failure; /* why, if that was TLS's doing */
    bool has_shaken_hands;
    bool needs_room; /* TLS has something to write before it can read on */
} Channel;

/* Takes over a non-blocking socket, and `tls` unless it is NULL. */
void channel_open(Channel *channel, int descriptor, SSL *tls);
void channel_close(Channel *channel);
/* The same, but gives the socket back open. */
int channel_release(Channel *channel);

bool channel_is_shaking_hands(const Channel *channel);
/* Takes the handshake as far as it will go. */
void channel_shake_hands(Channel *channel);

/* Gives the bytes that came. */
size_t channel_receive(Channel *channel, uint8_t *into, size_t room_bytes);
/* Whether there is something to receive that the socket will not announce. */
bool channel_has_buffered(const Channel *channel);

/* These give the bytes that went. After a short count, the next call must begin with those that
 * were left. `has_more` lets them wait for the next call's, to share a packet. */
size_t channel_send(Channel *channel, Slice bytes, bool has_more);
/* The range should be in the page cache, or this waits for the disk. */
size_t channel_send_file(Channel *channel, int file, off_t position, size_t size_bytes);
