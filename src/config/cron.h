/* Schedules, as cron writes them. */
#pragma once

#include <stdbool.h>

#include "base/time_zone.h"

#define CRON_NEVER INT64_MAX

typedef enum {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT
} CronField;

/* A zeroed Cron is off. */
typedef struct {
    uint64_t values[CRON_FIELD_COUNT]; /* a bit for each that matches; Sunday is 0 */
    bool matches_either_day;           /* neither day field starts with a star */
} Cron;

/* Five fields, a word such as @daily, or "off". STATUS_USAGE for anything else, and for a date that
 * never comes. */
MUST_CHECK Status cron_parse(const char *schedule, Cron *cron, Error *error);

/* The first time later than `after_us`, or CRON_NEVER. A time that the clocks skip comes as much
 * later as they jumped. One that they repeat comes once, unless the schedule names every hour. */
int64_t cron_next(const Cron *cron, const TimeZone *zone, int64_t after_us);
