#include <stdlib.h>

#include "format/decode/avro_json.h"
#include "format/decode/json_decoder.h"
#include "support/testing.h"

#define BYTES(text)                                                                                \
    { (const uint8_t *)(text), sizeof(text) - 1 }
#define ARRAY_OF(items) "{'type':'array','items':" items "}"
#define FIXED(size, logical)                                                                       \
    "{'type':'fixed','name':'" logical "_','size':" #size ",'logicalType':'" logical "'}"
#define DECIMAL(scale) "{'type':'bytes','logicalType':'decimal','precision':200,'scale':" #scale "}"
#define BIG_DECIMAL "{'type':'bytes','logicalType':'big-decimal'}"
#define LIST "{'type':'record','name':'L','fields':[{'name':'next','type':['null','L']}]}"

typedef struct {
    const char *schema;
    Slice datum;
    const char *expected;
} Case;

static Arena arena;
static AvroJson memory;

static int tear_down(void **state) {
    (void)state;
    arena_free(&arena);
    avro_json_free(&memory);
    return 0;
}

static const char *double_quoted(const char *text) {
    char *copy = arena_string(&arena, text);
    for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;) {
        *quote = '"';
    }
    return copy;
}

static Status parse(const char *schema, const AvroType **type, Error *error) {
    Slice text = slice_of_string(double_quoted(schema));
    return avro_schema_parse(&text, 1, &arena, type, error);
}

static const AvroType *parsed(const char *schema) {
    const AvroType *type = NULL;
    Error error;
    assert_ok(parse(schema, &type, &error));
    return type;
}

/* From a copy of the exact size, so that a read past its end is seen. */
static Status convert(const AvroType *type, Slice datum, TypedJson *json, Error *error) {
    uint8_t *copy = memory_zeroed(datum.size + 1, 1);
    memcpy(copy + 1, datum.data, datum.size);
    Status status = avro_json_convert(&memory, type, slice_of(copy + 1, datum.size), json, error);
    free(copy);
    return status;
}

static const Case valid_cases[] = {
    {"'null'", BYTES(""), "null"},
    {"'long'", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), "-9223372036854775808"},
    {"'float'", BYTES("\0\0\x80\x7f"), "'Infinity'"},
    {"'double'", BYTES("\0\0\0\0\0\0\xb0\x43"), "1152921504606846976.0"},
    {"['bytes','string']", BYTES("\x02\x06\n\xc3\xa9"), "'\\n\xc3\xa9'"},
    {"['bytes','string']", BYTES("\0\x02\xff"), "'/w=='"},
    {ARRAY_OF("'int'"), BYTES("\x03\x04\x02\x04\x02\x06\0"), "[1,2,3]"},
    {ARRAY_OF("{'type':'map','values':'boolean'}"), BYTES("\x04\0\x02\x02k\x01\0\0"),
     "[{},{'k':true}]"},
    {ARRAY_OF(LIST), BYTES("\x02\x02\0\0"), "[{'next':{'next':null}}]"},
    {"{'type':'enum','name':'E','symbols':['A','B']}", BYTES("\x02"), "'B'"},
    {"{'type':'int','logicalType':'date'}", BYTES("\x01"), "'1969-12-31'"},
    {"{'type':'int','logicalType':'time-millis'}", BYTES("\x01"), "-1"},
    {"{'type':'long','logicalType':'local-timestamp-nanos'}", BYTES("\x01"),
     "'1969-12-31T23:59:59.999999999'"},
    {"{'type':'int','logicalType':'timestamp-millis'}", BYTES("\x02"), "1"},
    {DECIMAL(3), BYTES("\x04\xff\0"), "'-0.256'"},
    {DECIMAL(0), BYTES("\0"), "'0'"},
    {DECIMAL(150), BYTES("\x02\x07"), "'7e-150'"},
    {DECIMAL(201), BYTES("\x02\xff"), "'/w=='"},
    {BIG_DECIMAL, BYTES("\x08\x04\x04\xd2\x04"), "'12.34'"},
    {BIG_DECIMAL, BYTES("\x06\x02\x05\x05"), "'5e3'"},
    {FIXED(16, "uuid"), BYTES("0123456789abcdef"), "'30313233-3435-3637-3839-616263646566'"},
    {FIXED(3, "uuid"), BYTES("abc"), "'YWJj'"},
    {FIXED(12, "duration"), BYTES("\1\0\0\0\2\0\0\0\xff\xff\xff\xff"),
     "{'months':1,'days':2,'milliseconds':4294967295}"},
};

