#include "jobs/query/query.h"

#include "base/fault.h"
#include "support/testing.h"
#include "table/part/part_writer.h"
#include "table/part/tile.h"

enum { AT, TILE, KIND, ON, PARTITION, OFFSET, KEY, SERIAL, LEVEL, NOTE, FIELD_COUNT, FILLERS = 70 };
enum { PART_COUNT = 4, ROWS_PER_PART = 300 };
#define START_US (INT64_C(1736935200) * US_PER_SECOND) /* 2025-01-15T10:00Z */

static Error error;
static Arena arena;
static Random dice;
static QueryContext context;
static Table table;
static Schema schema;
static QueryStats stats;
static int64_t next_offset;

static const char *pick(const char *const *choices, size_t count) {
    return choices[random_below(&dice, count)];
}

static void fill_row(Batch *batch, size_t row, int64_t time_us) {
    static const char *const texts[] = {"", "a", "A", "b", "10", "1e1", "9", "é"};
    Column *columns = batch->columns;
    int64_t serial = next_offset++;
    column_set_integer(&columns[AT], row, time_us);
    column_set_integer(
        &columns[TILE], row,
        tile_id((double)random_below(&dice, 3) * 10, (double)random_below(&dice, 2) * 10, 6));
    column_set_bytes(&columns[KIND], row, slice_of_string(pick(texts, COUNT_OF(texts))));
    column_set_bool(&columns[ON], row, random_below(&dice, 2) == 0);
    column_set_integer(&columns[PARTITION], row, 0);
    column_set_integer(&columns[OFFSET], row, serial);
    column_set_bytes(&columns[KEY], row,
                     slice_of_string(serial % 7 == 0 ? "\xff" : pick(texts, COUNT_OF(texts))));
    column_set_integer(&columns[SERIAL], row, serial);
    column_set_double(&columns[LEVEL], row, (double)serial / 4);
    column_set_bytes(&columns[NOTE], row, slice_of_string(pick(texts, COUNT_OF(texts))));
    for (size_t field = FIELD_COUNT; field < schema.count; field++) {
        column_set_integer(&columns[field], row, (int64_t)random_below(&dice, 1000));
    }
    static const int nullable[] = {TILE, KIND, ON, KEY, LEVEL, NOTE};
    for (size_t i = 0; i < COUNT_OF(nullable); i++) {
        columns[nullable[i]].present[row] = random_below(&dice, 6) != 0;
    }
}

/* Parts overlap in time, and have rows on the very edges of windows. */
static void add_part(size_t row_count, int64_t start_us, size_t half_minutes) {
    Batch batch = batch_new(&schema);
    batch.columns[KIND].strings.must_be_unique = true;
    batch_reserve(&batch, row_count);
    for (; batch.row_count < row_count; batch.row_count++) {
        fill_row(&batch, batch.row_count,
                 start_us + (int64_t)random_below(&dice, half_minutes) * 30 * US_PER_SECOND -
                     (int64_t)random_below(&dice, 2));
    }
    Part part = {.id = uuid_random(), .day = instant_day(start_us)};
    part.path = part_path(&table, part.day, part.id, &arena);
    Reservation reservation = {uuid_random(), table.id, &part.path, 1};
    SortedRows sorted = sorted_rows_new(&batch, &table.definition.index);
    assert_ok(catalog_reserve(context.catalog, &reservation, NULL, &error));
    assert_ok(part_write(context.store, &table, &batch, sorted, table.uuid, &arena, &part, &error));
    assert_ok(catalog_commit_flush(
        context.catalog,
        &(FlushCommit){.reservation_id = reservation.id, .table_id = table.id, .parts = {&part, 1}},
        &error));
    sorted_rows_free(&sorted);
    batch_free(&batch);
}

