/* A TZif file (RFC 8536) lists the moments at which a zone's offset changed, and ends with a
 * POSIX TZ string for the time after the last of them. */
#include "base/time_zone.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/instant_scan.h"

enum { SECONDS_PER_DAY = 86400, HEADER_BYTES = 44, TYPE_BYTES = 6 };

typedef struct {
    int64_t utc_seconds;
    int32_t offset_seconds;
} Transition;

/* "M3.5.0/2": in month 3, on the fifth (which means last) Sunday, at 2 o'clock. */
typedef struct {
    int32_t month;
    int32_t week;
    int32_t weekday;
    int32_t local_seconds;
} YearlyChange;

struct TimeZone {
    int32_t first_offset_seconds;
    Transition *transitions;
    size_t transition_count;
    /* After the last transition. */
    int32_t standard_offset_seconds;
    bool has_summer_time;
    int32_t summer_offset_seconds;
    YearlyChange summer_start;
    YearlyChange summer_end;
};

static void skip_abbreviation(Scanner *scanner) {
    if (scan_byte(scanner, '<')) {
        while (!scan_is_done(scanner) && !scan_byte(scanner, '>')) {
            scanner->at++;
        }
        return;
    }
    while (scan_peek(scanner) >= 'A') {
        scanner->at++;
    }
}

static bool read_signed_clock(Scanner *scanner, int32_t *seconds) {
    int32_t sign = !scan_byte(scanner, '+') && scan_byte(scanner, '-') ? -1 : 1;
    *seconds = 0;
    int32_t weight = 3600;
    do {
        int32_t number = 0;
        if (!scan_number(scanner, 1, 3, &number)) {
            return false;
        }
        *seconds += sign * number * weight;
        weight /= 60;
    } while (weight > 0 && scan_byte(scanner, ':'));
    return true;
}

static bool read_yearly_change(Scanner *scanner, YearlyChange *change) {
    change->local_seconds = 2 * 3600;
    return scan_byte(scanner, ',') && scan_byte(scanner, 'M') &&
           scan_number(scanner, 1, 2, &change->month) && change->month >= 1 &&
           change->month <= 12 && scan_byte(scanner, '.') &&
           scan_number(scanner, 1, 1, &change->week) && scan_byte(scanner, '.') &&
           scan_number(scanner, 1, 1, &change->weekday) &&
           (!scan_byte(scanner, '/') || read_signed_clock(scanner, &change->local_seconds));
}

/* "CET-1CEST,M3.5.0,M10.5.0/3". POSIX counts offsets westward. Without a rule of this form the
 * standard offset stays. */
static void read_rule(Scanner scanner, TimeZone *zone) {
    int32_t standard_west = 0;
    skip_abbreviation(&scanner);
    if (!read_signed_clock(&scanner, &standard_west)) {
        return;
    }
    zone->standard_offset_seconds = -standard_west;
    int32_t summer_west = standard_west - 3600;
    skip_abbreviation(&scanner);
    if ((scan_peek(&scanner) == ',' || read_signed_clock(&scanner, &summer_west)) &&
        read_yearly_change(&scanner, &zone->summer_start) &&
        read_yearly_change(&scanner, &zone->summer_end)) {
        zone->has_summer_time = true;
        zone->summer_offset_seconds = -summer_west;
    }
}

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

/* The size of the header at the start of `file` and of its data, or 0 if they are not there. */
static size_t block_size(Slice file, uint64_t time_bytes) {
    if (file.size < HEADER_BYTES || memcmp(file.data, "TZif", 4) != 0) {
        return 0;
    }
    const uint64_t item_bytes[] = {1, 1, time_bytes + 4, time_bytes + 1, TYPE_BYTES, 1};
    uint64_t size = HEADER_BYTES;
    for (size_t i = 0; i < COUNT_OF(item_bytes); i++) {
        size += big_endian(file.data + 20 + 4 * i, 4) * item_bytes[i];
    }
    return size <= file.size ? size : 0;
}

static bool read_tzif(Slice file, TimeZone *zone) {
    /* The first block is for readers of 32-bit times. */
    size_t skipped = block_size(file, 4);
    if (skipped == 0) {
        return false;
    }
    file = slice_of(file.data + skipped, file.size - skipped);
    size_t size = block_size(file, 8);
    size_t type_count = size == 0 ? 0 : big_endian(file.data + 36, 4);
    if (type_count == 0) {
        return false;
    }
    zone->transition_count = big_endian(file.data + 32, 4);
    zone->transitions = memory_zeroed(zone->transition_count + 1, sizeof *zone->transitions);
    const uint8_t *times = file.data + HEADER_BYTES;
    const uint8_t *type_numbers = times + 8 * zone->transition_count;
    const uint8_t *types = type_numbers + zone->transition_count;
    zone->first_offset_seconds = (int32_t)big_endian(types, 4);
    zone->standard_offset_seconds = zone->first_offset_seconds;
    for (size_t i = 0; i < zone->transition_count; i++) {
        if (type_numbers[i] >= type_count) {
            return false;
        }
        zone->standard_offset_seconds =
            (int32_t)big_endian(types + TYPE_BYTES * type_numbers[i], 4);
        zone->transitions[i] =
            (Transition){(int64_t)big_endian(times + 8 * i, 8), zone->standard_offset_seconds};
    }
    Scanner footer = {file.data + size, file.data + file.size};
    if (scan_byte(&footer, '\n')) {
        read_rule(footer, zone);
    }
    return true;
}

