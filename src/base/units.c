#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

typedef struct {
    const char *names[4];
    int64_t factor;
} Unit;

/* A lone K, M or G is binary, as it is to Java and to Kafka's users. */
static const Unit size_units[] = {
    {{"", "B", "byte", "bytes"}, 1},
    {{"kB"}, INT64_C(1000)},
    {{"MB"}, INT64_C(1000000)},
    {{"GB"}, INT64_C(1000000000)},
    {{"TB"}, INT64_C(1000000000000)},
    {{"PB"}, INT64_C(1000000000000000)},
    {{"KiB", "Ki", "K"}, INT64_C(1) << 10},
    {{"MiB", "Mi", "M"}, INT64_C(1) << 20},
    {{"GiB", "Gi", "G"}, INT64_C(1) << 30},
    {{"TiB", "Ti", "T"}, INT64_C(1) << 40},
    {{"PiB", "Pi", "P"}, INT64_C(1) << 50},
};

static const Unit duration_units[] = {
    {{"us"}, 1},
    {{"ms"}, US_PER_MS},
    {{"s", "sec", "second", "seconds"}, US_PER_SECOND},
    {{"m", "min", "minute", "minutes"}, US_PER_MINUTE},
    {{"h", "hr", "hour", "hours"}, US_PER_HOUR},
    {{"d", "day", "days"}, US_PER_DAY},
    {{"w", "week", "weeks"}, 7 * US_PER_DAY},
};

/* A number and the letters after it: `digits` / `divisor` of `unit`. */
typedef struct {
    int64_t digits;
    int64_t divisor;
    Slice unit;
} Quantity;

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t");
}

static bool read_quantity(const char **text, Quantity *quantity) {
    const char *at = *text;
    *quantity = (Quantity){.divisor = 1};
    if (!is_digit((uint8_t)*at)) {
        return false;
    }
    for (bool is_fraction = false;; at++) {
        if (*at == '.' && !is_fraction && is_digit((uint8_t)at[1])) {
            is_fraction = true;
        } else if (!is_digit((uint8_t)*at)) {
            break;
        } else if (__builtin_mul_overflow(quantity->digits, 10, &quantity->digits) ||
                   __builtin_add_overflow(quantity->digits, *at - '0', &quantity->digits) ||
                   __builtin_mul_overflow(quantity->divisor, is_fraction ? 10 : 1,
                                          &quantity->divisor)) {
            return false;
        }
    }
    at = skip_spaces(at);
    quantity->unit = slice_of(at, strcspn(at, "0123456789 \t"));
    *text = skip_spaces(at + quantity->unit.size);
    return true;
}

/* 0 for an unknown unit. */
static int64_t find_factor(const Unit *units, size_t count, Slice name) {
    for (size_t i = 0; i < count; i++) {
        for (size_t n = 0; n < COUNT_OF(units[i].names) && units[i].names[n] != NULL; n++) {
            if (text_equal_ignoring_case(name, slice_of_string(units[i].names[n]))) {
                return units[i].factor;
            }
        }
    }
    return 0;
}

static bool add_quantity(Quantity quantity, int64_t factor, int64_t *total) {
    __int128 sum = *total + (__int128)quantity.digits * factor / quantity.divisor;
    if (factor == 0 || sum > INT64_MAX ||
        (factor == 1 && quantity.digits % quantity.divisor != 0)) {
        return false;
    }
    *total = (int64_t)sum;
    return true;
}

static Status refuse(const char *text, const char *expected, Error *error) {
    return error_set(error, STATUS_USAGE, "\"%s\" is not %s",
                     text_excerpt(slice_of_string(text)).text, expected);
}

Status units_parse_size(const char *text, int64_t *size_bytes, Error *error) {
    const char *at = skip_spaces(text);
    Quantity quantity;
    int64_t total = 0;
    if (!read_quantity(&at, &quantity) || *at != '\0' ||
        !add_quantity(quantity, find_factor(size_units, COUNT_OF(size_units), quantity.unit),
                      &total)) {
        refuse(text, "a size", error);
        return error_hint(error, "write it like 500MB or 2GiB, or as plain bytes");
    }
    *size_bytes = total;
    return STATUS_OK;
}

