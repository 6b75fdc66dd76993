/* Runs of records must give exactly what a record at a time gives. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/decode/json_samples.h"
#include "format/decode/json_scan.h"
#include "jobs/rows/row_builder.h"
#include "support/random_batch.h"

#define PICK(random, choices) ((choices)[random_below((random), COUNT_OF(choices))])

enum { RECORD_COUNT = 700, ROUNDS = 8, SHAPES = 12 };
enum { FIRST_SECOND = 1736935200, DAY_SECONDS = 86400 };

static Error error;

/* At the edge of what a run takes, or just over it. */
static const char *const odd_values[] = {"null",
                                         "true",
                                         "false",
                                         "tru",
                                         "falsey",
                                         "\"true\"",
                                         "0",
                                         "-0",
                                         "-0.0",
                                         "-",
                                         "00",
                                         "-01",
                                         "1.",
                                         ".5",
                                         "-.5",
                                         "1.2.3",
                                         "1-2",
                                         "1/2",
                                         "--1",
                                         "+1",
                                         "1e3",
                                         "1E-2",
                                         "2.50",
                                         "90",
                                         "90.5",
                                         "-181",
                                         "999999999999999",
                                         "-99999999999999",
                                         "9007199254740993",
                                         "0.0000000000001",
                                         "1e999",
                                         "9223372036854775808",
                                         "\"\"",
                                         "\"7\"",
                                         "\"48.5\"",
                                         "\"a\\nb\"",
                                         "\"\\u00e9\"",
                                         "\"é\"",
                                         "\"\xff\"",
                                         "\"a",
                                         "\"2025-01-15T10:00:00Z\"",
                                         "\"2025-01-15T10:00:00.1234567Z\"",
                                         "{}",
                                         "[]",
                                         "{\"a\":1,\"a\":2}",
                                         "{\"a\":{\"a\":1}}",
                                         "{\"zone\":\"x\"}",
                                         "[1,{}]",
                                         " 5",
                                         "5 ",
                                         ""};

typedef struct {
    Random *random;
    size_t oddity; /* one in so many choices is odd */
    Buffer *out;
    uint64_t shape; /* 0 for records like the usual ones */
    size_t unique_names;
} Maker;

static bool is_odd(const Maker *maker) {
    return random_below(maker->random, maker->oddity) == 0;
}

static void append_digits(const Maker *maker, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append_byte(maker->out, (uint8_t)('0' + random_below(maker->random, 10)));
    }
}

static void append_number(const Maker *maker, size_t whole_limit, size_t most_places) {
    size_t whole = random_below(maker->random, whole_limit);
    while (random_below(maker->random, 3) > 0) {
        whole /= 10;
    }
    buffer_append_format(maker->out, "%s%zu", random_below(maker->random, 3) == 0 ? "-" : "",
                         whole);
    if (most_places > 0) {
        buffer_append_byte(maker->out, '.');
        append_digits(maker, 1 + random_below(maker->random, most_places));
    }
}

static void append_members(const Maker *maker, const char *const *names, size_t count);

static void append_value(const Maker *maker, const char *name) {
    static const char *const inner_names[] = {"a", "zone", "ok"};
    static const char *const words[] = {"\"stop\"", "\"go\"",
                                        "\"a word that is longer than one vector of bytes\""};
    Random *random = maker->random;
    if (is_odd(maker)) {
        buffer_append_string(maker->out, PICK(random, odd_values));
    } else if (strcmp(name, "ts") == 0) {
        buffer_append_format(maker->out, "%zu",
                             FIRST_SECOND + random_below(random, 3 * DAY_SECONDS));
    } else if (strcmp(name, "lat") == 0 || strcmp(name, "lon") == 0) {
        append_number(maker, 90, 13);
    } else if (strcmp(name, "speed") == 0) {
        append_number(maker, 1000000, 9);
    } else if (strcmp(name, "kind") == 0 || strcmp(name, "zone") == 0) {
        buffer_append_string(maker->out, PICK(random, words));
    } else if (strcmp(name, "ok") == 0) {
        buffer_append_string(maker->out, random_below(random, 2) == 0 ? "true" : "false");
    } else if (strcmp(name, "inner") == 0) {
        append_members(maker, inner_names, COUNT_OF(inner_names));
    } else if (strcmp(name, "list") == 0) {
        buffer_append_string(maker->out, "[1, \"}\"]");
    } else {
        append_number(maker, 9000000000000000, 0);
    }
}

