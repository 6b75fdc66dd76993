#include "jobs/sql/sandbox.h"

#include "base/buffer.h"
#include "support/testing.h"

static Error error;
static Buffer shown;

#define TEN "2025-01-15T10:00:00.000000Z"
/* `t` is a time, and `s` is text that spells the same one. */
#define ROW "WITH r(t, s) AS (SELECT instant('2025-01-15T10:00Z'), '2025-01-15 10:00') "

/* Leaves the values in `shown`, each followed by "|". */
static Status run(const char *sql) {
    Sandbox *sandbox = NULL;
    assert_ok(sandbox_open(&(SqlHost){0}, &sandbox, &error));
    SqlQuery query;
    shown.size = 0;
    Status status = sandbox_prepare(sandbox, sql, &query, &error);
    while (status == STATUS_OK && (status = sandbox_step(sandbox, &query, &error)) == STATUS_OK) {
        for (int i = 0; i < (int)query.column_count; i++) {
            const char *text = (const char *)sqlite3_column_text(query.statement, i);
            buffer_append_format(&shown, "%s|", text == NULL ? "null" : text);
        }
    }
    sql_query_free(&query);
    sandbox_close(sandbox);
    return status == STATUS_END ? STATUS_OK : status;
}

static void assert_gives(const char *sql, const char *expected) {
    assert_ok(run(sql));
    if (strcmp(buffer_string(&shown), expected) != 0) {
        fail_msg("%s gave %s", sql, buffer_string(&shown));
    }
}

static void assert_all_true(const char *const *conditions, size_t count) {
    Arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        assert_gives(arena_format(&arena, ROW "SELECT %s FROM r", conditions[i]), "1|");
    }
    arena_free(&arena);
}

static void times_compare_as_instants(void **state) {
    (void)state;
    static const char *const conditions[] = {
        "t = '2025-01-15T10:00:00Z'",
        "'2025-01-15 15:30+05:30' = r.t",
        "t = 1736935200",
        "t = 1736935200000",
        "t = s",
        "EXISTS (SELECT t AS window, t end FROM r WHERE window = s AND end = '2025-01-15 10:00')",
        ("(SELECT lag(t, 0) OVER w = s FROM r WINDOW w AS (ROWS BETWEEN 1 PRECEDING AND CURRENT "
         "ROW))"),
        "EXISTS (SELECT 1 FROM r NATURAL JOIN r b, json_each('[1]') j WHERE (t, s) IN r AND t = s)",
        "t IS NOT DISTINCT FROM '2025-01-15 10:00'",
        "NOT t <> '2025-01-15 10:00'",
        "t < '2025-01-15 10:00:00.000001'",
        "t BETWEEN '2025-01-15 10:00' AND '2025-01-15 10:00' AND 1",
        "t NOT BETWEEN '2025-01-15' AND '2025-01-15 09:59'",
        "t IN ('2025-01-14', 'Wed, 15 Jan 2025 10:00:00 GMT')",
        "t IN (SELECT '2025-01-14' UNION SELECT s FROM r)",
        "s IN (SELECT * FROM (SELECT t FROM r))",
        "t IN (VALUES ('2025-01-15 10:00'))",
        "(t, 1) = ('2025-01-15 10:00', 1)",
        "max(t) < '2025-01-15 10:01'",
        "max(t) FILTER (WHERE t < '2025-01-15 10:01') OVER (ORDER BY (s)) = s",
        "(SELECT min(t) FROM r) = '2025-01-15 10:00'",
        "coalesce(NULL, t) = '2025-01-15 10:00'",
        "coalesce(s, t) = '2025-01-15T10:00Z'",
        "CASE t WHEN '2025-01-15 10:00' THEN 1 END",
        "CASE WHEN 1 THEN t END = '2025-01-15 10:00'",
        "nullif(t, s) IS NULL",
        "max(t, '2025-01-15 11:00') > t",
        "t < datetime(t, '+1 second')",
        "datetime(t, '+1 hour') > '2025-01-15T10:30:00Z'",
        "t = CAST('2025-01-15 10:00' AS TIMESTAMP)",
        "CAST(t AS DATE) = '2025-01-15'",
        "t /* ' */ = -- \"\n '2025-01-15 ' || '10:00'",
        "(SELECT late = '2025-01-15 10:00' FROM (SELECT t AS late FROM r))",
        "EXISTS (SELECT t AS alias FROM r WHERE alias = '2025-01-15 10:00')",
        ("EXISTS (SELECT 1 FROM (r a LEFT JOIN r b USING (s)) JOIN r c ON c.t = b.s WHERE a.t = "
         "'2025-01-15 10:00')"),
        ("(WITH RECURSIVE n AS (SELECT t AS u FROM r UNION ALL SELECT instant(unixepoch(u) + 60) "
         "FROM n WHERE u < '2025-01-15 10:02') SELECT count(*) = 3 FROM n)"),
    };
    assert_all_true(conditions, COUNT_OF(conditions));
}

