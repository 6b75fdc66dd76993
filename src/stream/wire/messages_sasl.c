#include "stream/wire/messages_sasl.h"

/* clang-format off */
const WireLayout sasl_handshake_request_layout = WIRE_LAYOUT(SaslHandshakeRequest,
    WIRE_FIELD(SaslHandshakeRequest, mechanism));

const WireLayout sasl_handshake_response_layout = WIRE_LAYOUT(SaslHandshakeResponse,
    WIRE_FIELD(SaslHandshakeResponse, error_code),
    WIRE_LIST(SaslHandshakeResponse, mechanisms, mechanism_count, wire_string_layout));

const WireLayout sasl_authenticate_request_layout = WIRE_LAYOUT(SaslAuthenticateRequest,
    WIRE_FIELD(SaslAuthenticateRequest, token));

const WireLayout sasl_authenticate_response_layout = WIRE_LAYOUT(SaslAuthenticateResponse,
    WIRE_FIELD(SaslAuthenticateResponse, error_code),
    WIRE_FIELD(SaslAuthenticateResponse, error_message, .nullable = true),
    WIRE_FIELD(SaslAuthenticateResponse, token),
    WIRE_FIELD(SaslAuthenticateResponse, session_lifetime_ms, .since = 1));
/* clang-format on */