static void values_become_json(void **state) {
    (void)state;
    for (const Case *test = valid_cases; test < valid_cases + COUNT_OF(valid_cases); test++) {
        TypedJson json;
        Error error;
        assert_ok(convert(parsed(test->schema), test->datum, &json, &error));
        assert_slice(json.text,
                     double_quoted(arena_format(&arena, "{'value':%s}", test->expected)));
    }
}

static void bad_data_is_refused(void **state) {
    (void)state;
    static const Case cases[] = {
        {"'long'", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), "more than 64 bits"},
        {"'int'", BYTES("\x80\x80\x80\x80\x10"), "more than 32 bits"},
        {"'int'", BYTES("\0\0"), "after 1 of its 2 bytes: more data"},
        {"'boolean'", BYTES("\2"), "neither 0 nor 1"},
        {"'string'", BYTES("\x01"), "a length is negative"},
        {"'string'", BYTES("\x02\xff"), "not UTF-8"},
        {"'bytes'", BYTES("\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"), "ends too soon"},
        {"['null']", BYTES("\x02"), "no such branch"},
        {"{'type':'enum','name':'E','symbols':['A']}", BYTES("\x01"), "no such symbol"},
        {BIG_DECIMAL, BYTES("\x02\x02"), "malformed"},
        {ARRAY_OF("'int'"), BYTES("\x01\x04\x02\0"), "not as long as it says"},
        {ARRAY_OF("'int'"), BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\0"), "ends too soon"},
        {ARRAY_OF("'null'"), BYTES("\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\0"), "take no bytes"},
        {ARRAY_OF(ARRAY_OF("'null'")), BYTES("\x04\x80\x80\x08\0\x02\0\0"), "take no bytes"},
        {"{'type':'record','name':'R','fields':[{'name':'r','type':'R'}]}", BYTES(""), "64 levels"},
    };
    for (const Case *test = cases; test < cases + COUNT_OF(cases); test++) {
        TypedJson json;
        Error error;
        assert_fails(convert(parsed(test->schema), test->datum, &json, &error), STATUS_INVALID,
                     test->expected);
    }
}

static void limits_are_exact(void **state) {
    (void)state;
    TypedJson json;
    JsonValue value;
    Error error;
    uint8_t links[JSON_MAX_DEPTH + 1] = {0};
    memset(links, 2, JSON_MAX_DEPTH);
    assert_fails(convert(parsed(LIST), slice_of(links, sizeof links), &json, &error),
                 STATUS_INVALID, "64 levels");
    assert_ok(convert(parsed(LIST), slice_of(links + 1, JSON_MAX_DEPTH), &json, &error));
    assert_ok(json_validate(json.text, &value, &error));

    uint8_t decimal[2 + 257] = {0x80, 0x04, 0x80};
    assert_ok(convert(parsed(DECIMAL(0)), slice_of(decimal, 2 + 256), &json, &error));
    assert_memory_equal(json.text.data, "{\"value\":\"-16158503035655503650", 31);
    decimal[0] = 0x82;
    assert_fails(convert(parsed(DECIMAL(0)), slice_of(decimal, 2 + 257), &json, &error),
                 STATUS_INVALID, "256 bytes");
}

static void a_schema_that_doubles_at_each_level_is_cut_short(void **state) {
    (void)state;
    const char *schema = "{'type':'record','name':'R0','fields':[]}";
    for (int i = 1; i < 60; i++) {
        schema =
            arena_format(&arena,
                         "{'type':'record','name':'R%d','fields':[{'name':'a%0200d','type':%s},"
                         "{'name':'b','type':'R%d'}]}",
                         i, i, schema, i - 1);
    }
    TypedJson json;
    Error error;
    assert_fails(convert(parsed(schema), slice_of_string(""), &json, &error), STATUS_INVALID,
                 "32 MiB");
}

