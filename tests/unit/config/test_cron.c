#include <stdlib.h>
#include <time.h>

#include "base/instant_parse.h"
#include "base/memory.h"
#include "config/cron.h"
#include "support/testing.h"

static int64_t instant(const char *text) {
    int64_t time_us = 0;
    assert_true(instant_is_valid(instant_parse(NULL, slice_of_string(text), &time_us)));
    return time_us;
}

static void runs_follow_the_calendar_and_the_clocks(void **state) {
    (void)state;
    static const struct {
        const char *schedule;
        const char *zone;
        const char *times[4]; /* each is the next after the one before */
    } cases[] = {
        {"0 1 * * *", "UTC", {"2025-12-31T00:59:59Z", "2025-12-31T01:00Z", "2026-01-01T01:00Z"}},
        {"5/20 9 * * *",
         "+05:30",
         {"2025-01-01T09:05+05:30", "2025-01-01T09:25+05:30", "2025-01-01T09:45+05:30",
          "2025-01-02T09:05+05:30"}},
        {"0 0 29 feb *", "UTC", {"2095-01-01T00:00Z", "2096-02-29T00:00Z", "2104-02-29T00:00Z"}},
        {"0 0 * * sat-sun",
         "UTC",
         {"2025-01-01T00:00Z", "2025-01-04T00:00Z", "2025-01-05T00:00Z", "2025-01-11T00:00Z"}},
        {"0 0 * * 7", "Pacific/Kiritimati", {"2025-01-04T23:59+14:00", "2025-01-05T00:00+14:00"}},
        {"0 23 * * *", "Pacific/Pago_Pago", {"2025-01-04T22:00-11:00", "2025-01-04T23:00-11:00"}},
        /* Two restricted day fields mean either; with a star, both. */
        {"0 0 13 * fri",
         "UTC",
         {"2025-01-09T00:00Z", "2025-01-10T00:00Z", "2025-01-13T00:00Z", "2025-01-17T00:00Z"}},
        {"0 0 */2 * fri", "UTC", {"2025-01-01T00:00Z", "2025-01-03T00:00Z", "2025-01-17T00:00Z"}},
        {"@monthly", "UTC", {"2025-01-31T00:00Z", "2025-02-01T00:00Z", "2025-03-01T00:00Z"}},
        /* Skipped times, and then repeated ones. */
        {"30 2 * * *",
         "Europe/Amsterdam",
         {"2025-03-29T02:30+01:00", "2025-03-30T03:30+02:00", "2025-03-31T02:30+02:00"}},
        {"0 2,3 * * *",
         "Europe/Amsterdam",
         {"2025-03-30T00:00+01:00", "2025-03-30T03:00+02:00", "2025-03-31T02:00+02:00"}},
        {"0 0 * * *",
         "America/Santiago",
         {"2025-09-06T00:00-04:00", "2025-09-07T01:00-03:00", "2025-09-08T00:00-03:00"}},
        {"0 1 * * *",
         "America/New_York",
         {"2025-11-01T01:00-04:00", "2025-11-02T01:00-04:00", "2025-11-03T01:00-05:00"}},
        {"30 * * * *",
         "America/New_York",
         {"2025-11-02T00:30-04:00", "2025-11-02T01:30-04:00", "2025-11-02T01:30-05:00",
          "2025-11-02T02:30-05:00"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        Cron cron;
        TimeZone *zone = NULL;
        assert_int_equal(cron_parse(cases[i].schedule, &cron, &error), STATUS_OK);
        assert_int_equal(time_zone_load(cases[i].zone, &zone, &error), STATUS_OK);
        const char *const *times = cases[i].times;
        for (size_t j = 1; j < COUNT_OF(cases[i].times) && times[j] != NULL; j++) {
            assert_string_equal(instant_text(cron_next(&cron, zone, instant(times[j - 1]))).text,
                                instant_text(instant(times[j])).text);
        }
        time_zone_free(zone);
    }
}

static void off_never_runs_and_nonsense_is_refused(void **state) {
    (void)state;
    static const char *const refused[] = {
        "",           "* * * *",     "60 * * * *",  "*/0 * * * *", "5-1 * * * *",
        "0 0 30 2 *", "0 0 * * fun", "1,,2 * * * *"};
    Error error;
    Cron cron;
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_int_equal(cron_parse(refused[i], &cron, &error), STATUS_USAGE);
    }
    assert_int_equal(cron_parse("off", &cron, &error), STATUS_OK);
    assert_true(cron_next(&cron, NULL, 0) == CRON_NEVER);
}

static void the_machine_zone_agrees_with_the_c_library(void **state) {
    (void)state;
    static const char *const settings[] = {"",
                                           "Asia/Tokyo",
                                           ":Australia/Lord_Howe",
                                           "/usr/share/zoneinfo/America/Denver",
                                           "UTC+3",
                                           "CET-1CEST,M3.5.0,M10.5.0/3",
                                           "Mars/Olympus"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        setenv("TZ", settings[i], 1);
        tzset();
        TimeZone *zone = time_zone_load_local();
        for (int month = 0; month < 12; month++) {
            struct tm noon = {
                .tm_year = 126, .tm_mon = month, .tm_mday = 15, .tm_hour = 12, .tm_isdst = -1};
            int64_t local = date_to_day((Date){2026, month + 1, 15}) * 86400 + 43200;
            assert_int_equal(time_zone_to_utc(zone, local), mktime(&noon));
        }
        time_zone_free(zone);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_follow_the_calendar_and_the_clocks),
        cmocka_unit_test(off_never_runs_and_nonsense_is_refused),
        cmocka_unit_test(the_machine_zone_agrees_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
