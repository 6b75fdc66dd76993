/* What a partition remembers of idempotent producers, so that a batch sent twice is kept once and
 * batches keep their order. No I/O. */
#pragma once

#include "stream/wire/record_batch.h"

enum { PRODUCER_RECENT_BATCHES = 5, PRODUCERS_MAX = 4096, PRODUCER_EXPIRY_MS = 24 * 3600 * 1000 };

typedef struct {
    int64_t base_sequence;
    int64_t record_count;
    int64_t base_offset;
} RecentBatch;

typedef struct {
    int64_t id;
    int64_t epoch;
    int64_t next_sequence;
    int64_t last_arrival_ms;
    int64_t recent_count;
    RecentBatch recent[PRODUCER_RECENT_BATCHES]; /* newest first */
} Producer;

/* A producer that is expected to send `batch` next. */
Producer producer_first_seen(const BatchHeader *batch, int64_t now_ms);

typedef enum {
    SEQUENCE_NEXT,
    SEQUENCE_REPEATED,
    SEQUENCE_OUT_OF_ORDER,
    SEQUENCE_STALE_EPOCH
} SequenceVerdict;

/* Sets `*base_offset` for a repeated batch. */
SequenceVerdict producer_judge(const Producer *producer, const BatchHeader *batch,
                               int64_t *base_offset);
void producer_advance(Producer *producer, const BatchHeader *batch, int64_t now_ms);

/* A zeroed table is empty. */
typedef struct {
    Producer *items; /* by id */
    size_t count;
    size_t capacity;
} ProducerTable;

ProducerTable producers_copy(const ProducerTable *table);
void producers_free(ProducerTable *table);
/* NULL if unknown; valid until the table changes. */
const Producer *producers_find(const ProducerTable *table, int64_t id);
/* Adding a producer forgets those that have expired, and in a full table the longest idle. */
void producers_put(ProducerTable *table, const Producer *producer);