static void create_table(const char *name, int filler_count) {
    static const struct {
        const char *name;
        ColumnType type;
    } fields[] = {{"at", COLUMN_TIMESTAMP}, {"tile", COLUMN_LONG},      {"kind", COLUMN_STRING},
                  {"lit", COLUMN_BOOL},     {"_partition", COLUMN_INT}, {"_offset", COLUMN_LONG},
                  {"_key", COLUMN_BINARY},  {"serial", COLUMN_LONG},    {"level", COLUMN_DOUBLE},
                  {"note", COLUMN_STRING}};
    schema_free(&schema);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        schema_add(&schema, FIELD_NONE, slice_of_string(fields[i].name), fields[i].type, 0);
    }
    for (int i = 0; i < filler_count; i++) {
        schema_add(&schema, FIELD_NONE, slice_of_string(arena_format(&arena, "f%d", i)),
                   COLUMN_LONG, 0);
    }
    table = (Table){.definition = table_definition_default(&arena, "default", name)};
    table.definition.index = (TableIndex){
        .count = 4,
        .attributes = {
            {.name = "at",
             .field = "at",
             .type = ATTRIBUTE_TIMEWINDOW,
             .duration_us = 10 * US_PER_MINUTE},
            {.name = "tile", .type = ATTRIBUTE_HERETILE, .zoom = 6, .lat = "lat", .lon = "lon"},
            {.name = "kind", .field = "kind", .type = ATTRIBUTE_STRING},
            {.name = "lit", .field = "lit", .type = ATTRIBUTE_BOOL}}};
    assert_ok(catalog_create_table(context.catalog, &table, &schema, NULL, 0, &error));
    next_offset = 0;
}

static int set_up(void **state) {
    scratch_set_up(state);
    dice = random_seeded(7);
    context = (QueryContext){.project = "default"};
    assert_ok(catalog_open(arena_format(&arena, "%s/catalog.db", (char *)*state), NULL,
                           &context.catalog, &error));
    assert_ok(store_open(*state, &context.store, &error));
    create_table("t", 0);
    for (int64_t i = 0; i < PART_COUNT; i++) {
        add_part(ROWS_PER_PART, START_US + i * 15 * US_PER_MINUTE, 40);
    }
    return 0;
}

static int tear_down(void **state) {
    catalog_close(context.catalog);
    store_close(context.store);
    schema_free(&schema);
    arena_free(&arena);
    return scratch_tear_down(state);
}

/* The sum of a query's last column. */
static int64_t total_of(Query *query) {
    int64_t total = 0;
    Status status = query_next(query, &error);
    for (; status == STATUS_OK; status = query_next(query, &error)) {
        QueryValue value = query_values(query)[query_column_count(query) - 1];
        total += value.kind == QUERY_NULL ? 0 : value.integer;
    }
    assert_ok(status == STATUS_END ? STATUS_OK : status);
    stats = query_stats(query);
    query_close(query);
    return total;
}

static int64_t answer(const char *sql) {
    Query *query = NULL;
    assert_ok(query_open(&context, sql, &query, &error));
    return total_of(query);
}

static const char *random_time(void) {
    return arena_format(&arena, "'%s'",
                        instant_text(START_US +
                                     (int64_t)random_below(&dice, 15) * 5 * US_PER_MINUTE -
                                     (random_below(&dice, 4) == 0))
                            .text);
}

/* Text meets numbers as sums, since ordering it against a bare number is refused. */
static const char *random_value(const char *column) {
    static const char *const texts[] = {"''",
                                        "'a'",
                                        "'A'",
                                        "'b'",
                                        "'10'",
                                        "'é'",
                                        "5 + 5",
                                        "9.0 * 1",
                                        "NULL",
                                        "x'ff'",
                                        "'a' COLLATE NOCASE"};
    static const char *const forms[] = {"", "", ".0", ".25", ".5", " || ''", " + NULL"};
    if (strstr(column, "at") != NULL) {
        return random_time();
    }
    if (strcmp(column, "tile") == 0) {
        return arena_format(&arena, "heretile(%zu, 10, 6)", random_below(&dice, 3) * 10);
    }
    if (strstr("kind note _key", column) != NULL) {
        return pick(texts, COUNT_OF(texts));
    }
    return arena_format(&arena, "%zu%s", random_below(&dice, strcmp(column, "lit") == 0 ? 2 : 900),
                        pick(forms, COUNT_OF(forms)));
}

