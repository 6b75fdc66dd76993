#include "stream/wire/record.h"

#include "base/text.h"
#include "stream/wire/varint.h"

bool record_next_header(Slice *headers, RecordHeader *header) {
    if (headers->size == 0) {
        return false;
    }
    const uint8_t *at = headers->data;
    const uint8_t *end = at + headers->size;
    if (!varint_read_bytes(&at, end, &header->key) || header->key.data == NULL ||
        !varint_read_bytes(&at, end, &header->value)) {
        return false;
    }
    *headers = slice_between(at, end);
    return true;
}

void record_append_header(Buffer *headers, RecordHeader header) {
    varint_append(headers, (int64_t)header.key.size);
    buffer_append_slice(headers, header.key);
    varint_append_bytes(headers, header.value);
}

void record_append_headers_json(Buffer *out, Slice headers) {
    buffer_append_byte(out, '[');
    RecordHeader header;
    for (bool is_first = true; record_next_header(&headers, &header); is_first = false) {
        buffer_append_string(out, is_first ? "{" : ",{");
        text_append_json_bytes(out, "key", header.key);
        buffer_append_byte(out, ',');
        text_append_json_bytes(out, "value", header.value);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}
