#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/checksum.h"
#include "base/digits.h"
#include "base/instant.h"
#include "base/text.h"
#include "base/uuid.h"
#include "support/testing.h"

static void utf8_and_json_quoting_agree_with_jansson(void **state) {
    (void)state;
    static const uint8_t alphabet[] = {'a',  '"',  '\\', 0,    '\n', 0x1f, 0x80, 0x8f, 0x90, 0x9f,
                                       0xa0, 0xbf, 0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5};
    Random random = random_seeded(8);
    for (int i = 0; i < 50000; i++) {
        uint8_t bytes[4];
        Slice text = slice_of(bytes, 1 + random_below(&random, sizeof bytes));
        for (size_t at = 0; at < text.size; at++) {
            bytes[at] = alphabet[random_below(&random, sizeof alphabet)];
        }
        json_t *expected = json_stringn((const char *)bytes, text.size);
        assert_int_equal(utf8_is_valid(text), expected != NULL);
        Buffer quoted = {0};
        text_append_json(&quoted, text);
        json_t *parsed = json_loads(buffer_string(&quoted), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        assert_true(parsed != NULL && (expected == NULL || json_equal(parsed, expected)));
        json_decref(parsed);
        json_decref(expected);
        buffer_free(&quoted);
    }
}

static void bytes_that_are_not_text_are_shown_safely(void **state) {
    (void)state;
    Buffer out = {0};
    text_append_json_bytes(&out, "k", slice_of_string("\xff\xfe\xfd\xfc"));
    assert_slice(buffer_slice(&out), "\"k_base64\":\"//79/A==\"");
    assert_string_equal(text_excerpt(slice_of_string("é\x1b[2J\xc2\x9b\xff")).text,
                        "é\\u001b[2J\\u009b\\xff");
    buffer_free(&out);
}

static void doubles_print_short_and_exact(void **state) {
    (void)state;
    assert_string_equal(text_of_double(0.1).text, "0.1");
    assert_string_equal(text_of_double(-3).text, "-3.0");
    assert_string_equal(text_of_double(0.1 + 0.2).text, "0.30000000000000004");
    assert_string_equal(text_of_double(1e300).text, "1e+300");
}

static void assert_spelled_as_by_printf(double value) {
    char expected[40];
    for (int digits = 15; digits == 15 || strtod(expected, NULL) != value; digits++) {
        (void)snprintf(expected, sizeof expected, "%.*g", digits, value);
    }
    if (strpbrk(expected, ".e") == NULL) {
        memcpy(expected + strlen(expected), ".0", sizeof ".0");
    }
    assert_string_equal(text_of_double(value).text, expected);
}

static void numbers_are_spelled_as_by_printf(void **state) {
    (void)state;
    Random random = random_seeded(5);
    for (int i = 0; i < 40000; i++) {
        uint64_t bits = random_next(&random);
        int64_t integer = i == 0 ? INT64_MIN : (int64_t)bits >> random_below(&random, 64);
        char expected[24];
        char text[DIGITS_ROOM_BYTES];
        (void)snprintf(expected, sizeof expected, "%lld", (long long)integer);
        *digits_put_integer(text, integer) = '\0';
        assert_string_equal(text, expected);

        double power = pow(10, (double)random_below(&random, 20));
        assert_spelled_as_by_printf((double)integer / power);
        assert_spelled_as_by_printf((float)((double)integer / power));
        assert_spelled_as_by_printf(ldexp((double)(bits >> 11), -(int)random_below(&random, 72)));
    }
    for (int exponent = -20; exponent < 60; exponent++) {
        const double edges[] = {ldexp(1, exponent), pow(10, exponent), -0.0};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            assert_spelled_as_by_printf(edges[i]);
            assert_spelled_as_by_printf(nextafter(edges[i], 0));
            assert_spelled_as_by_printf(nextafter(edges[i], INFINITY));
        }
    }
}

static void dates_agree_with_libc(void **state) {
    (void)state;
    for (int64_t day = instant_day(INSTANT_MIN_US); day <= instant_day(INSTANT_MAX_US);
         day += day > -40000 && day < 50000 ? 1 : 97) {
        time_t seconds = day * 86400;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        Date date = date_of_day(day);
        assert_true(date.year == expected.tm_year + 1900 && date.month == expected.tm_mon + 1 &&
                    date.day == expected.tm_mday);
        assert_int_equal(date_to_day(date), day);
    }
    assert_string_equal(instant_text(-1).text, "1969-12-31T23:59:59.999999Z");
}

static void checksums_and_uuids_match_published_values(void **state) {
    (void)state;
    assert_int_equal(checksum_crc32c(slice_of_string("123456789")), 0xe3069283);
    assert_int_equal(checksum_crc32(slice_of_string("123456789")), 0xcbf43926);
    Uuid uuid;
    assert_true(uuid_parse(slice_of_string("F81D4FAE-7dec-11d0-a765-00a0c91e6bf6"), &uuid));
    assert_string_equal(uuid_text(uuid).text, "f81d4fae-7dec-11d0-a765-00a0c91e6bf6");
    assert_false(uuid_parse(slice_of_string("f81d4fae-7dec-11d0-a765_00a0c91e6bf6"), &uuid));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_and_json_quoting_agree_with_jansson),
        cmocka_unit_test(bytes_that_are_not_text_are_shown_safely),
        cmocka_unit_test(doubles_print_short_and_exact),
        cmocka_unit_test(numbers_are_spelled_as_by_printf),
        cmocka_unit_test(dates_agree_with_libc),
        cmocka_unit_test(checksums_and_uuids_match_published_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
