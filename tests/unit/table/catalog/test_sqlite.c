#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "table/catalog/catalog.h"
#include "table/catalog/conformance.h"
#include "table/catalog/images.h"
#include "table/catalog/life_cycle.h"

static Error error;
static void *directory;

static int set_up(void **state) {
    int failed = scratch_set_up(&directory);
    *state = string_format("%s/new/catalog.db", (char *)directory);
    return failed;
}

static int tear_down(void **state) {
    free(*state);
    return scratch_tear_down(&directory);
}

static void the_file_is_private_and_a_newer_format_is_refused(void **state) {
    Catalog *catalog = NULL;
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    catalog_close(catalog);
    struct stat facts;
    assert_int_equal(stat(*state, &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0600);

    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(*state, &database), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(database, "UPDATE varve_catalog SET format_version = 99", NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(database);
    assert_fails(catalog_open(*state, NULL, &catalog, &error), STATUS_UNSUPPORTED, "version 99");

    assert_ok(durable_file_write(*state,
                                 slice_of_string("some other program's file, and no database"),
                                 DURABLE_REPLACE, &error));
    assert_fails(catalog_open(*state, NULL, &catalog, &error), STATUS_CORRUPT, "catalog.db");
}

static int64_t steps;

static int count_step(void *unused) {
    (void)unused;
    steps++;
    return 0;
}

static int watch_connection(sqlite3 *database, char **message, const void *routines) {
    (void)message;
    (void)routines;
    sqlite3_progress_handler(database, 1, count_step, NULL);
    return SQLITE_OK;
}

/* What publishing asks for, had the last commit been to a day of its own. */
static void read_to_publish(Catalog *catalog, const Table *table, Arena *arena) {
    TableImage image;
    DayList days;
    DayImage day;
    assert_ok(catalog_load_image(catalog, table->id, 0, arena, &image, &error));
    assert_ok(
        catalog_load_days_since(catalog, table->id, image.revision - 1, arena, &days, &error));
    assert_ok(catalog_load_day_image(catalog, table->id, image.revision, 1, arena, &day, &error));
    schema_free(&image.schema);
}

static int64_t steps_to_commit(Catalog *catalog, const Table *table, int64_t offset,
                               size_t part_count) {
    Arena arena = {0};
    Part *parts = arena_zeroed(&arena, part_count, sizeof *parts);
    const char **paths = arena_zeroed(&arena, part_count, sizeof *paths);
    for (size_t i = 0; i < part_count; i++) {
        parts[i].id = uuid_random();
        paths[i] = parts[i].path = arena_string(&arena, uuid_text(parts[i].id).text);
    }
    Reservation reservation = {uuid_random(), table->id, paths, part_count};
    LedgerSpan span = {.first_offset = offset, .next_offset = offset + 1, .archived = 1};
    FlushCommit commit = {.reservation_id = reservation.id,
                          .table_id = table->id,
                          .parts = {parts, part_count},
                          .spans = &span,
                          .span_count = 1};
    steps = 0;
    assert_ok(catalog_reserve(catalog, &reservation, NULL, &error));
    assert_ok(catalog_commit_flush(catalog, &commit, &error));
    read_to_publish(catalog, table, &arena);
    arena_free(&arena);
    return steps;
}

static void a_commit_costs_the_same_in_a_large_table(void **state) {
    Arena arena = {0};
    Catalog *catalog = NULL;
    sqlite3_auto_extension((void (*)(void))watch_connection);
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    sqlite3_reset_auto_extension();
    Table table = {.definition = table_definition_default(&arena, "default", "events")};
    assert_ok(catalog_create_table(catalog, &table, &(Schema){0}, NULL, 0, &error));
    int64_t in_small = steps_to_commit(catalog, &table, 0, 1);
    steps_to_commit(catalog, &table, 1, 2000);
    assert_in_range(steps_to_commit(catalog, &table, 2, 1), 1, 2 * in_small);
    catalog_close(catalog);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_file_is_private_and_a_newer_format_is_refused, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_commit_costs_the_same_in_a_large_table, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           catalog_conformance_run("sqlite", set_up, tear_down);
}
