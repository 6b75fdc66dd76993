#include "base/digits.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "eight digits are stored as one word");

const char digit_pairs[200] = "00010203040506070809101112131415161718192021222324"
                              "25262728293031323334353637383940414243444546474849"
                              "50515253545556575859606162636465666768697071727374"
                              "75767778798081828384858687888990919293949596979899";

#define EIGHT_DIGITS UINT64_C(100000000)
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

/* The digits of a value below 10^8, one in each byte, the first in the lowest. */
static inline uint64_t spread(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

static inline char *put_spread(char *out, uint64_t digits, unsigned count) {
    digits |= EIGHT_ZEROS;
    memcpy(out, &digits, sizeof digits);
    return out + count;
}

static inline char *put_short(char *out, uint64_t value) {
    if (value < 1000) {
        uint32_t hundreds = (uint32_t)value / 100;
        uint16_t pair;
        memcpy(&pair, digit_pairs + 2 * (value - 100 * (size_t)hundreds), sizeof pair);
        unsigned zero_count = (unsigned)(value < 100) + (unsigned)(value < 10);
        uint32_t three = (('0' + hundreds) | (uint32_t)pair << 8) >> 8 * zero_count;
        memcpy(out, &three, sizeof three);
        return out + 3 - zero_count;
    }
    uint64_t digits = spread(value);
    unsigned zero_count = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return put_spread(out, digits >> 8 * zero_count, 8 - zero_count);
}

static char *put_long(char *out, uint64_t value) {
    uint64_t high = value / EIGHT_DIGITS;
    out = high < EIGHT_DIGITS ? put_short(out, high) : put_long(out, high);
    return put_spread(out, spread(value % EIGHT_DIGITS), 8);
}

static inline char *put_unsigned(char *out, uint64_t value) {
    return value < EIGHT_DIGITS ? put_short(out, value) : put_long(out, value);
}

char *digits_put_integer(char *out, int64_t value) {
    *out = '-';
    return put_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Most measurements have few decimals. With at most 15 digits, the division rounds as reading the
 * text would. NULL for other values. */
static inline char *put_few_decimals(char *out, double size) {
    int64_t scaled = size < 1e7 ? (int64_t)(size * 1e8 + 0.5) : 0;
    if ((double)scaled / 1e8 != size) {
        return NULL;
    }
    int64_t whole = (int64_t)size;
    out = put_short(out, (uint64_t)whole);
    *out++ = '.';
    uint32_t fraction = (uint32_t)((uint64_t)scaled - (uint64_t)whole * EIGHT_DIGITS);
    if (fraction % 1000000 == 0) {
        return digits_put_pair(out, fraction / 1000000) - (fraction % 10000000 == 0);
    }
    uint64_t decimals = spread(fraction);
    return put_spread(out, decimals, 8 - (unsigned)__builtin_clzll(decimals) / 8);
}

static char *put_decimal(char *out, uint64_t digits, int decimal_count) {
    for (; decimal_count > 0 && digits % 10 == 0; decimal_count--) {
        digits /= 10;
    }
    char text[DIGITS_ROOM_BYTES];
    memset(text, '0', 8);
    char *end = put_unsigned(text + 8, digits);
    char *point = end - decimal_count;
    char *first = point > text + 8 ? text + 8 : point - 1;
    *end = '0';
    out = mempcpy(out, first, (size_t)(point - first));
    *out++ = '.';
    return mempcpy(out, point, decimal_count > 0 ? (size_t)decimal_count : 1);
}

/* For 10^-4 up to 10^15, where `size` times a power of ten is exact in 128 bits. It is rounded to
 * 15, 16 and then 17 digits, until it is off by less than half the step to the next double. */
__attribute__((noinline)) static char *put_exactly(char *out, double size) {
    typedef unsigned __int128 Wide;
    static const double powers[] = {1e14, 1e13, 1e12, 1e11, 1e10, 1e9, 1e8,  1e7,  1e6, 1e5,
                                    1e4,  1e3,  1e2,  1e1,  1e0,  0.1, 0.01, 1e-3, 1e-4};
    int decimal_count = 0;
    Wide scale = 1;
    for (; size < powers[decimal_count]; decimal_count++) {
        scale *= 10;
    }
    int exponent = 0;
    uint64_t mantissa = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    int shift = DBL_MANT_DIG - exponent;
    Wide one = (Wide)1 << shift;
    for (;; decimal_count++, scale *= 10) {
        uint64_t digits = (uint64_t)(mantissa * scale >> shift);
        Wide rest = mantissa * scale & (one - 1);
        bool rounds_up = 2 * rest + digits % 2 > one;
        if (2 * (rounds_up ? one - rest : rest) < scale) {
            return put_decimal(out, digits + rounds_up, decimal_count);
        }
    }
}

__attribute__((noinline)) static char *put_by_trial(char *out, double value) {
    int size = 0;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        size = snprintf(out, DIGITS_ROOM_BYTES, "%.*g", digits, value);
        if (strtod(out, NULL) == value) {
            break;
        }
    }
    return strspn(out, "-0123456789") == (size_t)size ? mempcpy(out + size, ".0", 2) : out + size;
}

char *digits_put_double(char *out, double value) {
    double size = fabs(value);
    if (!(size >= 1e-4 && size < 1e15) && size != 0) {
        return put_by_trial(out, value);
    }
    *out = '-';
    out += signbit(value) != 0;
    char *end = put_few_decimals(out, size);
    return end != NULL ? end : put_exactly(out, size);
}
