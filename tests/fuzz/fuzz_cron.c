/* A schedule. One that is accepted and not off keeps coming, on whole minutes. */
#include "base/clock.h"
#include "config/cron.h"
#include "fuzz.h"

/* The night before the zone's clocks go forward by half an hour. */
#define START_US (INT64_C(1759575600) * US_PER_SECOND)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static TimeZone *zone;
    Error error;
    ASSERT(zone != NULL || time_zone_load("Australia/Lord_Howe", &zone, &error) == STATUS_OK);
    char *text = text_copy(slice_of(data, size));
    Cron cron;
    if (cron_parse(text, &cron, &error) == STATUS_OK && cron.values[CRON_MINUTE] != 0) {
        int64_t time_us = START_US;
        for (int i = 0; i < 3; i++) {
            int64_t next_us = cron_next(&cron, zone, time_us);
            ASSERT(next_us > time_us && next_us != CRON_NEVER && next_us % US_PER_MINUTE == 0);
            time_us = next_us;
        }
    }
    free(text);
    return 0;
}
