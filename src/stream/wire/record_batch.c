#include "stream/wire/record_batch.h"

#include <inttypes.h>

#include "base/checksum.h"
#include "stream/wire/varint.h"

/* Where the header's big-endian fields start. The CRC covers the attributes and all after them. */
enum {
    AT_BASE_OFFSET = 0,
    AT_LENGTH = 8,
    AT_LEADER_EPOCH = 12,
    AT_MAGIC = 16,
    AT_CRC = 17,
    AT_ATTRIBUTES = 21,
    AT_LAST_OFFSET_DELTA = 23,
    AT_BASE_TIMESTAMP = 27,
    AT_MAX_TIMESTAMP = 35,
    AT_PRODUCER_ID = 43,
    AT_PRODUCER_EPOCH = 51,
    AT_BASE_SEQUENCE = 53,
    AT_RECORD_COUNT = 57,
};

enum {
    MAGIC = 2,
    CODEC_MASK = 0x07,
    APPEND_TIME_FLAG = 0x08,
    TRANSACTIONAL_FLAG = 0x10,
    CONTROL_FLAG = 0x20
};

static uint64_t load(const uint8_t *at, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | at[i];
    }
    return value;
}

static void store(uint8_t *at, size_t size, uint64_t value) {
    for (size_t i = size; i-- > 0; value >>= 8) {
        at[i] = (uint8_t)value;
    }
}

static uint32_t crc_of(const uint8_t *batch, size_t size_bytes) {
    return checksum_crc32c(slice_between(batch + AT_ATTRIBUTES, batch + size_bytes));
}

/* Producers choose both numbers, so the sum may wrap. */
static int64_t wrapping_sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

Status record_batch_header(Slice bytes, BatchHeader *header, Error *error) {
    const uint8_t *at = bytes.data;
    if (bytes.size > AT_MAGIC && at[AT_MAGIC] < MAGIC) {
        return error_set(error, STATUS_UNSUPPORTED,
                         "message format %d is not supported, only record batches of format 2",
                         at[AT_MAGIC]);
    }
    if (bytes.size < RECORD_BATCH_HEADER_BYTES) {
        return error_set(error, STATUS_CORRUPT, "a batch ends within its header");
    }
    uint64_t size_bytes = AT_LEADER_EPOCH + load(at + AT_LENGTH, 4);
    uint64_t attributes = load(at + AT_ATTRIBUTES, 2);
    if (at[AT_MAGIC] != MAGIC || size_bytes < RECORD_BATCH_HEADER_BYTES || size_bytes > INT32_MAX ||
        (attributes & CODEC_MASK) > COMPRESSION_ZSTD) {
        return error_set(error, STATUS_CORRUPT, "a batch has a malformed header");
    }
    if (size_bytes > RECORD_BATCH_MAX_BYTES) {
        return error_set(error, STATUS_LIMIT,
                         "a batch of %" PRIu64 " bytes is past the limit of %d", size_bytes,
                         RECORD_BATCH_MAX_BYTES);
    }
    int64_t base_offset = (int64_t)load(at + AT_BASE_OFFSET, 8);
    *header = (BatchHeader){
        .size_bytes = size_bytes,
        .base_offset = base_offset,
        .next_offset = wrapping_sum(base_offset, (int64_t)load(at + AT_LAST_OFFSET_DELTA, 4) + 1),
        .base_timestamp_ms = (int64_t)load(at + AT_BASE_TIMESTAMP, 8),
        .max_timestamp_ms = (int64_t)load(at + AT_MAX_TIMESTAMP, 8),
        .producer_id = (int64_t)load(at + AT_PRODUCER_ID, 8),
        .producer_epoch = (int16_t)load(at + AT_PRODUCER_EPOCH, 2),
        .base_sequence = (int32_t)load(at + AT_BASE_SEQUENCE, 4),
        .leader_epoch = (int32_t)load(at + AT_LEADER_EPOCH, 4),
        .record_count = (int32_t)load(at + AT_RECORD_COUNT, 4),
        .compression = (Compression)(attributes & CODEC_MASK),
        .has_append_time = (attributes & APPEND_TIME_FLAG) != 0,
        .is_transactional = (attributes & TRANSACTIONAL_FLAG) != 0,
        .is_control = (attributes & CONTROL_FLAG) != 0,
    };
    return STATUS_OK;
}

Status record_batch_check(Slice bytes, BatchHeader *header, Error *error) {
    if (record_batch_header(bytes, header, error) != STATUS_OK) {
        return error->status;
    }
    if (header->size_bytes > bytes.size) {
        return error_set(error, STATUS_CORRUPT, "a batch of %zu bytes ends after %zu",
                         header->size_bytes, bytes.size);
    }
    if (crc_of(bytes.data, header->size_bytes) != load(bytes.data + AT_CRC, 4)) {
        return error_set(error, STATUS_CORRUPT, "a batch does not match its CRC");
    }
    return STATUS_OK;
}

