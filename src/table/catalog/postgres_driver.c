/* The catalog in a PostgreSQL schema: the first of the connection's search path.
 *
 * Writers take one advisory lock as they begin, and then read committed rows, so each sees all that
 * came before it and none fails half way for another's sake. The server ends a transaction whose
 * client has gone quiet, so a frozen worker holds the lock for seconds. Nothing outlasts a
 * transaction, neither setting nor prepared statement, so threads share connections, and a pooler
 * may stand in between. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "table/catalog/driver.h"
#include "table/catalog/postgres_location.h"
#include "table/catalog/postgres_pool.h"

enum { TYPE_BIGINT = 20, TYPE_TEXT = 25 };
/* PostgreSQL takes only UTF-8. This, and two hexadecimal digits, stands for any other byte. */
enum { ESCAPE = 0x01 };

/* How much longer than its own limit a server may be silent before it counts as gone. */
#define SILENCE_MARGIN_MS 10000

typedef struct {
    const char *begin;
    int idle_ms;
    int statement_ms;
} Manner;

static const Manner manners[] = {
    [TRANSACTION_READ] = {"REPEATABLE READ READ ONLY", 120000, 120000},
    [TRANSACTION_WRITE] = {"READ COMMITTED", 20000, 120000},
    [TRANSACTION_LONG_WRITE] = {"READ COMMITTED", 600000, 1800000},
};

typedef struct Connection Connection;

/* Rows arrive one at a time. They wait in `rows` only if another statement is run meanwhile. */
typedef struct {
    Connection *connection;
    PGresult *row;
    PGresult **rows;
    size_t count;
    size_t capacity;
    size_t position;
    Arena texts; /* of `row`, where they had escapes */
} Result;

struct Connection {
    PostgresPool *pool;
    char *location;
    PGconn *server; /* NULL between transactions, and once it is lost */
    int silence_ms;
    Map results;       /* by their SQL */
    Result *streaming; /* whose rows the server is sending */
};

static void hang_up(Connection *connection) {
    PQfinish(connection->server);
    connection->server = NULL;
    connection->streaming = NULL;
}

static Status lose(Connection *connection, const char *cause, Error *error) {
    char *message = string_format("the connection was lost: %s", cause);
    postgres_location_blame(connection->location, STATUS_UNAVAILABLE, message, error);
    free(message);
    hang_up(connection);
    return STATUS_UNAVAILABLE;
}

#define OWN_SCHEMA_HINT                                                                            \
    "give Varve's role a database or a schema of its own, and put that first in its search_path"

/* By the start of the SQLSTATE; the first match counts. */
static const struct {
    const char *code;
    Status status;
    const char *hint;
} failures[] = {
    {"25006", STATUS_UNAVAILABLE, "name the primary, or add target_session_attrs=read-write"},
    {"3F000", STATUS_USAGE, OWN_SCHEMA_HINT},
    {"42501", STATUS_USAGE, OWN_SCHEMA_HINT},
    {"42P07", STATUS_USAGE, OWN_SCHEMA_HINT},
    {"53100", STATUS_NO_SPACE, ""},
    {"55P03", STATUS_UNAVAILABLE,
     "another session holds the catalog; pg_stat_activity shows which"},
    {"XX00", STATUS_CORRUPT, ""},
    {"08", STATUS_UNAVAILABLE, ""},
    {"25", STATUS_UNAVAILABLE, ""},
    {"40", STATUS_UNAVAILABLE, ""},
    {"53", STATUS_UNAVAILABLE, ""},
    {"57", STATUS_UNAVAILABLE, ""},
    {"", STATUS_IO, ""},
};

