#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/instant_parse.h"
#include "base/memory.h"
#include "support/testing.h"

/* Parses an exact-size copy, so that the sanitizer sees any read past the end. */
static InstantOutcome parse(const InstantParser *parser, Slice text, int64_t *instant_us) {
    uint8_t *copy = memory_resize(NULL, MAX_OF(text.size, 1), 1);
    memcpy(copy, text.data, text.size);
    InstantOutcome outcome = instant_parse(parser, slice_of(copy, text.size), instant_us);
    free(copy);
    return outcome;
}

static void expect(const InstantParser *parser, const char *text, InstantOutcome outcome,
                   const char *utc) {
    int64_t instant_us = 0;
    InstantOutcome actual = parse(parser, slice_of_string(text), &instant_us);
    if (actual != outcome || (utc != NULL && strcmp(instant_text(instant_us).text, utc) != 0)) {
        fail_msg("\"%s\" gave outcome %d and %s", text, actual, instant_text(instant_us).text);
    }
}

static InstantParser *parser_for(TimeSpelling spelling) {
    Error error;
    InstantParser *parser = NULL;
    assert_ok(instant_parser_new(&spelling, &parser, &error));
    return parser;
}

static void usual_spellings_agree(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "2025-01-15T10:00:00Z",
        "2025-01-15T10:00:00.000Z",
        "2025-01-15T10:00:00.000000Z",
        "2025-01-15t10:00:00z",
        "2025-01-15 10:00",
        "2025-01-15T10",
        "2025-01-15T10:00:00,0+00:00",
        "2025-01-15T15:30:00+05:30",
        "2025-01-15T10:00:00+0000",
        "2025-01-15 02:00:00-08",
        "  2025-01-15 10:00:00 UTC ",
        "2025-01-15 11:00:00 +0100 CET",
        "2025-01-15T11:00:00+01:00[Europe/Paris]",
        "2025-01-15 12:00 GMT+2",
        "20250115T100000Z",
        "20250115100000",
        "2025-015T10:00Z",
        "2025-W03-3T10:00Z",
        "2025/1/15 10:00:00",
        "15.01.2025 10:00",
        "15/01/2025 10:00",
        "1/15/2025 10:00:00 AM",
        "Wed, 15 Jan 2025 10:00:00 +0000",
        "15 Jan 25 05:00 EST",
        "Wed, 15 Jan 2025 11:00:00 +0100 (CET)",
        "15/Jan/2025:03:00:00 -0700",
        "[15/Jan/2025:10:00:00 +0000]",
        "January 15, 2025, 10:00\u202FAM",
        "Wed Jan 15 10:00:00 2025",
        "Wed Jan 15 10:00:00 +0000 2025",
        "Wed Jan 15 2025 11:00:00 GMT+0100 (Central European Standard Time)",
        "1736935200",
        "1736935200.0",
        "1736935200000",
        "1736935200000000",
        "1736935200000000000",
        "1.7369352E9",
        "17369352e+5"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        expect(NULL, spellings[i], INSTANT_EXACT, "2025-01-15T10:00:00.000000Z");
    }
}

static void edges_are_exact(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"2026-03-31T03:17:37.260514+00:00", "2026-03-31T03:17:37.260514Z"},
        {"1969-12-31T23:59:59Z", "1969-12-31T23:59:59.000000Z"},
        {"-0.5", "1969-12-31T23:59:59.500000Z"},
        {"1736935200.123456", "2025-01-15T10:00:00.123456Z"},
        {"2016-12-31T23:59:60Z", "2017-01-01T00:00:00.000000Z"},
        {"2024-02-29T24:00:00Z", "2024-03-01T00:00:00.000000Z"},
        {"2020-W53-7", "2021-01-03T00:00:00.000000Z"},
        {"20250115", "2025-01-15T00:00:00.000000Z"},
        {"03/03/2025 12:30 am", "2025-03-03T00:30:00.000000Z"},
        {"0001-01-01", "0001-01-01T00:00:00.000000Z"},
        {"9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect(NULL, cases[i][0], INSTANT_EXACT, cases[i][1]);
    }
    expect(NULL, "2025-01-15T10:00:00.123456789Z", INSTANT_TRUNCATED,
           "2025-01-15T10:00:00.123456Z");
    expect(NULL, "1736935200123456789", INSTANT_TRUNCATED, "2025-01-15T10:00:00.123456Z");
    expect(NULL, "-0.0000001", INSTANT_TRUNCATED, "1969-12-31T23:59:59.999999Z");
}

