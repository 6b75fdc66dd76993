#include "base/instant_scan.h"

static Slice word_ahead(const Scanner *scanner) {
    const uint8_t *at = scanner->at;
    while (at < scanner->end && (uint8_t)((*at | 0x20) - 'a') < 26) {
        at++;
    }
    return slice_between(scanner->at, at);
}

/* The position, from 1, of the name that the next word is or shortens; or 0. */
static int32_t scan_name(Scanner *scanner, const char *const *names, int32_t count) {
    Slice word = word_ahead(scanner);
    for (int32_t i = 0; i < count && word.size >= 3; i++) {
        if (word.size <= strlen(names[i]) &&
            text_equal_ignoring_case(word, slice_of(names[i], word.size))) {
            scanner->at += word.size;
            return i + 1;
        }
    }
    return 0;
}

bool scan_month_name(Scanner *scanner, int32_t *month) {
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    *month = scan_name(scanner, names, COUNT_OF(names));
    return *month != 0;
}

bool scan_weekday_name(Scanner *scanner) {
    static const char *const names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday"};
    return scan_name(scanner, names, COUNT_OF(names)) != 0;
}

bool scan_half_of_day(Scanner *scanner, bool *is_afternoon) {
    Slice word = word_ahead(scanner);
    *is_afternoon = text_equal_ignoring_case(word, slice_of_string("PM"));
    if (!*is_afternoon && !text_equal_ignoring_case(word, slice_of_string("AM"))) {
        return false;
    }
    scanner->at += word.size;
    return true;
}

bool scan_spaces(Scanner *scanner) {
    /* Spreadsheets and newer locales put no-break spaces in times. */
    static const char *const spaces[] = {" ", "\t", "\xC2\xA0", "\xE2\x80\xAF"};
    const uint8_t *start = scanner->at;
    for (size_t i = 0; i < COUNT_OF(spaces) && !is_digit(scan_peek(scanner));) {
        size_t size = strlen(spaces[i]);
        bool matches = (size_t)(scanner->end - scanner->at) >= size &&
                       memcmp(scanner->at, spaces[i], size) == 0;
        scanner->at += matches ? size : 0;
        i = matches ? 0 : i + 1;
    }
    return scanner->at != start;
}

size_t scan_digit_count(const Scanner *scanner) {
    const uint8_t *at = scanner->at;
    while (at < scanner->end && is_digit(*at)) {
        at++;
    }
    return (size_t)(at - scanner->at);
}

bool scan_number(Scanner *scanner, size_t min_digits, size_t max_digits, int32_t *value) {
    size_t digits = 0;
    int32_t number = 0;
    for (; digits < max_digits && is_digit(scan_peek(scanner)); digits++) {
        number = number * 10 + (*scanner->at++ - '0');
    }
    *value = number;
    return digits >= min_digits;
}

bool scan_fraction(Scanner *scanner, WrittenTime *time) {
    const uint8_t *start = scanner->at;
    time->microsecond = 0;
    for (int32_t weight = 100000; is_digit(scan_peek(scanner)); weight /= 10) {
        int32_t digit = *scanner->at++ - '0';
        time->microsecond += digit * weight;
        time->is_truncated |= weight == 0 && digit != 0;
    }
    return scanner->at != start;
}

bool scan_offset(Scanner *scanner, int32_t *offset_seconds) {
    bool is_west = scan_byte(scanner, '-');
    int32_t hours = 0;
    int32_t minutes = 0;
    int32_t seconds = 0;
    if ((!is_west && !scan_byte(scanner, '+')) || !scan_number(scanner, 1, 2, &hours)) {
        return false;
    }
    if ((scan_byte(scanner, ':') || is_digit(scan_peek(scanner))) &&
        !scan_number(scanner, 2, 2, &minutes)) {
        return false;
    }
    if (scan_byte(scanner, ':') && !scan_number(scanner, 2, 2, &seconds)) {
        return false;
    }
    *offset_seconds = (is_west ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return hours < 24 && minutes < 60 && seconds < 60;
}

bool scan_zone(Scanner *scanner, WrittenTime *time) {
    /* RFC 2822's, and Central Europe's. */
    static const struct {
        const char *name;
        int32_t hours;
    } zones[] = {{"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"UT", 0},   {"EST", -5},
                 {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6},
                 {"PST", -8}, {"PDT", -7}, {"CET", 1},  {"CEST", 2}};
    Slice word = word_ahead(scanner);
    time->has_offset = true;
    if (word.size == 0) {
        return scan_offset(scanner, &time->offset_seconds);
    }
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (text_equal_ignoring_case(word, slice_of_string(zones[i].name))) {
            scanner->at += word.size;
            time->offset_seconds = zones[i].hours * 3600;
            bool has_sign = scan_peek(scanner) == '+' || scan_peek(scanner) == '-';
            return !has_sign || (word.size > 1 && zones[i].hours == 0 &&
                                 scan_offset(scanner, &time->offset_seconds));
        }
    }
    return false;
}

bool written_time_set_half_of_day(WrittenTime *time, bool is_afternoon) {
    bool is_valid = time->hour >= 1 && time->hour <= 12;
    time->hour = time->hour % 12 + (is_afternoon ? 12 : 0);
    return is_valid;
}

bool written_time_set_day_of_year(WrittenTime *time, int32_t day_of_year) {
    int32_t year = time->date.year;
    time->date = date_of_day(date_to_day((Date){year, 1, 1}) + day_of_year - 1);
    return time->date.year == year;
}
