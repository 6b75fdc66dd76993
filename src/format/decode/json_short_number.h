/* The usual number, read eight digits at a time and without a branch on its length. */
#pragma once

#include <float.h>

#include "format/decode/json_kernels.h"
#include "format/decode/json_number.h"

/* All that a double holds exactly. */
enum { EXACT_POWERS_OF_TEN = 23 };
extern const double json_powers_of_ten[EXACT_POWERS_OF_TEN];

/* Adds up to eight digits to `*digits` and returns how many. `end` has 8 bytes of text before it.
 */
ALWAYS_INLINE size_t add_eight_digits(const uint8_t *at, const uint8_t *end, uint64_t *digits) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    size_t left = (size_t)(end - at);
    /* Two shifts, because one of 64 bits is undefined. */
    uint64_t word = LIKELY(left >= 8) ? load_word(at) : load_word(end - 8) >> 8 >> (56 - 8 * left);
    word ^= EVERY_BYTE('0');
    uint64_t others = ((word + EVERY_BYTE(0x76)) | word) & EVERY_BYTE(0x80);
    size_t count = others == 0 ? 8 : (size_t)__builtin_ctzll(others) / 8;
    if (UNLIKELY(count == 0)) {
        return 0;
    }
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *digits = *digits * scales[count] + (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

ALWAYS_INLINE size_t add_sixteen_digits(const uint8_t *at, const uint8_t *end, uint64_t *digits) {
    size_t count = add_eight_digits(at, end, digits);
    return LIKELY(count < 8) ? count : 8 + add_eight_digits(at + 8, end, digits);
}

/* As json_number_scan for a number of up to 15 digits with no exponent, which both a long (if it
 * is an integer) and a double can take. NULL for anything else, valid or not. `at` is before
 * `end`, which has 8 bytes of text before it. */
ALWAYS_INLINE const uint8_t *json_short_number_scan(const uint8_t *at, const uint8_t *end,
                                                    JsonNumber *number) {
    *number = (JsonNumber){.is_negative = *at == '-', .is_integer = true};
    at += number->is_negative;
    size_t count = add_sixteen_digits(at, end, &number->digits);
    if (UNLIKELY(count == 0 || ((*at == '0') & (count > 1)))) {
        return NULL;
    }
    at += count;
    if (at < end && *at == '.') {
        size_t places = add_sixteen_digits(at + 1, end, &number->digits);
        if (UNLIKELY(places == 0)) {
            return NULL;
        }
        at += 1 + places;
        count += places;
        number->exponent = -(int32_t)places;
        number->is_integer = false;
    }
    return UNLIKELY(count > DBL_DIG || (at < end && (*at | 0x20) == 'e')) ? NULL : at;
}

/* Both operands are exact, so the one division rounds correctly. */
ALWAYS_INLINE double json_short_number_to_double(const JsonNumber *number) {
    static const double signs[] = {1, -1};
    return (double)(int64_t)number->digits / json_powers_of_ten[-number->exponent] *
           signs[number->is_negative];
}
