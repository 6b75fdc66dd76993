#include "format/decode/json_number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "format/columns/batch.h"
#include "format/decode/json_short_number.h"

__extension__ typedef unsigned __int128 Wide;

enum {
    MAX_POWER_OF_FIVE = 27,   /* the last that fits 63 bits */
    EXPONENT_LIMIT = 1 << 28, /* far past any double, and safe to add a digit count to */
    DECIDING_DIGITS = 800,    /* more than any double, or any midpoint of two, has */
};

#define TEN_TO_THE_15 UINT64_C(1000000000000000)
#define TEN_TO_THE_17 (100 * TEN_TO_THE_15)
#define TEN_TO_THE_18 (1000 * TEN_TO_THE_15)

const double json_powers_of_ten[EXACT_POWERS_OF_TEN] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Returns the end of the digits, or NULL if there are none. */
static const uint8_t *scan_digits(const uint8_t *at, const uint8_t *end, bool is_fraction,
                                  JsonNumber *number) {
    const uint8_t *first = at;
    for (; at < end && is_digit(*at); at++) {
        if (number->digits < TEN_TO_THE_18) {
            number->digits = number->digits * 10 + (uint64_t)(*at - '0');
            number->exponent -= is_fraction;
        } else {
            number->is_truncated |= *at != '0';
            number->exponent += !is_fraction;
        }
    }
    return at == first || at - first > EXPONENT_LIMIT / 2 ? NULL : at;
}

static const uint8_t *scan_exponent(const uint8_t *at, const uint8_t *end, JsonNumber *number) {
    bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    const uint8_t *first = at;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++) {
        exponent = MIN_OF(exponent * 10 + (*at - '0'), EXPONENT_LIMIT);
    }
    number->exponent += (int32_t)(is_negative ? -exponent : exponent);
    return at == first ? NULL : at;
}

const uint8_t *json_number_scan(const uint8_t *at, const uint8_t *end, JsonNumber *number) {
    const uint8_t *after = end - at >= 8 ? json_short_number_scan(at, end, number) : NULL;
    if (after != NULL) {
        return after;
    }
    *number = (JsonNumber){.is_negative = at < end && *at == '-', .is_integer = true};
    at += number->is_negative;
    after = scan_digits(at, end, false, number);
    if (after == NULL || (*at == '0' && after - at > 1)) {
        return NULL;
    }
    if (after < end && *after == '.') {
        number->is_integer = false;
        after = scan_digits(after + 1, end, true, number);
    }
    if (after != NULL && after < end && (*after | 0x20) == 'e') {
        number->is_integer = false;
        after = scan_exponent(after + 1, end, number);
    }
    return after;
}

bool json_number_parse(Slice text, JsonNumber *number) {
    return text.size > 0 &&
           json_number_scan(text.data, text.data + text.size, number) == text.data + text.size;
}

static JsonNumber without_trailing_zeros(JsonNumber number) {
    while (number.digits != 0 && number.digits % 10 == 0) {
        number.digits /= 10;
        number.exponent++;
    }
    return number;
}

bool json_number_to_long(const JsonNumber *number, int64_t *value) {
    JsonNumber whole = number->exponent < 0 ? without_trailing_zeros(*number) : *number;
    if (whole.is_truncated || (whole.exponent < 0 && whole.digits != 0)) {
        return false;
    }
    for (; whole.exponent > 0 && whole.digits != 0; whole.exponent--) {
        if (__builtin_mul_overflow(whole.digits, 10, &whole.digits)) {
            return false;
        }
    }
    if (whole.digits > (uint64_t)INT64_MAX + whole.is_negative) {
        return false;
    }
    *value = (int64_t)(whole.is_negative ? -whole.digits : whole.digits);
    return true;
}

static uint64_t power_of_five(int32_t exponent) {
    uint64_t power = 1;
    for (uint64_t square = 5; exponent > 0; exponent /= 2, square *= square) {
        power *= exponent % 2 == 1 ? square : 1;
    }
    return power;
}

