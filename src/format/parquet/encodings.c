#include "format/parquet/encodings.h"

#include "format/parquet/vectorized.h"

__extension__ typedef unsigned __int128 Bits128;

enum {
    GROUP = 8, /* values that are bit-packed together */
    SPLIT_TILE = 256,
    DELTA_BLOCK = 128,
    DELTA_MINIBLOCKS = 4,
    DELTA_MINIBLOCK = DELTA_BLOCK / DELTA_MINIBLOCKS,
    WORD_PACK_MAX_BITS = 56, /* the widest value that fits a word at any bit of a byte */
};

static inline uint64_t load_word(const void *from) {
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint64_t pack_four(const uint16_t *values, unsigned width) {
    return (values[0] | (uint64_t)values[1] << width) | (values[2] | (uint64_t)values[3] << width)
                                                            << 2 * width;
}

static inline void pack_group(uint8_t *into, const uint16_t *values, unsigned width) {
    Bits128 packed = pack_four(values, width) | (Bits128)pack_four(values + 4, width) << 4 * width;
    memcpy(into, &packed, sizeof packed);
}

VECTORIZED static void append_groups(Buffer *out, const uint16_t *values, size_t count,
                                     unsigned width) {
    if (count == 0) {
        return;
    }
    size_t groups = (count + GROUP - 1) / GROUP;
    bytes_append_uleb(out, groups << 1 | 1);
    uint8_t *into = buffer_reserve(out, groups * width + sizeof(Bits128));
    for (; count > GROUP; count -= GROUP, values += GROUP, into += width) {
        pack_group(into, values, width);
    }
    uint16_t last[GROUP] = {0};
    memcpy(last, values, count * sizeof *values);
    pack_group(into, last, width);
    out->size += groups * width;
}

void rle_encode_run(Buffer *out, uint16_t value, size_t count, unsigned width) {
    bytes_append_uleb(out, count << 1);
    bytes_append_fixed(out, value, (width + 7) / 8);
}

/* Counts whole groups only. */
static inline size_t run_length(const uint16_t *values, size_t count) {
    uint64_t four = values[0] * UINT64_C(0x0001000100010001);
    size_t length = 0;
    while (length + GROUP <= count &&
           ((load_word(values + length) ^ four) | (load_word(values + length + 4) ^ four)) == 0) {
        length += GROUP;
    }
    return length;
}

void rle_encode(Buffer *out, const uint16_t *values, size_t count, unsigned width) {
    const size_t min_run_bits = 40; /* what a run and the header after it take */
    size_t written = 0;
    for (size_t at = 0; at < count;) {
        if (LIKELY(at + GROUP <= count && load_word(values + at) != load_word(values + at + 4))) {
            at += GROUP;
            continue;
        }
        size_t length = run_length(values + at, count - at);
        if (length * width >= min_run_bits) {
            append_groups(out, values + written, at - written, width);
            rle_encode_run(out, values[at], length, width);
            written = at + length;
        }
        at += MAX_OF(length, GROUP);
    }
    append_groups(out, values + written, count - written, width);
}

static inline uint64_t unpack(const uint8_t *packed, size_t position, unsigned width) {
    size_t bit = position * width;
    return load_word(packed + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1);
}

VECTORIZED void rle_expand_run(uint16_t *values, uint16_t value, size_t count) {
    for (size_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

void rle_decode(ByteCursor *in, uint16_t *values, size_t count, unsigned width) {
    while (count > 0) {
        uint64_t header = bytes_take_uleb(in);
        uint64_t length = header >> 1;
        bool is_packed = (header & 1) != 0;
        if (width == 0 || width > 16 || length == 0 || length > count) {
            bytes_fail(in);
            return;
        }
        if (is_packed) {
            Slice packed = bytes_take(in, length * width);
            length = in->failed ? 0 : MIN_OF(length * GROUP, count);
            for (size_t i = 0; i < length; i++) {
                values[i] = (uint16_t)unpack(packed.data, i, width);
            }
        } else {
            rle_expand_run(values, (uint16_t)bytes_take_fixed(in, (width + 7) / 8), length);
        }
        values += length;
        count -= length;
    }
}

/* Writes up to 8 bytes too many. */
static inline void pack_words(uint8_t *into, const uint64_t *words, size_t count, unsigned width) {
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= words[i] << pending_bits;
        pending_bits += width;
        memcpy(into, &pending, sizeof pending);
        into += pending_bits / 8;
        pending >>= pending_bits & ~7U;
        pending_bits %= 8;
    }
}

/* Returns the width that it chose. */
static inline __attribute__((always_inline)) uint8_t
append_miniblock(Buffer *out, const uint64_t *deltas, uint64_t min) {
    uint64_t all = 0;
    for (size_t i = 0; i < DELTA_MINIBLOCK; i++) {
        all |= deltas[i] - min;
    }
    unsigned width = bit_width(all) > WORD_PACK_MAX_BITS ? 64 : bit_width(all);
    uint8_t *into = buffer_reserve(out, (DELTA_MINIBLOCK + 1) * sizeof(uint64_t));
    uint64_t words[DELTA_MINIBLOCK];
    for (size_t i = 0; i < DELTA_MINIBLOCK; i++) {
        words[i] = deltas[i] - min;
    }
    /* Joining neighbours first is done in parallel, and shortens the part that cannot be. */
    if (width == 64) {
        memcpy(into, words, sizeof words);
    } else if (2 * width <= WORD_PACK_MAX_BITS) {
        for (size_t i = 0; i < DELTA_MINIBLOCK / 2; i++) {
            words[i] = (deltas[2 * i] - min) | (deltas[2 * i + 1] - min) << width;
        }
        pack_words(into, words, DELTA_MINIBLOCK / 2, 2 * width);
    } else {
        pack_words(into, words, DELTA_MINIBLOCK, width);
    }
    out->size += DELTA_MINIBLOCK * width / 8;
    return (uint8_t)width;
}

/* Encodes the `count` values after `values[0]`. */
VECTORIZED static void append_delta_block(Buffer *out, const uint64_t *values, size_t count) {
    uint64_t deltas[DELTA_BLOCK];
    int64_t min = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i + 1] - values[i];
        min = MIN_OF(min, (int64_t)deltas[i]);
    }
    for (size_t i = count; i < DELTA_BLOCK; i++) {
        deltas[i] = (uint64_t)min;
    }
    bytes_append_zigzag(out, min);
    size_t widths = out->size;
    bytes_append_fixed(out, 0, DELTA_MINIBLOCKS);
    for (size_t i = 0; i * DELTA_MINIBLOCK < count; i++) {
        uint8_t width = append_miniblock(out, deltas + i * DELTA_MINIBLOCK, (uint64_t)min);
        out->data[widths + i] = width;
    }
}

