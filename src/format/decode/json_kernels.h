/* The inner loops of JSON scanning, each with AVX2 and with plain 64-bit words. Those that take
 * an `end` read nothing past it. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are scanned from the low byte");

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { JSON_VECTOR_BYTES = 32 };

/* Set at start where the processor has AVX2, unless VARVE_TEST_NO_SIMD is set. Tests switch it. */
extern bool json_uses_avx2;

ALWAYS_INLINE uint64_t load_word(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* These set the top bit of the first byte that matches; bits above it mean nothing. */
ALWAYS_INLINE uint64_t flag_below(uint64_t word, uint8_t limit) {
    return (word - EVERY_BYTE(limit)) & ~word & EVERY_BYTE(0x80);
}

ALWAYS_INLINE uint64_t flag_equal(uint64_t word, uint8_t byte) {
    return flag_below(word ^ EVERY_BYTE(byte), 1);
}

static inline const uint8_t *find_string_stop_portable(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_word(at);
        uint64_t stops = flag_equal(word, '"') | flag_equal(word, '\\') | flag_below(word, ' ') |
                         (word & EVERY_BYTE(0x80));
        if (stops != 0) {
            return at + __builtin_ctzll(stops) / 8;
        }
    }
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ' && *at < 0x80) {
        at++;
    }
    return at;
}

/* Square and curly brackets differ only in bit 5. */
static inline const uint8_t *find_structure_portable(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 8; at += 8) {
        uint64_t word = load_word(at);
        uint64_t folded = word | EVERY_BYTE(0x20);
        uint64_t stops = flag_equal(word, '"') | flag_equal(folded, '{') | flag_equal(folded, '}');
        if (stops != 0) {
            return at + __builtin_ctzll(stops) / 8;
        }
    }
    while (at < end && *at != '"' && (*at | 0x20) != '{' && (*at | 0x20) != '}') {
        at++;
    }
    return at;
}

static inline bool starts_with_portable(const uint8_t *at, const uint8_t *end,
                                        const uint8_t *pattern, size_t size) {
    return (size_t)(end - at) >= size && memcmp(at, pattern, size) == 0;
}

static inline bool has_prefix_portable(const uint8_t *at, const uint8_t *pattern, size_t size) {
    return memcmp(at, pattern, size) == 0;
}

static inline size_t number_like_bytes_portable(const uint8_t *at) {
    size_t size = 0;
    while (size < JSON_VECTOR_BYTES && at[size] >= '-' && at[size] <= '9') {
        size++;
    }
    return size;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt")))
#define KERNEL(name, uses_avx2, ...)                                                               \
    ((uses_avx2) ? name##_avx2(__VA_ARGS__) : name##_portable(__VA_ARGS__))

TARGET_AVX2 static inline __m256i load_vector(const uint8_t *at) {
    return _mm256_loadu_si256((const __m256i *)at);
}

/* Each ASCII byte, filling a vector. Given a constant, GCC 12 would build its vector anew at each
 * use, with three instructions. */
extern uint8_t json_filled_vectors[128][JSON_VECTOR_BYTES];

TARGET_AVX2 static inline __m256i filled_with(uint8_t byte) {
    return load_vector(json_filled_vectors[byte]);
}

TARGET_AVX2 static inline uint32_t mask_equal(__m256i bytes, uint8_t byte) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, filled_with(byte)));
}

TARGET_AVX2 static inline const uint8_t *find_string_stop_avx2(const uint8_t *at,
                                                               const uint8_t *end) {
    for (; end - at >= JSON_VECTOR_BYTES; at += JSON_VECTOR_BYTES) {
        __m256i bytes = load_vector(at);
        /* Signed, so bytes from 0x80 up count as below a space too. */
        __m256i unusual = _mm256_cmpgt_epi8(filled_with(' '), bytes);
        __m256i special = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, filled_with('"')),
                                          _mm256_cmpeq_epi8(bytes, filled_with('\\')));
        uint32_t stops = (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(special, unusual));
        if (stops != 0) {
            return at + __builtin_ctz(stops);
        }
    }
    return find_string_stop_portable(at, end);
}

TARGET_AVX2 static inline const uint8_t *find_structure_avx2(const uint8_t *at,
                                                             const uint8_t *end) {
    for (; end - at >= JSON_VECTOR_BYTES; at += JSON_VECTOR_BYTES) {
        __m256i bytes = load_vector(at);
        __m256i folded = _mm256_or_si256(bytes, filled_with(0x20));
        uint32_t stops = mask_equal(bytes, '"') | mask_equal(folded, '{') | mask_equal(folded, '}');
        if (stops != 0) {
            return at + __builtin_ctz(stops);
        }
    }
    return find_structure_portable(at, end);
}

TARGET_AVX2 static inline uint32_t mask_unequal(const uint8_t *a, const uint8_t *b) {
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load_vector(a), load_vector(b)));
}

TARGET_AVX2 static inline bool has_prefix_avx2(const uint8_t *at, const uint8_t *pattern,
                                               size_t size) {
    size_t same = _tzcnt_u32(mask_unequal(at, pattern));
    return LIKELY(same >= size) ||
           (same == JSON_VECTOR_BYTES &&
            same + _tzcnt_u32(mask_unequal(at + same, pattern + same)) >= size);
}

TARGET_AVX2 static inline bool starts_with_avx2(const uint8_t *at, const uint8_t *end,
                                                const uint8_t *pattern, size_t size) {
    if (UNLIKELY(size > JSON_VECTOR_BYTES || end - at < JSON_VECTOR_BYTES)) {
        return starts_with_portable(at, end, pattern, size);
    }
    return _tzcnt_u32(mask_unequal(at, pattern)) >= size;
}

TARGET_AVX2 static inline size_t number_like_bytes_avx2(const uint8_t *at) {
    /* Only the bytes from '-' to '9' end up below 128. */
    __m256i from_sign = _mm256_sub_epi8(load_vector(at), filled_with('-'));
    __m256i others = _mm256_adds_epu8(from_sign, filled_with(INT8_MAX - ('9' - '-')));
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8(others));
}
#else
#define TARGET_AVX2
#define KERNEL(name, uses_avx2, ...) ((void)(uses_avx2), name##_portable(__VA_ARGS__))
#endif

/* The first quote, backslash, control or non-ASCII byte, or `end`. */
ALWAYS_INLINE const uint8_t *find_string_stop(bool uses_avx2, const uint8_t *at,
                                              const uint8_t *end) {
    return KERNEL(find_string_stop, uses_avx2, at, end);
}

/* The first quote or bracket, or `end`. */
ALWAYS_INLINE const uint8_t *find_structure(bool uses_avx2, const uint8_t *at, const uint8_t *end) {
    return KERNEL(find_structure, uses_avx2, at, end);
}

/* `pattern` has room for at least JSON_VECTOR_BYTES. */
ALWAYS_INLINE bool starts_with(bool uses_avx2, const uint8_t *at, const uint8_t *end,
                               const uint8_t *pattern, size_t size) {
    return KERNEL(starts_with, uses_avx2, at, end, pattern, size);
}

/* The same where two vectors can be read at both. */
ALWAYS_INLINE bool has_prefix(bool uses_avx2, const uint8_t *at, const uint8_t *pattern,
                              size_t size) {
    return KERNEL(has_prefix, uses_avx2, at, pattern, size);
}

/* How many of a vector's bytes, from its first on, are '-', '.', '/' or digits. */
ALWAYS_INLINE size_t number_like_bytes(bool uses_avx2, const uint8_t *at) {
    return KERNEL(number_like_bytes, uses_avx2, at);
}
