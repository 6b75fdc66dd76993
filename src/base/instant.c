#include "base/instant.h"

#include <stdio.h>
#include <string.h>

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

static char *put_digits(char *out, int64_t value, int count, char after) {
    for (int i = count - 1; i >= 0; i--, value /= 10) {
        out[i] = (char)('0' + value % 10);
    }
    out[count] = after;
    return out + count + 1;
}

InstantText day_text(int64_t day) {
    Date date = date_of_day(day);
    InstantText result = {0};
    char *out = result.text;
    if (date.year >= 0 && date.year <= 9999) {
        out = put_digits(out, date.year, 4, '-');
    } else {
        out += snprintf(out, sizeof result.text, "%+07d-", date.year);
    }
    put_digits(put_digits(out, date.month, 2, '-'), date.day, 2, '\0');
    return result;
}

InstantText instant_text(int64_t instant_us) {
    InstantText result = day_text(instant_day(instant_us));
    int64_t of_day_us = (instant_us % US_PER_DAY + US_PER_DAY) % US_PER_DAY;
    char *out = result.text + strlen(result.text);
    *out++ = 'T';
    out = put_digits(out, of_day_us / US_PER_HOUR, 2, ':');
    out = put_digits(out, of_day_us / US_PER_MINUTE % 60, 2, ':');
    out = put_digits(out, of_day_us / US_PER_SECOND % 60, 2, '.');
    put_digits(out, of_day_us % US_PER_SECOND, 6, 'Z');
    return result;
}
