#include "base/instant_parse.h"

#include <endian.h>
#include <stdlib.h>

#include "base/instant_scan.h"
#include "base/time_zone.h"

/* Longer text is no time, so the work on any value is bounded. */
enum { MAX_TEXT_BYTES = 128 };

struct InstantParser {
    char *format;
    TimeUnit unit;
    TimeZone *zone;
};

Status instant_parser_new(const TimeSpelling *spelling, InstantParser **parser, Error *error) {
    InstantParser made = {.unit = spelling->unit};
    bool is_epoch_format = spelling->format != NULL && strcmp(spelling->format, "%s") == 0;
    bool has_format = spelling->format != NULL && !is_epoch_format;
    if (has_format && instant_format_check(spelling->format, error) != STATUS_OK) {
        return error->status;
    }
    if (spelling->zone != NULL && time_zone_load(spelling->zone, &made.zone, error) != STATUS_OK) {
        return error->status;
    }
    made.format = has_format ? string_copy(spelling->format) : NULL;
    made.unit = is_epoch_format ? TIME_UNIT_S : made.unit;
    *parser = memory_zeroed(1, sizeof made);
    **parser = made;
    return STATUS_OK;
}

void instant_parser_free(InstantParser *parser) {
    if (parser != NULL) {
        free(parser->format);
        time_zone_free(parser->zone);
        free(parser);
    }
}

/* Loads eight bytes and returns their distance from `pattern`, in which '0' stands for a digit.
 * `slack` has 0x76 under a digit and 0x7F under a fixed byte, so that adding it sets a byte's top
 * bit where the text does not match. */
static inline uint64_t match_eight(const uint8_t *text, const char *pattern, uint64_t slack,
                                   uint64_t *mismatch) {
    uint64_t word = 0;
    uint64_t expected = 0;
    memcpy(&word, text, sizeof word);
    memcpy(&expected, pattern, sizeof expected);
    word = le64toh(word ^ expected);
    *mismatch |= (word | (word + slack)) & UINT64_C(0x8080808080808080);
    /* Each byte becomes the two-digit number that starts there. */
    return word * 10 + (word >> 8);
}

static inline uint32_t pair_at(uint64_t pairs, unsigned position) {
    return (uint32_t)(pairs >> (8 * position)) & 0xFF;
}

/* The archiver's hot path: 2025-01-15T10:00:00Z with no, three or six decimals, in the years 1901
 * to 2099, where every fourth is a leap year. All else is left to the general reader. */
__attribute__((always_inline)) static inline bool parse_canonical(Slice text, int64_t *instant_us) {
    static const uint16_t month_starts[2][13] = {
        {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
        {0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366}};
    uint64_t mismatch = 0;
    uint32_t microseconds = 0;
    if (text.size == 24) {
        uint64_t tail =
            match_eight(text.data + 16, ":00.000Z", UINT64_C(0x7F7676767F76767F), &mismatch);
        microseconds =
            pair_at(tail, 1) * 1000000 + pair_at(tail, 4) * 10000 + (text.data[22] & 15U) * 1000;
    } else if (text.size == 20) {
        microseconds = pair_at(match_eight(text.data + 12, "0:00:00Z", UINT64_C(0x7F76767F76767F76),
                                           &mismatch),
                               5) *
                       1000000;
    } else if (text.size == 27) {
        uint64_t middle =
            match_eight(text.data + 16, ":00.0000", UINT64_C(0x767676767F76767F), &mismatch);
        uint64_t tail =
            match_eight(text.data + 19, ".000000Z", UINT64_C(0x7F7676767676767F), &mismatch);
        microseconds = pair_at(middle, 1) * 1000000 + pair_at(tail, 1) * 10000 +
                       pair_at(tail, 3) * 100 + pair_at(tail, 5);
    } else {
        return false;
    }
    uint64_t date = match_eight(text.data, "0000-00-", UINT64_C(0x7F76767F76767676), &mismatch);
    uint64_t clock =
        match_eight(text.data + 8, "00T00:00", UINT64_C(0x76767F76767F7676), &mismatch);
    uint32_t years = pair_at(date, 0) * 100 + pair_at(date, 2) - 1901;
    uint32_t months = pair_at(date, 5) - 1;
    uint32_t hour = pair_at(clock, 3);
    uint32_t minute = pair_at(clock, 6);
    if (mismatch != 0 || years > 198 || months > 11 || hour > 23 || minute > 59 ||
        microseconds >= US_PER_MINUTE) {
        return false;
    }
    const uint16_t *start = &month_starts[years % 4 == 3][months];
    uint32_t days = pair_at(clock, 0) - 1;
    if (days >= (uint32_t)(start[1] - start[0])) {
        return false;
    }
    enum { DAYS_FROM_1901_TO_1970 = 25202 };
    int64_t day = (int64_t)(years * 365 + years / 4 + start[0] + days) - DAYS_FROM_1901_TO_1970;
    *instant_us = (day * 1440 + hour * 60 + minute) * US_PER_MINUTE + microseconds;
    return true;
}

/* The next most common spellings differ from those only by a space for the T, and by an offset or
 * nothing for the Z. */
static bool parse_nearly_canonical(Slice text, const TimeZone *zone, int64_t *instant_us) {
    enum { OFFSET_BYTES = 6, MIN_BYTES = 19, MAX_BYTES = 26 };
    if (text.size < MIN_BYTES || (text.data[10] != 'T' && text.data[10] != ' ')) {
        return false;
    }
    Scanner ending = {text.data + text.size - OFFSET_BYTES, text.data + text.size};
    int32_t offset_seconds = 0;
    bool has_offset = *ending.at == '+' || *ending.at == '-';
    size_t size = text.size - (has_offset ? OFFSET_BYTES : 0);
    if (size > MAX_BYTES ||
        (has_offset ? !scan_offset(&ending, &offset_seconds) || !scan_is_done(&ending)
                    : zone != NULL)) {
        return false;
    }
    uint8_t canonical[MAX_BYTES + 1];
    memcpy(canonical, text.data, size);
    canonical[10] = 'T';
    canonical[size] = 'Z';
    if (!parse_canonical(slice_of(canonical, size + 1), instant_us)) {
        return false;
    }
    *instant_us -= offset_seconds * US_PER_SECOND;
    return true;
}

static bool is_real(const WrittenTime *time) {
    Date date = time->date;
    bool is_end_of_day =
        time->hour == 24 && time->minute == 0 && time->second == 0 && time->microsecond == 0;
    /* A leap second counts as the first of the next minute, as in Unix time. */
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date_of_day(date_to_day(date)).day == date.day) &&
           (time->hour < 24 || is_end_of_day) && time->minute < 60 && time->second <= 60;
}

