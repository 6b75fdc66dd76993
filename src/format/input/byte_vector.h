/* Sixteen bytes at a time, in the instructions that every 64-bit processor has. A comparison of two
 * vectors gives all ones in each byte where it holds. */
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum { VECTOR_BYTES = 16 };

/* Signed, so whatever is not ASCII is below 0. */
typedef int8_t ByteVector __attribute__((vector_size(VECTOR_BYTES)));

static inline ByteVector vector_load(const uint8_t *at) {
    ByteVector vector;
    memcpy(&vector, at, sizeof vector);
    return vector;
}

/* Bit n is the top bit of byte n. */
static inline uint32_t vector_mask(ByteVector vector) {
#if defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)vector);
#else
    const uint64_t tops = UINT64_C(0x8080808080808080);
    const uint64_t gather = UINT64_C(0x0002040810204081);
    uint64_t words[2];
    memcpy(words, &vector, sizeof words);
    return (uint32_t)((words[0] & tops) * gather >> 56 | (words[1] & tops) * gather >> 56 << 8);
#endif
}
