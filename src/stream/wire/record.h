/* One Kafka record, as a view of bytes that something else owns. */
#pragma once

#include "base/buffer.h"

typedef struct {
    int64_t offset;
    int64_t timestamp_ms; /* -1 for none */
    Slice key;            /* may be null */
    Slice value;          /* null for a tombstone */
    Slice headers;        /* encoded as in a record batch, after their count; empty for none */
} Record;

typedef struct {
    Slice key;
    Slice value; /* may be null */
} RecordHeader;

/* Takes the first header off `*headers`. False at the end. */
bool record_next_header(Slice *headers, RecordHeader *header);
void record_append_header(Buffer *headers, RecordHeader header);
/* Appends [{"key":"k","value":"v"},...], the one form that headers have in JSON. Bytes that are
 * not UTF-8 go under "key_base64" or "value_base64". */
void record_append_headers_json(Buffer *out, Slice headers);
/* How many times as long as the headers that can be, besides its brackets. */
enum { RECORD_HEADERS_JSON_GROWTH = 12 };
