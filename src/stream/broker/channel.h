/* A connection's bytes, in plain text or through TLS. No call waits. A channel that begins with TLS
 * carries nothing else. */
#pragma once

#include "stream/broker/request.h"

typedef struct {
    int descriptor;      /* -1 once closed */
    SSL *tls;            /* or NULL */
    int64_t progress_us; /* when a byte last moved */
    bool has_ended;      /* nothing more can move: close it */
    const char *failure; /* why, if that was TLS's doing */
    bool has_shaken_hands;
    bool needs_room; /* TLS has something to write before it can read on */

    size_t sent_bytes; /* of the reply under way */
    size_t sent_pieces;
    size_t sent_piece_bytes;
} Channel;

/* Takes over a non-blocking socket, and `tls` unless it is NULL. */
void channel_open(Channel *channel, int descriptor, SSL *tls);
void channel_close(Channel *channel);

bool channel_is_shaking_hands(const Channel *channel);
/* Takes the handshake as far as it will go. */
void channel_shake_hands(Channel *channel);

/* Gives the bytes that came. */
size_t channel_receive(Channel *channel, uint8_t *into, size_t room_bytes);
/* Whether there is something to receive that the socket will not announce. */
bool channel_has_buffered(const Channel *channel);

/* False if the rest has to wait for room in the socket: call again with the same request. */
bool channel_send_reply(Channel *channel, const Request *request);