static void nothing_is_guessed(void **state) {
    (void)state;
    static const char *const invalid[] = {"",
                                          " ",
                                          "null",
                                          "yesterday",
                                          "-",
                                          "1e",
                                          "10:00",
                                          "2025-01",
                                          "2025-02-29T10:00:00Z",
                                          "1900-02-29T10:00:00.000Z",
                                          "2025-13-01T10:00:00Z",
                                          "2025-00-10T10:00:00Z",
                                          "2025-01-00T10:00:00Z",
                                          "2025-01-15T24:00:01Z",
                                          "2025-01-15T10:60:00Z",
                                          "2025-01-15T10:00:00+24:00",
                                          "2025-01-15T10:00:00 IST",
                                          "2025-01-15T10:00:00Zx",
                                          "2025-01-15T10:00:00.Z",
                                          "2025-01-15 13:00 PM",
                                          "2025-366",
                                          "2025-W53-1",
                                          "13/13/2025",
                                          "Jan 15 10:00:00",
                                          "2025-01-15T10:00:00 Europe/Paris",
                                          "["};
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        expect(NULL, invalid[i], INSTANT_INVALID, NULL);
    }
    expect(NULL, "01/02/2025 10:00", INSTANT_AMBIGUOUS, NULL);
    expect(NULL, "15/01/25", INSTANT_AMBIGUOUS, NULL);
    expect(NULL, "0000-01-01T00:00:00Z", INSTANT_OUT_OF_RANGE, NULL);
    expect(NULL, "9999-12-31T23:59:59-01:00", INSTANT_OUT_OF_RANGE, NULL);
    expect(NULL, "1e400", INSTANT_OUT_OF_RANGE, NULL);
    expect(NULL, "999999999999999999999999", INSTANT_OUT_OF_RANGE, NULL);
}

