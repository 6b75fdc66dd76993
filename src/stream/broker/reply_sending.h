/* Sends a reply, with its pieces of segment files, as far as the socket has room. */
#pragma once

#include "base/channel.h"
#include "stream/broker/request.h"

/* Zeroed between replies. */
typedef struct {
    size_t sent_bytes;
    size_t sent_pieces;
    size_t sent_piece_bytes;
} ReplyProgress;

/* False if the rest has to wait for room in the socket: call again with the same request. */
bool reply_send(Channel *channel, const Request *request, ReplyProgress *progress);
