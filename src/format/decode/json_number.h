/* JSON numbers, and whether a long or a double holds one exactly. */
#pragma once

#include "base/slice.h"

/* The value is `digits` times ten to the `exponent`. */
typedef struct {
    uint64_t digits;
    int32_t exponent;
    bool is_negative;
    bool is_integer;   /* spelled without a fraction or an exponent */
    bool is_truncated; /* non-zero digits beyond the 19 in `digits` */
} JsonNumber;

/* Returns the end of the number at `at`, or NULL if what is there is not one. */
const uint8_t *json_number_scan(const uint8_t *at, const uint8_t *end, JsonNumber *number);
/* Whether all of `text` is one number. */
bool json_number_parse(Slice text, JsonNumber *number);

/* False unless the number is whole and in range. 2.0 and 1e3 are whole. */
bool json_number_to_long(const JsonNumber *number, int64_t *value);
/* Sets the nearest double. False if that would lose something: an integer that changes, digits
 * beyond the 17 that a double prints with, or a size out of its range. */
bool json_number_to_double(const JsonNumber *number, Slice text, double *value);