static const char *random_term(void) {
    static const char *const columns[] = {"at",
                                          "at",
                                          "timewindow(at, '10m')",
                                          "timewindow(at, '15m')",
                                          "tile",
                                          "kind",
                                          "lit",
                                          "_key",
                                          "serial",
                                          "level",
                                          "note"};
    static const char *const operators[] = {"=", "=", "<", "<=", ">", ">=", "<>", "IS"};
    const char *column = pick(columns, COUNT_OF(columns));
    const char *first = random_value(column);
    const char *second = random_value(column);
    switch (random_below(&dice, 8)) {
    case 0:
        return arena_format(&arena, "%s IN (%s, %s)", column, first, second);
    case 1:
        return arena_format(&arena, "%s BETWEEN %s AND %s", column, first, second);
    case 2:
        return arena_format(&arena, "%s IS %sNULL", column,
                            random_below(&dice, 2) == 0 ? "" : "NOT ");
    case 3:
        return arena_format(&arena, "in_box(tile, %zu, 5, 25, 12)", random_below(&dice, 25));
    default:
        return arena_format(&arena, "%s %s %s", column, pick(operators, COUNT_OF(operators)),
                            first);
    }
}

/* Inside a sum a condition is hidden from the table. */
static void pruning_never_changes_a_result(void **state) {
    (void)state;
    int pruned_count = 0;
    for (int round = 0; round < 200; round++) {
        const char *where = random_term();
        for (size_t more = random_below(&dice, 3); more > 0; more--) {
            where = arena_format(&arena, "%s %s %s", where,
                                 random_below(&dice, 3) == 0 ? "OR" : "AND", random_term());
        }
        int64_t expected = answer(
            arena_format(&arena, "SELECT sum(serial * serial + 1) FROM t WHERE (%s) + 0", where));
        assert_int_equal(stats.parts_read, PART_COUNT);
        uint64_t all_bytes = stats.bytes_read;
        if (answer(arena_format(&arena, "SELECT sum(serial * serial + 1) FROM t WHERE %s",
                                where)) != expected) {
            fail_msg("pruning changed the result of: %s", where);
        }
        pruned_count += stats.bytes_read < all_bytes;
    }
    assert_true(pruned_count > 30);
}

/* Every value with its kind, in the order given. */
static const char *listing_of(const char *sql) {
    Query *query = NULL;
    assert_ok(query_open(&context, sql, &query, &error));
    Buffer text = {0};
    Status status = STATUS_OK;
    while ((status = query_next(query, &error)) == STATUS_OK) {
        for (size_t i = 0; i < query_column_count(query); i++) {
            QueryValue value = query_values(query)[i];
            buffer_append_format(&text, "|%s %d ", query_column_names(query)[i], value.kind);
            if (value.kind == QUERY_TEXT || value.kind == QUERY_BYTES) {
                assert_non_null(value.bytes.data);
                buffer_append_slice(&text, value.bytes);
            } else if (value.kind != QUERY_NULL) {
                buffer_append_format(&text, "%lld", (long long)value.integer);
            }
        }
    }
    assert_int_equal(status, STATUS_END);
    query_close(query);
    const char *listing = arena_string(&arena, buffer_string(&text));
    buffer_free(&text);
    return listing;
}