void delta_encode(Buffer *out, const uint64_t *values, size_t count) {
    bytes_append_uleb(out, DELTA_BLOCK);
    bytes_append_uleb(out, DELTA_MINIBLOCKS);
    bytes_append_uleb(out, count);
    bytes_append_zigzag(out, count == 0 ? 0 : (int64_t)values[0]);
    for (size_t done = 1; done < count; done += DELTA_BLOCK) {
        append_delta_block(out, values + done - 1, MIN_OF(count - done, DELTA_BLOCK));
    }
}

/* Decodes the `count` values after `values[0]`. */
static void decode_delta_block(ByteCursor *in, uint64_t *values, size_t count) {
    uint64_t min = (uint64_t)bytes_take_zigzag(in);
    uint64_t widths = bytes_take_fixed(in, DELTA_MINIBLOCKS);
    uint64_t value = values[0];
    for (size_t done = 0; done < count; done += DELTA_MINIBLOCK, widths >>= 8) {
        unsigned width = widths & 0xff;
        Slice packed = bytes_take(in, DELTA_MINIBLOCK * width / 8);
        if (in->failed || (width > WORD_PACK_MAX_BITS && width != 64)) {
            bytes_fail(in);
            return;
        }
        size_t length = MIN_OF(count - done, DELTA_MINIBLOCK);
        for (size_t i = 0; i < length; i++) {
            value += min +
                     (width == 64 ? load_word(packed.data + 8 * i) : unpack(packed.data, i, width));
            values[1 + done + i] = value;
        }
    }
}

