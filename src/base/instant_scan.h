/* What the readers of written times share: a cursor, and the pieces that a time is made of. Each
 * scan_* function consumes what it matched; after a false the cursor's place is undefined unless
 * said otherwise. */
#pragma once

#include "base/instant_parse.h"
#include "base/text.h"

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} Scanner;

typedef struct {
    Date date;
    int32_t hour;
    int32_t minute;
    int32_t second;
    int32_t microsecond;
    bool is_truncated;
    bool is_ambiguous;
    bool has_offset;
    int32_t offset_seconds;
} WrittenTime;

/* 0 at the end. */
static inline uint8_t scan_peek(const Scanner *scanner) {
    return scanner->at < scanner->end ? *scanner->at : 0;
}

static inline bool scan_is_done(const Scanner *scanner) {
    return scanner->at == scanner->end;
}

/* This and the next three consume nothing if they do not match. */
static inline bool scan_byte(Scanner *scanner, uint8_t byte) {
    bool matches = scanner->at < scanner->end && *scanner->at == byte;
    scanner->at += matches;
    return matches;
}

/* English names, in full or of three letters. */
bool scan_month_name(Scanner *scanner, int32_t *month);
bool scan_weekday_name(Scanner *scanner);
/* AM or PM. */
bool scan_half_of_day(Scanner *scanner, bool *is_afternoon);

/* Whether there were any. */
bool scan_spaces(Scanner *scanner);
/* The number of digits ahead. */
size_t scan_digit_count(const Scanner *scanner);
bool scan_number(Scanner *scanner, size_t min_digits, size_t max_digits, int32_t *value);
/* The digits of a fraction of a second. */
bool scan_fraction(Scanner *scanner, WrittenTime *time);
/* +02, +0200, +02:00 or +02:00:00. */
bool scan_offset(Scanner *scanner, int32_t *offset_seconds);
/* An offset, Z, UTC, GMT+2, or one of the few abbreviations that mean one thing. */
bool scan_zone(Scanner *scanner, WrittenTime *time);

bool written_time_set_half_of_day(WrittenTime *time, bool is_afternoon);
bool written_time_set_day_of_year(WrittenTime *time, int32_t day_of_year);

/* The readers, which must match the whole text. */

bool instant_read_usual(Scanner scanner, WrittenTime *time);
/* `format` must have passed instant_format_check. */
bool instant_read_formatted(Scanner scanner, const char *format, WrittenTime *time);
MUST_CHECK Status instant_format_check(const char *format, Error *error);
InstantOutcome instant_read_epoch(Scanner scanner, TimeUnit unit, int64_t *instant_us);
