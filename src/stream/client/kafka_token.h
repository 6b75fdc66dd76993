/* Bearer tokens for OAUTHBEARER. Threads may share a source. */
#pragma once

#include "base/buffer.h"
#include "stream/client/stream.h"

typedef struct TokenSource TokenSource;

/* Whether the setting is read here, and is to be kept from librdkafka, whose Debian build refuses
 * it. */
bool token_source_takes(const char *name);
/* The strings of `given` must outlast it. STATUS_USAGE names what is missing. */
MUST_CHECK Status token_source_new(Properties given, TokenSource **source, Error *error);
/* Takes NULL. */
void token_source_free(TokenSource *source);

/* The client's id or the principal, for messages. */
const char *token_source_subject(const TokenSource *source);
/* Appends the client's first message of RFC 7628, with a token that is renewed if need be. */
MUST_CHECK Status token_source_greet(TokenSource *source, Buffer *message, Error *error);
