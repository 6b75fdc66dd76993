/* As much of Avro as Iceberg's manifests need: its binary encoding, and uncompressed container
 * files. The reader takes only files that Varve wrote, whose schemas its callers know. */
#pragma once

#include "format/parquet/bytes.h"

/* An int or a long; also a union's branch, and the count before an array's items. */
static inline void avro_append_long(Buffer *out, int64_t value) {
    bytes_append_zigzag(out, value);
}

/* Bytes or a string. */
static inline void avro_append_bytes(Buffer *out, Slice bytes) {
    avro_append_long(out, (int64_t)bytes.size);
    buffer_append_slice(out, bytes);
}

/* For a union of null and one other type, whose value follows if it is present. */
static inline void avro_append_presence(Buffer *out, bool is_present) {
    avro_append_long(out, is_present);
}

/* An array of `count` encoded items. */
void avro_append_array(Buffer *out, int64_t count, Slice items);

static inline int64_t avro_take_long(ByteCursor *in) {
    return bytes_take_zigzag(in);
}

static inline Slice avro_take_bytes(ByteCursor *in) {
    return bytes_take(in, (uint64_t)avro_take_long(in));
}

typedef struct {
    const char *key;
    const char *value;
} AvroProperty;

/* Appends a container file of `count` encoded records. "avro.schema" is among the properties. */
void avro_append_file(Buffer *out, const AvroProperty *properties, size_t property_count,
                      int64_t count, Slice records);

typedef struct {
    Slice property; /* null if the header lacks it */
    int64_t count;
    ByteCursor records; /* has failed if the file is not one of avro_append_file's */
} AvroFile;

/* Finds the records, and the property `key`, which may be NULL. The result borrows from `bytes`. */
AvroFile avro_open_file(Slice bytes, const char *key);