static InstantOutcome resolve(const WrittenTime *time, const TimeZone *zone, int64_t *instant_us) {
    if (!is_real(time)) {
        return INSTANT_INVALID;
    }
    if (time->is_ambiguous) {
        return INSTANT_AMBIGUOUS;
    }
    int64_t seconds =
        date_to_day(time->date) * 86400 + time->hour * 3600 + time->minute * 60 + time->second;
    if (time->has_offset) {
        seconds -= time->offset_seconds;
    } else if (zone != NULL) {
        seconds = time_zone_to_utc(zone, seconds);
    }
    int64_t value = seconds * US_PER_SECOND + time->microsecond;
    if (value < INSTANT_MIN_US || value > INSTANT_MAX_US) {
        return INSTANT_OUT_OF_RANGE;
    }
    *instant_us = value;
    return time->is_truncated ? INSTANT_TRUNCATED : INSTANT_EXACT;
}

/* 20250115 and 20250115100000 are far likelier dates than epoch times in 1970 and 2611. */
static bool is_compact_date(Scanner scanner) {
    size_t size = (size_t)(scanner.end - scanner.at);
    if ((size != 8 && size != 14) || scan_digit_count(&scanner) != size) {
        return false;
    }
    WrittenTime time = {0};
    return instant_read_usual(scanner, &time) && is_real(&time) && time.date.year >= 1900 &&
           time.date.year < 2100;
}

/* Kept out of line, so that the hot path saves no registers. */
__attribute__((noinline)) static InstantOutcome parse_generally(const InstantParser *parser,
                                                                Slice text, int64_t *instant_us) {
    if (text.size == 0 || text.size > MAX_TEXT_BYTES) {
        return INSTANT_INVALID;
    }
    if (parser->format == NULL && parse_nearly_canonical(text, parser->zone, instant_us)) {
        return INSTANT_EXACT;
    }
    Scanner scanner = {text.data, text.data + text.size};
    scan_spaces(&scanner);
    while (scanner.end > scanner.at &&
           (scanner.end[-1] == ' ' || scanner.end[-1] == '\t' || scanner.end[-1] == '\r')) {
        scanner.end--;
    }
    if (parser->format == NULL &&
        (parser->unit != TIME_UNIT_BY_MAGNITUDE || !is_compact_date(scanner))) {
        InstantOutcome outcome = instant_read_epoch(scanner, parser->unit, instant_us);
        if (outcome != INSTANT_INVALID) {
            return outcome;
        }
    }
    WrittenTime time = {0};
    bool matches = parser->format != NULL ? instant_read_formatted(scanner, parser->format, &time)
                                          : instant_read_usual(scanner, &time);
    return matches ? resolve(&time, parser->zone, instant_us) : INSTANT_INVALID;
}

InstantOutcome instant_parse(const InstantParser *parser, Slice text, int64_t *instant_us) {
    static const InstantParser usual = {0};
    if (LIKELY((parser == NULL || parser->format == NULL) && parse_canonical(text, instant_us))) {
        return INSTANT_EXACT;
    }
    return parse_generally(parser == NULL ? &usual : parser, text, instant_us);
}
