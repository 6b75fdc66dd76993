/* The `kafka:` settings, which are librdkafka's, as the driver's own connections need them. */
#pragma once

#include <openssl/ssl.h>

#include "stream/client/kafka_token.h"

typedef struct {
    char host[256];
    int32_t port;
} BrokerAddress;

typedef enum {
    MECHANISM_NONE,
    MECHANISM_PLAIN,
    MECHANISM_SCRAM_SHA_256,
    MECHANISM_SCRAM_SHA_512,
    MECHANISM_OAUTHBEARER,
} KafkaMechanism;

typedef struct {
    Arena arena;
    Properties given; /* without those that librdkafka is not to see */
    const BrokerAddress *seeds;
    size_t seed_count;
    const char *client_id;
    const char *protocol; /* security.protocol, for messages */

    int address_family;
    bool keeps_alive;
    int send_buffer_bytes; /* 0: the system's */
    int receive_buffer_bytes;
    int64_t connect_timeout_us;
    int64_t silence_timeout_us;
    size_t response_max_bytes;

    SSL_CTX *tls; /* or NULL */
    bool checks_host_name;
    KafkaMechanism mechanism;
    const char *mechanism_name;
    const char *user;
    const char *password;
    TokenSource *tokens; /* or NULL */

    const char *rack; /* "" if none */
    int32_t fetch_wait_ms;
    int32_t fetch_min_bytes;
    int32_t fetch_max_bytes;
    int32_t partition_fetch_max_bytes;
} KafkaSettings;

/* STATUS_USAGE, naming the setting, for one that is wrong or that Varve cannot honour. Free
 * `settings` either way. */
MUST_CHECK Status kafka_settings_read(Properties given, KafkaSettings *settings, Error *error);
void kafka_settings_free(KafkaSettings *settings);