static Status validate_header(const BatchHeader *header, size_t sent_bytes, Error *error) {
    if (header->size_bytes != sent_bytes) {
        return error_set(error, STATUS_INVALID,
                         "a request may hold only one batch for a partition");
    }
    if (header->is_transactional) {
        return error_set(error, STATUS_UNSUPPORTED, "transactions are not supported");
    }
    if (header->is_control) {
        return error_set(error, STATUS_INVALID, "a producer may not send a control batch");
    }
    if (header->record_count < 1 ||
        header->next_offset != wrapping_sum(header->base_offset, header->record_count)) {
        return error_set(error, STATUS_INVALID,
                         "a batch's count of %d records does not match its offsets",
                         header->record_count);
    }
    if (header->producer_id >= 0 && (header->producer_epoch < 0 || header->base_sequence < 0)) {
        return error_set(error, STATUS_INVALID,
                         "a batch has a producer id but no epoch or sequence");
    }
    return STATUS_OK;
}

Status record_batch_validate(Slice bytes, Buffer *scratch, BatchHeader *header, Error *error) {
    if (record_batch_check(bytes, header, error) != STATUS_OK ||
        validate_header(header, bytes.size, error) != STATUS_OK) {
        return error->status;
    }
    /* The topic decides which kind of timestamp it has, not the producer. */
    header->has_append_time = false;
    RecordCursor cursor;
    if (record_cursor_open(&cursor, bytes.data, header, scratch, error) != STATUS_OK) {
        return error->status;
    }
    header->max_timestamp_ms = INT64_MIN;
    for (int32_t i = 0; i < header->record_count; i++) {
        Record record;
        if (record_cursor_next(&cursor, &record, error) != STATUS_OK) {
            return error->status;
        }
        if (record.offset != wrapping_sum(header->base_offset, i)) {
            return error_set(error, STATUS_INVALID, "record %d of a batch is out of sequence", i);
        }
        header->max_timestamp_ms = MAX_OF(header->max_timestamp_ms, record.timestamp_ms);
    }
    if (cursor.at != cursor.end) {
        return error_set(error, STATUS_INVALID, "a batch goes on after its last record");
    }
    return STATUS_OK;
}

void record_batch_stamp(uint8_t *batch, const BatchHeader *header) {
    store(batch + AT_BASE_OFFSET, 8, (uint64_t)header->base_offset);
    store(batch + AT_LEADER_EPOCH, 4, 0);
    uint64_t before = load(batch + AT_ATTRIBUTES, 2);
    uint64_t attributes =
        header->has_append_time ? before | APPEND_TIME_FLAG : before & ~(uint64_t)APPEND_TIME_FLAG;
    if (attributes != before ||
        load(batch + AT_MAX_TIMESTAMP, 8) != (uint64_t)header->max_timestamp_ms) {
        store(batch + AT_ATTRIBUTES, 2, attributes);
        store(batch + AT_MAX_TIMESTAMP, 8, (uint64_t)header->max_timestamp_ms);
        store(batch + AT_CRC, 4, crc_of(batch, header->size_bytes));
    }
}

Status record_cursor_open(RecordCursor *cursor, const uint8_t *batch, const BatchHeader *header,
                          Buffer *scratch, Error *error) {
    Slice records = slice_between(batch + RECORD_BATCH_HEADER_BYTES, batch + header->size_bytes);
    if (header->compression != COMPRESSION_NONE) {
        if (compression_expand(header->compression, records, RECORD_BATCH_MAX_BYTES, scratch,
                               error) != STATUS_OK) {
            return error->status;
        }
        records = buffer_slice(scratch);
    }
    *cursor = (RecordCursor){.header = *header,
                             .at = records.data,
                             .end = records.data + records.size,
                             .records_left = header->record_count};
    return STATUS_OK;
}

static bool headers_are_valid(Slice headers, int64_t count) {
    RecordHeader header;
    while (count > 0 && record_next_header(&headers, &header)) {
        count--;
    }
    return count == 0 && headers.size == 0;
}

static inline __attribute__((always_inline)) bool read_record(RecordCursor *cursor,
                                                              Record *record) {
    Slice body;
    const uint8_t *next = cursor->at;
    if (!varint_read_bytes(&next, cursor->end, &body) || body.size == 0) {
        return false;
    }
    cursor->at = next;
    const uint8_t *at = body.data + 1; /* past the attributes, which Kafka does not use */
    const uint8_t *end = body.data + body.size;
    int64_t timestamp_delta;
    int64_t offset_delta;
    int64_t header_count;
    if (!varint_read(&at, end, &timestamp_delta) || !varint_read(&at, end, &offset_delta) ||
        !varint_read_bytes(&at, end, &record->key) ||
        !varint_read_bytes(&at, end, &record->value) || !varint_read(&at, end, &header_count)) {
        return false;
    }
    const BatchHeader *header = &cursor->header;
    record->offset = wrapping_sum(header->base_offset, offset_delta);
    record->timestamp_ms = header->has_append_time
                               ? header->max_timestamp_ms
                               : wrapping_sum(header->base_timestamp_ms, timestamp_delta);
    record->headers = slice_between(at, end);
    return header_count == 0 ? at == end : headers_are_valid(record->headers, header_count);
}

