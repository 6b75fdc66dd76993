/* A record batch, given a right length and CRC. One that is accepted can be read to its end. */
#include <arpa/inet.h>

#include "base/checksum.h"
#include "format/decode/json_scan.h"
#include "fuzz.h"
#include "stream/wire/record_batch.h"

enum { LENGTH_AT = 8, LENGTH_END = 12, CRC_AT = 17, CRC_END = 21 };

static void put_uint32(uint8_t *at, uint32_t value) {
    value = htonl(value);
    memcpy(at, &value, sizeof value);
}

static void read_records(const uint8_t *batch, const BatchHeader *header, Buffer *scratch) {
    RecordCursor cursor;
    Record record;
    Error error;
    Buffer headers = {0};
    ASSERT(record_cursor_open(&cursor, batch, header, scratch, &error) == STATUS_OK);
    for (int32_t i = 0; i < header->record_count; i++) {
        ASSERT(record_cursor_next(&cursor, &record, &error) == STATUS_OK);
        ASSERT(record.offset == header->base_offset + i);
        headers.size = 0;
        record_append_headers_json(&headers, record.headers);
        ASSERT(headers.size <= 2 + record.headers.size * RECORD_HEADERS_JSON_GROWTH);
        ASSERT(json_validate(buffer_slice(&headers), &(JsonValue){0}, &error) == STATUS_OK);
    }
    ASSERT(record_cursor_next(&cursor, &record, &error) == STATUS_END);
    buffer_free(&headers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *batch = exact_copy(slice_of(data, size));
    if (size >= CRC_END) {
        put_uint32(batch + LENGTH_AT, (uint32_t)(size - LENGTH_END));
        put_uint32(batch + CRC_AT, checksum_crc32c(slice_of(batch + CRC_END, size - CRC_END)));
    }
    Buffer scratch = {0};
    BatchHeader header;
    Error error;
    if (record_batch_validate(slice_of(batch, size), &scratch, &header, &error) == STATUS_OK) {
        header.base_offset = 1000;
        record_batch_stamp(batch, &header);
        ASSERT(record_batch_check(slice_of(batch, size), &header, &error) == STATUS_OK);
        read_records(batch, &header, &scratch);
    }
    buffer_free(&scratch);
    free(batch);
    return 0;
}
