#include "config/cron.h"

#include "base/instant_scan.h"

typedef enum {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT
} CronField;

static const struct {
    const char *name;
    int32_t min;
    int32_t max;
} fields[] = {
    [CRON_MINUTE] = {"minute", 0, 59},          [CRON_HOUR] = {"hour", 0, 23},
    [CRON_DAY] = {"day of the month", 1, 31},   [CRON_MONTH] = {"month", 1, 12},
    [CRON_WEEKDAY] = {"day of the week", 0, 7},
};

/* A weekday's name leaves `value` as it is. */
static bool read_value(Scanner *scanner, CronField field, int32_t *value) {
    if ((field == CRON_WEEKDAY && scan_weekday_name(scanner)) ||
        (field == CRON_MONTH && scan_month_name(scanner, value))) {
        return true;
    }
    return scan_number(scanner, 1, 2, value) && *value >= fields[field].min &&
           *value <= fields[field].max;
}

static bool read_field(Scanner *scanner, CronField field) {
    do {
        int32_t first = fields[field].min;
        int32_t last = fields[field].max;
        int32_t step = 1;
        if (!scan_byte(scanner, '*') &&
            (!read_value(scanner, field, &first) ||
             (scan_byte(scanner, '-') && !read_value(scanner, field, &last)))) {
            return false;
        }
        if ((scan_byte(scanner, '/') && !scan_number(scanner, 1, 2, &step)) || step == 0 ||
            first > last) {
            return false;
        }
    } while (scan_byte(scanner, ','));
    return scan_spaces(scanner) || scan_is_done(scanner);
}

Status cron_check(const char *schedule, Error *error) {
    static const char *const words[] = {"@hourly", "@daily",   "@midnight",
                                        "@weekly", "@monthly", "@yearly"};
    if (text_position(schedule, words, COUNT_OF(words)) < COUNT_OF(words)) {
        return STATUS_OK;
    }
    Slice text = slice_of_string(schedule);
    Scanner scanner = {text.data, text.data + text.size};
    scan_spaces(&scanner);
    CronField field = CRON_MINUTE;
    while (field < CRON_FIELD_COUNT && read_field(&scanner, field)) {
        field++;
    }
    if (field < CRON_FIELD_COUNT) {
        error_set(error, STATUS_USAGE, "the schedule \"%s\" has no valid %s",
                  text_excerpt(text).text, fields[field].name);
    } else if (!scan_is_done(&scanner)) {
        error_set(error, STATUS_USAGE, "the schedule \"%s\" has more than five fields",
                  text_excerpt(text).text);
    } else {
        return STATUS_OK;
    }
    return error_hint(error, "write minute, hour, day, month and weekday, as in \"0 1 * * *\"");
}
