/* The server's side of TLS, as both listeners offer it: version 1.2 or later, with forward secrecy
 * and without renegotiation. */
#pragma once

#include <openssl/ssl.h>

#include "base/status.h"

/* Both files are PEM, and may be the same one. The first has the server's certificate and then its
 * chain. Whatever is wrong with them is STATUS_USAGE; an expired certificate is only warned of.
 * Release with SSL_CTX_free: connections keep the context that they began with alive. */
MUST_CHECK Status tls_server_context(const char *certificate_path, const char *key_path,
                                     SSL_CTX **context, Error *error);

/* Why this thread's last OpenSSL call failed, in static text. Empties the thread's error queue. */
const char *tls_take_failure(void);
