/* What is JSON and what is not: by JSONTestSuite, and by jansson. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "format/decode/json_decoder.h"
#include "format/decode/json_samples.h"

#define SUITE "../shared/data/json-test-suite"

static bool scanner_accepts(Slice text) {
    Slice copy = sample_exact_copy(text);
    JsonValue value;
    Error error;
    bool accepts = json_validate(copy, &value, &error) == STATUS_OK;
    free((void *)copy.data);
    return accepts;
}

static bool decoder_accepts(JsonDecoder *decoder, Slice text) {
    Slice copy = sample_exact_copy(text);
    Error error;
    bool accepts = json_decoder_decode(decoder, &(TypedJson){.text = copy}, SIZE_MAX / 2, &error) ==
                   DECODE_DONE;
    json_decoder_discard(decoder);
    free((void *)copy.data);
    return accepts;
}

/* A decoder that has columns and predictions from `record`, so that its shortcuts are taken. */
static JsonDecoder *primed_decoder(Batch *batch, const char *record) {
    batch_reserve(batch, 2);
    JsonDecoder *decoder = json_decoder_new(batch, true);
    Error error;
    assert_int_equal(json_decoder_decode(decoder, &(TypedJson){.text = slice_of_string(record)},
                                         SIZE_MAX / 2, &error),
                     DECODE_DONE);
    json_decoder_keep(decoder);
    return decoder;
}

static void check_as_member(Slice text, bool is_valid, const char *name) {
    static const char *const primers[] = {
        "{}", "{\"v\":1}", "{\"v\":1.5}", "{\"v\":\"s\"}", "{\"v\":true}", "{\"v\":{\"a\":\"s\"}}"};
    Buffer record = {0};
    buffer_append_string(&record, "{\"v\":");
    buffer_append_slice(&record, text);
    buffer_append_byte(&record, '}');
    for (size_t i = 0; i < COUNT_OF(primers); i++) {
        Batch batch = {0};
        JsonDecoder *decoder = primed_decoder(&batch, primers[i]);
        if (decoder_accepts(decoder, buffer_slice(&record)) != is_valid) {
            fail_msg("%s after %s", name, primers[i]);
        }
        json_decoder_free(decoder);
        batch_free(&batch);
    }
    buffer_free(&record);
}

static void check_suite(void) {
    Arena arena = {0};
    Error error;
    DirectoryListing files;
    assert_ok(directory_list(SUITE, &arena, &files, &error));
    assert_true(files.count > 250);
    for (size_t i = 0; i < files.count; i++) {
        Buffer text = {0};
        assert_ok(
            file_read_all(arena_format(&arena, SUITE "/%s", files.names[i]), MIB, &text, &error));
        bool is_valid = files.names[i][0] == 'y';
        if (scanner_accepts(buffer_slice(&text)) != is_valid) {
            fail_msg("%s", files.names[i]);
        }
        check_as_member(buffer_slice(&text), is_valid, files.names[i]);
        /* Most cases are one scalar in an array, which alone would never meet a shortcut. */
        bool is_wrapped = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']' &&
                          memchr(text.data, ',', text.size) == NULL;
        if (is_wrapped) {
            check_as_member(slice_of(text.data + 1, text.size - 2), is_valid, files.names[i]);
        }
        buffer_free(&text);
    }
    arena_free(&arena);
}

static void the_suite_is_accepted_and_refused_as_it_says(void **state) {
    (void)state;
    if (access(SUITE, F_OK) != 0) {
        print_message("the public data files are not in " SUITE "\n");
        skip();
    }
    with_each_kernel_set(check_suite);
}

static void check_damaged_records(void) {
    Random random = random_seeded(4);
    Batch batch = {0};
    JsonDecoder *decoder = primed_decoder(
        &batch,
        "{\"n\":1,\"speed\":1.5,\"text\":\"a\",\"flag\":true,\"inner\":{\"n\":1,\"text\":\"a\"}}");
    size_t verdicts[2] = {0};
    for (int i = 0; i < 5000; i++) {
        Buffer text = {0};
        sample_append_record(&text, &random);
        sample_damage(&text, &random);
        json_error_t problem;
        json_t *parsed = json_loadb((const char *)text.data, text.size,
                                    JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
        /* jansson refuses these two, which are JSON. */
        bool is_judged =
            parsed != NULL || (json_error_code(&problem) != json_error_numeric_overflow &&
                               json_error_code(&problem) != json_error_null_byte_in_key);
        if (is_judged && (scanner_accepts(buffer_slice(&text)) != (parsed != NULL) ||
                          decoder_accepts(decoder, buffer_slice(&text)) != (parsed != NULL))) {
            fail_msg("jansson %s %s", parsed != NULL ? "accepts" : "refuses", buffer_string(&text));
        }
        verdicts[parsed != NULL]++;
        json_decref(parsed);
        buffer_free(&text);
    }
    assert_true(verdicts[0] > 500 && verdicts[1] > 500);
    json_decoder_free(decoder);
    batch_free(&batch);
}

static void damaged_records_get_janssons_verdict(void **state) {
    (void)state;
    with_each_kernel_set(check_damaged_records);
}

static void nesting_stops_at_the_limit(void **state) {
    (void)state;
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        Buffer text = {0};
        for (size_t i = 1; i < depth; i++) {
            buffer_append_string(&text, "{\"a\":");
        }
        buffer_append_byte(&text, '1');
        for (size_t i = 1; i < depth; i++) {
            buffer_append_byte(&text, '}');
        }
        check_as_member(buffer_slice(&text), depth == JSON_MAX_DEPTH, "nested objects");
        buffer_free(&text);
    }
}

static void a_problem_is_named_with_its_place(void **state) {
    (void)state;
    Error error;
    JsonValue value;
    assert_fails(json_validate(slice_of_string("{\"a\": 1 \"b\": 2}"), &value, &error),
                 STATUS_INVALID, "at byte 9: expected ',' or '}'");
    assert_fails(json_validate(slice_of_string("{\"a\": \"caf\xe9\"}"), &value, &error),
                 STATUS_INVALID, "at byte 11: a string is not UTF-8");
    assert_fails(json_validate(slice_of_string("{\"a\": [1, 2"), &value, &error), STATUS_INVALID,
                 "ends too soon");
    assert_fails(json_validate(slice_of_string("\"\\ud83d\""), &value, &error), STATUS_INVALID,
                 "a bad escape");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_suite_is_accepted_and_refused_as_it_says),
        cmocka_unit_test(damaged_records_get_janssons_verdict),
        cmocka_unit_test(nesting_stops_at_the_limit),
        cmocka_unit_test(a_problem_is_named_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