/* Ten is two times five, so the value is an exact product or quotient of integers, scaled by a
 * power of two. A remainder becomes the quotient's lowest bit, which is all that rounding needs. */
static double scale_exactly(uint64_t digits, int32_t exponent) {
    uint64_t five = power_of_five(abs(exponent));
    if (exponent >= 0) {
        return ldexp((double)((Wide)digits * five), exponent);
    }
    int shift = __builtin_clzll(digits) + 63 - __builtin_clzll(five);
    Wide dividend = (Wide)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / five);
    return ldexp((double)(quotient | ((Wide)quotient * five != dividend)), exponent - shift);
}

/* Copies the digits from the first to the last that is not zero, and returns how many. Those past
 * DECIDING_DIGITS can only break a tie, so one stands for them all. */
static int copy_significant_digits(Slice text, char *digits) {
    int count = 0;
    int significant = 0;
    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++) {
        uint8_t byte = text.data[i];
        if (!is_digit(byte) || (byte == '0' && (count == 0 || count >= DECIDING_DIGITS))) {
            continue;
        }
        count = MIN_OF(count, DECIDING_DIGITS);
        digits[count++] = (char)byte;
        significant = byte == '0' ? significant : count;
    }
    digits[significant] = '\0';
    return significant;
}

/* A long column would keep 9007199254740993.0 exactly, so a double column must not round it. */
static bool is_large_long(const JsonNumber *number) {
    int64_t integer = 0;
    return json_number_to_long(number, &integer) && !integer_fits_double(integer);
}

/* For what is too long, large or small for integer arithmetic. Such a number fits if the double,
 * printed with as many digits, is the same number. */
static bool convert_with_libc(const JsonNumber *number, Slice text, double *magnitude) {
    char digits[DECIDING_DIGITS + 2];
    char spelled[DECIDING_DIGITS + 32];
    int count = copy_significant_digits(text, digits);
    int32_t integer_digits = number->exponent;
    for (uint64_t rest = number->digits; rest > 0; rest /= 10) {
        integer_digits++;
    }
    (void)snprintf(spelled, sizeof spelled, "0.%se%d", digits, integer_digits);
    *magnitude = strtod(spelled, NULL);
    if (isinf(*magnitude) || *magnitude == 0) {
        return false;
    }
    if (!number->is_integer && count <= DBL_DECIMAL_DIG && isnormal(*magnitude) &&
        !is_large_long(number)) {
        return true;
    }
    char printed[DECIDING_DIGITS + 2];
    int size = snprintf(spelled, sizeof spelled, "%.*e",
                        (number->is_integer ? integer_digits : count) - 1, *magnitude);
    copy_significant_digits(slice_of(spelled, (size_t)size), printed);
    return strcmp(printed, digits) == 0;
}

static bool to_magnitude(const JsonNumber *number, Slice text, double *magnitude) {
    if (number->digits == 0) {
        *magnitude = 0;
        return true;
    }
    if (number->is_integer && number->exponent == 0) {
        *magnitude = (double)number->digits;
        return (uint64_t)*magnitude == number->digits;
    }
    JsonNumber short_form =
        number->digits < TEN_TO_THE_17 ? *number : without_trailing_zeros(*number);
    if (number->is_integer || number->is_truncated || short_form.digits >= TEN_TO_THE_17 ||
        abs(short_form.exponent) > MAX_POWER_OF_FIVE || is_large_long(number)) {
        return convert_with_libc(number, text, magnitude);
    }
    *magnitude = scale_exactly(short_form.digits, short_form.exponent);
    return true;
}

bool json_number_to_double(const JsonNumber *number, Slice text, double *value) {
    if (LIKELY(number->digits < TEN_TO_THE_15 && number->exponent <= 0 &&
               -number->exponent < EXACT_POWERS_OF_TEN)) {
        *value = json_short_number_to_double(number);
        return true;
    }
    bool fits = to_magnitude(number, text, value);
    *value = number->is_negative ? -*value : *value;
    return fits;
}
