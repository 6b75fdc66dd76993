/* A producer's settings: Varve's defaults, the stream's and the caller's on top, and what follows.
 */
#pragma once

#include "stream/client/kafka_client.h"
#include "stream/client/producer.h"

/* What the producer has to know of them. */
typedef struct {
    int64_t acks; /* ACKS_ALL, ACKS_NONE or ACKS_LEADER */
    int64_t max_batch_bytes;
    int64_t patience_us; /* how long it waits while no record has an outcome; 0: for ever */
    bool uses_transactions;
    bool is_plain; /* acks=all with idempotence, and nothing that only librdkafka can do */
} ProducerTerms;

MUST_CHECK Status producer_settings_apply(rd_kafka_conf_t *conf, const Stream *stream,
                                          const ProducerOptions *options,
                                          int64_t topic_max_batch_bytes, ProducerTerms *terms,
                                          Error *error);
