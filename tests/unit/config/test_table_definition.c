#include "config/table_definition.h"
#include "support/testing.h"

static Arena arena;
static Error error;

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

static Attribute window(const char *name, int64_t duration_us) {
    return (Attribute){
        .name = name, .type = ATTRIBUTE_TIMEWINDOW, .field = name, .duration_us = duration_us};
}

static Attribute string(const char *name, const char *field) {
    return (Attribute){.name = name, .type = ATTRIBUTE_STRING, .field = field};
}

static TableDefinition telemetry(void) {
    TableDefinition table = table_definition_default(&arena, "fleet", "telemetry");
    table.origin = "varve.yaml:31";
    table.index.count = 0;
    assert_ok(table_definition_add_attribute(&table,
                                             (Attribute){.name = "tileId",
                                                         .type = ATTRIBUTE_HERETILE,
                                                         .zoom = 10,
                                                         .lat = "at[1]",
                                                         .lon = "at[0]"},
                                             &error));
    assert_ok(table_definition_add_attribute(&table, window("time", 10 * US_PER_MINUTE), &error));
    assert_ok(table_definition_add_attribute(&table, string("kind", "event.kind"), &error));
    assert_ok(table_definition_check(&table, &error));
    return table;
}

static void an_index_has_one_window_and_three_others(void **state) {
    (void)state;
    TableDefinition table = telemetry();
    assert_string_equal(table.index.attributes[0].name, "time");
    assert_fails(table_definition_add_attribute(&table, window("sent", US_PER_HOUR), &error),
                 STATUS_USAGE, "two timewindow attributes, \"time\" and \"sent\"");
    assert_ok(table_definition_add_attribute(&table, string("c", "c"), &error));
    assert_fails(table_definition_add_attribute(&table, string("d", "d"), &error), STATUS_USAGE,
                 "more than three");
    table.index = (TableIndex){{string("a", "a")}, 1};
    assert_fails(table_definition_check(&table, &error), STATUS_USAGE, "no timewindow");
}

static void bad_attributes_are_refused(void **state) {
    (void)state;
    const struct {
        size_t position;
        Attribute attribute;
        const char *cause;
    } cases[] = {
        {0, window("time", 30 * US_PER_SECOND), "30s is under a minute"},
        {0, window("time", 7 * US_PER_MINUTE), "7m does not divide a day"},
        {0, window("time", 2 * US_PER_DAY), "does not divide a day"},
        {1,
         {.name = "t", .type = ATTRIBUTE_HERETILE, .zoom = 25, .lat = "a", .lon = "b"},
         "zoom 25"},
        {1, {.name = "t", .type = ATTRIBUTE_HERETILE, .lat = "a"}, "both lat and lon"},
        {2, string("TIME", "x"), "clashes with attribute \"time\""},
        {2, string("_Offset", "x"), "reserved"},
        {2, string("_key", "_key"), "reserved"},
        {2, string("a.b", "a.b"), "contains a dot"},
        {2, string("\xFF", "x"), "printable"},
        {2, string("event", "event.kind"), "clashes with the name"},
        {2, string("at", "x"), "clashes with the name"},
        {2, string("x", "a..b"), "is not a field"},
        {2, string("x", "_partition"), "only type int"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TableDefinition table = telemetry();
        table.index.attributes[cases[i].position] = cases[i].attribute;
        assert_fails(table_definition_check(&table, &error), STATUS_USAGE, cases[i].cause);
    }
}

static void names_cannot_leave_the_data_directory(void **state) {
    (void)state;
    static const char *const names[] = {"",    ".",        "..", "a/b", "/a",
                                        "a.b", "_rejects", "-a", "a b", "é"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        TableDefinition table = table_definition_default(&arena, "p", names[i]);
        assert_fails(table_definition_check(&table, &error), STATUS_USAGE,
                     "not a valid table name");
        table = table_definition_default(&arena, names[i], "t");
        assert_fails(table_definition_check(&table, &error), STATUS_USAGE,
                     "not a valid project name");
    }
}

static void declared_columns_must_not_clash(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"diag.temp", "column \"diag.temp\""},
                                           {"diag", "column \"diag.temp\""},
                                           {"Diag.other", "column \"diag.temp\""},
                                           {"diag.temp.max", "column \"diag.temp\""},
                                           {"Kind", "attribute \"kind\""},
                                           {"time.zone", "attribute \"time\""},
                                           {"_rest", "reserved"},
                                           {"at[0]", "array"}};
    DeclaredColumn columns[] = {{"diag.temp", COLUMN_DOUBLE}, {"diag.level", COLUMN_LONG}};
    TableDefinition table = telemetry();
    table.columns = columns;
    table.column_count = COUNT_OF(columns);
    assert_ok(table_definition_check(&table, &error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        columns[1].path = cases[i][0];
        assert_fails(table_definition_check(&table, &error), STATUS_USAGE, cases[i][1]);
    }
}

