/* Times as people and programs write them. */
#pragma once

#include "base/instant.h"
#include "base/slice.h"
#include "base/status.h"

typedef enum {
    TIME_UNIT_BY_MAGNITUDE,
    TIME_UNIT_S,
    TIME_UNIT_MS,
    TIME_UNIT_US,
    TIME_UNIT_NS
} TimeUnit;

/* What the text itself may leave open. Zeroed, it means the usual spellings, in UTC. */
typedef struct {
    const char *format; /* strptime-style, with %f for a fraction; or NULL */
    TimeUnit unit;      /* of epoch numbers */
    const char *zone;   /* for times without one: an IANA name or an offset; or NULL */
} TimeSpelling;

/* Immutable, so threads may share one. */
typedef struct InstantParser InstantParser;

/* STATUS_USAGE for an unknown zone or a bad format. */
MUST_CHECK Status instant_parser_new(const TimeSpelling *spelling, InstantParser **parser,
                                     Error *error);
void instant_parser_free(InstantParser *parser);

typedef enum {
    INSTANT_EXACT,
    INSTANT_TRUNCATED,    /* valid, but digits below the microsecond were dropped */
    INSTANT_AMBIGUOUS,    /* day and month could be swapped, so a format is needed */
    INSTANT_OUT_OF_RANGE, /* not in the years 1 to 9999 */
    INSTANT_INVALID,
} InstantOutcome;

static inline bool instant_is_valid(InstantOutcome outcome) {
    return outcome <= INSTANT_TRUNCATED;
}

/* Reads ISO 8601 and RFC 3339, RFC 2822, the Apache log form, and epoch numbers (the text of a
 * JSON number). A NULL `parser` stands for a zeroed TimeSpelling. Allocates nothing. */
InstantOutcome instant_parse(const InstantParser *parser, Slice text, int64_t *instant_us);
