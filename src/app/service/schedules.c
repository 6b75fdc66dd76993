#include "app/service/schedules.h"

#include "table/catalog/job_runs.h"

Status schedules_load_zone(const Settings *settings, TimeZone **zone, Error *error) {
    if (settings->timezone != NULL) {
        return time_zone_load(settings->timezone, zone, error);
    }
    *zone = time_zone_load_local();
    return STATUS_OK;
}

/* A time far ahead was stored while the clock was wrong, and must not stop the schedule until then.
 */
static Status load_served(Catalog *catalog, const Schedule *schedule, int64_t *served_us,
                          bool *is_stored, Error *error) {
    int64_t now_us = clock_wall_us();
    Status status = catalog_load_schedule(catalog, schedule->job, served_us, error);
    *is_stored = status == STATUS_OK && *served_us <= now_us + US_PER_HOUR;
    if (!*is_stored) {
        *served_us = now_us;
    }
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

Status schedule_next(Catalog *catalog, const Schedule *schedule, const TimeZone *zone,
                     int64_t *due_us, Error *error) {
    int64_t served_us = 0;
    bool is_stored = false;
    Status status = load_served(catalog, schedule, &served_us, &is_stored, error);
    *due_us = cron_next(&schedule->cron, zone, served_us);
    return status;
}

Status schedule_begin(Catalog *catalog, const Schedule *schedule, Error *error) {
    int64_t served_us = 0;
    bool is_stored = false;
    Status status = load_served(catalog, schedule, &served_us, &is_stored, error);
    return status != STATUS_OK || is_stored
               ? status
               : catalog_store_schedule(catalog, schedule->job, served_us, error);
}
