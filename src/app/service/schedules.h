/* When the vacuums run. The catalog keeps how far each schedule has been served, so however many
 * runs were missed one makes up for them, and workers that share a catalog share the runs. */
#pragma once

#include "config/settings.h"
#include "table/catalog/catalog.h"

/* The configured zone, or the machine's. */
MUST_CHECK Status schedules_load_zone(const Settings *settings, TimeZone **zone, Error *error);

/* When the next run is due, which is in the past if one was missed; or CRON_NEVER. */
MUST_CHECK Status schedule_next(Catalog *catalog, const Schedule *schedule, const TimeZone *zone,
                                int64_t *due_us, Error *error);
/* Has the schedule count from now, unless it already counts from an earlier time. */
MUST_CHECK Status schedule_begin(Catalog *catalog, const Schedule *schedule, Error *error);
