/* Times in a strptime-style format. strptime itself depends on the locale, has no fractions and
 * needs a NUL at the end. */
#include "base/instant_scan.h"

typedef struct {
    WrittenTime *time;
    int32_t day_of_year; /* -1 unless given */
    bool has_half_of_day;
    bool is_afternoon;
} Reading;

/* The letter of the conversion whose '%' is at `*format`, which moves on to that letter. */
static char conversion_letter(const char **format) {
    (*format)++;
    *format += **format == '-' || **format == ':';
    return **format;
}

static bool read_hour_and_minute(Scanner *scanner, WrittenTime *time) {
    return scan_number(scanner, 1, 2, &time->hour) && scan_byte(scanner, ':') &&
           scan_number(scanner, 2, 2, &time->minute);
}

static bool read_conversion(Scanner *scanner, char letter, Reading *reading) {
    WrittenTime *time = reading->time;
    Date *date = &time->date;
    switch (letter) {
    case 'Y':
        return scan_number(scanner, 4, 4, &date->year);
    case 'y': {
        bool matches = scan_number(scanner, 2, 2, &date->year);
        date->year += date->year < 69 ? 2000 : 1900;
        return matches;
    }
    case 'm':
        return scan_number(scanner, 1, 2, &date->month);
    case 'b':
    case 'B':
    case 'h':
        return scan_month_name(scanner, &date->month);
    case 'd':
    case 'e':
        scan_spaces(scanner);
        return scan_number(scanner, 1, 2, &date->day);
    case 'j':
        return scan_number(scanner, 1, 3, &reading->day_of_year);
    case 'a':
    case 'A':
        return scan_weekday_name(scanner);
    case 'F':
        return scan_number(scanner, 4, 4, &date->year) && scan_byte(scanner, '-') &&
               scan_number(scanner, 1, 2, &date->month) && scan_byte(scanner, '-') &&
               scan_number(scanner, 1, 2, &date->day);
    case 'H':
    case 'I':
        return scan_number(scanner, 1, 2, &time->hour);
    case 'M':
        return scan_number(scanner, 1, 2, &time->minute);
    case 'S':
        return scan_number(scanner, 1, 2, &time->second);
    case 'R':
        return read_hour_and_minute(scanner, time);
    case 'T':
        return read_hour_and_minute(scanner, time) && scan_byte(scanner, ':') &&
               scan_number(scanner, 2, 2, &time->second);
    case 'f':
        return scan_fraction(scanner, time);
    case 'p':
        reading->has_half_of_day = true;
        return scan_half_of_day(scanner, &reading->is_afternoon);
    case 'z':
    case 'Z':
        return scan_zone(scanner, time);
    default:
        return scan_byte(scanner, '%');
    }
}

bool instant_read_formatted(Scanner scanner, const char *format, WrittenTime *time) {
    Reading reading = {.time = time, .day_of_year = -1};
    for (; *format != '\0'; format++) {
        if (*format == ' ') {
            scan_spaces(&scanner);
        } else if (*format == '%' ? !read_conversion(&scanner, conversion_letter(&format), &reading)
                                  : !scan_byte(&scanner, (uint8_t)*format)) {
            return false;
        }
    }
    return scan_is_done(&scanner) &&
           (!reading.has_half_of_day || written_time_set_half_of_day(time, reading.is_afternoon)) &&
           (reading.day_of_year < 0 || written_time_set_day_of_year(time, reading.day_of_year));
}

static Status refuse_format(const char *format, const char *cause, Error *error) {
    error_set(error, STATUS_USAGE, "time format \"%s\" %s",
              text_excerpt(slice_of_string(format)).text, cause);
    return error_hint(error, "write it like \"%%d/%%m/%%Y %%H:%%M:%%S\"; also known are %%y %%b "
                             "%%j %%a %%I %%p %%f %%z %%F %%T");
}

Status instant_format_check(const char *format, Error *error) {
    static const char known[] = "YymbBhdejaAFHIMSRTfpzZ%";
    char used[sizeof known] = "";
    for (const char *at = format; *at != '\0'; at++) {
        if (*at != '%') {
            continue;
        }
        char letter = conversion_letter(&at);
        if (letter == '\0' || strchr(known, letter) == NULL) {
            return refuse_format(format, "has an unknown conversion", error);
        }
        if (strchr(used, letter) == NULL) {
            used[strlen(used)] = letter;
        } else if (letter != '%') {
            return refuse_format(format, "repeats a conversion (%m is the month, %M the minute)",
                                 error);
        }
    }
    if (strpbrk(used, "YyF") == NULL || strpbrk(used, "mbBhjF") == NULL ||
        strpbrk(used, "dejF") == NULL) {
        return refuse_format(format, "does not give a year, a month and a day", error);
    }
    if (strchr(used, 'I') != NULL && strchr(used, 'p') == NULL) {
        return refuse_format(format, "has %I without %p", error);
    }
    return STATUS_OK;
}