static void append_members(const Maker *maker, const char *const *names, size_t count) {
    const char *separator = "";
    buffer_append_byte(maker->out, '{');
    for (size_t i = 0; i < count; i++) {
        if (is_odd(maker)) {
            continue;
        }
        const char *name = names[is_odd(maker) ? random_below(maker->random, count) : i];
        buffer_append_format(maker->out, "%s\"%s\":%s", separator, name, is_odd(maker) ? " " : "");
        append_value(maker, name);
        separator = is_odd(maker) ? " ,\n" : ",";
    }
    buffer_append_string(maker->out, is_odd(maker) ? " } " : "}");
}

static void append_record(const Maker *maker) {
    static const char *const names[] = {
        "ts",    "kind", "lat",   "lon",  "n",
        "speed", "ok",   "inner", "list", "a_name_that_is_longer_than_one_vector_of_bytes"};
    if (is_odd(maker)) {
        sample_append_record(maker->out, maker->random);
    } else {
        append_members(maker, names, COUNT_OF(names));
    }
    if (is_odd(maker)) {
        sample_damage(maker->out, maker->random);
    }
}

/* A stream keeps to one random shape, with names that repeat, nest, or differ only in case or in
 * spelling. `shape` is a copy, so that each record follows it from the start. */
static void append_shaped_members(const Maker *maker, Random shape, size_t depth) {
    static const char *const names[] = {"a",    "A",     "\\u0061", "ok",       "n",    "N",
                                        "kind", "zone",  "inner",   "inner",    "lat",  "lon",
                                        "when", "_rest", "",        "inner.ok", "list", "speed"};
    Buffer *out = maker->out;
    for (size_t left = 1 + random_below(&shape, 6); left > 0; left--) {
        const char *name = PICK(&shape, names);
        size_t form = random_below(&shape, 8);
        Random inner = {random_next(&shape)};
        buffer_append_format(out, "\"%s\":", is_odd(maker) ? PICK(maker->random, names) : name);
        if (form < 2 || (form < 4 && random_below(maker->random, 2) == 0)) {
            buffer_append_string(out, "null");
        } else if (strcmp(name, "inner") == 0 && depth < 3) {
            buffer_append_byte(out, '{');
            append_shaped_members(maker, inner, depth + 1);
            buffer_append_byte(out, '}');
        } else {
            append_value(maker, strcmp(name, "when") == 0 ? "ts" : name);
        }
        buffer_append_string(out, left > 1 ? "," : "");
    }
}

static void append_shaped_record(const Maker *maker) {
    Buffer *out = maker->out;
    buffer_append_format(out, "{\"ts\":\"%s:%02zu:00Z\",",
                         random_below(maker->random, 2) == 0 ? "1969-12-31T23" : "1970-01-01T00",
                         random_below(maker->random, 60));
    /* Names that are data, enough of them to crowd the member tree. */
    for (size_t i = 0; i < maker->unique_names; i++) {
        buffer_append_format(out, "\"id%zu\":null,", random_below(maker->random, 1000000));
    }
    size_t levels = is_odd(maker) ? JSON_MAX_DEPTH - 2 + random_below(maker->random, 3) : 0;
    for (size_t i = 0; i < levels; i++) {
        buffer_append_string(out, "\"d\":{");
    }
    append_shaped_members(maker, (Random){maker->shape}, 0);
    for (size_t i = 0; i <= levels; i++) {
        buffer_append_byte(out, '}');
    }
}

/* The values touch, so one that is cut short runs on into the next. Returns their bytes. */
static Slice make_records(Maker maker, Record *records) {
    static const uint8_t header[] = {2, 'h', 2, 'v'};
    static const char *const odd_keys[] = {"", "\xff", "k2"};
    Buffer all = {0};
    Buffer one = {0};
    Random *random = maker.random;
    maker.out = &one;
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        one.size = 0;
        (maker.shape == 0 ? append_record : append_shaped_record)(&maker);
        buffer_append(&all, one.data, one.size);
        records[i] = (Record){
            .offset = (int64_t)i,
            .timestamp_ms = is_odd(&maker) ? -1 : (FIRST_SECOND + (int64_t)i * 200) * 1000,
            .key = is_odd(&maker) ? (Slice){0}
                                  : slice_of_string(is_odd(&maker) ? PICK(random, odd_keys) : "k"),
            .value = {.size = one.size},
            .headers = slice_of(header, is_odd(&maker) ? sizeof header : 0)};
    }
    Slice bytes = sample_exact_copy(buffer_slice(&all));
    const uint8_t *at = bytes.data;
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        size_t size = records[i].value.size;
        records[i].value = is_odd(&maker) ? (Slice){0} : slice_of(at, size);
        at += size;
    }
    buffer_free(&one);
    buffer_free(&all);
    return bytes;
}

