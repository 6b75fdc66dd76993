/* Carries librdkafka's connections over links that the driver has secured and signed in, so that
 * TLS and SASL have one implementation. librdkafka 2.0's own would not do: Kafka 4 refuses its
 * SCRAM, it leaves out a key store's chain, and Debian's build fetches no tokens. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "stream/client/kafka_settings.h"

typedef struct KafkaRelays KafkaRelays;

NEVER_NULL KafkaRelays *kafka_relays_new(const KafkaSettings *settings);
/* Waits for the connections to end, so destroy the clients first. Takes NULL. */
void kafka_relays_free(KafkaRelays *relays);
/* Has the client speak in plain to a thread for each of its connections. Uses the opaque. */
void kafka_relays_serve(KafkaRelays *relays, rd_kafka_conf_t *conf);
