/* One request and its reply on a connection. The body is not read until it is asked for, so a
 * request that is refused costs no more than its head. */
#pragma once

#include "app/http/message.h"
#include "app/http/peer.h"

/* Set `peer`. */
typedef struct {
    Peer *peer;
    Arena arena;
    HttpRequest request;
    bool is_whole; /* nothing of the request is unread, so another can follow */
} Exchange;

/* False if no request comes. Otherwise `*refusal` is a reply, with a code that is not 0, for a
 * request that cannot be read. */
bool exchange_read_head(Exchange *exchange, HttpReply *refusal);
/* False, with the reply to give, if it is too large, malformed or cut short. */
bool exchange_read_body(Exchange *exchange, size_t max_bytes, Buffer *body, HttpReply *refusal);
/* Frees the reply and the exchange. Returns whether the connection can take another request. */
bool exchange_finish(Exchange *exchange, HttpReply reply);
