/* Sizes, durations and counts as people write them, both ways. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* Each gives STATUS_USAGE, quoting the text; the caller adds what it was meant for. */

/* 500MB, 2GiB, 1.5 GB, or plain bytes. MB is 1000 x 1000; MiB is 1024 x 1024. */
MUST_CHECK Status units_parse_size(const char *text, int64_t *size_bytes, Error *error);
/* 0s, 250ms, 90s, 10m, 24h, 7d, 2w, 1h30m. A bare number counts in `bare_unit_us`; if that is 0,
 * only "0" may go without a unit. */
MUST_CHECK Status units_parse_duration(const char *text, int64_t bare_unit_us, int64_t *duration_us,
                                       Error *error);
/* A whole decimal number from `min` to `max`. */
MUST_CHECK Status units_parse_integer(const char *text, int64_t min, int64_t max, int64_t *value,
                                      Error *error);
/* true or false; also yes, no, on and off, in any letter case. */
MUST_CHECK Status units_parse_bool(const char *text, bool *value, Error *error);

/* The text's position among `choices`, in any letter case. */
MUST_CHECK Status units_parse_choice(const char *text, const char *const *choices,
                                     size_t choice_count, size_t *position, Error *error);

typedef struct {
    char text[32];
} UnitText;

/* Rounded, for people: "312 B", "54.2 MB". */
UnitText units_size_text(int64_t size_bytes);
/* Exact, in the largest unit that divides it, so that it reads back: "90s", "10m", "7d". */
UnitText units_duration_text(int64_t duration_us);
/* "2,000,000" */
UnitText units_count_text(int64_t count);
