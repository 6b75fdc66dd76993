/* The zig-zag varints inside Kafka's records. */
#pragma once

#include "base/buffer.h"
#include "base/memory.h"

enum { VARINT_MAX_BYTES = 10 };

/* Reads one at `*at` and moves past it. False if it reaches `end` or is too long. */
static inline bool varint_read(const uint8_t **at, const uint8_t *end, int64_t *value) {
    const uint8_t *first = *at;
    if (LIKELY(end - first >= 2 && (first[0] & first[1]) < 0x80)) {
        uint32_t short_bits = first[0];
        *at = first + 1;
        if (short_bits >= 0x80) {
            short_bits += ((uint32_t)first[1] << 7) - 0x80;
            *at = first + 2;
        }
        *value = (int64_t)(short_bits >> 1) ^ -(int64_t)(short_bits & 1);
        return true;
    }
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 7 * VARINT_MAX_BYTES && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
            return true;
        }
    }
    return false;
}

/* Reads a length and so many bytes. Length -1 gives a null slice. */
static inline bool varint_read_bytes(const uint8_t **at, const uint8_t *end, Slice *bytes) {
    int64_t size;
    if (!varint_read(at, end, &size) || size < -1 || size > end - *at) {
        return false;
    }
    *bytes = size < 0 ? (Slice){0} : slice_of(*at, (size_t)size);
    *at += bytes->size;
    return true;
}

static inline uint64_t varint_bits(int64_t value) {
    return ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
}

static inline size_t varint_size(int64_t value) {
    return (size_t)(70 - __builtin_clzll(varint_bits(value) | 1)) / 7;
}

/* Returns where it ends. */
static inline uint8_t *varint_put(uint8_t *at, int64_t value) {
    uint64_t bits = varint_bits(value);
    for (; bits >= 0x80; bits >>= 7) {
        *at++ = (uint8_t)(bits | 0x80);
    }
    *at = (uint8_t)bits;
    return at + 1;
}

static inline void varint_append(Buffer *out, int64_t value) {
    uint8_t *start = buffer_reserve(out, VARINT_MAX_BYTES);
    out->size += (size_t)(varint_put(start, value) - start);
}

static inline void varint_append_bytes(Buffer *out, Slice bytes) {
    varint_append(out, bytes.data == NULL ? -1 : (int64_t)bytes.size);
    buffer_append_slice(out, bytes);
}
