#include "base/instant.h"

#include <stdio.h>

#include "base/digits.h"
#include "base/memory.h"

/* The arithmetic counts years from March, which puts the leap day last. */
enum { DAYS_PER_400_YEARS = 146097, DAYS_FROM_YEAR_0_TO_1970 = 719468 };

static int64_t days_before_year(int64_t year_of_era) {
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100;
}

static int64_t days_before_month(int64_t month_from_march) {
    return (153 * month_from_march + 2) / 5;
}

int64_t date_to_day(Date date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t era = floor_divide(year, 400);
    int64_t day_of_year = days_before_month((date.month + 9) % 12) + date.day - 1;
    return era * DAYS_PER_400_YEARS + days_before_year(year - era * 400) + day_of_year -
           DAYS_FROM_YEAR_0_TO_1970;
}

Date date_of_day(int64_t day) {
    int64_t era = floor_divide(day + DAYS_FROM_YEAR_0_TO_1970, DAYS_PER_400_YEARS);
    int64_t day_of_era = day + DAYS_FROM_YEAR_0_TO_1970 - era * DAYS_PER_400_YEARS;
    int64_t year_of_era = day_of_era / 365;
    if (year_of_era == 400 || days_before_year(year_of_era) > day_of_era) {
        year_of_era--;
    }
    int64_t day_of_year = day_of_era - days_before_year(year_of_era);
    int64_t month_from_march = (5 * day_of_year + 2) / 153;
    int32_t month = (int32_t)((month_from_march + 2) % 12 + 1);
    return (Date){.year = (int32_t)(era * 400 + year_of_era + (month <= 2)),
                  .month = month,
                  .day = (int32_t)(day_of_year - days_before_month(month_from_march) + 1)};
}

static char *put_pair(char *out, uint32_t value, char after) {
    *digits_put_pair(out, value) = after;
    return out + 3;
}

static char *put_day(InstantText *result, int64_t day, char after) {
    Date date = date_of_day(day);
    char *out = result->text;
    if (date.year >= 0 && date.year <= 9999) {
        out = put_pair(digits_put_pair(out, (uint32_t)date.year / 100), (uint32_t)date.year % 100,
                       '-');
    } else {
        out += snprintf(out, sizeof result->text, "%+07d-", date.year);
    }
    return put_pair(put_pair(out, (uint32_t)date.month, '-'), (uint32_t)date.day, after);
}

InstantText day_text(int64_t day) {
    InstantText result = {0};
    put_day(&result, day, '\0');
    return result;
}

typedef struct {
    int64_t day;
    InstantText text;
    size_t size;
} SpelledDay;

char *digits_put_instant(char *out, int64_t instant_us) {
    /* Runs of times are mostly of a few days, whose spelling is the greater part of the work. */
    static _Thread_local SpelledDay recent[16];
    int64_t day = instant_day(instant_us);
    SpelledDay *spelled = &recent[(uint64_t)day % COUNT_OF(recent)];
    if (spelled->size == 0 || spelled->day != day) {
        *spelled = (SpelledDay){.day = day};
        spelled->size = (size_t)(put_day(&spelled->text, day, 'T') - spelled->text.text);
    }
    _Static_assert(sizeof(InstantText) == DIGITS_ROOM_BYTES, "the day is copied whole");
    memcpy(out, &spelled->text, sizeof spelled->text);
    uint64_t of_day_us = (uint64_t)instant_us - (uint64_t)day * US_PER_DAY;
    uint32_t seconds = (uint32_t)(of_day_us / US_PER_SECOND);
    uint32_t fraction_us = (uint32_t)(of_day_us % US_PER_SECOND);
    out = put_pair(out + spelled->size, seconds / 3600, ':');
    out = put_pair(put_pair(out, seconds / 60 % 60, ':'), seconds % 60, '.');
    out = digits_put_pair(digits_put_pair(out, fraction_us / 10000), fraction_us / 100 % 100);
    return put_pair(out, fraction_us % 100, 'Z');
}

InstantText instant_text(int64_t instant_us) {
    InstantText result;
    *digits_put_instant(result.text, instant_us) = '\0';
    return result;
}