static Status failure(Connection *connection, const PGresult *reply, Error *error) {
    const char *code = PQresultErrorField(reply, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(reply, PG_DIAG_MESSAGE_PRIMARY);
    if (code == NULL || message == NULL) {
        return lose(connection, PQresultErrorMessage(reply), error);
    }
    size_t i = 0;
    while (strncmp(code, failures[i].code, strlen(failures[i].code)) != 0) {
        i++;
    }
    postgres_location_blame(connection->location, failures[i].status, message, error);
    /* The server may be closing this connection, or may have become a standby. */
    if (failures[i].status == STATUS_UNAVAILABLE) {
        hang_up(connection);
    }
    return error_hint(error, "%s", failures[i].hint);
}

/* The next of the statement's replies, or NULL after the last. */
static Status receive(Connection *connection, PGresult **reply, Error *error) {
    PGconn *server = connection->server;
    while (PQisBusy(server)) {
        struct pollfd socket = {.fd = PQsocket(server), .events = POLLIN};
        int ready = poll(&socket, 1, connection->silence_ms);
        if (ready == 0) {
            return lose(connection, "the server has stopped answering", error);
        }
        if ((ready > 0 || errno != EINTR) && !PQconsumeInput(server)) {
            return lose(connection, PQerrorMessage(server), error);
        }
    }
    *reply = PQgetResult(server);
    return STATUS_OK;
}

/* Gives the next row, or STATUS_END. After that or a failure, the server is ready for more. */
static Status receive_row(Connection *connection, PGresult **row, Error *error) {
    Status outcome = STATUS_END;
    Error later;
    while (connection->server != NULL) {
        PGresult *reply = NULL;
        Status status = receive(connection, &reply, outcome == STATUS_END ? error : &later);
        if (reply == NULL) {
            outcome = outcome == STATUS_END && status != STATUS_OK ? status : outcome;
            break;
        }
        ExecStatusType kind = PQresultStatus(reply);
        if (kind == PGRES_SINGLE_TUPLE) {
            *row = reply;
            return STATUS_OK;
        }
        if (kind != PGRES_COMMAND_OK && kind != PGRES_TUPLES_OK && outcome == STATUS_END) {
            outcome = failure(connection, reply, error);
        }
        PQclear(reply);
    }
    connection->streaming = NULL;
    return outcome;
}

static void clear_result(Result *result) {
    PQclear(result->row);
    result->row = NULL;
    while (result->position < result->count) {
        PQclear(result->rows[result->position++]);
    }
    result->position = result->count = 0;
    arena_free(&result->texts);
}

/* Frees the line for another statement. */
static Status settle(Connection *connection, Error *error) {
    while (connection->streaming != NULL) {
        Result *result = connection->streaming;
        PGresult *row = NULL;
        Status status = receive_row(connection, &row, error);
        if (status != STATUS_OK) {
            return status == STATUS_END ? STATUS_OK : status;
        }
        result->rows =
            memory_grow(result->rows, &result->capacity, result->count + 1, sizeof(PGresult *));
        result->rows[result->count++] = row;
    }
    return connection->server != NULL ? STATUS_OK : lose(connection, "in this transaction", error);
}

static Status execute(Connection *connection, const char *sql, Error *error) {
    if (settle(connection, error) != STATUS_OK) {
        return error->status;
    }
    if (!PQsendQuery(connection->server, sql)) {
        return lose(connection, PQerrorMessage(connection->server), error);
    }
    PGresult *none = NULL;
    Status status = receive_row(connection, &none, error);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status connect_server(const char *location, bool may_create, void **handle, Error *error) {
    (void)may_create;
    PostgresPool *pool = NULL;
    Status status = postgres_pool_open(location, &pool, error);
    if (status == STATUS_OK) {
        Connection *connection = memory_zeroed(1, sizeof *connection);
        *connection = (Connection){.pool = pool, .location = string_copy(location)};
        *handle = connection;
    }
    return status;
}

static void disconnect(void *handle) {
    Connection *connection = handle;
    size_t cursor = 0;
    for (Result *result; (result = map_next(&connection->results, &cursor)) != NULL;) {
        clear_result(result);
        free(result->rows);
        free(result);
    }
    map_free(&connection->results);
    hang_up(connection);
    postgres_pool_close(connection->pool);
    free(connection->location);
    free(connection);
}

/* A limit that the server's owner has set lower stands. The TCP limit is for a client that freezes
 * while it is being sent rows, when the server is not idle. */
static char *opening_of(TransactionMode mode) {
    const Manner *manner = &manners[mode];
    return string_format(
        "BEGIN ISOLATION LEVEL %s; "
        "SELECT set_config(name, ms::text, true) FROM (VALUES "
        "('idle_in_transaction_session_timeout', %d), ('statement_timeout', %d), "
        "('lock_timeout', 60000)) AS limits (name, ms) "
        "WHERE current_setting(name)::interval NOT BETWEEN '1ms' AND ms * interval '1ms'; "
        "SET LOCAL tcp_user_timeout = %d; SET LOCAL jit = off%s",
        manner->begin, manner->idle_ms, manner->statement_ms, manner->idle_ms,
        mode == TRANSACTION_READ
            ? ""
            : "; SELECT set_config('synchronous_commit', 'on', true) "
              "WHERE current_setting('synchronous_commit') = 'off'; "
              "SELECT pg_advisory_xact_lock(hashtext('varve'), hashtext(current_schema()))");
}

static Status begin(void *handle, TransactionMode mode, Error *error) {
    Connection *connection = handle;
    assert(connection->server == NULL);
    char *opening = opening_of(mode);
    connection->silence_ms = manners[mode].statement_ms + SILENCE_MARGIN_MS;
    Status status = STATUS_OK;
    /* Nothing has been done yet, so this alone may be tried again. */
    for (int attempt = 0; attempt < 2 && connection->server == NULL; attempt++) {
        if (attempt > 0) {
            postgres_pool_drop_idle(connection->pool);
        }
        status = postgres_pool_borrow(connection->pool, &connection->server, error);
        if (status != STATUS_OK) {
            break;
        }
        status = execute(connection, opening, error);
    }
    free(opening);
    return status;
}

static void give_back(Connection *connection) {
    if (connection->server != NULL) {
        postgres_pool_give_back(connection->pool, connection->server);
        connection->server = NULL;
    }
}

static Status commit(void *handle, Error *error) {
    Connection *connection = handle;
    if (settle(connection, error) != STATUS_OK) {
        return error->status;
    }
    /* The server would roll back, and call that a success. */
    if (PQtransactionStatus(connection->server) != PQTRANS_INTRANS) {
        return postgres_location_blame(connection->location, STATUS_IO,
                                       "an earlier statement has failed", error);
    }
    Status status = execute(connection, "COMMIT", error);
    if (status == STATUS_OK) {
        give_back(connection);
    }
    return status;
}

static void rollback(void *handle) {
    Connection *connection = handle;
    Error ignored;
    (void)settle(connection, &ignored);
    if (connection->server != NULL && PQtransactionStatus(connection->server) != PQTRANS_IDLE &&
        execute(connection, "ROLLBACK", &ignored) != STATUS_OK) {
        hang_up(connection);
    }
    give_back(connection);
}

static const char *escape(const char *text, Arena *arena) {
    Slice rest = slice_of_string(text);
    if (strchr(text, ESCAPE) == NULL && utf8_is_valid(rest)) {
        return text;
    }
    Buffer out = {0};
    for (size_t size; rest.size > 0; rest = slice_of(rest.data + size, rest.size - size)) {
        size = *rest.data == ESCAPE ? 0 : utf8_character_size(rest);
        buffer_append(&out, rest.data, size);
        if (size == 0) {
            buffer_append_format(&out, "%c%02x", ESCAPE, *rest.data);
            size = 1;
        }
    }
    const char *escaped = arena_copy(arena, buffer_slice(&out));
    buffer_free(&out);
    return escaped;
}

static const char *unescape(const char *text, Arena *arena) {
    if (strchr(text, ESCAPE) == NULL) {
        return text;
    }
    uint8_t *plain = arena_zeroed(arena, strlen(text) + 1, 1);
    size_t size = 0;
    for (const uint8_t *next = (const uint8_t *)text; *next != '\0';) {
        bool is_escape =
            *next == ESCAPE && hex_digit_value(next[1]) >= 0 && hex_digit_value(next[2]) >= 0;
        plain[size++] =
            is_escape ? (uint8_t)(hex_digit_value(next[1]) * 16 + hex_digit_value(next[2])) : *next;
        next += is_escape ? 3 : 1;
    }
    return (const char *)plain;
}

static bool send_statement(PGconn *server, const char *sql, Parameters parameters) {
    Arena arena = {0};
    Oid *types = arena_zeroed(&arena, parameters.count + 1, sizeof *types);
    const char **values = arena_zeroed(&arena, parameters.count + 1, sizeof *values);
    for (size_t i = 0; i < parameters.count; i++) {
        const Parameter *parameter = &parameters.items[i];
        types[i] = parameter->kind == PARAMETER_INTEGER ? TYPE_BIGINT : TYPE_TEXT;
        if (parameter->kind == PARAMETER_INTEGER) {
            values[i] = arena_format(&arena, "%" PRId64, parameter->integer);
        } else if (parameter->kind == PARAMETER_UUID) {
            values[i] = parameter->uuid.text;
        } else if (parameter->text != NULL) {
            values[i] = escape(parameter->text, &arena);
        }
    }
    bool is_sent =
        PQsendQueryParams(server, sql, (int)parameters.count, types, values, NULL, NULL, 0) &&
        PQsetSingleRowMode(server);
    arena_free(&arena);
    return is_sent;
}

static Status run(void *handle, const char *sql, Parameters parameters, void **out, Error *error) {
    Connection *connection = handle;
    if (settle(connection, error) != STATUS_OK) {
        return error->status;
    }
    if (!send_statement(connection->server, sql, parameters)) {
        return lose(connection, PQerrorMessage(connection->server), error);
    }
    Result *result = map_get(&connection->results, slice_of_string(sql));
    if (result == NULL) {
        result = memory_zeroed(1, sizeof *result);
        result->connection = connection;
        map_put(&connection->results, slice_of_string(sql), result);
    }
    clear_result(result);
    *out = connection->streaming = result;
    return STATUS_OK;
}

static Status next(void *handle, Error *error) {
    Result *result = handle;
    PQclear(result->row);
    result->row = NULL;
    arena_free(&result->texts);
    if (result->position < result->count) {
        result->row = result->rows[result->position++];
        return STATUS_OK;
    }
    return result->connection->streaming == result
               ? receive_row(result->connection, &result->row, error)
               : STATUS_END;
}

static int64_t integer(void *handle, int column) {
    const char *value = PQgetvalue(((Result *)handle)->row, 0, column);
    /* To SQLite a truth is 1. */
    return *value == 't' ? 1 : strtoll(value, NULL, 10);
}

static const char *text(void *handle, int column) {
    Result *result = handle;
    return PQgetisnull(result->row, 0, column)
               ? NULL
               : unescape(PQgetvalue(result->row, 0, column), &result->texts);
}

static Status read_clock(void *handle, int64_t *now_us, Error *error) {
    void *result = NULL;
    if (run(handle, "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
            (Parameters){0}, &result, error) != STATUS_OK ||
        next(result, error) != STATUS_OK) {
        return error->status;
    }
    *now_us = integer(result, 0) + clock_shifted_us();
    return STATUS_OK;
}

const CatalogDriver catalog_postgres_driver = {
    .name = postgres_location_name,
    .connect = connect_server,
    .disconnect = disconnect,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .run = run,
    .next = next,
    .integer = integer,
    .text = text,
    .may_lose_replies = true,
    .text_type = "TEXT COLLATE \"C\"",
    .find_table_sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND "
                      "tablename = $1",
    .now_us = read_clock,
};
