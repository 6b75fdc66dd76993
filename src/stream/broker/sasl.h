/* The server's side of SASL's PLAIN (RFC 4616) and SCRAM (RFC 5802), apart from how their tokens
 * travel. Neither shows whether a name is that of a user. */
#pragma once

#include "stream/broker/gate.h"

typedef enum {
    SASL_PLAIN,
    SASL_SCRAM_SHA_256,
    SASL_SCRAM_SHA_512,
    SASL_MECHANISM_COUNT
} SaslMechanism;

extern const char *const sasl_mechanism_names[SASL_MECHANISM_COUNT];

/* Zero it, and set the first two. */
typedef struct {
    Gate *gate;
    SaslMechanism mechanism;
    Buffer user; /* as the client gave it */
    Account account;

    /* SCRAM's, once it has been answered for the first time. */
    Buffer transcript;
    Buffer binding; /* what the client must repeat */
    Buffer nonce;
    size_t client_nonce_bytes;
} SaslExchange;

typedef enum { SASL_GOES_ON, SASL_ACCEPTED, SASL_DENIED, SASL_MALFORMED } SaslOutcome;

/* Takes the client's next token. The reply is of use after the first two outcomes only. */
SaslOutcome sasl_step(SaslExchange *exchange, Slice token, Buffer *reply);
void sasl_exchange_free(SaslExchange *exchange);
