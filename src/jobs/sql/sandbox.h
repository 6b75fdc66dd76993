/* A connection for users' SQL. It runs one query at a time and nothing else: no change, ATTACH or
 * PRAGMA, and no file but the nameless ones into which SQLite spills large sorts. */
#pragma once

#include <sqlite3.h>

#include "jobs/sql/translate.h"

enum {
    SQL_MAX_TEXT_BYTES = 1 << 20,
    SQL_MAX_VALUE_BYTES = 128 << 20,
    SQL_MAX_MEMORY_BYTES = 1 << 30, /* of all queries together: see query_memory.h */
    SQL_STEPS_BETWEEN_CHECKS = 250,
};

/* What the connection's owner knows. Any of the functions may be NULL. */
typedef struct {
    void *context;
    SqlTableFinder find_table;
    /* Told, as a query is prepared, of each column that it names. */
    void (*note_column)(void *context, const char *table, const char *column);
    /* Asked every SQL_STEPS_BETWEEN_CHECKS steps, more often once a bounded query holds a large
     * value, and before a costly call. True ends the query with STATUS_CANCELLED. */
    bool (*should_stop)(void *context);
} SqlHost;

typedef struct Sandbox Sandbox;

MUST_CHECK Status sandbox_open(const SqlHost *host, Sandbox **sandbox, Error *error);
/* Accepts NULL. Its queries must have been freed. */
void sandbox_close(Sandbox *sandbox);
/* For adding virtual tables. */
sqlite3 *sandbox_database(const Sandbox *sandbox);
/* Where a virtual table leaves its error before it returns SQLITE_ERROR, so that the status and
 * the hint reach the caller. */
Error *sandbox_failure(Sandbox *sandbox);

typedef struct {
    sqlite3_stmt *statement;
    const char **names;   /* of the result's columns, as the user wrote them */
    const SqlKind *kinds; /* the same */
    size_t column_count;
    /* After a failure to prepare, the name that was not found, or NULL. */
    const char *unknown_table;
    const char *unknown_column;
    Arena arena;
} SqlQuery;

/* STATUS_USAGE for what is not one valid query. `query` must be freed either way. */
MUST_CHECK Status sandbox_prepare(Sandbox *sandbox, const char *sql, SqlQuery *query, Error *error);
/* Runs `sql`, which is taken as it is, in place of a prepared query. Its names and kinds stay. */
MUST_CHECK Status sandbox_replace(Sandbox *sandbox, const char *sql, SqlQuery *query, Error *error);
/* SQLite cannot be stopped between the operations of one row. So the more of them the query has,
 * the smaller are the values that the sandbox takes from now on. */
MUST_CHECK Status sandbox_bound_values(Sandbox *sandbox, const SqlQuery *query, Error *error);
/* Moves to the next row, or gives STATUS_END. */
MUST_CHECK Status sandbox_step(Sandbox *sandbox, SqlQuery *query, Error *error);
void sql_query_free(SqlQuery *query);

/* STATUS_USAGE unless `condition` is a piece of SQL that stays inside parentheses put around it.
 * Put a line break before the closing one, in case it ends in a comment. */
MUST_CHECK Status sql_check_condition(const char *condition, Error *error);