static void text_that_looks_like_a_time_stays_text(void **state) {
    (void)state;
    static const char *const conditions[] = {
        "s = '2025-01-15 10:00'",
        "s <> '2025-01-15T10:00Z'",
        "date(t) = '2025-01-15'",
        "t LIKE '2025-01-15T10%'",
        "coalesce(iif(0, t, NULL), 'never') = 'never'",
        "(SELECT t = '2025-01-15 10:00' FROM (SELECT s AS t FROM r))",
        "(SELECT t = 'x' FROM (SELECT 'x' AS t))",
        "(SELECT r.t = 'x' FROM (SELECT 'x' AS t) r)",
    };
    assert_all_true(conditions, COUNT_OF(conditions));
    assert_gives(ROW "SELECT '2025-01-15', s FROM r WHERE t > '2025-01-15'",
                 "2025-01-15|2025-01-15 10:00|");
}

static void bounds_added_to_a_window_change_nothing(void **state) {
    (void)state;
    static const char *const operators[] = {"=", "<", "<=", ">", ">=", "<>"};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        for (int minute = 55; minute < 60; minute++) {
            /* A unary plus hides the column, so that side gets no bounds. */
            const char *time = arena_format(&arena, "'2025-01-15 09:%d'", minute);
            const char *op = operators[i];
            assert_gives(
                arena_format(
                    &arena,
                    "WITH RECURSIVE r(t) AS (VALUES (NULL), (instant('2025-01-15 09:50')) UNION "
                    "SELECT instant(unixepoch(t) + 30) FROM r WHERE t < '2025-01-15 10:05') "
                    "SELECT min((timewindow(t, '2m') %s %s) IS (timewindow(+t, '2m') %s %s) AND "
                    "(%s %s timewindow(t, '2m')) IS (%s %s timewindow(+t, '2m'))) FROM r",
                    op, time, op, time, time, op, time, op),
                "1|");
        }
    }
    arena_free(&arena);
}

static void what_is_no_time_is_an_error(void **state) {
    (void)state;
    assert_fails(run(ROW "SELECT 1 FROM r WHERE 0 AND t > 'yesterday'"), STATUS_USAGE,
                 "'yesterday' is not a time");
    assert_fails(run(ROW "SELECT t > 2025-01-15 FROM r"), STATUS_USAGE, "2025-01-15 is not a time");
    assert_fails(run(ROW "SELECT t > '2025' FROM r"), STATUS_USAGE, "is not a time");
    assert_fails(run(ROW "SELECT t > '01/02/2025' FROM r"), STATUS_USAGE, "day or its month");
    assert_fails(run(ROW "SELECT t > s || 'x' FROM r"), STATUS_INVALID, "is not a time");
    assert_fails(run(ROW "SELECT max(t) - min(t) FROM r"), STATUS_USAGE,
                 "max(t) is a time, not a number");
    assert_fails(run(ROW "SELECT CAST(t AS INTEGER) FROM r"), STATUS_USAGE, "not a number");
}

static void functions_give_windows_and_tiles(void **state) {
    (void)state;
    assert_gives("SELECT timewindow('2025-01-15 10:09:59.999999', '10m'), timewindow(NULL, '1h')",
                 TEN "|null|");
    assert_gives("SELECT timewindow('1969-12-31T23:59:59Z', '1d')", "1969-12-31T00:00:00.000000Z|");
    assert_gives("SELECT instant(1736935200.000001)", "2025-01-15T10:00:00.000001Z|");
    assert_gives(
        "SELECT heretile(52.52507, 13.36937, 14), heretile(91, 0, 1), heretile(NULL, 0, 1)",
        "377894440|null|null|");
    assert_gives("SELECT in_box(377894440, 52, 13, 53, 14), in_box(377894440, 52, 14, 53, 15), "
                 "\"in_box\"(377894440, 52, 13, 53, 14), in_box(NULL, 0, 0, 1, 1)",
                 "1|0|1|null|");
    assert_fails(run("SELECT timewindow(0, 'soon')"), STATUS_USAGE, "soon");
    assert_fails(run("SELECT timewindow(0, '0s')"), STATUS_USAGE, "no window");
    assert_fails(run("SELECT heretile(0, 0, 25)"), STATUS_INVALID, "zoom 25");
    assert_fails(run("SELECT heretile('north', 0, 1)"), STATUS_INVALID, "not a number");
    assert_fails(run("SELECT in_box(4, 53, 13, 52, 14)"), STATUS_INVALID, "south");
}