/* Notes in `notes` what became of each record that is no row. Returns how many came in runs. */
static size_t build_rows(RowBuilder *builder, const StreamChunk *chunk, bool uses_runs,
                         Buffer *notes) {
    size_t in_runs = 0;
    for (size_t next = 0; next < chunk->record_count;) {
        size_t added = uses_runs ? row_builder_add_run(builder, chunk, next) : 0;
        in_runs += added;
        next += added;
        if (next == chunk->record_count) {
            break;
        }
        RowOutcome outcome =
            row_builder_add(builder, chunk->partition, &chunk->records[next], &error);
        int32_t field = row_builder_field_to_widen(builder);
        if (outcome == ROW_NEEDS_ROOM) {
            row_builder_set_allowance(builder, row_builder_wanted_bytes(builder));
        } else if (outcome != ROW_NEEDS_WIDENING) {
            if (outcome != ROW_ADDED) {
                buffer_append_format(notes, "%zu: %s\n", next,
                                     outcome == ROW_REJECTED ? error.message : "tombstone");
            }
            next++;
        } else if (batch_can_widen(row_builder_batch(builder), field)) {
            row_builder_widen(builder, field, 0);
        } else {
            row_builder_keep_type(builder, field);
        }
    }
    return in_runs;
}

static void note_totals(RowBuilder *builder, Buffer *notes) {
    Arena arena = {0};
    RescueCounter *counters = NULL;
    size_t count = rescue_tally_take(row_builder_rescues(builder), &arena, &counters);
    int64_t rescued = 0;
    for (size_t i = 0; i < count; i++) {
        rescued += counters[i].count;
    }
    buffer_append_format(notes, "%" PRId64 " rescued in %zu fields\n", rescued, count);
    const int64_t *days = row_builder_days(builder, &count);
    for (size_t i = 0; i < count; i++) {
        buffer_append_format(notes, "day %" PRId64 "\n", days[i]);
    }
    const Schema *schema = &row_builder_batch(builder)->schema;
    for (size_t i = 0; i < schema->count; i++) {
        buffer_append_format(notes, "%s %s\n", schema->fields[i].path,
                             column_type_name(schema->fields[i].type));
    }
    buffer_append_byte(notes, 0);
    arena_free(&arena);
}

static void assert_same_rows(const Batch *expected, const Batch *actual) {
    assert_int_equal(actual->row_count, expected->row_count);
    for (size_t field = 0; field < expected->schema.count; field++) {
        for (size_t row = 0; row < expected->row_count; row++) {
            assert_same_value(expected, row, actual, row, field);
        }
        assert_null(memchr(actual->columns[field].present + actual->row_count, 1,
                           actual->row_capacity - actual->row_count));
    }
}

static size_t compare_ways(const TableDefinition *definition, const StreamChunk *chunk) {
    RowBuilder *builders[2];
    Buffer notes[2] = {0};
    size_t in_runs = 0;
    for (size_t way = 0; way < 2; way++) {
        assert_ok(row_builder_new(definition, &(Schema){0}, &builders[way], &error));
        in_runs += build_rows(builders[way], chunk, way == 1, &notes[way]);
        note_totals(builders[way], &notes[way]);
    }
    assert_string_equal(notes[1].data, notes[0].data);
    assert_same_rows(row_builder_batch(builders[0]), row_builder_batch(builders[1]));
    for (size_t way = 0; way < 2; way++) {
        row_builder_free(builders[way]);
        buffer_free(&notes[way]);
    }
    return in_runs;
}

static const Attribute by_time = {.name = "ts", .field = "ts", .duration_us = US_PER_MINUTE};
static const DeclaredColumn declared[] = {
    {"speed", COLUMN_DOUBLE}, {"n", COLUMN_STRING}, {"inner.a", COLUMN_LONG}, {"ok", COLUMN_JSON}};
static const DeclaredColumn unusual[] = {
    {"when", COLUMN_TIMESTAMP}, {"zone", COLUMN_BINARY}, {"inner.lat", COLUMN_DOUBLE}};
static const RejectRule rules[] = {{"speed > 900000 OR \"inner.a\" = 0", "unlikely"}};