/* With an alias for its table a select is not plain, and SQLite gives the values. */
static void a_plain_select_gives_what_sqlite_gives(void **state) {
    (void)state;
    static const char *const columns[] = {"*", "LEVEL, \"at\", *", "_key, note, lit",
                                          "rowid, kind"};
    static const char *const clauses[] = {
        "",
        "LIMIT 5 OFFSET 298;",
        "WHERE tile IS NULL OR kind = 'a'",
        ("WHERE (serial, note) IN ((1, 'a'), (2, 'b'), (3, ''), (4, 'A'), (5, '9'), (6, '10'), "
         "(7, 'a'), (8, 'b'), (9, ''), (10, 'A'), (11, '9'), (12, '10'), (13, 'a'), (14, 'b'))"),
        "WHERE serial < 40 ORDER BY serial DESC",
        "WHERE serial < 40 GROUP BY kind",
        "WHERE serial < 40 AND level < (SELECT avg(level) FROM t WHERE lit)"};
    for (size_t i = 0; i < COUNT_OF(columns) * COUNT_OF(clauses) + 40; i++) {
        const char *list = columns[i % COUNT_OF(columns)];
        const char *clause = i / COUNT_OF(columns) < COUNT_OF(clauses)
                                 ? clauses[i / COUNT_OF(columns)]
                                 : arena_format(&arena, "WHERE %s", random_term());
        const char *sql = arena_format(&arena, "SELECT %s FROM t %s", list, clause);
        if (strcmp(listing_of(sql), listing_of(arena_format(&arena, "SELECT %s FROM t AS u %s",
                                                            list, clause))) != 0) {
            fail_msg("wrong result for: %s", sql);
        }
    }
}

static bool count_check(void *count) {
    ++*(int *)count;
    return false;
}

/* A query is asked whether to stop by the number of SQLite's steps. */
static int steps_of(const char *sql) {
    int check_count = 0;
    context.is_cancelled = count_check;
    context.argument = &check_count;
    answer(sql);
    context.is_cancelled = NULL;
    return check_count;
}

static void sqlite_is_spared_plain_columns_and_settled_terms(void **state) {
    (void)state;
    int bare_steps = steps_of("SELECT serial FROM t");
    assert_in_range(steps_of("SELECT at, tile, kind, lit, level, serial FROM t WHERE at > "
                             "'2025-01-15' AND at < '2025-01-16' AND serial >= 0"),
                    bare_steps, bare_steps + 2);
    assert_true(steps_of("SELECT at, tile, kind, lit, level, serial + 0 FROM t") > 2 * bare_steps);
}

static void each_kind_of_pruning_saves_reading(void **state) {
    (void)state;
    assert_true(answer("SELECT count(*) FROM t WHERE timewindow(at, '10m') = '2025-01-15 10:00'") >
                0);
    assert_int_equal(stats.parts_read, 1);
    assert_true(
        answer("SELECT timewindow(at, '10m') AS w, count(*) FROM t WHERE w = '2025-01-15 10:00'") >
        0);
    assert_int_equal(stats.parts_read, 1);
    fault_configure("store.get@data.parquet=error");
    assert_int_equal(answer("SELECT count(note) FROM t WHERE kind IN ('x', 'y')"), 0);
    assert_int_equal(answer("SELECT count(note) FROM t WHERE in_box(tile, -50, -50, -40, -40)"), 0);
    fault_configure("");

    create_table("long", 0);
    add_part(60000, START_US + US_PER_MINUTE, 1);
    answer("SELECT sum(serial) FROM long WHERE tile + 0 IS NULL");
    uint64_t all_bytes = stats.bytes_read;
    answer("SELECT sum(serial) FROM long WHERE tile IS NULL");
    assert_true(stats.bytes_read < all_bytes / 2);
}

static void columns_past_the_64th_are_read_only_if_named(void **state) {
    (void)state;
    create_table("wide", FILLERS);
    add_part(ROWS_PER_PART, START_US, 1);
    int64_t expected = answer("SELECT * FROM wide");
    answer("SELECT sum(f0) FROM wide");
    uint64_t one_column_bytes = stats.bytes_read;
    assert_int_equal(answer("SELECT sum(f69) FROM wide"), expected);
    assert_true(stats.bytes_read < one_column_bytes + 200);
    assert_int_equal(answer("SELECT count(*) FROM wide a JOIN wide b USING (f68, serial)"),
                     ROWS_PER_PART);
}

