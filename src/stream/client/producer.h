/* Writing records to a topic. */
#pragma once

#include "stream/client/stream.h"

typedef struct StreamProducer StreamProducer;

typedef struct {
    const char *topic; /* it must exist */
    /* librdkafka's; of two with one name the later wins. The defaults are acks=all, Java's
     * partitioner and, unless another setting rules it out, idempotence. */
    Properties settings;
    /* Stop at the first record that fails, so that each partition holds an unbroken beginning of
     * what was sent to it. Needs idempotence: STATUS_USAGE if the settings rule that out. */
    bool is_gapless;
    /* May be NULL. Asked once a wait has lasted a second; true stops the producer. */
    bool (*is_cancelled)(void);
    /* May be NULL. By this a later process can wait for a gapless producer with
     * stream_check_settled. Where there are transactions, each flush then commits one. */
    const char *name;
    /* Records come without pause, so one may wait until its batch is full or flushed. With the
     * embedded log, and no setting but the time-out, they then go by producer_bulk.h. */
    bool is_bulk;
} ProducerOptions;

MUST_CHECK Status stream_producer_open(Stream *stream, const ProducerOptions *options,
                                       StreamProducer **producer, Error *error);

/* Zeroed, it is a tombstone with no key, stamped now, for the partitioner to place. */
typedef struct {
    Slice key;
    Slice value;
    const RecordHeader *headers;
    size_t header_count;
    int64_t timestamp_ms; /* 0: now */
    bool has_partition;
    int32_t partition;
} OutgoingRecord;

/* Copies the record into a bounded queue, waiting for room. STATUS_LIMIT if the record is too
 * large for the topic: it is neither queued nor counted, and the producer can go on. Any other
 * failure means that the producer has stopped; flush to learn how far it got. */
MUST_CHECK Status stream_producer_send(StreamProducer *producer, const OutgoingRecord *record,
                                       Error *error);
/* Says whether there is processor time to spare. If so, a bulk producer compresses its batches
 * while the log's disk is behind. */
void stream_producer_allow_compression(StreamProducer *producer, bool is_allowed);
/* The max.message.bytes that a topic needs for this record. */
size_t stream_producer_record_bytes(const OutgoingRecord *record);
/* The most bytes of key, value and headers together that a record is sure to be allowed. */
size_t stream_producer_max_record_bytes(const StreamProducer *producer);

/* What became of every record queued since the producer was opened. */
typedef struct {
    int64_t acknowledged;
    int64_t failed;      /* known not to be in the topic */
    int64_t unconfirmed; /* may or may not be: sent with acks=0, or no reply came */
    int64_t last_offset; /* of the record acknowledged last, or -1 */
} ProducerTotals;

/* Waits until every queued record has an outcome. Fills in `totals` either way, and fails with
 * the first error if any record met one. */
MUST_CHECK Status stream_producer_flush(StreamProducer *producer, ProducerTotals *totals,
                                        Error *error);
/* The same for a caller that goes on sending: it waits only if it must, so the totals may be those
 * of a beginning of the records. */
MUST_CHECK Status stream_producer_confirm(StreamProducer *producer, ProducerTotals *totals,
                                          Error *error);
/* Drops whatever has not been flushed. Takes NULL. */
void stream_producer_close(StreamProducer *producer);
