/* The spellings of a time that need no format. */
#include "base/instant_scan.h"

/* After "2025-W": 03-3. */
static bool read_week_date(Scanner *scanner, WrittenTime *time) {
    int32_t week = 0;
    int32_t weekday = 0;
    if (!scan_number(scanner, 2, 2, &week)) {
        return false;
    }
    scan_byte(scanner, '-');
    if (!scan_number(scanner, 1, 1, &weekday) || weekday < 1 || weekday > 7) {
        return false;
    }
    /* A week belongs to the year of its Thursday, and day 0 was a Thursday. */
    int32_t year = time->date.year;
    int64_t thursday = (floor_divide(date_to_day((Date){year, 1, 1}) + 6, 7) + week - 1) * 7;
    time->date = date_of_day(thursday + weekday - 4);
    return date_of_day(thursday).year == year;
}

static bool is_date_separator(uint8_t byte) {
    return byte == '-' || byte == '/' || byte == '.';
}

/* 2025-01-15, 2025/1/15, 20250115, 2025-015, 2025-W03-3 */
static bool read_year_first(Scanner *scanner, WrittenTime *time) {
    Date *date = &time->date;
    scan_number(scanner, 4, 4, &date->year);
    uint8_t separator = scan_peek(scanner);
    bool is_separated = is_date_separator(separator);
    scanner->at += is_separated;
    if (scan_byte(scanner, 'W')) {
        return read_week_date(scanner, time);
    }
    if (separator == '-' && scan_digit_count(scanner) == 3) {
        return scan_number(scanner, 3, 3, &date->day) &&
               written_time_set_day_of_year(time, date->day);
    }
    if (!is_separated) {
        return scan_number(scanner, 2, 2, &date->month) && scan_number(scanner, 2, 2, &date->day);
    }
    return (scan_month_name(scanner, &date->month) || scan_number(scanner, 1, 2, &date->month)) &&
           scan_byte(scanner, separator) && scan_number(scanner, 1, 2, &date->day) &&
           !is_digit(scan_peek(scanner));
}

/* Two digits count as in RFC 2822. */
static bool read_year(Scanner *scanner, WrittenTime *time) {
    size_t digits = scan_digit_count(scanner);
    if (digits != 2 && digits != 4) {
        return false;
    }
    scan_number(scanner, digits, digits, &time->date.year);
    if (digits == 2) {
        time->date.year += time->date.year < 50 ? 2000 : 1900;
    }
    return true;
}

/* 15/01/2025, 1/15/2025, 15.01.2025. Only those who put the day first write dots. */
static bool read_year_last(Scanner *scanner, int32_t first, uint8_t separator, WrittenTime *time) {
    int32_t second = 0;
    if (!scan_number(scanner, 1, 2, &second) || !scan_byte(scanner, separator)) {
        return false;
    }
    bool is_day_first = separator == '.' || first > 12;
    time->date.day = is_day_first ? first : second;
    time->date.month = is_day_first ? second : first;
    time->is_ambiguous =
        scan_digit_count(scanner) == 2 || (!is_day_first && second <= 12 && first != second);
    return read_year(scanner, time);
}

/* The numeric forms, and 15 Jan 2025, 15-Jan-25, 15/Jan/2025. */
static bool read_day_first(Scanner *scanner, WrittenTime *time) {
    scan_number(scanner, 1, 2, &time->date.day);
    uint8_t separator = scan_peek(scanner);
    if (is_date_separator(separator)) {
        scanner->at++;
        if (is_digit(scan_peek(scanner))) {
            return read_year_last(scanner, time->date.day, separator, time);
        }
    }
    scan_spaces(scanner);
    if (!scan_month_name(scanner, &time->date.month)) {
        return false;
    }
    scanner->at += is_date_separator(scan_peek(scanner)) || scan_peek(scanner) == ',';
    scan_spaces(scanner);
    return read_year(scanner, time);
}