void delta_decode(ByteCursor *in, uint64_t *values, size_t count) {
    uint64_t block = bytes_take_uleb(in);
    uint64_t miniblocks = bytes_take_uleb(in);
    if (block != DELTA_BLOCK || miniblocks != DELTA_MINIBLOCKS || bytes_take_uleb(in) != count) {
        bytes_fail(in);
    }
    int64_t first = bytes_take_zigzag(in);
    if (count > 0) {
        values[0] = (uint64_t)first;
    }
    for (size_t done = 1; done < count && !in->failed; done += DELTA_BLOCK) {
        decode_delta_block(in, values + done - 1, MIN_OF(count - done, DELTA_BLOCK));
    }
}

/* Goes through a small tile, whose rows the compiler knows not to overlap. */
VECTORIZED static void split(uint8_t *streams, const uint8_t *bytes, size_t count) {
    uint8_t tile[8][SPLIT_TILE];
    size_t done = 0;
    for (; done + SPLIT_TILE <= count; done += SPLIT_TILE) {
        for (size_t i = 0; i < SPLIT_TILE; i++) {
#pragma GCC unroll 8
            for (size_t stream = 0; stream < 8; stream++) {
                tile[stream][i] = bytes[(done + i) * 8 + stream];
            }
        }
        for (size_t stream = 0; stream < 8; stream++) {
            memcpy(streams + stream * count + done, tile[stream], SPLIT_TILE);
        }
    }
    for (size_t i = done * 8; i < count * 8; i++) {
        streams[i % 8 * count + i / 8] = bytes[i];
    }
}

VECTORIZED static void unsplit(uint8_t *restrict bytes, const uint8_t *restrict streams,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t stream = 0; stream < 8; stream++) {
            bytes[i * 8 + stream] = streams[stream * count + i];
        }
    }
}

void split_encode(Buffer *out, const uint64_t *values, size_t count) {
    split(buffer_reserve(out, count * 8), (const uint8_t *)values, count);
    out->size += count * 8;
}

void split_decode(ByteCursor *in, uint64_t *values, size_t count) {
    Slice streams = bytes_take(in, count * 8);
    unsplit((uint8_t *)values, streams.data, streams.size / 8);
}

VECTORIZED static uint64_t pack_bools(const uint64_t *values, size_t count) {
    uint64_t word = 0;
    for (uint64_t i = 0; i < count; i++) {
        word |= values[i] << i;
    }
    return word;
}

void plain_encode(Buffer *out, const uint64_t *values, size_t count, unsigned bits) {
    if (bits == 64) {
        buffer_append(out, values, count * sizeof *values);
    } else if (bits == 32) {
        for (size_t i = 0; i < count; i++) {
            bytes_append_fixed(out, values[i], sizeof(int32_t));
        }
    } else {
        for (size_t done = 0; done < count; done += 64) {
            size_t length = MIN_OF(count - done, 64);
            bytes_append_fixed(out, pack_bools(values + done, length), (length + 7) / 8);
        }
    }
}

void plain_decode(ByteCursor *in, uint64_t *values, size_t count, unsigned bits) {
    Slice packed = bytes_take(in, (count * bits + 7) / 8);
    if (in->failed || count == 0) {
        return;
    }
    if (bits == 64) {
        memcpy(values, packed.data, packed.size);
        return;
    }
    /* The conversion gives an int its sign, and leaves a bool as it is. */
    for (size_t i = 0; i < count; i++) {
        values[i] = (uint64_t)(int32_t)unpack(packed.data, i, bits);
    }
}
