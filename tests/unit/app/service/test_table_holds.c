#include "app/service/table_holds.h"
#include "support/testing.h"
#include "table/catalog/publications.h"

static Error error;

static int64_t create_table(Catalog *catalog, TableDefinition definition, Uuid incarnation,
                            int64_t offset) {
    Table table = {.definition = definition};
    Schema schema = {0};
    LedgerSpan start = {.incarnation = incarnation,
                        .partition = 1,
                        .kind = LEDGER_BEFORE_START,
                        .next_offset = offset};
    assert_ok(catalog_create_table(catalog, &table, &schema, &start, 1, &error));
    return table.id;
}

static void publish(Catalog *catalog, int64_t table_id, Uuid incarnation, int64_t offset) {
    Position position = {incarnation, 1, offset};
    assert_ok(catalog_record_publication(catalog, table_id, NULL, &(Publication){.version = 1},
                                         (PositionList){&position, 1}, &error));
}

static void expect_hold(TableHolds *holds, const char *topic, Uuid incarnation, int64_t offset,
                        const char *table) {
    TableHold found[] = {{.offset = INT64_MAX}, {.offset = INT64_MAX}};
    assert_ok(table_holds_lookup(holds, topic, incarnation, 2, found, &error));
    assert_int_equal(found[0].offset, offset == INT64_MAX ? INT64_MAX : 0);
    assert_int_equal(found[1].offset, offset);
    assert_string_equal(found[1].table, table);
}

static void the_table_furthest_behind_holds_the_topic(void **state) {
    Arena arena = {0};
    Catalog *catalog = NULL;
    TableHolds *holds = NULL;
    Uuid incarnation = uuid_random();
    TableDefinition configured = table_definition_default(&arena, "default", "events");
    TableDefinition slow = table_definition_default(&arena, "other", "slow");
    slow.topic = "events";
    Settings settings = {.data_dir = *state, .tables = &configured, .table_count = 1};
    assert_ok(catalog_open(arena_format(&arena, "%s/catalog.db", (char *)*state), NULL, &catalog,
                           &error));
    assert_ok(table_holds_open(catalog, &settings, &holds, &error));

    expect_hold(holds, "events", incarnation, 0, "events");
    int64_t id = create_table(catalog, configured, incarnation, 70);
    expect_hold(holds, "events", incarnation, 0, "events");
    publish(catalog, id, incarnation, 70);
    expect_hold(holds, "events", incarnation, 70, "events");
    publish(catalog, create_table(catalog, slow, incarnation, 50), incarnation, 30);
    expect_hold(holds, "events", incarnation, 30, "slow");
    expect_hold(holds, "events", uuid_random(), 0, "events");
    expect_hold(holds, "unarchived", incarnation, INT64_MAX, "");

    table_holds_close(holds);
    catalog_close(catalog);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(the_table_furthest_behind_holds_the_topic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