static void names_resolve_in_their_namespace(void **state) {
    (void)state;
    const AvroType *type = parsed(
        "[{'type':'fixed','name':'a.F','size':1},{'type':'fixed','name':'F','namespace':'b','size':"
        "2},"
        "{'type':'fixed','name':'G','size':3},{'type':'record','name':'b.R','namespace':'a','"
        "fields':["
        "{'name':'x','type':'F'},{'name':'y','type':{'type':'a.F'}},{'name':'z','type':'G'}]}]");
    const AvroType *record = type->members[3].type;
    assert_slice(record->full_name, "\"b.R\"");
    assert_int_equal(record->members[0].type->size_bytes, 2);
    assert_int_equal(record->members[1].type->size_bytes, 1);
    assert_int_equal(record->members[2].type->size_bytes, 3);
}

static void bad_schemas_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{", "not JSON"},
        {"{}", "a type is missing"},
        {"'record'", "is not defined"},
        {"[['null']]", "another union"},
        {"{'type':'array'}", "a type is missing"},
        {"{'type':'enum','symbols':[]}", "has no name"},
        {"{'type':'record','name':'R'}", "has no fields"},
        {"{'type':'record','name':'R','fields':[7]}", "has no name"},
        {"{'type':'fixed','name':'F','size':-1}", "has no size"},
    };
    const AvroType *type = NULL;
    Error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(cases[i][0], &type, &error), STATUS_INVALID, cases[i][1]);
    }
    const char *deep = "'int'";
    for (int i = 0; i < 257; i++) {
        deep = arena_format(&arena, ARRAY_OF("%s"), deep);
    }
    assert_fails(parse(deep, &type, &error), STATUS_INVALID, "256 levels");
}

static Slice damaged(Slice whole, uint8_t *copy, Random *random) {
    memcpy(copy, whole.data, whole.size);
    size_t size = whole.size;
    for (size_t left = 1 + random_below(random, 3); left > 0; left--) {
        size_t at = random_below(random, whole.size + 1);
        copy[at] = (uint8_t)(random_next(random) & (random_below(random, 2) == 0 ? 0x07 : 0xff));
        size = at == whole.size ? random_below(random, whole.size + 2) : size;
    }
    return slice_of(copy, size);
}

/* All cases share one column at a time, so that each kind of value also meets the others'. */
static void damaged_data_is_refused_or_becomes_a_row(void **state) {
    (void)state;
    Random random = random_seeded(1);
    const AvroType *types[COUNT_OF(valid_cases)];
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        types[i] = parsed(valid_cases[i].schema);
    }
    size_t rows = 0;
    for (int round = 0; round < 200; round++) {
        Batch batch = {0};
        batch_reserve(&batch, 200);
        JsonDecoder *decoder = json_decoder_new(&batch, true);
        for (int i = 0; i < 200; i++) {
            uint8_t copy[32] = {0};
            size_t chosen = random_below(&random, COUNT_OF(types));
            TypedJson json;
            Error error;
            if (convert(types[chosen], damaged(valid_cases[chosen].datum, copy, &random), &json,
                        &error) != STATUS_OK) {
                continue;
            }
            assert_int_equal(json_decoder_decode(decoder, &json, MIB, &error), DECODE_DONE);
            (json_decoder_field_to_widen(decoder) == FIELD_NONE ? json_decoder_keep
                                                                : json_decoder_discard)(decoder);
        }
        rows += batch.row_count;
        json_decoder_free(decoder);
        batch_free(&batch);
    }
    assert_in_range(rows, 4000, 36000);
}

static void damaged_schemas_are_refused_or_usable(void **state) {
    (void)state;
    Random random = random_seeded(2);
    for (int i = 0; i < 10000; i++) {
        const Case *test = &valid_cases[random_below(&random, COUNT_OF(valid_cases))];
        char *schema = arena_string(&arena, test->schema);
        size_t size = strlen(schema);
        schema[random_below(&random, size)] = test->schema[random_below(&random, size)];
        const AvroType *type = NULL;
        TypedJson json;
        JsonValue value;
        Error error;
        if (parse(schema, &type, &error) == STATUS_OK &&
            convert(type, test->datum, &json, &error) == STATUS_OK) {
            assert_ok(json_validate(json.text, &value, &error));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_become_json),
        cmocka_unit_test(bad_data_is_refused),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(a_schema_that_doubles_at_each_level_is_cut_short),
        cmocka_unit_test(names_resolve_in_their_namespace),
        cmocka_unit_test(bad_schemas_are_refused),
        cmocka_unit_test(damaged_data_is_refused_or_becomes_a_row),
        cmocka_unit_test(damaged_schemas_are_refused_or_usable),
    };
    return cmocka_run_group_tests(tests, NULL, tear_down);
}