static void only_one_query_runs(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"CREATE TABLE t (a)", "read-only"},
        {"ATTACH ':memory:' AS other", "read-only"},
        {"PRAGMA query_only = OFF", "read-only"},
        {"VACUUM", "read-only"},
        {"WITH a AS (SELECT 1) DELETE FROM sqlite_schema", "may not be modified"},
        {"SELECT * FROM pragma_database_list", "read-only"},
        {"SELECT load_extension('absent')", "not authorized"},
        {"SELECT * FROM dbstat", "no such table"},
        {"SELECT 1; SELECT 2", "one statement"},
        {" -- nothing", "empty"},
        {"SELECT \"misspelled\"", "no such column"},
        {"SELECT ((1", "incomplete"},
        {"SELECT 'open", "unrecognized"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(run(cases[i][0]), STATUS_USAGE, cases[i][1]);
    }
    assert_gives("SELECT sum(value) FROM json_each('[1, 2]');; -- done", "3|");
    assert_fails(run("SELECT zeroblob(200000000)"), STATUS_LIMIT, "128 MiB");

    Arena arena = {0};
    const char *doubling = "WITH c0 AS (SELECT 1)";
    for (int i = 1; i < 60; i++) {
        doubling = arena_format(&arena, "%s, c%d AS (SELECT *, * FROM c%d)", doubling, i, i - 1);
    }
    assert_fails(run(arena_format(&arena, "%s SELECT 1", doubling)), STATUS_LIMIT,
                 "columns in all");
    arena_free(&arena);
}

static void costly_functions_give_what_sqlite_gives(void **state) {
    (void)state;
    static const char *const values[] = {"NULL",
                                         "''",
                                         "'a'",
                                         "'%'",
                                         "'_b%'",
                                         "'*[a-c]?'",
                                         "'aBc'",
                                         "CAST(x'a9' AS TEXT)",
                                         "12",
                                         "x'6162'",
                                         "'\xc3\xa9_'",
                                         "'\xc3\xa9\xc3\xa9_a'",
                                         "'{\"a\":[1]}'",
                                         "'a' || char(0) || 'b'"};
    static const char *const calls[][3] = {{"", " LIKE ", ""},
                                           {"", " LIKE ", " ESCAPE '_'"},
                                           {"", " GLOB ", ""},
                                           {"trim(", ", ", ")"},
                                           {"ltrim(", ", ", ")"},
                                           {"rtrim(", ", ", ")"},
                                           {"instr(", ", ", ")"},
                                           {"json_array(length(", "), length(", " || x'c3a9a9'))"},
                                           {"replace(", ", ", ", 'xy')"},
                                           {"json_array(json_patch(", ", ", "))"}};
    sqlite3 *plain = NULL;
    assert_int_equal(sqlite3_open(":memory:", &plain), SQLITE_OK);
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(calls) * COUNT_OF(values) * COUNT_OF(values); i++) {
        const char *const *call = calls[i % COUNT_OF(calls)];
        size_t pair = i / COUNT_OF(calls);
        const char *sql = arena_format(&arena, "SELECT quote(%s%s%s%s%s)", call[0],
                                       values[pair % COUNT_OF(values)], call[1],
                                       values[pair / COUNT_OF(values)], call[2]);
        sqlite3_stmt *oracle = NULL;
        assert_int_equal(sqlite3_prepare_v2(plain, sql, -1, &oracle, NULL), SQLITE_OK);
        if (sqlite3_step(oracle) == SQLITE_ROW) {
            assert_gives(sql, arena_format(&arena, "%s|", sqlite3_column_text(oracle, 0)));
        } else {
            assert_fails(run(sql), STATUS_INVALID, sqlite3_errmsg(plain));
        }
        sqlite3_finalize(oracle);
    }
    arena_free(&arena);
    sqlite3_close(plain);
}

static void a_call_that_could_not_be_stopped_is_refused(void **state) {
    (void)state;
    static const char *const calls[] = {"a LIKE substr(b, 1, 600)",
                                        "a LIKE b ESCAPE '!'",
                                        "a GLOB b",
                                        "trim(a, b)",
                                        "ltrim(a, b)",
                                        "rtrim(a, b)",
                                        "instr(a, b)",
                                        "replace(a, b, '')",
                                        "json_patch(a, b)"};
    static const char values[] =
        "FROM (SELECT hex(zeroblob(500000)) a, hex(zeroblob(10000)) || 'x' b)";
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        assert_fails(run(arena_format(&arena, "SELECT %s %s", calls[i], values)), STATUS_LIMIT,
                     "could take too long");
    }
    assert_gives(arena_format(&arena, "SELECT a || b LIKE '%%0X', instr(a || b, 'x') %s", values),
                 "1|1020001|");
    assert_fails(run(arena_format(&arena, "SELECT replace(substr(a, 1, 200), '0', a) %s", values)),
                 STATUS_LIMIT, "128 MiB");
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_compare_as_instants),
        cmocka_unit_test(text_that_looks_like_a_time_stays_text),
        cmocka_unit_test(bounds_added_to_a_window_change_nothing),
        cmocka_unit_test(what_is_no_time_is_an_error),
        cmocka_unit_test(functions_give_windows_and_tiles),
        cmocka_unit_test(only_one_query_runs),
        cmocka_unit_test(costly_functions_give_what_sqlite_gives),
        cmocka_unit_test(a_call_that_could_not_be_stopped_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&shown);
    return failures;
}
