#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "format/decode/json_number.h"
#include "support/testing.h"

static bool to_double(const char *text, double *value) {
    JsonNumber number;
    assert_true(json_number_parse(slice_of_string(text), &number));
    return json_number_to_double(&number, slice_of_string(text), value);
}

static bool to_long(const char *text, int64_t *value) {
    JsonNumber number;
    assert_true(json_number_parse(slice_of_string(text), &number));
    return json_number_to_long(&number, value);
}

/* Returns whether the number fits. */
static bool check_rounds_as_strtod(const char *text) {
    double value = 0;
    bool fits = to_double(text, &value);
    double expected = strtod(text, NULL);
    if (value != expected || signbit(value) != signbit(expected)) {
        fail_msg("%s gave %.17g", text, value);
    }
    return fits;
}

static void every_double_reads_back_from_its_usual_spellings(void **state) {
    (void)state;
    Random random = random_seeded(2);
    for (int i = 0; i < 30000; i++) {
        int exponent = i % 4 == 0 ? (int)random_below(&random, 2090) - 1130
                                  : (int)random_below(&random, 160) - 130;
        double value = ldexp((double)(random_next(&random) >> 11), exponent);
        char text[64];
        (void)snprintf(text, sizeof text, "%.*e", 16 + (int)random_below(&random, 6),
                       i % 2 == 0 ? value : -value);
        assert_true(check_rounds_as_strtod(text));
    }
}

static void random_decimals_round_correctly(void **state) {
    (void)state;
    Random random = random_seeded(3);
    for (int i = 0; i < 60000; i++) {
        char text[96];
        uint64_t whole = random_next(&random) >> random_below(&random, 64);
        uint64_t fraction = random_next(&random) >> random_below(&random, 64);
        int size =
            snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64, i % 2 == 0 ? whole : whole % 100,
                     (int)random_below(&random, 12), fraction);
        if (i % 3 == 0) {
            (void)snprintf(text + size, 16, "E%+d", (int)random_below(&random, 70) - 35);
        }
        check_rounds_as_strtod(text);
    }
}

static void ties_go_to_even_unless_a_far_digit_breaks_them(void **state) {
    (void)state;
    check_rounds_as_strtod("9007199254740993.0");
    check_rounds_as_strtod("9007199254740995.0");
    check_rounds_as_strtod("4503599627370496.5");
    check_rounds_as_strtod("2.2250738585072011e-308");
    Buffer text = {0};
    buffer_append_format(&text, "9007199254740993.%02000d", 1);
    assert_false(check_rounds_as_strtod(buffer_string(&text)));
    buffer_free(&text);
}

static void a_double_is_refused_what_it_would_change(void **state) {
    (void)state;
    static const char *const fitting[] = {
        "0",
        "-0.0",
        "0e999999999999",
        "0.1",
        "1e22",
        "1.5e300",
        "9007199254740992",
        "18446744073709551616",
        "5e-324",
        "1.000000000000000000000000",
        "0.1000000000000000055511151231257827021181583404541015625"};
    static const char *const changed[] = {"9007199254740993",
                                          "9007199254740993.0",
                                          "9.007199254740993e15",
                                          "18446744073709551615",
                                          "1e999",
                                          "-1e999",
                                          "1e-999",
                                          "0.12345678901234567890",
                                          "1.3e-323",
                                          "100000000000000000000000",
                                          "1e99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(fitting); i++) {
        assert_true(check_rounds_as_strtod(fitting[i]));
    }
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        assert_false(check_rounds_as_strtod(changed[i]));
    }
}

static void a_long_takes_whole_numbers_in_range(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t value;
    } whole[] = {{"9223372036854775807", INT64_MAX},
                 {"-9223372036854775808", INT64_MIN},
                 {"2.0", 2},
                 {"1e3", 1000},
                 {"-0", 0},
                 {"12300e-2", 123},
                 {"0.0e-5", 0},
                 {"7.00000000000000000000000", 7}};
    static const char *const others[] = {
        "9223372036854775808",      "-9223372036854775809", "2.5", "1e19", "1e-1", "1e400",
        "7.00000000000000000000001"};
    int64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        assert_true(to_long(whole[i].text, &value));
        assert_int_equal(value, whole[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(to_long(others[i], &value));
    }
}

static void other_spellings_are_not_numbers(void **state) {
    (void)state;
    static const char *const texts[] = {"",   "-",         "007", "00000000012", "-01",      "+1",
                                        "1.", "12345678.", ".5",  "1e",          "1e+",      " 1",
                                        "1 ", "0x10",      "NaN", "1,5",         "--1234567"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        JsonNumber number;
        assert_false(json_number_parse(slice_of_string(texts[i]), &number));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_double_reads_back_from_its_usual_spellings),
        cmocka_unit_test(random_decimals_round_correctly),
        cmocka_unit_test(ties_go_to_even_unless_a_far_digit_breaks_them),
        cmocka_unit_test(a_double_is_refused_what_it_would_change),
        cmocka_unit_test(a_long_takes_whole_numbers_in_range),
        cmocka_unit_test(other_spellings_are_not_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
