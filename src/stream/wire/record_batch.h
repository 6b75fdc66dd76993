/* Kafka's record batch, version 2: the unit that producers send, the log stores and consumers
 * fetch. */
#pragma once

#include "stream/wire/compression.h"
#include "stream/wire/record.h"

enum {
    RECORD_BATCH_HEADER_BYTES = 61,
    /* The hard cap on a batch, both as sent and once decompressed. */
    RECORD_BATCH_MAX_BYTES = 64 << 20,
};

typedef struct {
    size_t size_bytes; /* of the whole batch */
    int64_t base_offset;
    int64_t next_offset; /* one past its last record */
    int64_t base_timestamp_ms;
    int64_t max_timestamp_ms;
    int64_t producer_id; /* negative unless the producer is idempotent */
    int16_t producer_epoch;
    int32_t base_sequence;
    int32_t leader_epoch;
    int32_t record_count;
    Compression compression;
    bool has_append_time; /* every record's timestamp is `max_timestamp_ms` */
    bool is_transactional;
    bool is_control;
} BatchHeader;

/* Reads the header at the start of `bytes`, which need not hold the rest of the batch.
 * STATUS_UNSUPPORTED for the message sets of Kafka before 0.11, STATUS_LIMIT past the hard cap,
 * otherwise STATUS_CORRUPT. */
MUST_CHECK Status record_batch_header(Slice bytes, BatchHeader *header, Error *error);
/* As record_batch_header, and STATUS_CORRUPT unless the whole batch is there and its CRC is right.
 */
MUST_CHECK Status record_batch_check(Slice bytes, BatchHeader *header, Error *error);

/* Checks that `bytes` is exactly one batch that a producer may send, down to each record. Fails as
 * record_batch_check does, or with STATUS_INVALID, or with STATUS_UNSUPPORTED for a transaction.
 * The header's largest timestamp is taken from the records. */
MUST_CHECK Status record_batch_validate(Slice bytes, Buffer *scratch, BatchHeader *header,
                                        Error *error);
/* Writes the base offset, largest timestamp and timestamp type of `header` into its batch, with
 * leader epoch 0, and renews the CRC if need be. */
void record_batch_stamp(uint8_t *batch, const BatchHeader *header);

typedef struct {
    BatchHeader header;
    const uint8_t *at;
    const uint8_t *end;
    int32_t records_left;
} RecordCursor;

/* Starts on the whole batch at `batch`, whose header is `header`. Its records point into the batch
 * or, if it is compressed, into `scratch`, whose contents are then replaced. */
MUST_CHECK Status record_cursor_open(RecordCursor *cursor, const uint8_t *batch,
                                     const BatchHeader *header, Buffer *scratch, Error *error);
/* STATUS_END after the last record; STATUS_INVALID for a malformed one. Allocates nothing. */
MUST_CHECK Status record_cursor_next(RecordCursor *cursor, Record *record, Error *error);

/* Writes a batch. Zeroed, but for `bytes`, which may be used again, it has no records. */
typedef struct {
    Buffer bytes;
    int32_t record_count;
    int64_t base_timestamp_ms;
    int64_t max_timestamp_ms;
    Compression compression;
} BatchWriter;

/* The most that a record takes besides its key, its value and its encoded headers. */
enum { RECORD_FRAMING_MAX_BYTES = 36 };

/* The record's offset is not used. */
void batch_writer_add(BatchWriter *writer, const Record *record, size_t header_count);
/* After the last record: compresses them with lz4, if that makes them smaller. */
void batch_writer_compress(BatchWriter *writer, Buffer *scratch);
/* Fills in the header, as an idempotent producer sends it. */
void batch_writer_seal(BatchWriter *writer, int64_t producer_id, int16_t producer_epoch,
                       int32_t base_sequence);