static bool read_file(const char *path, TimeZone *zone) {
    Buffer file = {0};
    Error ignored;
    bool is_read = file_read_all(path, MIB, &file, &ignored) == STATUS_OK &&
                   read_tzif(buffer_slice(&file), zone);
    buffer_free(&file);
    return is_read;
}

static bool read_named(const char *name, TimeZone *zone) {
    if (name[0] == '/' || strchr(name, '.') != NULL) {
        return false;
    }
    const char *directory = getenv("TZDIR");
    char *path =
        string_format("%s/%s", directory != NULL ? directory : "/usr/share/zoneinfo", name);
    bool is_read = read_file(path, zone);
    free(path);
    return is_read;
}

Status time_zone_load(const char *name, TimeZone **zone, Error *error) {
    TimeZone *made = memory_zeroed(1, sizeof *made);
    Slice text = slice_of_string(name);
    Scanner scanner = {text.data, text.data + text.size};
    WrittenTime fixed = {0};
    /* tzdata comes first, because its CET has summer time. */
    if (!read_named(name, made)) {
        if (!scan_zone(&scanner, &fixed) || !scan_is_done(&scanner)) {
            time_zone_free(made);
            error_set(error, STATUS_USAGE, "unknown time zone \"%s\"", text_excerpt(text).text);
            return error_hint(error, "write an offset such as +05:30, or a name such as "
                                     "Europe/Amsterdam (names need the tzdata package)");
        }
        free(made->transitions);
        *made = (TimeZone){.standard_offset_seconds = fixed.offset_seconds};
    }
    *zone = made;
    return STATUS_OK;
}

TimeZone *time_zone_load_local(void) {
    TimeZone *zone = memory_zeroed(1, sizeof *zone);
    const char *variable = getenv("TZ");
    const char *name = variable == NULL ? "/etc/localtime" : variable + (variable[0] == ':');
    if (!(name[0] == '/' ? read_file(name, zone) : read_named(name, zone))) {
        free(zone->transitions);
        *zone = (TimeZone){0};
        Slice rule = slice_of_string(name);
        read_rule((Scanner){rule.data, rule.data + rule.size}, zone);
    }
    return zone;
}

void time_zone_free(TimeZone *zone) {
    if (zone != NULL) {
        free(zone->transitions);
        free(zone);
    }
}

static int64_t local_seconds_of_change(YearlyChange change, int32_t year) {
    int64_t first = date_to_day((Date){year, change.month, 1});
    /* Day 0 was a Thursday, which is weekday 4. */
    int64_t ahead = change.weekday - 4 - first;
    int64_t day = first + ahead - floor_divide(ahead, 7) * 7 + (change.week - 1) * 7;
    if (date_of_day(day).month != change.month) {
        day -= 7;
    }
    return day * SECONDS_PER_DAY + change.local_seconds;
}

static int32_t offset_by_rule(const TimeZone *zone, int64_t utc_seconds) {
    if (!zone->has_summer_time) {
        return zone->standard_offset_seconds;
    }
    int32_t year = date_of_day(floor_divide(utc_seconds, SECONDS_PER_DAY)).year;
    int64_t start =
        local_seconds_of_change(zone->summer_start, year) - zone->standard_offset_seconds;
    int64_t end = local_seconds_of_change(zone->summer_end, year) - zone->summer_offset_seconds;
    bool is_summer = start < end ? utc_seconds >= start && utc_seconds < end
                                 : utc_seconds >= start || utc_seconds < end;
    return is_summer ? zone->summer_offset_seconds : zone->standard_offset_seconds;
}

static int32_t offset_at(const TimeZone *zone, int64_t utc_seconds) {
    size_t passed = 0;
    for (size_t limit = zone->transition_count; passed < limit;) {
        size_t middle = passed + (limit - passed) / 2;
        if (zone->transitions[middle].utc_seconds <= utc_seconds) {
            passed = middle + 1;
        } else {
            limit = middle;
        }
    }
    if (passed == zone->transition_count) {
        return offset_by_rule(zone, utc_seconds);
    }
    return passed == 0 ? zone->first_offset_seconds : zone->transitions[passed - 1].offset_seconds;
}

int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_seconds) {
    int32_t before = offset_at(zone, local_seconds - SECONDS_PER_DAY);
    int32_t after = offset_at(zone, local_seconds + SECONDS_PER_DAY);
    bool has_changed = before != after && offset_at(zone, local_seconds - before) != before &&
                       offset_at(zone, local_seconds - after) == after;
    return local_seconds - (has_changed ? after : before);
}

int64_t time_zone_to_last_utc(const TimeZone *zone, int64_t local_seconds) {
    int32_t after = offset_at(zone, local_seconds + SECONDS_PER_DAY);
    return offset_at(zone, local_seconds - after) == after ? local_seconds - after
                                                           : time_zone_to_utc(zone, local_seconds);
}
