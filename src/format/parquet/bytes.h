/* Varints, and a bounds-checked cursor over stored bytes. */
#pragma once

#include "base/buffer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "Parquet's numbers are copied as they lie in memory");

enum { ULEB_MAX_BYTES = 10 };

/* After the first failure, which it remembers, a cursor gives only zeros and empty slices. */
typedef struct {
    Slice rest;
    bool failed;
} ByteCursor;

static inline void bytes_fail(ByteCursor *in) {
    in->failed = true;
    in->rest.size = 0;
}

static inline Slice bytes_take(ByteCursor *in, uint64_t size) {
    if (UNLIKELY(size > in->rest.size)) {
        bytes_fail(in);
        size = 0;
    }
    Slice taken = slice_of(in->rest.data, size);
    in->rest = slice_of(in->rest.data + size, in->rest.size - size);
    return taken;
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t bytes_take_fixed(ByteCursor *in, size_t size) {
    uint64_t value = 0;
    Slice taken = bytes_take(in, size);
    if (taken.size == size) {
        memcpy(&value, taken.data, size);
    }
    return value;
}

static inline uint64_t bytes_take_uleb(ByteCursor *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = bytes_take_fixed(in, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    bytes_fail(in);
    return 0;
}

static inline int64_t bytes_take_zigzag(ByteCursor *in) {
    uint64_t value = bytes_take_uleb(in);
    return (int64_t)((value >> 1) ^ -(value & 1));
}

static inline void bytes_append_fixed(Buffer *out, uint64_t value, size_t size) {
    buffer_append(out, &value, size);
}

static inline void bytes_append_uleb(Buffer *out, uint64_t value) {
    uint8_t *at = buffer_reserve(out, ULEB_MAX_BYTES);
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    out->size = (size_t)(at - out->data);
}

static inline void bytes_append_zigzag(Buffer *out, int64_t value) {
    bytes_append_uleb(out, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}
