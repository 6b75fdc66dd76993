#include <stdlib.h>

#include "format/decode/json_decoder.h"
#include "format/decode/json_samples.h"

typedef struct {
    Batch batch;
    JsonDecoder *decoder;
    Slice rest; /* of the last record */
    Arena arena;
} Fixture;

static Fixture *fixture_new(void) {
    Fixture *fixture = memory_zeroed(1, sizeof *fixture);
    fixture->decoder = json_decoder_new(&fixture->batch, true);
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    json_decoder_free(fixture->decoder);
    batch_free(&fixture->batch);
    arena_free(&fixture->arena);
    free(fixture);
}

static DecodeOutcome decode(Fixture *fixture, Slice text) {
    Error error;
    batch_reserve(&fixture->batch, (fixture->batch.row_count / 64 + 1) * 64);
    return json_decoder_decode(fixture->decoder, &(TypedJson){.text = text}, SIZE_MAX / 2, &error);
}

/* As the archiver does: widens what can be widened, and keeps the row. */
static void add(Fixture *fixture, Slice text) {
    for (;;) {
        assert_int_equal(decode(fixture, text), DECODE_DONE);
        int32_t field = json_decoder_field_to_widen(fixture->decoder);
        if (field == FIELD_NONE) {
            break;
        }
        json_decoder_discard(fixture->decoder);
        if (batch_can_widen(&fixture->batch, field)) {
            json_decoder_widen(fixture->decoder, field, 0);
        } else {
            json_decoder_keep_type(fixture->decoder, field);
        }
    }
    fixture->rest = json_decoder_finish_rest(fixture->decoder);
    json_decoder_keep(fixture->decoder);
}

static void add_with_rest(Fixture *fixture, const char *text, const char *rest) {
    add(fixture, slice_of_string(text));
    assert_slice(fixture->rest, rest);
}

static json_t *parse(Slice text) {
    json_t *value =
        json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    assert_non_null(value);
    return value;
}

static bool parses_to(Slice text, const json_t *expected) {
    json_t *parsed = parse(text);
    bool is_equal = json_equal(parsed, expected);
    json_decref(parsed);
    return is_equal;
}

static bool cell_means(const Column *column, ColumnType type, size_t row, const json_t *value) {
    if (type == COLUMN_BOOL) {
        return json_is_boolean(value) && json_is_true(value) == column->bools[row];
    }
    if (type == COLUMN_STRING && json_is_string(value)) {
        return slice_equal(column_bytes(column, row),
                           slice_of(json_string_value(value), json_string_length(value)));
    }
    if (column_type_is_bytes(type)) {
        return parses_to(column_bytes(column, row), value);
    }
    double number =
        json_is_string(value) ? strtod(json_string_value(value), NULL) : json_number_value(value);
    if (type == COLUMN_DOUBLE) {
        return column->doubles[row] == number;
    }
    return json_is_integer(value) ? column->integers[row] == json_integer_value(value)
                                  : (double)column->integers[row] == number;
}

/* Each value of `object` is in its column or in `rest`, and nothing else is in either. */
static void check_object(const Batch *batch, int32_t parent, json_t *object, const json_t *rest) {
    size_t row = batch->row_count - 1;
    size_t rest_used = 0;
    size_t placed = 0;
    for (size_t i = 0; i < batch->schema.count; i++) {
        const Field *field = &batch->schema.fields[i];
        if (field->parent != parent || !batch->columns[i].present[row]) {
            continue;
        }
        json_t *value = json_object_get(object, field->name);
        const json_t *rest_value = json_object_get(rest, field->name);
        assert_true(value != NULL && !json_is_null(value));
        if (field->type == COLUMN_STRUCT) {
            check_object(batch, (int32_t)i, value, rest_value);
        } else {
            assert_true(rest_value == NULL &&
                        cell_means(&batch->columns[i], field->type, row, value));
        }
        rest_used += rest_value != NULL;
        placed++;
    }
    size_t values = 0;
    for (void *item = json_object_iter(object); item != NULL;
         item = json_object_iter_next(object, item)) {
        const char *name = json_object_iter_key(item);
        const json_t *value = json_object_iter_value(item);
        bool has_cell = false;
        for (size_t i = 0; i < batch->schema.count; i++) {
            const Field *field = &batch->schema.fields[i];
            has_cell |= field->parent == parent && batch->columns[i].present[row] &&
                        strcmp(field->name, name) == 0;
        }
        values += !json_is_null(value);
        if (has_cell || json_is_null(value)) {
            continue;
        }
        assert_true(json_equal(json_object_get(rest, name), value));
        rest_used++;
        placed++;
    }
    assert_int_equal(placed, values);
    assert_int_equal(rest_used, json_object_size(rest));
}

static void check_random_streams(void) {
    Random random = random_seeded(5);
    for (int stream = 0; stream < 30; stream++) {
        Fixture *fixture = fixture_new();
        for (int i = 0; i < 60; i++) {
            Buffer text = {0};
            sample_append_record(&text, &random);
            Slice copy = sample_exact_copy(buffer_slice(&text));
            /* A record that is cut short must leave no trace in the next. */
            assert_int_equal(decode(fixture, slice_of(copy.data, random_below(&random, copy.size))),
                             DECODE_INVALID);
            json_decoder_discard(fixture->decoder);
            add(fixture, copy);
            json_t *record = parse(copy);
            json_t *rest = fixture->rest.data == NULL ? NULL : parse(fixture->rest);
            check_object(&fixture->batch, FIELD_NONE, record, rest);
            json_decref(record);
            json_decref(rest);
            free((void *)copy.data);
            buffer_free(&text);
        }
        fixture_free(fixture);
    }
}

