/* The catalog as an SQLite file in WAL mode, synced at every commit. Writers take the write lock as
 * they begin, so they wait for each other there and never fail half way for want of it. */
#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "table/catalog/driver.h"

enum { BUSY_TIMEOUT_MS = 60000, BUSY_RETRY_MS = 5 };

typedef struct {
    sqlite3 *database;
    Map statements; /* by their SQL */
} Connection;

static Status failure(sqlite3 *database, Error *error) {
    int code = sqlite3_errcode(database);
    Status status = code == SQLITE_BUSY || code == SQLITE_PROTOCOL    ? STATUS_UNAVAILABLE
                    : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? STATUS_CORRUPT
                    : code == SQLITE_FULL                             ? STATUS_NO_SPACE
                                                                      : STATUS_IO;
    error_set(error, status, "catalog %s: %s", sqlite3_db_filename(database, "main"),
              sqlite3_errmsg(database));
    if (code == SQLITE_BUSY) {
        error_hint(error, "another process has held it for %d seconds; is one suspended?",
                   BUSY_TIMEOUT_MS / 1000);
    }
    return status;
}

static Status execute(sqlite3 *database, const char *sql, Error *error) {
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ? STATUS_OK
                                                                      : failure(database, error);
}

/* SQLite would make the file readable by all, and gives its other files the same mode. mknod opens
 * no descriptor, whose closing would drop the locks of this process's other connections. Where it
 * fails, SQLite creates the file or reports why not. */
static Status create_private_file(const char *path, Error *error) {
    const char *slash = strrchr(path, '/');
    char *folder =
        slash == NULL ? string_copy(".") : string_format("%.*s", (int)(slash - path + 1), path);
    Status status = directory_create(folder, error);
    if (status == STATUS_OK && mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0) {
        status = directory_sync(folder, error);
    }
    free(folder);
    return status;
}

/* When two processes switch a new file to WAL at once, SQLite fails one without waiting. */
static Status configure(sqlite3 *database, Error *error) {
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    int64_t deadline_us = clock_steady_us() + BUSY_TIMEOUT_MS * US_PER_MS;
    for (;;) {
        Status status = execute(
            database,
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_mode = WAL",
            error);
        if (status != STATUS_UNAVAILABLE || clock_steady_us() > deadline_us) {
            return status;
        }
        clock_sleep_us(BUSY_RETRY_MS * US_PER_MS);
    }
}

static Status connect_file(const char *location, bool may_create, void **handle, Error *error) {
    if (!may_create && access(location, F_OK) != 0 && errno == ENOENT) {
        return error_set(error, STATUS_NOT_FOUND, "there is no catalog %s", location);
    }
    bool is_in_memory = strcmp(location, CATALOG_IN_MEMORY) == 0;
    if (!is_in_memory && create_private_file(location, error) != STATUS_OK) {
        return error->status;
    }
    /* "./" keeps names such as ":memory:" and "file:x" plain paths. */
    char *path = is_in_memory ? string_copy(":memory:")
                              : string_format("%s%s", *location == '/' ? "" : "./", location);
    sqlite3 *database = NULL;
    int code = sqlite3_open_v2(
        path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    free(path);
    Status status = code == SQLITE_OK ? configure(database, error)
                                      : error_set(error, STATUS_IO, "catalog %s: %s", location,
                                                  sqlite3_errstr(code));
    if (status != STATUS_OK) {
        sqlite3_close(database);
        return status;
    }
    Connection *connection = memory_zeroed(1, sizeof *connection);
    connection->database = database;
    *handle = connection;
    return STATUS_OK;
}

static void for_each_statement(Connection *connection, int (*action)(sqlite3_stmt *statement)) {
    size_t cursor = 0;
    for (sqlite3_stmt *statement = map_next(&connection->statements, &cursor); statement != NULL;
         statement = map_next(&connection->statements, &cursor)) {
        action(statement);
    }
}

static void disconnect(void *handle) {
    Connection *connection = handle;
    for_each_statement(connection, sqlite3_finalize);
    map_free(&connection->statements);
    sqlite3_close(connection->database);
    free(connection);
}

static Status begin(void *handle, TransactionMode mode, Error *error) {
    Connection *connection = handle;
    return execute(connection->database, mode == TRANSACTION_READ ? "BEGIN" : "BEGIN IMMEDIATE",
                   error);
}

static Status commit(void *handle, Error *error) {
    Connection *connection = handle;
    for_each_statement(connection, sqlite3_reset);
    return execute(connection->database, "COMMIT", error);
}

static void rollback(void *handle) {
    Connection *connection = handle;
    for_each_statement(connection, sqlite3_reset);
    if (!sqlite3_get_autocommit(connection->database)) {
        sqlite3_exec(connection->database, "ROLLBACK", NULL, NULL, NULL);
    }
}

static int bind(sqlite3_stmt *statement, int slot, const Parameter *parameter) {
    if (parameter->kind == PARAMETER_INTEGER) {
        return sqlite3_bind_int64(statement, slot, parameter->integer);
    }
    const char *text = parameter->kind == PARAMETER_UUID ? parameter->uuid.text : parameter->text;
    return sqlite3_bind_text(statement, slot, text, -1,
                             SQLITE_TRANSIENT); /* NOLINT(performance-no-int-to-ptr) */
}

static Status run(void *handle, const char *sql, Parameters parameters, void **result,
                  Error *error) {
    Connection *connection = handle;
    sqlite3_stmt *statement = map_get(&connection->statements, slice_of_string(sql));
    if (statement == NULL) {
        if (sqlite3_prepare_v3(connection->database, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                               NULL) != SQLITE_OK) {
            return failure(connection->database, error);
        }
        map_put(&connection->statements, slice_of_string(sql), statement);
    }
    sqlite3_reset(statement);
    /* To SQLite "$2" is a name, whose slot depends on where it first appears. */
    for (int slot = 1; slot <= sqlite3_bind_parameter_count(statement); slot++) {
        size_t number = strtoul(sqlite3_bind_parameter_name(statement, slot) + 1, NULL, 10);
        ASSERT(number >= 1 && number <= parameters.count);
        if (bind(statement, slot, &parameters.items[number - 1]) != SQLITE_OK) {
            return failure(connection->database, error);
        }
    }
    *result = statement;
    return STATUS_OK;
}

static Status next(void *result, Error *error) {
    int code = sqlite3_step(result);
    return code == SQLITE_ROW    ? STATUS_OK
           : code == SQLITE_DONE ? STATUS_END
                                 : failure(sqlite3_db_handle(result), error);
}

static int64_t integer(void *result, int column) {
    return sqlite3_column_int64(result, column);
}

static const char *text(void *result, int column) {
    return (const char *)sqlite3_column_text(result, column);
}

static Status read_clock(void *handle, int64_t *now_us, Error *error) {
    (void)handle;
    (void)error;
    *now_us = clock_wall_us();
    return STATUS_OK;
}

const CatalogDriver catalog_sqlite_driver = {
    .name = string_copy,
    .connect = connect_file,
    .disconnect = disconnect,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .run = run,
    .next = next,
    .integer = integer,
    .text = text,
    .text_type = "TEXT",
    .find_table_sql = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = $1",
    .now_us = read_clock,
};