static void a_raw_table_indexes_only_the_record(void **state) {
    (void)state;
    TableDefinition table = table_definition_default(&arena, "p", "t");
    table.format = RECORD_FORMAT_RAW;
    assert_ok(table_definition_add_attribute(&table, string("device", "_key"), &error));
    assert_ok(table_definition_check(&table, &error));
    assert_ok(table_definition_add_attribute(&table, string("kind", "kind"), &error));
    assert_fails(table_definition_check(&table, &error), STATUS_USAGE, "no field \"kind\"");
}

static void index_topic_and_format_are_fixed(void **state) {
    (void)state;
    const TableDefinition stored = telemetry();
    TableDefinition wanted = stored;
    wanted.flush_window_us = US_PER_SECOND;
    wanted.index.attributes[0].spelling.format = "%d/%m/%Y";
    assert_ok(table_definition_check_change(&stored, &wanted, &error));

    const char *const causes[] = {"\"tileId\" from zoom 10 to zoom 12 (varve.yaml:31)",
                                  "from timewindow of 10m on time to timewindow of 1h on time",
                                  "to string on type",
                                  "drop attribute \"kind\"",
                                  "add attribute \"more\"",
                                  "the order",
                                  "its topic",
                                  "its format"};
    TableDefinition changed[COUNT_OF(causes)];
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        changed[i] = stored;
    }
    changed[0].index.attributes[1].zoom = 12;
    changed[1].index.attributes[0].duration_us = US_PER_HOUR;
    changed[2].index.attributes[2].field = "type";
    changed[3].index.count--;
    changed[4].index.attributes[changed[4].index.count++] = string("more", "more");
    changed[5].index.attributes[1] = stored.index.attributes[2];
    changed[5].index.attributes[2] = stored.index.attributes[1];
    changed[6].topic = "other";
    changed[7].format = RECORD_FORMAT_RAW;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        assert_fails(table_definition_check_change(&stored, &changed[i], &error), STATUS_USAGE,
                     causes[i]);
    }
}

static void the_stored_form_reads_back(void **state) {
    (void)state;
    static const char json[] =
        "{\"version\":1,\"project\":\"p\",\"name\":\"t\",\"topic\":\"u\",\"format\":\"json\","
        "\"start\":\"time\",\"start_us\":-5,\"flush_window_us\":7,"
        "\"ttl_us\":8,\"merge_target_bytes\":9,\"index\":["
        "{\"name\":\"a\",\"type\":\"timewindow\",\"field\":\"b\",\"duration_us\":60000000,"
        "\"format\":\"%F\",\"unit\":\"ms\",\"zone\":\"UTC\",\"max_past_us\":1,\"max_future_us\":2},"
        "{\"name\":\"c\",\"type\":\"heretile\",\"zoom\":3,\"lat\":\"y\",\"lon\":\"x\"},"
        "{\"name\":\"d\",\"type\":\"bool\",\"field\":\"e\"}],"
        "\"columns\":[{\"path\":\"f.g\",\"type\":\"double\"}],\"infer\":false,\"keep_raw\":true,"
        "\"reject\":[{\"when\":\"d\",\"reason\":\"é\"}],"
        "\"snapshot_max_age_us\":10,\"snapshot_max_count\":11}";
    TableDefinition table;
    assert_ok(table_definition_from_json(json, &arena, &table, &error));
    assert_ok(table_definition_check(&table, &error));
    assert_string_equal(table_definition_to_json(&table, &arena), json);
    assert_fails(table_definition_from_json("{\"version\":2}", &arena, &table, &error),
                 STATUS_UNSUPPORTED, "version 2");
    assert_fails(table_definition_from_json("{\"version\":1}", &arena, &table, &error),
                 STATUS_CORRUPT, "damaged");
    assert_fails(table_definition_from_json("{", &arena, &table, &error), STATUS_CORRUPT,
                 "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_index_has_one_window_and_three_others),
                                       cmocka_unit_test(bad_attributes_are_refused),
                                       cmocka_unit_test(names_cannot_leave_the_data_directory),
                                       cmocka_unit_test(declared_columns_must_not_clash),
                                       cmocka_unit_test(a_raw_table_indexes_only_the_record),
                                       cmocka_unit_test(index_topic_and_format_are_fixed),
                                       cmocka_unit_test(the_stored_form_reads_back)};
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
