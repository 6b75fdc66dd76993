#include "config/cron.h"

#include <strings.h>

#include "base/instant_scan.h"

enum {
    SECONDS_PER_DAY = 86400,
    MINUTES_PER_DAY = 1440,
    /* 29 February falls on any given weekday at least once in 40 years. */
    MAX_DAYS_AHEAD = 41 * 366,
    EVERY_HOUR = (1 << 24) - 1,
};

static const struct {
    const char *name;
    int32_t min;
    int32_t max;
} fields[] = {
    [CRON_MINUTE] = {"minute", 0, 59},          [CRON_HOUR] = {"hour", 0, 23},
    [CRON_DAY] = {"day of the month", 1, 31},   [CRON_MONTH] = {"month", 1, 12},
    [CRON_WEEKDAY] = {"day of the week", 0, 7},
};

static bool read_weekday_name(Scanner *scanner, int32_t *weekday) {
    static const char *const names[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};
    const char *start = (const char *)scanner->at;
    if (!scan_weekday_name(scanner)) {
        return false;
    }
    *weekday = 0;
    while (*weekday < 6 && strncasecmp(start, names[*weekday], 3) != 0) {
        ++*weekday;
    }
    return true;
}

static bool read_value(Scanner *scanner, CronField field, int32_t *value) {
    if ((field == CRON_WEEKDAY && read_weekday_name(scanner, value)) ||
        (field == CRON_MONTH && scan_month_name(scanner, value))) {
        return true;
    }
    return scan_number(scanner, 1, 2, value) && *value >= fields[field].min &&
           *value <= fields[field].max;
}

/* A star, a value or a range, each with or without a step. "5/15" runs to the field's end. */
static bool read_item(Scanner *scanner, CronField field, uint64_t *values) {
    int32_t first = fields[field].min;
    int32_t last = fields[field].max;
    int32_t step = 1;
    if (!scan_byte(scanner, '*')) {
        if (!read_value(scanner, field, &first)) {
            return false;
        }
        if (scan_byte(scanner, '-')) {
            if (!read_value(scanner, field, &last)) {
                return false;
            }
        } else if (scan_peek(scanner) != '/') {
            last = first;
        }
    }
    if (field == CRON_WEEKDAY && last == 0 && first > 0) {
        last = 7; /* sat-sun */
    }
    if ((scan_byte(scanner, '/') && !scan_number(scanner, 1, 2, &step)) || step == 0 ||
        first > last) {
        return false;
    }
    for (int32_t value = first; value <= last; value += step) {
        *values |= UINT64_C(1) << (field == CRON_WEEKDAY ? value % 7 : value);
    }
    return true;
}

static bool read_field(Scanner *scanner, CronField field, Cron *cron) {
    if ((field == CRON_DAY || field == CRON_WEEKDAY) && scan_peek(scanner) == '*') {
        cron->matches_either_day = false;
    }
    do {
        if (!read_item(scanner, field, &cron->values[field])) {
            return false;
        }
    } while (scan_byte(scanner, ','));
    return scan_spaces(scanner) || scan_is_done(scanner);
}

static bool has_value(const Cron *cron, CronField field, int64_t value) {
    return (cron->values[field] >> value & 1) != 0;
}

static bool matches_day(const Cron *cron, int64_t day) {
    Date date = date_of_day(day);
    bool by_date = has_value(cron, CRON_DAY, date.day);
    /* Day 0 was a Thursday. */
    bool by_weekday = has_value(cron, CRON_WEEKDAY, day + 4 - floor_divide(day + 4, 7) * 7);
    return has_value(cron, CRON_MONTH, date.month) &&
           (cron->matches_either_day ? by_date || by_weekday : by_date && by_weekday);
}

static bool has_any_day(const Cron *cron) {
    for (int64_t day = 0; day < MAX_DAYS_AHEAD; day++) {
        if (matches_day(cron, day)) {
            return true;
        }
    }
    return false;
}

static const char *spell_out(const char *schedule) {
    static const char *const words[][2] = {
        {"@hourly", "0 * * * *"}, {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"}, {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcmp(schedule, words[i][0]) == 0) {
            return words[i][1];
        }
    }
    return schedule;
}

Status cron_parse(const char *schedule, Cron *cron, Error *error) {
    *cron = (Cron){0};
    if (strcasecmp(schedule, "off") == 0) {
        return STATUS_OK;
    }
    Slice text = slice_of_string(spell_out(schedule));
    Scanner scanner = {text.data, text.data + text.size};
    scan_spaces(&scanner);
    cron->matches_either_day = true;
    CronField field = CRON_MINUTE;
    while (field < CRON_FIELD_COUNT && read_field(&scanner, field, cron)) {
        field++;
    }
    if (field < CRON_FIELD_COUNT) {
        error_set(error, STATUS_USAGE, "the schedule \"%s\" has no valid %s",
                  text_excerpt(text).text, fields[field].name);
    } else if (!scan_is_done(&scanner)) {
        error_set(error, STATUS_USAGE, "the schedule \"%s\" has more than five fields",
                  text_excerpt(text).text);
    } else if (!has_any_day(cron)) {
        error_set(error, STATUS_USAGE, "the schedule \"%s\" names a date that never comes",
                  text_excerpt(text).text);
    } else {
        return STATUS_OK;
    }
    return error_hint(error,
                      "write minute, hour, day, month and weekday, as in \"0 1 * * *\", or off");
}

/* Clock changes put a day's times out of order, so all of them are tried. */
static int64_t next_on_day(const Cron *cron, const TimeZone *zone, int64_t day, int64_t after_us) {
    int64_t next_us = CRON_NEVER;
    for (int64_t minute = 0; minute < MINUTES_PER_DAY; minute++) {
        if (!has_value(cron, CRON_HOUR, minute / 60) ||
            !has_value(cron, CRON_MINUTE, minute % 60)) {
            continue;
        }
        int64_t local = day * SECONDS_PER_DAY + minute * 60;
        int64_t time_us = time_zone_to_utc(zone, local) * US_PER_SECOND;
        if (time_us <= after_us && cron->values[CRON_HOUR] == EVERY_HOUR) {
            time_us = time_zone_to_last_utc(zone, local) * US_PER_SECOND;
        }
        if (time_us > after_us) {
            next_us = MIN_OF(next_us, time_us);
        }
    }
    return next_us;
}

int64_t cron_next(const Cron *cron, const TimeZone *zone, int64_t after_us) {
    int64_t next_us = CRON_NEVER;
    /* A local day is at most one away from the day in UTC. */
    int64_t first_day = instant_day(after_us) - 1;
    int64_t last_day = cron->values[CRON_MINUTE] == 0 ? INT64_MIN : first_day + MAX_DAYS_AHEAD;
    for (int64_t day = first_day; day <= last_day; day++) {
        int64_t time_us =
            matches_day(cron, day) ? next_on_day(cron, zone, day, after_us) : CRON_NEVER;
        if (time_us < next_us) {
            next_us = time_us;
            last_day = MIN_OF(last_day, day + 1);
        }
    }
    return next_us;
}
