/* Instants are microseconds since 1970 in UTC, in the years 1 to 9999. */
#pragma once

#include <stdint.h>

#include "base/clock.h"

#define INSTANT_MIN_US (INT64_C(-62135596800) * US_PER_SECOND)
#define INSTANT_MAX_US (INT64_C(253402300800) * US_PER_SECOND - 1)

typedef struct {
    int32_t year;
    int32_t month; /* 1 to 12 */
    int32_t day;   /* 1 to 31 */
} Date;

/* Days since 1970-01-01, in the Gregorian calendar. */
int64_t date_to_day(Date date);
Date date_of_day(int64_t day);

static inline int64_t instant_day(int64_t instant_us) {
    return floor_divide(instant_us, US_PER_DAY);
}

typedef struct {
    char text[40];
} InstantText;

/* 2025-01-15T10:00:00.000000Z */
InstantText instant_text(int64_t instant_us);
/* 2025-01-15 */
InstantText day_text(int64_t day);
