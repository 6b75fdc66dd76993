/* The client's side of TLS, set up as librdkafka would set it up. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <openssl/ssl.h>

#include "base/status.h"

/* From the ssl.* settings. STATUS_USAGE names the one that cannot be used. Release `*context` with
 * SSL_CTX_free either way. */
MUST_CHECK Status kafka_tls_context(const rd_kafka_conf_t *conf, SSL_CTX **context, Error *error);