static bool read_duration(const char *text, int64_t bare_unit_us, int64_t *total_us) {
    const char *start = skip_spaces(text);
    const char *at = start;
    do {
        bool is_first = at == start;
        Quantity quantity;
        /* "3M" may well mean months, which have no fixed length. */
        if (!read_quantity(&at, &quantity) || slice_is(quantity.unit, "M")) {
            return false;
        }
        int64_t factor = find_factor(duration_units, COUNT_OF(duration_units), quantity.unit);
        if (quantity.unit.size == 0 && is_first && *at == '\0') {
            factor = quantity.digits == 0 ? 1 : bare_unit_us;
        }
        if (!add_quantity(quantity, factor, total_us)) {
            return false;
        }
    } while (*at != '\0');
    /* So that adding a duration to any instant cannot overflow. */
    return *total_us <= INT64_MAX / 2;
}

Status units_parse_duration(const char *text, int64_t bare_unit_us, int64_t *duration_us,
                            Error *error) {
    int64_t total_us = 0;
    if (!read_duration(text, bare_unit_us, &total_us)) {
        refuse(text, "a duration", error);
        return error_hint(error, "write a number and a unit, like 90s, 10m, 24h or 7d");
    }
    *duration_us = total_us;
    return STATUS_OK;
}

Status units_parse_integer(const char *text, int64_t min, int64_t max, int64_t *value,
                           Error *error) {
    const char *at = skip_spaces(text);
    bool is_negative = *at == '-';
    at += is_negative || *at == '+';
    Quantity quantity;
    if (!read_quantity(&at, &quantity) || *at != '\0' || quantity.unit.size > 0 ||
        quantity.divisor != 1) {
        return refuse(text, "a whole number", error);
    }
    int64_t number = is_negative ? -quantity.digits : quantity.digits;
    if (number < min && max == INT64_MAX) {
        return error_set(error, STATUS_USAGE, "%" PRId64 " is less than %" PRId64, number, min);
    }
    if (number < min || number > max) {
        return error_set(error, STATUS_USAGE, "%" PRId64 " is not from %" PRId64 " to %" PRId64,
                         number, min, max);
    }
    *value = number;
    return STATUS_OK;
}

Status units_parse_bool(const char *text, bool *value, Error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_equal_ignoring_case(slice_of_string(text), slice_of_string(words[i]))) {
            *value = i % 2 == 1;
            return STATUS_OK;
        }
    }
    return refuse(text, "true or false", error);
}

Status units_parse_choice(const char *text, const char *const *choices, size_t choice_count,
                          size_t *position, Error *error) {
    for (size_t i = 0; i < choice_count; i++) {
        if (text_equal_ignoring_case(slice_of_string(text), slice_of_string(choices[i]))) {
            *position = i;
            return STATUS_OK;
        }
    }
    Buffer list = {0};
    for (size_t i = 0; i < choice_count; i++) {
        buffer_append_string(&list, i == 0 ? "" : i + 1 < choice_count ? ", " : " or ");
        buffer_append_string(&list, choices[i]);
    }
    refuse(text, buffer_string(&list), error);
    buffer_free(&list);
    return error->status;
}

UnitText units_size_text(int64_t size_bytes) {
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)size_bytes;
    size_t unit = 0;
    for (; size >= 999.95; unit++) {
        size /= 1000;
    }
    UnitText result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", unit == 0 ? 0 : 1, size,
                   names[unit]);
    return result;
}

UnitText units_duration_text(int64_t duration_us) {
    const Unit *unit = duration_units;
    int64_t largest_us = duration_us == 0 ? US_PER_SECOND : US_PER_DAY;
    while (unit->factor < largest_us && duration_us % unit[1].factor == 0) {
        unit++;
    }
    UnitText result;
    (void)snprintf(result.text, sizeof result.text, "%" PRId64 "%s", duration_us / unit->factor,
                   unit->names[0]);
    return result;
}

UnitText units_count_text(int64_t count) {
    char digits[24];
    int size = snprintf(digits, sizeof digits, "%" PRId64, count);
    UnitText result = {0};
    char *out = result.text;
    for (int i = 0; i < size; i++) {
        if (i > 0 && digits[i - 1] != '-' && (size - i) % 3 == 0) {
            *out++ = ',';
        }
        *out++ = digits[i];
    }
    return result;
}
