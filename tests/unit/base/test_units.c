#include "base/clock.h"
#include "base/memory.h"
#include "base/units.h"
#include "support/testing.h"

typedef struct {
    const char *text;
    int64_t value;
} Case;

static void sizes_are_read(void **state) {
    (void)state;
    static const Case cases[] = {{"0", 0},
                                 {"4096", 4096},
                                 {"500MB", 500000000},
                                 {"2GiB", 2147483648},
                                 {"1.5 gb", 1500000000},
                                 {"64k", 65536},
                                 {"9223372036854775807", INT64_MAX}};
    static const char *const invalid[] = {
        "", "MB", "-1", "1.5", "1,5GB", "2 GiB x", "10 apples", "9223372036854775808", "9000PiB"};
    Error error;
    int64_t size_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(units_parse_size(cases[i].text, &size_bytes, &error));
        assert_int_equal(size_bytes, cases[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_fails(units_parse_size(invalid[i], &size_bytes, &error), STATUS_USAGE,
                     "is not a size");
    }
}

static void durations_are_read(void **state) {
    (void)state;
    static const Case cases[] = {{"0", 0},
                                 {"250ms", 250000},
                                 {"1h30m", 90 * US_PER_MINUTE},
                                 {"1.5 hours", 90 * US_PER_MINUTE},
                                 {"2w", 14 * US_PER_DAY}};
    static const char *const invalid[] = {"", "10", "m", "3M", "1h30", "-5s", "1y", "99999999999d"};
    Error error;
    int64_t duration_us = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(units_parse_duration(cases[i].text, 0, &duration_us, &error));
        assert_int_equal(duration_us, cases[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_fails(units_parse_duration(invalid[i], 0, &duration_us, &error), STATUS_USAGE,
                     "is not a duration");
    }
    assert_ok(units_parse_duration("7", US_PER_DAY, &duration_us, &error));
    assert_int_equal(duration_us, 7 * US_PER_DAY);
}

static void durations_are_written_as_they_are_read(void **state) {
    (void)state;
    static const char *const texts[] = {"0s", "1us", "1500ms", "90s", "10m", "25h", "7d"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Error error;
        int64_t duration_us = 0;
        assert_ok(units_parse_duration(texts[i], 0, &duration_us, &error));
        assert_string_equal(units_duration_text(duration_us).text, texts[i]);
    }
}

static void numbers_are_read_and_written(void **state) {
    (void)state;
    Error error;
    int64_t value = 0;
    assert_ok(units_parse_integer("-1", -1, 5, &value, &error));
    assert_true(value == -1);
    assert_fails(units_parse_integer("6", -1, 5, &value, &error), STATUS_USAGE,
                 "6 is not from -1 to 5");
    assert_fails(units_parse_integer("1.0", -1, 5, &value, &error), STATUS_USAGE, "whole number");
    assert_string_equal(units_size_text(999).text, "999 B");
    assert_string_equal(units_size_text(999999).text, "1.0 MB");
    assert_string_equal(units_size_text(INT64_MAX).text, "9.2 EB");
    assert_string_equal(units_count_text(-123456).text, "-123,456");
    assert_string_equal(units_count_text(2000000).text, "2,000,000");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_are_read),
                                       cmocka_unit_test(durations_are_read),
                                       cmocka_unit_test(durations_are_written_as_they_are_read),
                                       cmocka_unit_test(numbers_are_read_and_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
