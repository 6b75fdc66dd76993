/* Epoch numbers, read in decimal so that no digit is lost to floating point. */
#include "base/instant_scan.h"

/* `digits` x 10^`exponent`. */
typedef struct {
    uint64_t digits;
    int64_t digit_count; /* without leading zeros */
    int64_t exponent;
    bool has_dropped_digits;
} Decimal;

static bool read_digits(Scanner *scanner, bool is_fraction, Decimal *number) {
    const uint8_t *start = scanner->at;
    for (; is_digit(scan_peek(scanner)); scanner->at++) {
        uint8_t digit = (uint8_t)(*scanner->at - '0');
        if (number->digit_count < 19) {
            number->digits = number->digits * 10 + digit;
            number->digit_count += number->digits != 0;
            number->exponent -= is_fraction;
        } else {
            number->has_dropped_digits |= digit != 0;
            number->exponent += !is_fraction;
        }
    }
    return scanner->at != start;
}

static bool read_decimal(Scanner *scanner, Decimal *number) {
    if (!read_digits(scanner, false, number) ||
        (scan_byte(scanner, '.') && !read_digits(scanner, true, number))) {
        return false;
    }
    if (scan_byte(scanner, 'e') || scan_byte(scanner, 'E')) {
        bool is_negative = !scan_byte(scanner, '+') && scan_byte(scanner, '-');
        int32_t exponent = 0;
        if (!scan_number(scanner, 1, 4, &exponent)) {
            return false;
        }
        number->exponent += is_negative ? -exponent : exponent;
    }
    return scan_is_done(scanner);
}

/* Each unit then covers the years 1973 to 5138, and seconds all before. */
static TimeUnit unit_of_magnitude(int64_t whole_digits) {
    if (whole_digits <= 11) {
        return TIME_UNIT_S;
    }
    if (whole_digits <= 14) {
        return TIME_UNIT_MS;
    }
    return whole_digits <= 17 ? TIME_UNIT_US : TIME_UNIT_NS;
}

InstantOutcome instant_read_epoch(Scanner scanner, TimeUnit unit, int64_t *instant_us) {
    static const int64_t exponents[] = {
        [TIME_UNIT_S] = 6, [TIME_UNIT_MS] = 3, [TIME_UNIT_US] = 0, [TIME_UNIT_NS] = -3};
    bool is_negative = scan_byte(&scanner, '-');
    Decimal number = {0};
    if (!read_decimal(&scanner, &number)) {
        return INSTANT_INVALID;
    }
    if (unit == TIME_UNIT_BY_MAGNITUDE) {
        unit = unit_of_magnitude(number.digit_count + number.exponent);
    }
    int64_t exponent = number.digits == 0 ? 0 : number.exponent + exponents[unit];
    if (number.digit_count + exponent > 18) {
        return INSTANT_OUT_OF_RANGE;
    }
    for (; exponent > 0; exponent--) {
        number.digits *= 10;
    }
    for (; exponent < 0 && number.digits != 0; exponent++) {
        number.has_dropped_digits |= number.digits % 10 != 0;
        number.digits /= 10;
    }
    int64_t value =
        is_negative ? -(int64_t)number.digits - number.has_dropped_digits : (int64_t)number.digits;
    if (value < INSTANT_MIN_US || value > INSTANT_MAX_US) {
        return INSTANT_OUT_OF_RANGE;
    }
    *instant_us = value;
    return number.has_dropped_digits ? INSTANT_TRUNCATED : INSTANT_EXACT;
}
