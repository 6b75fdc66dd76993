#include "format/decode/avro_text.h"

#include <math.h>

#include "base/digits.h"
#include "base/instant.h"
#include "base/text.h"

enum {
    SECONDS_PER_DAY = 86400,
    BILLION = 1000000000,
    MAX_PLAIN_SCALE = 100, /* past it, an exponent stands for the zeros */
};

/* Writes backwards from `end`, with leading zeros up to `width`, and returns the beginning. */
static char *put_digits(char *end, uint64_t value, int width) {
    do {
        *--end = (char)('0' + value % 10);
        value /= 10;
    } while (--width > 0 || value > 0);
    return end;
}

static void append_digits(Buffer *out, uint64_t value, int width) {
    char digits[20];
    char *end = digits + sizeof digits;
    const char *first = put_digits(end, value, width);
    buffer_append(out, first, (size_t)(end - first));
}

void avro_append_integer(Buffer *out, int64_t value) {
    char *start = (char *)buffer_reserve(out, DIGITS_ROOM_BYTES);
    out->size += (size_t)(digits_put_integer(start, value) - start);
}

void avro_append_double(Buffer *out, double value) {
    if (isnan(value)) {
        buffer_append_string(out, "\"NaN\"");
    } else if (isinf(value)) {
        buffer_append_string(out, value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
    } else if (fabs(value) >= 0x1p53 && fabs(value) < 0x1p63) {
        /* Its shortest digits would be another number in a long column. */
        avro_append_integer(out, (int64_t)value);
        buffer_append_string(out, ".0");
    } else {
        buffer_append_string(out, text_of_double(value).text);
    }
}

void avro_append_date(Buffer *out, int64_t day) {
    buffer_append_byte(out, '"');
    buffer_append_string(out, day_text(day).text);
    buffer_append_byte(out, '"');
}

static int64_t ticks_per_second(int32_t digits) {
    if (digits == 3) {
        return 1000;
    }
    return digits == 6 ? 1000000 : BILLION;
}

static void append_time_of_day(Buffer *out, uint64_t ticks, int32_t digits) {
    uint64_t per_second = (uint64_t)ticks_per_second(digits);
    uint64_t seconds = ticks / per_second;
    append_digits(out, seconds / 3600, 2);
    buffer_append_byte(out, ':');
    append_digits(out, seconds / 60 % 60, 2);
    buffer_append_byte(out, ':');
    append_digits(out, seconds % 60, 2);
    buffer_append_byte(out, '.');
    append_digits(out, ticks % per_second, digits);
}

void avro_append_time(Buffer *out, int64_t ticks, int32_t digits) {
    if (ticks < 0 || ticks >= SECONDS_PER_DAY * ticks_per_second(digits)) {
        avro_append_integer(out, ticks);
        return;
    }
    buffer_append_byte(out, '"');
    append_time_of_day(out, (uint64_t)ticks, digits);
    buffer_append_byte(out, '"');
}

void avro_append_timestamp(Buffer *out, int64_t ticks, int32_t digits, bool is_utc) {
    int64_t per_day = SECONDS_PER_DAY * ticks_per_second(digits);
    buffer_append_byte(out, '"');
    buffer_append_string(out, day_text(floor_divide(ticks, per_day)).text);
    buffer_append_byte(out, 'T');
    append_time_of_day(out, (uint64_t)((ticks % per_day + per_day) % per_day), digits);
    buffer_append_string(out, is_utc ? "Z\"" : "\"");
}

/* As put_digits, for the magnitude. Each byte multiplies the limbs, which are in base 10^9. */
static char *put_magnitude(char *end, Slice unscaled, bool is_negative) {
    uint32_t limbs[AVRO_MAX_DECIMAL_BYTES / 3] = {0};
    size_t count = 1;
    for (size_t at = 0; at < unscaled.size; at++) {
        uint64_t carry = unscaled.data[at];
        if (is_negative) {
            carry = (carry ^ 0xff) + (at + 1 == unscaled.size);
        }
        for (size_t i = 0; i < count; i++) {
            carry += (uint64_t)limbs[i] << 8;
            limbs[i] = (uint32_t)(carry % BILLION);
            carry /= BILLION;
        }
        if (carry > 0) {
            limbs[count++] = (uint32_t)carry;
        }
    }
    for (size_t i = 0; i < count; i++) {
        end = put_digits(end, limbs[i], i + 1 < count ? 9 : 1);
    }
    return end;
}

void avro_append_decimal(Buffer *out, Slice unscaled, int64_t scale) {
    ASSERT(unscaled.size <= AVRO_MAX_DECIMAL_BYTES);
    bool is_negative = unscaled.size > 0 && unscaled.data[0] >= 0x80;
    bool is_plain = scale >= 0 && scale <= MAX_PLAIN_SCALE;
    size_t decimals = is_plain ? (size_t)scale : 0;
    char digits[3 * AVRO_MAX_DECIMAL_BYTES];
    char *end = digits + sizeof digits;
    char *first = put_magnitude(end, unscaled, is_negative);
    while ((size_t)(end - first) <= decimals) {
        *--first = '0';
    }
    buffer_append_string(out, is_negative ? "\"-" : "\"");
    buffer_append(out, first, (size_t)(end - first) - decimals);
    if (decimals > 0) {
        buffer_append_byte(out, '.');
        buffer_append(out, end - decimals, decimals);
    } else if (!is_plain) {
        buffer_append_byte(out, 'e');
        avro_append_integer(out, -scale);
    }
    buffer_append_byte(out, '"');
}
