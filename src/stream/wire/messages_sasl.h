/* Authentication. After a SaslHandshake of version 0 the mechanism's tokens travel as bare frames;
 * after version 1 they travel in SaslAuthenticate. */
#pragma once

#include "stream/wire/codec.h"

typedef struct {
    const char *mechanism;
} SaslHandshakeRequest;

typedef struct {
    int16_t error_code;
    const char **mechanisms;
    size_t mechanism_count;
} SaslHandshakeResponse;

typedef struct {
    Slice token;
} SaslAuthenticateRequest;

typedef struct {
    int16_t error_code;
    const char *error_message;
    Slice token;
    int64_t session_lifetime_ms; /* 0: for ever */
} SaslAuthenticateResponse;

extern const WireLayout sasl_handshake_request_layout, sasl_handshake_response_layout,
    sasl_authenticate_request_layout, sasl_authenticate_response_layout;