/* 10:00, 10:00:00.123, 100000, 9:30 PM */
static bool read_clock(Scanner *scanner, WrittenTime *time) {
    size_t digits = scan_digit_count(scanner);
    bool is_compact = digits == 4 || digits == 6;
    if (!scan_number(scanner, 1, 2, &time->hour)) {
        return false;
    }
    bool has_minute = is_compact || scan_byte(scanner, ':');
    if (has_minute && !scan_number(scanner, 2, 2, &time->minute)) {
        return false;
    }
    if (has_minute && (is_compact ? digits == 6 : scan_byte(scanner, ':'))) {
        if (!scan_number(scanner, 2, 2, &time->second)) {
            return false;
        }
        if ((scan_byte(scanner, '.') || scan_byte(scanner, ',')) && !scan_fraction(scanner, time)) {
            return false;
        }
    }
    scan_spaces(scanner);
    bool is_afternoon = false;
    if (scan_half_of_day(scanner, &is_afternoon)) {
        scan_spaces(scanner);
        return written_time_set_half_of_day(time, is_afternoon);
    }
    return has_minute || digits == 2;
}

/* After an offset comes the zone's name in Go ("CET"), in mail ("(CET)") and in RFC 9557
 * ("[Europe/Paris]"). It adds nothing. */
static bool skip_zone_name(Scanner *scanner) {
    scan_spaces(scanner);
    if (scan_is_done(scanner)) {
        return true;
    }
    uint8_t last = scanner->end[-1];
    if ((*scanner->at == '(' && last == ')') || (*scanner->at == '[' && last == ']')) {
        return true;
    }
    const uint8_t *start = scanner->at;
    while ((uint8_t)(scan_peek(scanner) - 'A') < 26) {
        scanner->at++;
    }
    return scan_is_done(scanner) && scanner->at - start >= 3 && scanner->at - start <= 5;
}

/* Whatever follows a date. */
static bool read_rest(Scanner *scanner, WrittenTime *time) {
    if (scan_is_done(scanner)) {
        return true;
    }
    uint8_t next = *scanner->at;
    if (next == 'Z') {
        return scanner->at + 1 == scanner->end && scan_zone(scanner, time);
    }
    scanner->at += next == 'T' || next == 't' || next == ':' || next == ',' || next == '_';
    scan_spaces(scanner);
    if (!read_clock(scanner, time)) {
        return false;
    }
    return scan_is_done(scanner) || (scan_zone(scanner, time) && skip_zone_name(scanner));
}

/* After the month of "Jan 15, 2025 10:00" or "Jan 15 10:00:00 UTC 2025". */
static bool read_month_first(Scanner *scanner, WrittenTime *time) {
    scan_byte(scanner, '.');
    scan_spaces(scanner);
    if (!scan_number(scanner, 1, 2, &time->date.day) || is_digit(scan_peek(scanner))) {
        return false;
    }
    scan_byte(scanner, ',');
    scan_spaces(scanner);
    if (scan_digit_count(scanner) == 4) {
        return read_year(scanner, time) && read_rest(scanner, time);
    }
    if (!read_clock(scanner, time) ||
        (!is_digit(scan_peek(scanner)) && !scan_zone(scanner, time))) {
        return false;
    }
    scan_spaces(scanner);
    return scan_number(scanner, 4, 4, &time->date.year) && scan_is_done(scanner);
}

bool instant_read_usual(Scanner scanner, WrittenTime *time) {
    /* Apache's logs bracket the time. */
    if (scan_peek(&scanner) == '[' && scanner.end[-1] == ']') {
        scanner.at++;
        scanner.end--;
    }
    if (!is_digit(scan_peek(&scanner)) && scan_weekday_name(&scanner)) {
        scan_byte(&scanner, ',');
        scan_spaces(&scanner);
    }
    size_t digits = scan_digit_count(&scanner);
    if (digits == 0) {
        return scan_month_name(&scanner, &time->date.month) && read_month_first(&scanner, time);
    }
    if (digits <= 2) {
        return read_day_first(&scanner, time) && read_rest(&scanner, time);
    }
    return (digits == 4 || digits == 8 || digits == 14) && read_year_first(&scanner, time) &&
           read_rest(&scanner, time);
}