static TableDefinition definition_number(size_t number) {
    const TableDefinition definitions[] = {
        {.infer = true,
         .index =
             {{by_time,
               {.name = "tile", .type = ATTRIBUTE_HERETILE, .zoom = 12, .lat = "lat", .lon = "lon"},
               {.name = "kind", .type = ATTRIBUTE_STRING, .field = "kind"}},
              3}},
        {.infer = true,
         .keep_raw = true,
         .index = {{{.name = "at",
                     .field = "ts",
                     .duration_us = US_PER_MINUTE,
                     .max_future_us = 3 * DAY_SECONDS * US_PER_SECOND - 500 * US_PER_SECOND},
                    {.name = "n", .type = ATTRIBUTE_INT, .field = "n"},
                    {.name = "fine", .type = ATTRIBUTE_BOOL, .field = "inner.ok"},
                    {.name = "zone", .type = ATTRIBUTE_STRING, .field = "inner.zone"}},
                   4}},
        {.infer = true,
         .columns = declared,
         .column_count = COUNT_OF(declared),
         .reject_rules = rules,
         .reject_rule_count = COUNT_OF(rules),
         .index = {{{.name = "_timestamp", .field = "_timestamp", .duration_us = US_PER_MINUTE},
                    {.name = "key", .type = ATTRIBUTE_STRING, .field = "_key"},
                    {.name = "part", .type = ATTRIBUTE_INT, .field = "_partition"}},
                   3}},
        {.columns = declared, .column_count = COUNT_OF(declared), .index = {{by_time}, 1}},
        {.infer = true,
         .columns = unusual,
         .column_count = COUNT_OF(unusual),
         .index = {{by_time,
                    {.name = "ok", .type = ATTRIBUTE_BOOL, .field = "ok"},
                    {.name = "n", .type = ATTRIBUTE_INT, .field = "N"},
                    {.name = "text", .type = ATTRIBUTE_STRING, .field = "a"}},
                   4}},
        {.infer = true,
         .index = {{by_time, {.name = "whole", .type = ATTRIBUTE_STRING, .field = "inner.inner"}},
                   2}},
    };
    TableDefinition definition = definitions[number];
    definition.name = "t";
    return definition;
}

enum { INFERRING_DEFINITIONS = 3, USUAL_DEFINITIONS = 4, DEFINITION_COUNT = 6 };

static void compare_for_each_definition(Maker maker, size_t *in_runs) {
    Record *records = memory_zeroed(RECORD_COUNT, sizeof *records);
    Slice bytes = make_records(maker, records);
    StreamChunk chunk = {.partition = 3,
                         .records = records,
                         .record_count = RECORD_COUNT,
                         .bytes_end = bytes.data + bytes.size};
    for (size_t i = 0; i < (maker.shape == 0 ? USUAL_DEFINITIONS : DEFINITION_COUNT); i++) {
        TableDefinition definition = definition_number(i);
        in_runs[i] += compare_ways(&definition, &chunk);
    }
    free((void *)bytes.data);
    free(records);
}

static void compare_on_random_records(void) {
    static const size_t oddities[] = {12, 60, 300, 2000};
    Random random = random_seeded(64);
    size_t in_runs[DEFINITION_COUNT] = {0};
    for (size_t round = 0; round < ROUNDS * COUNT_OF(oddities); round++) {
        compare_for_each_definition(
            (Maker){.random = &random, .oddity = oddities[round % COUNT_OF(oddities)]}, in_runs);
    }
    /* Otherwise the comparison would be of one way with itself. */
    for (size_t i = 0; i < INFERRING_DEFINITIONS; i++) {
        assert_in_range(in_runs[i], ROUNDS * RECORD_COUNT, SIZE_MAX);
    }
}

static void compare_on_random_shapes(void) {
    Random random = random_seeded(65);
    size_t in_runs[DEFINITION_COUNT] = {0};
    for (size_t shape = 1; shape <= SHAPES; shape++) {
        compare_for_each_definition((Maker){.random = &random,
                                            .oddity = shape % 2 == 0 ? 40 : 400,
                                            .shape = random_next(&random),
                                            .unique_names = shape == SHAPES ? 15 : 0},
                                    in_runs);
    }
    assert_in_range(in_runs[0], RECORD_COUNT, SIZE_MAX);
}

static void runs_give_the_same_for_records_of_any_shape(void **state) {
    (void)state;
    with_each_kernel_set(compare_on_random_shapes);
}

static void runs_give_the_rows_and_rejects_of_single_records(void **state) {
    (void)state;
    with_each_kernel_set(compare_on_random_records);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_give_the_rows_and_rejects_of_single_records),
        cmocka_unit_test(runs_give_the_same_for_records_of_any_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