/* A materialised table is joined by SQLite alone. */
static void joins_agree_with_sqlite(void **state) {
    (void)state;
    static const char *const joins[] = {
        "a JOIN b ON b.serial = a.level",
        "a LEFT JOIN b ON b.at = a.at AND b.kind = a.note",
        "a CROSS JOIN b ON b.note = a.serial",
        "a CROSS JOIN b ON b.serial = a.note",
        "a CROSS JOIN b ON b._key = a._key AND b.serial < 30",
        "a FULL JOIN b ON b.level = a.serial AND b.lit",
        "a CROSS JOIN b ON b.serial = a.serial + 1 AND b.lit = (a.serial > 40)",
        "a CROSS JOIN b ON b.at > a.at AND b.serial BETWEEN a.serial AND a.serial + 3",
        "a CROSS JOIN b ON b.serial = a.serial OR b.level = a.serial",
        "a CROSS JOIN b ON b.serial IN (a.serial, 5)",
        "a, b WHERE b.serial = 3 AND EXISTS (SELECT 1 FROM b c WHERE c.level = a.serial)",
    };
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        int64_t results[2];
        for (int plain = 0; plain < 2; plain++) {
            results[plain] = answer(arena_format(
                &arena,
                "WITH a AS MATERIALIZED (SELECT * FROM t WHERE serial < 60), b AS %s MATERIALIZED "
                "(SELECT * FROM t) "
                "SELECT sum(coalesce(a.serial, 7) * 1009 + coalesce(b.serial, 11)) FROM %s",
                plain ? "" : "NOT", joins[i]));
        }
        if (results[0] != results[1] || results[0] == 0) {
            fail_msg("wrong result for: %s", joins[i]);
        }
    }
    assert_int_equal(answer("SELECT count(*) FROM t a JOIN t b ON a.level * 4 = b.serial"),
                     answer("SELECT count(level) FROM t"));
    answer("SELECT count(*) FROM t a JOIN t b ON a.level * 4 = b.serial");
    assert_true(stats.bytes_read < 20 * stats.bytes_total);
}

static void an_outer_join_keeps_the_rows_that_its_condition_rules_out(void **state) {
    (void)state;
    static const char *const joins[] = {"t a LEFT JOIN one", "t a left outer join one",
                                        "t a FULL JOIN one", "one RIGHT JOIN t a"};
    static const char *const conditions[] = {"a.tile IS NULL", "a.note IS NOT NULL", "a.serial = 3",
                                             "in_box(a.tile, -50, -50, -40, -40)"};
    int64_t expected = answer("SELECT count(*) FROM t");
    for (size_t i = 0; i < COUNT_OF(joins) * COUNT_OF(conditions); i++) {
        const char *sql =
            arena_format(&arena, "WITH one AS (SELECT 1) SELECT count(a.serial) FROM %s ON %s",
                         joins[i % COUNT_OF(joins)], conditions[i / COUNT_OF(joins)]);
        if (answer(sql) != expected) {
            fail_msg("wrong result for: %s", sql);
        }
    }
}

static void a_collation_on_the_right_of_a_set_is_heeded(void **state) {
    (void)state;
    static const char *const conditions[] = {
        "kind IN (SELECT 'a' COLLATE NOCASE)",
        "note IN (SELECT c FROM (SELECT 'b ' COLLATE RTRIM AS c))",
        "(lit, note) IN (SELECT lit, 'a' COLLATE NOCASE FROM t)",
        "_key = 'a' COLLATE NOCASE OR _key = 'B' COLLATE NOCASE",
        "kind = 'a' COLLATE NOCASE OR kind = 'B' COLLATE NOCASE",
    };
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const char *sql =
            arena_format(&arena, "SELECT sum(serial) FROM t WHERE (%s)", conditions[i]);
        if (answer(sql) != answer(arena_format(&arena, "%s + 0", sql))) {
            fail_msg("wrong result for: %s", sql);
        }
    }
}

static void the_index_has_one_row_for_each_key(void **state) {
    (void)state;
    int64_t key_count = answer(
        "SELECT count(*) FROM (SELECT DISTINCT timewindow(at, '10m'), tile, kind, lit FROM t)");
    int64_t row_count = answer(
        "SELECT count(*) FROM t WHERE timewindow(at, '10m') = '2025-01-15 10:10' AND kind = 'a'");
    fault_configure("store.get@data.parquet=error");
    Query *query = NULL;
    assert_ok(query_open_index(&context, &table, NULL, &query, &error));
    while (query_next(query, &error) == STATUS_OK) {
        key_count--;
    }
    query_close(query);
    assert_int_equal(key_count, 0);
    assert_ok(query_open_index(
        &context, &table, "at = '2025-01-15 10:10' AND kind = 'a' AND rows > 0", &query, &error));
    assert_int_equal(total_of(query), row_count);
    assert_int_equal(stats.parts_read, 2);
}

