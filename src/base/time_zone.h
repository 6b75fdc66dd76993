/* Time zones from the system's tzdata, read directly because TZ is one setting for the whole
 * process. Immutable, so threads may share one. */
#pragma once

#include <stdint.h>

#include "base/status.h"

typedef struct TimeZone TimeZone;

/* An IANA name, UTC or an offset such as +05:30. STATUS_USAGE for anything else. */
MUST_CHECK Status time_zone_load(const char *name, TimeZone **zone, Error *error);
/* The machine's: TZ as the C library reads it, or else /etc/localtime, or else UTC. */
TimeZone *time_zone_load_local(void);
void time_zone_free(TimeZone *zone);

/* Both count seconds since 1970. A local time that occurs twice is its first occurrence; one that
 * was skipped is read with the offset from before the change. */
int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_seconds);
/* The same, but for the last occurrence. */
int64_t time_zone_to_last_utc(const TimeZone *zone, int64_t local_seconds);