Status record_cursor_next(RecordCursor *cursor, Record *record, Error *error) {
    if (cursor->records_left <= 0) {
        return STATUS_END;
    }
    if (UNLIKELY(!read_record(cursor, record))) {
        return error_set(error, STATUS_INVALID, "record %d of a batch is malformed",
                         cursor->header.record_count - cursor->records_left);
    }
    cursor->records_left--;
    return STATUS_OK;
}

static int64_t length_of(Slice bytes) {
    return bytes.data == NULL ? -1 : (int64_t)bytes.size;
}

static uint8_t *put_bytes(uint8_t *at, Slice bytes) {
    if (bytes.size > 0) {
        memcpy(at, bytes.data, bytes.size);
    }
    return at + bytes.size;
}

void batch_writer_add(BatchWriter *writer, const Record *record, size_t header_count) {
    Buffer *out = &writer->bytes;
    if (writer->record_count == 0) {
        out->size = 0;
        buffer_reserve(out, RECORD_BATCH_HEADER_BYTES);
        out->size = RECORD_BATCH_HEADER_BYTES;
        writer->base_timestamp_ms = writer->max_timestamp_ms = record->timestamp_ms;
    }
    writer->max_timestamp_ms = MAX_OF(writer->max_timestamp_ms, record->timestamp_ms);
    int64_t timestamp_delta =
        (int64_t)((uint64_t)record->timestamp_ms - (uint64_t)writer->base_timestamp_ms);
    int64_t offset_delta = writer->record_count++;
    size_t content_bytes = record->key.size + record->value.size + record->headers.size;
    size_t body_bytes = 1 + varint_size(timestamp_delta) + varint_size(offset_delta) +
                        varint_size(length_of(record->key)) +
                        varint_size(length_of(record->value)) + varint_size((int64_t)header_count) +
                        content_bytes;
    uint8_t *at = buffer_reserve(out, content_bytes + RECORD_FRAMING_MAX_BYTES);
    at = varint_put(at, (int64_t)body_bytes);
    *at++ = 0; /* attributes */
    at = varint_put(varint_put(at, timestamp_delta), offset_delta);
    at = put_bytes(varint_put(at, length_of(record->key)), record->key);
    at = put_bytes(varint_put(at, length_of(record->value)), record->value);
    at = put_bytes(varint_put(at, (int64_t)header_count), record->headers);
    out->size = (size_t)(at - out->data);
}

void batch_writer_compress(BatchWriter *writer, Buffer *scratch) {
    Buffer *bytes = &writer->bytes;
    Slice records =
        slice_between(bytes->data + RECORD_BATCH_HEADER_BYTES, bytes->data + bytes->size);
    scratch->size = 0;
    compression_append_lz4(records, scratch);
    if (scratch->size < records.size) {
        writer->compression = COMPRESSION_LZ4;
        bytes->size = RECORD_BATCH_HEADER_BYTES;
        buffer_append_slice(bytes, buffer_slice(scratch));
    }
}

void batch_writer_seal(BatchWriter *writer, int64_t producer_id, int16_t producer_epoch,
                       int32_t base_sequence) {
    uint8_t *batch = writer->bytes.data;
    memset(batch, 0, RECORD_BATCH_HEADER_BYTES);
    store(batch + AT_LENGTH, 4, writer->bytes.size - AT_LEADER_EPOCH);
    batch[AT_MAGIC] = MAGIC;
    store(batch + AT_ATTRIBUTES, 2, writer->compression);
    store(batch + AT_LAST_OFFSET_DELTA, 4, (uint64_t)writer->record_count - 1);
    store(batch + AT_BASE_TIMESTAMP, 8, (uint64_t)writer->base_timestamp_ms);
    store(batch + AT_MAX_TIMESTAMP, 8, (uint64_t)writer->max_timestamp_ms);
    store(batch + AT_PRODUCER_ID, 8, (uint64_t)producer_id);
    store(batch + AT_PRODUCER_EPOCH, 2, (uint64_t)producer_epoch);
    store(batch + AT_BASE_SEQUENCE, 4, (uint64_t)base_sequence);
    store(batch + AT_RECORD_COUNT, 4, (uint64_t)writer->record_count);
    store(batch + AT_CRC, 4, crc_of(batch, writer->bytes.size));
}