static void a_query_sees_one_commit(void **state) {
    (void)state;
    Query *query = NULL;
    assert_ok(query_open(&context, "SELECT count(*) FROM t", &query, &error));
    add_part(1, START_US, 1);
    assert_int_equal(total_of(query), PART_COUNT * ROWS_PER_PART);
}

static bool always(void *unused) {
    (void)unused;
    return true;
}

static void assert_ends_with(const char *sql, Status status, const char *text) {
    Query *query = NULL;
    assert_ok(query_open(&context, sql, &query, &error));
    assert_fails(query_next(query, &error), status, text);
    query_close(query);
}

static void many_operations_take_only_small_values(void **state) {
    (void)state;
    const char *sum = "n";
    const char *list = "0";
    for (int i = 0; i < 500; i++) {
        sum = arena_format(&arena, "%s + n", sum);
        list = arena_format(&arena, "%s, %d, 'x%d'", list, i, i);
    }
#define OF_TEXT "WITH v AS MATERIALIZED (SELECT CAST(zeroblob(%d) AS TEXT) AS large) SELECT %s "
    const char *from = "FROM (SELECT unicode(large) IS NULL AS n FROM v)";
    assert_int_equal(answer(arena_format(&arena, OF_TEXT "%s", 1000000, sum, from)), 501);
    assert_ends_with(arena_format(&arena, OF_TEXT "%s", 5000000, sum, from), STATUS_LIMIT,
                     "operations could take too long");
    assert_int_equal(answer(arena_format(&arena, OF_TEXT "IN (%s) %s", 20000000, "n", list, from)),
                     1);
}

static bool stop_at_the_twentieth(void *count) {
    return ++*(int *)count >= 20;
}

/* Each has too few steps for twenty of the usual checks. */
static void work_on_large_values_is_asked_often_whether_to_stop(void **state) {
    (void)state;
    const char *sum = "0";
    for (int i = 0; i < 30; i++) {
        sum = arena_format(&arena, "%s + length(large)", sum);
    }
    const char *const queries[] = {
        arena_format(&arena, OF_TEXT "FROM v", 1000000, sum),
        arena_format(&arena, OF_TEXT "FROM v CROSS JOIN (SELECT 1 FROM t LIMIT 200)", 1000000,
                     "count(unicode(large))")};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        int check_count = 0;
        context.is_cancelled = stop_at_the_twentieth;
        context.argument = &check_count;
        assert_ends_with(queries[i], STATUS_CANCELLED, "cancelled");
    }
}

static void failures_and_cancellation_end_a_query(void **state) {
    (void)state;
    fault_configure("store.get=error:5");
    assert_ends_with("SELECT sum(serial) FROM t", STATUS_IO, "table \"t\": ");
    context.is_cancelled = always;
    assert_ends_with("SELECT 1 FROM t", STATUS_CANCELLED, "cancelled");
    assert_ends_with("WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
                     STATUS_CANCELLED, "cancelled");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(pruning_never_changes_a_result, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_plain_select_gives_what_sqlite_gives, set_up, tear_down),
        cmocka_unit_test_setup_teardown(sqlite_is_spared_plain_columns_and_settled_terms, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(many_operations_take_only_small_values, set_up, tear_down),
        cmocka_unit_test_setup_teardown(work_on_large_values_is_asked_often_whether_to_stop, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(each_kind_of_pruning_saves_reading, set_up, tear_down),
        cmocka_unit_test_setup_teardown(columns_past_the_64th_are_read_only_if_named, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(joins_agree_with_sqlite, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_outer_join_keeps_the_rows_that_its_condition_rules_out,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_collation_on_the_right_of_a_set_is_heeded, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_index_has_one_row_for_each_key, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_query_sees_one_commit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(failures_and_cancellation_end_a_query, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