static void columns_and_rest_together_hold_what_jansson_reads(void **state) {
    (void)state;
    with_each_kernel_set(check_random_streams);
}

static void only_what_does_not_fit_goes_to_rest(void **state) {
    (void)state;
    Fixture *fixture = fixture_new();
    add_with_rest(fixture, "{\"a\":1,\"s\":\"x\",\"d\":0.5,\"o\":{\"b\":true},\"l\":[1, 2]}", "");
    add_with_rest(fixture,
                  "{\"a\":\"12\",\"s\":1.50,\"d\":\"-3\",\"o\":{},\"l\":\"any\",\"new\":null}", "");
    assert_slice(column_bytes(&fixture->batch.columns[1], 1), "1.50");
    assert_slice(column_bytes(&fixture->batch.columns[5], 0), "[1,2]");
    add_with_rest(fixture, "{\"a\":[1],\"o\":{\"b\":0},\"s\":{\"k\": \"v w\"}}",
                  "{\"a\":[1],\"o\":{\"b\":0},\"s\":{\"k\":\"v w\"}}");
    add_with_rest(fixture, "{\"a\":\"007\",\"d\":9007199254740993,\"o\":3}",
                  "{\"a\":\"007\",\"d\":9007199254740993,\"o\":3}");
    add_with_rest(fixture, "{\"A\":1,\"_Offset\":2,\"o.b\":3,\"\":4}",
                  "{\"A\":1,\"_Offset\":2,\"o.b\":3,\"\":4}");
    add_with_rest(fixture, "{\"a\":1,\"a\":2,\"e\":{\"f\":null}}", "{\"a\":2,\"e\":{\"f\":null}}");
    add_with_rest(fixture, "\xef\xbb\xbf{\"a\":2.0} \n", "");
    assert_int_equal(fixture->batch.schema.count, 6);
    assert_int_equal(fixture->batch.schema.fields[0].type, COLUMN_LONG);

    RescueCounter *counters = NULL;
    size_t count =
        rescue_tally_take(json_decoder_rescues(fixture->decoder), &fixture->arena, &counters);
    assert_int_equal(count, 9);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(counters[i].count, strcmp(counters[i].path, "a") == 0
                                                ? 3
                                                : 1 + (strcmp(counters[i].path, "o.b") == 0));
    }
    fixture_free(fixture);
}

static void names_that_are_data_neither_grow_without_bound_nor_crowd_out_columns(void **state) {
    (void)state;
    Fixture *fixture = fixture_new();
    for (int i = 0; i < 20000; i++) {
        add_with_rest(fixture, arena_format(&fixture->arena, "{\"id%d\":null}", i), "");
    }
    for (int i = 0; i < SCHEMA_MAX_FIELDS; i++) {
        add_with_rest(fixture, arena_format(&fixture->arena, "{\"c%d\":1}", i), "");
    }
    add_with_rest(fixture, "{\"c5\":1,\"late\":2}", "{\"late\":2}");

    Buffer wide = {0};
    for (int i = 0; i < 20000; i++) {
        buffer_append_format(&wide, "%c\"k%d\":%d", i == 0 ? '{' : ',', i, i);
    }
    buffer_append_byte(&wide, '}');
    add_with_rest(fixture, buffer_string(&wide), buffer_string(&wide));
    buffer_free(&wide);
    fixture_free(fixture);
}

static void new_columns_wait_for_room(void **state) {
    (void)state;
    Fixture *fixture = fixture_new();
    add_with_rest(fixture, "{\"a\":1}", "");
    Error error;
    size_t one_column = column_row_bytes(COLUMN_LONG) * fixture->batch.row_capacity;
    assert_int_equal(
        json_decoder_decode(fixture->decoder,
                            &(TypedJson){.text = slice_of_string("{\"b\":1,\"c\":{\"d\":1}}")},
                            one_column, &error),
        DECODE_NEEDS_ROOM);
    json_decoder_discard(fixture->decoder);
    assert_int_equal(fixture->batch.schema.count, 1);
    fixture_free(fixture);
}

static void a_watched_path_is_found_wherever_its_value_goes(void **state) {
    (void)state;
    static const struct {
        const char *record, *found;
    } cases[] = {
        {"{\"g\":{\"at\":[1,{\"x\":\"]\\\"\"},[2.5]]}}", "2.5"},
        {"{\"g\":{\"at\":[1,2]}}", NULL},
        {"{\"g\":{\"at\":[0,0,[null]]}}", NULL},
        {"{\"g\":7,\"g\":{\"\\u0061t\":[0,0,[\"second\"]]}}", "\"second\""},
        {"{\"g.at\":[0,0,[true]]}", "true"},
        {"{}", NULL},
    };
    for (int infer = 0; infer < 2; infer++) {
        Fixture *fixture = fixture_new();
        json_decoder_free(fixture->decoder);
        fixture->decoder = json_decoder_new(&fixture->batch, infer);
        FieldPath path;
        Error error;
        assert_ok(field_path_parse("g.at[2][0]", &fixture->arena, &path, &error));
        size_t watch = json_decoder_watch(fixture->decoder, &path, false);
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            add(fixture, slice_of_string(cases[i].record));
            const JsonValue *value = json_decoder_watched(fixture->decoder, watch);
            assert_slice(value == NULL ? slice_of_string("absent") : value->text,
                         cases[i].found == NULL ? "absent" : cases[i].found);
        }
        fixture_free(fixture);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_and_rest_together_hold_what_jansson_reads),
        cmocka_unit_test(only_what_does_not_fit_goes_to_rest),
        cmocka_unit_test(names_that_are_data_neither_grow_without_bound_nor_crowd_out_columns),
        cmocka_unit_test(new_columns_wait_for_room),
        cmocka_unit_test(a_watched_path_is_found_wherever_its_value_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
