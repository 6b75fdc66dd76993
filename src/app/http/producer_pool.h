/* Keeps a few producers between requests, as starting one costs far more than a small request. */
#pragma once

#include "stream/client/producer.h"

typedef struct ProducerPool ProducerPool;

ProducerPool *producer_pool_new(void);
/* Closes those that it holds, which must happen before their stream is closed. */
void producer_pool_empty(ProducerPool *pool);
void producer_pool_free(ProducerPool *pool);

typedef struct {
    StreamProducer *producer;
    ProducerTotals totals; /* as of its last flush */
    char *purpose;
    int64_t opened_us;
} PooledProducer;

/* One with these options for the topic as it is now, which is the caller's alone. */
MUST_CHECK Status producer_pool_take(ProducerPool *pool, Stream *stream, const TopicState *topic,
                                     const ProducerOptions *options, PooledProducer *pooled,
                                     Error *error);
/* Closes it unless it `is_sound`: flushed, and without a failure. */
void producer_pool_give_back(ProducerPool *pool, PooledProducer pooled, bool is_sound);
