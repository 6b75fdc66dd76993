/* Parquet's encodings of levels and values. Numbers travel as their 64 bits. */
#pragma once

#include "config/column_type.h"
#include "format/parquet/bytes.h"

/* The numbers are Parquet's. */
typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
    ENCODING_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
} Encoding;

static inline bool encoding_fits(Encoding encoding, ColumnType type) {
    return encoding == ENCODING_PLAIN || (encoding == ENCODING_DICTIONARY && type != COLUMN_BOOL) ||
           (encoding == ENCODING_DELTA && (type == COLUMN_LONG || type == COLUMN_TIMESTAMP)) ||
           (encoding == ENCODING_BYTE_STREAM_SPLIT && type == COLUMN_DOUBLE);
}

/* Decoders load whole words, so this many bytes past the end of their input must be readable. */
enum { DECODE_PADDING_BYTES = 16 };

static inline unsigned bit_width(uint64_t max) {
    return max == 0 ? 0 : 64 - (unsigned)__builtin_clzll(max);
}

/* The hybrid of runs and bit-packed groups, without a length before it. `width` is 1 to 16. */
void rle_encode(Buffer *out, const uint16_t *values, size_t count, unsigned width);
void rle_encode_run(Buffer *out, uint16_t value, size_t count, unsigned width);
void rle_expand_run(uint16_t *values, uint16_t value, size_t count);
void rle_decode(ByteCursor *in, uint16_t *values, size_t count, unsigned width);

void delta_encode(Buffer *out, const uint64_t *values, size_t count);
void delta_decode(ByteCursor *in, uint64_t *values, size_t count);

/* All the first bytes, then all the second bytes, and so on. */
void split_encode(Buffer *out, const uint64_t *values, size_t count);
void split_decode(ByteCursor *in, uint64_t *values, size_t count);

/* `bits` is 1 for bools, 32 for ints and otherwise 64. */
void plain_encode(Buffer *out, const uint64_t *values, size_t count, unsigned bits);
void plain_decode(ByteCursor *in, uint64_t *values, size_t count, unsigned bits);
