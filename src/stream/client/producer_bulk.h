/* An idempotent producer for the embedded log that writes each record once, into its batch, and
 * keeps enough batches in flight for one sync to cover megabytes. producer.c does its waiting.
 *
 * It sends its queue in order and, once all has been answered, sends again what was not stored. The
 * log takes a producer's batches only in sequence, but recognises only the last five when they come
 * again. Older ones are out of order, and are known to be stored because a later one is. */
#pragma once

#include "stream/client/producer.h"

typedef struct BulkProducer BulkProducer;

/* Outcomes are added to `totals`. */
BulkProducer *bulk_producer_new(Stream *stream, const ProducerOptions *options,
                                int32_t partition_count, size_t max_batch_bytes,
                                ProducerTotals *totals);
/* Takes NULL. */
void bulk_producer_free(BulkProducer *bulk);

void bulk_producer_allow_compression(BulkProducer *bulk, bool is_allowed);
/* Returns whether that has queued a batch. The record must fit one, and its partition exist. */
bool bulk_producer_add(BulkProducer *bulk, const OutgoingRecord *record);
/* Queues the batches that are not full yet. */
void bulk_producer_queue_all(BulkProducer *bulk);

/* Sends what it can, and takes the replies, waiting up to `wait_ms` for the first. */
MUST_CHECK Status bulk_producer_poll(BulkProducer *bulk, int wait_ms, Error *error);
/* The records in queued batches that have no outcome. */
int64_t bulk_producer_queued_records(const BulkProducer *bulk);
/* Whether to go on adding, and not to poll. */
bool bulk_producer_has_room(const BulkProducer *bulk);
/* Counts every record without an outcome as failed or unconfirmed. Only freeing may follow. */
void bulk_producer_give_up(BulkProducer *bulk);
