/* VARVE_TEST_POSTGRES is the URL of a database in which schemas may be made. */
#include <libpq-fe.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "table/catalog/conformance.h"
#include "table/catalog/leases.h"
#include "table/catalog/transaction.h"

static Error error;
static PGconn *owner; /* in the test's schema */

static void execute(const char *sql) {
    PGresult *reply = PQexec(owner, sql);
    assert_string_equal(PQresultErrorMessage(reply), "");
    PQclear(reply);
}

static int set_up(void **state) {
    char *schema = string_format("test_%.8s", uuid_text(uuid_random()).text);
    /* The schema comes before PostgreSQL's own, so that a test can replace a function. */
    *state = string_format("%s?application_name=%s&options=-csearch_path%%3D%s,pg_catalog",
                           getenv("VARVE_TEST_POSTGRES"), schema, schema);
    owner = PQconnectdb(*state);
    char *create = string_format("CREATE SCHEMA %s", schema);
    execute(create);
    free(create);
    free(schema);
    return 0;
}

static int tear_down(void **state) {
    fault_configure("");
    PQfinish(owner);
    free(*state);
    return 0;
}

static void leases_go_by_the_servers_clock(void **state) {
    Catalog *catalog = NULL;
    Lease lease;
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &lease, &error));
    assert_fails(catalog_take_lease(catalog, "merge", US_PER_HOUR, &lease, &error), STATUS_CONFLICT,
                 "held");
    execute("CREATE FUNCTION clock_timestamp() RETURNS timestamptz "
            "RETURN pg_catalog.clock_timestamp() + '2 hours'");
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &lease, &error));
    catalog_close(catalog);
}

static void end_the_other_sessions(void) {
    execute("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name "
            "= current_setting('application_name') AND pid <> pg_backend_pid()");
}

static void a_lost_connection_fails_only_the_transaction_that_it_was_in(void **state) {
    Catalog *catalog = NULL;
    Lease lease;
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    end_the_other_sessions();
    assert_ok(catalog_take_lease(catalog, "merge", US_PER_HOUR, &lease, &error));

    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, &error);
    transaction_run(&transaction, "DELETE FROM leases", NO_PARAMETERS);
    end_the_other_sessions();
    transaction_run(&transaction, "DELETE FROM schedules", NO_PARAMETERS);
    assert_fails(transaction_end(&transaction), STATUS_UNAVAILABLE, "postgresql://varve@127.0.0.1");
    assert_ok(catalog_renew_lease(catalog, &lease, US_PER_HOUR, &error));
    catalog_close(catalog);
}

static int64_t session_of(Transaction *transaction) {
    return transaction_integer(transaction, "SELECT pg_backend_pid()", NO_PARAMETERS);
}

/* Leaves two connections idle, and returns the sessions that they have. */
static void run_two_at_once(Catalog *catalogs[2], int64_t sessions[2]) {
    Transaction transactions[2];
    for (size_t i = 0; i < 2; i++) {
        transactions[i] = transaction_begin(catalogs[i], TRANSACTION_READ, &error);
        sessions[i] = session_of(&transactions[i]);
    }
    assert_ok(transaction_end(&transactions[1]));
    assert_ok(transaction_end(&transactions[0]));
    assert_int_not_equal(sessions[0], sessions[1]);
}

static void threads_share_connections_and_a_surplus_is_closed(void **state) {
    Catalog *catalogs[300] = {0}; /* more than the server would let in */
    int64_t before[2];
    int64_t after[2];
    assert_ok(catalog_open(*state, NULL, &catalogs[0], &error));
    for (size_t i = 1; i < COUNT_OF(catalogs); i++) {
        assert_ok(catalog_connect_again(catalogs[0], &catalogs[i], &error));
    }
    run_two_at_once(catalogs, before);
    run_two_at_once(catalogs + 2, after);
    assert_memory_equal(before, after, sizeof before);

    clock_shift(2 * US_PER_MINUTE);
    for (size_t i = 0; i < COUNT_OF(catalogs); i++) {
        Transaction transaction = transaction_begin(catalogs[i], TRANSACTION_READ, &error);
        assert_int_equal(session_of(&transaction), before[0]);
        assert_ok(transaction_end(&transaction));
    }
    run_two_at_once(catalogs, after);
    assert_int_not_equal(after[1], before[1]);

    end_the_other_sessions();
    run_two_at_once(catalogs, after);
    for (size_t i = 0; i < COUNT_OF(catalogs); i++) {
        catalog_close(catalogs[i]);
    }
}

/* The server fails on the last row, so the first can be seen only if rows are not held back. */
static void rows_are_handed_on_as_they_arrive(void **state) {
    Catalog *catalog = NULL;
    assert_ok(catalog_open(*state, NULL, &catalog, &error));
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, &error);
    Rows rows = transaction_query(&transaction, "SELECT 1 / (n - $1) FROM generate_series(1, $1) n",
                                  WITH(as_integer(1000)));
    int count = 0;
    while (rows_next(&rows)) {
        count++;
    }
    assert_int_equal(count, 999);
    assert_fails(transaction_end(&transaction), STATUS_IO, "division by zero");
    catalog_close(catalog);
}

static void a_writer_is_durable_and_bounded_whatever_the_defaults(void **state) {
    char *location = string_format("%s%%20-csynchronous_commit%%3Doff%%20-clock_timeout%%3D7s"
                                   "%%20-cidle_in_transaction_session_timeout%%3D1d",
                                   (char *)*state);
    Catalog *catalog = NULL;
    assert_ok(catalog_open(location, NULL, &catalog, &error));
    static const char *const expected[][2] = {{"synchronous_commit", "on"},
                                              {"idle_in_transaction_session_timeout", "20s"},
                                              {"statement_timeout", "2min"},
                                              {"lock_timeout", "7s"}};
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, &error);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        Rows rows = transaction_query(&transaction, "SELECT current_setting($1)",
                                      WITH(as_text(expected[i][0])));
        assert_true(rows_next(&rows));
        assert_string_equal(rows_text(&rows), expected[i][1]);
    }
    assert_ok(transaction_end(&transaction));
    catalog_close(catalog);
    free(location);
}

static void another_programs_tables_are_left_alone(void **state) {
    Catalog *catalog = NULL;
    execute("CREATE TABLE parts (theirs INT)");
    assert_fails(catalog_open(*state, NULL, &catalog, &error), STATUS_USAGE, "\"parts\" already");
    assert_fails(catalog_open_existing(*state, NULL, &catalog, &error), STATUS_NOT_FOUND, "");
    execute("SELECT theirs FROM parts");
}

#define server_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        server_test(leases_go_by_the_servers_clock),
        server_test(a_lost_connection_fails_only_the_transaction_that_it_was_in),
        server_test(threads_share_connections_and_a_surplus_is_closed),
        server_test(rows_are_handed_on_as_they_arrive),
        server_test(a_writer_is_durable_and_bounded_whatever_the_defaults),
        server_test(another_programs_tables_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           catalog_conformance_run("postgres", set_up, tear_down);
}