static void a_spelling_settles_what_is_open(void **state) {
    (void)state;
    static const struct {
        TimeSpelling spelling;
        const char *text;
        const char *utc;
    } cases[] = {
        {{.format = "%d/%m/%Y %H:%M"}, "01/02/2025 10:00", "2025-02-01T10:00:00.000000Z"},
        {{.format = "%m/%d/%y %I:%M:%S.%f %p %z"},
         "1/2/25 1:00:00.25 PM +01:00",
         "2025-01-02T12:00:00.250000Z"},
        {{.format = "%Y-%d-%mT%TZ"}, "2025-01-02T10:00:00Z", "2025-02-01T10:00:00.000000Z"},
        {{.format = "%Y%j"}, "2024366", "2024-12-31T00:00:00.000000Z"},
        {{.format = "%d/%m/%Y"}, "01/02/2025 10:00", NULL},
        {{.unit = TIME_UNIT_MS}, "1000", "1970-01-01T00:00:01.000000Z"},
        {{.unit = TIME_UNIT_S}, "20250115", "1970-08-23T09:01:55.000000Z"},
        {{.zone = "+05:30"}, "2025-01-15 15:30", "2025-01-15T10:00:00.000000Z"},
        {{.zone = "Europe/Amsterdam"}, "2025-07-15T10:00:00+00:00", "2025-07-15T10:00:00.000000Z"},
        {{.zone = "Europe/Amsterdam"}, "2025-10-26 02:30", "2025-10-26T00:30:00.000000Z"},
        {{.zone = "Europe/Amsterdam"}, "2025-03-30 02:30", "2025-03-30T01:30:00.000000Z"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        InstantParser *parser = parser_for(cases[i].spelling);
        expect(parser, cases[i].text, cases[i].utc != NULL ? INSTANT_EXACT : INSTANT_INVALID,
               cases[i].utc);
        instant_parser_free(parser);
    }
}

static void bad_spellings_are_refused(void **state) {
    (void)state;
    static const struct {
        TimeSpelling spelling;
        const char *cause;
    } cases[] = {
        {{.zone = "Europe/Amstredam"}, "unknown time zone"},
        {{.zone = "Europe"}, "unknown time zone"},
        {{.zone = "../zoneinfo/UTC"}, "unknown time zone"},
        {{.zone = "leapseconds"}, "unknown time zone"},
        {{.zone = ""}, "unknown time zone"},
        {{.format = "dd/MM/yyyy"}, "a year, a month and a day"},
        {{.format = "%F %Q"}, "unknown conversion"},
        {{.format = "%F %"}, "unknown conversion"},
        {{.format = "%Y-%m-%d %H:%m"}, "repeats"},
        {{.format = "%F %I:%M"}, "without %p"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        InstantParser *parser = NULL;
        assert_fails(instant_parser_new(&cases[i].spelling, &parser, &error), STATUS_USAGE,
                     cases[i].cause);
    }
}

static void write_local(time_t seconds, char text[32]) {
    struct tm local;
    assert_true(strftime(text, 32, "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &local)) > 0);
}

/* A local time that occurs twice must come back as its first occurrence. */
static void zones_agree_with_the_c_library(void **state) {
    (void)state;
    static const char *const zones[] = {
        "Europe/Amsterdam",  "Europe/Dublin",       "America/New_York",
        "America/Nuuk",      "Australia/Lord_Howe", "Asia/Kolkata",
        "Africa/Casablanca", "Pacific/Apia",        "CET"};
    Random random = random_seeded(1);
    for (size_t z = 0; z < COUNT_OF(zones); z++) {
        InstantParser *parser = parser_for((TimeSpelling){.zone = zones[z]});
        setenv("TZ", zones[z], 1);
        tzset();
        for (int i = 0; i < 5000; i++) {
            time_t seconds = (time_t)random_below(&random, 9000000000) - 2000000000;
            char written[32];
            char again[32];
            int64_t instant_us = 0;
            write_local(seconds, written);
            assert_int_equal(parse(parser, slice_of_string(written), &instant_us), INSTANT_EXACT);
            write_local(instant_us / US_PER_SECOND, again);
            assert_string_equal(again, written);
            assert_true(instant_us / US_PER_SECOND <= seconds);
        }
        expect(NULL, "1969-12-31 23:59:59", INSTANT_EXACT, "1969-12-31T23:59:59.000000Z");
        instant_parser_free(parser);
    }
}

/* A leading space keeps a text off the hot path, so the two readers check each other. */
static void the_hot_path_agrees_on_whole_and_damaged_times(void **state) {
    (void)state;
    Random random = random_seeded(2);
    for (int i = 0; i < 200000; i++) {
        time_t seconds = (time_t)random_below(&random, 7000000000) - 2500000000;
        int64_t expected_us = seconds * US_PER_SECOND;
        struct tm utc;
        char text[48] = " ";
        size_t size = strftime(text + 1, 32, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
        int digits = 3 * (i % 3);
        int fraction = (int)random_below(&random, digits == 3 ? 1000 : 1000000);
        if (digits > 0) {
            size += (size_t)snprintf(text + 1 + size, 8, ".%0*d", digits, fraction);
            expected_us += digits == 3 ? fraction * US_PER_MS : fraction;
        }
        static const struct {
            const char *text;
            int64_t minutes;
        } zones[] = {{"Z", 0}, {"", 0}, {"+05:30", 330}, {"-08:00", -480}};
        size_t zone = random_below(&random, COUNT_OF(zones));
        size = (size_t)(stpcpy(text + 1 + size, zones[zone].text) - text - 1);
        expected_us -= zones[zone].minutes * US_PER_MINUTE;
        bool is_damaged = i % 2 == 1;
        if (is_damaged) {
            text[1 + random_below(&random, size)] =
                (char)(i % 4 == 1 ? random_next(&random) : '0' + random_below(&random, 10));
        }
        int64_t quick_us = 0;
        int64_t general_us = 0;
        assert_int_equal(parse(NULL, slice_of(text + 1, size), &quick_us),
                         parse(NULL, slice_of(text, size + 1), &general_us));
        assert_true(quick_us == general_us && (is_damaged || quick_us == expected_us));
    }
}

static void random_text_is_read_within_its_bounds(void **state) {
    (void)state;
    static const char *const pieces[] = {"2025", "01", "15", "9", "-", "/",   ".",
                                         ":",    "T",  "Z",  " ", "+", "Jan", "Wed",
                                         "PM",   "W",  "[",  "]", "(", "e",   "\xE2\x80"};
    Random random = random_seeded(3);
    for (int i = 0; i < 100000; i++) {
        char text[80];
        char *end = text;
        for (size_t n = random_below(&random, 14); n > 0; n--) {
            end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
        }
        int64_t instant_us = 0;
        parse(NULL, slice_of(text, (size_t)(end - text)), &instant_us);
        assert_true(instant_us >= INSTANT_MIN_US && instant_us <= INSTANT_MAX_US);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_spellings_agree),
        cmocka_unit_test(edges_are_exact),
        cmocka_unit_test(nothing_is_guessed),
        cmocka_unit_test(a_spelling_settles_what_is_open),
        cmocka_unit_test(bad_spellings_are_refused),
        cmocka_unit_test(zones_agree_with_the_c_library),
        cmocka_unit_test(the_hot_path_agrees_on_whole_and_damaged_times),
        cmocka_unit_test(random_text_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
