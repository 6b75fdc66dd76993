/* What a database must do to hold the catalog. Everything above a driver is one set of SQL that
 * SQLite and PostgreSQL both take: parameters are $1, $2 and so on, and values are 64-bit integers,
 * text or null. */
#pragma once

#include "base/status.h"
#include "base/uuid.h"

typedef struct {
    enum { PARAMETER_INTEGER, PARAMETER_TEXT, PARAMETER_UUID } kind;
    union {
        int64_t integer;
        const char *text; /* may be NULL */
        UuidText uuid;
    };
} Parameter;

typedef struct {
    const Parameter *items;
    size_t count;
} Parameters;

typedef enum {
    TRANSACTION_READ,       /* sees the catalog as of one moment, and waits for no one */
    TRANSACTION_WRITE,      /* runs alone among writers, and is durable once committed */
    TRANSACTION_LONG_WRITE, /* the same, and may take or pause for minutes */
} TransactionMode;

/* To the SQLite driver, a database that lasts as long as its one connection. */
#define CATALOG_IN_MEMORY ""

/* `connection` and `result` are the driver's own. */
typedef struct {
    /* The location without its secrets, for the caller to free. */
    char *(*name)(const char *location);
    /* STATUS_NOT_FOUND only where `may_create` would have made the database. */
    Status (*connect)(const char *location, bool may_create, void **connection, Error *error);
    void (*disconnect)(void *connection);

    /* Connects again if the connection has been lost. */
    Status (*begin)(void *connection, TransactionMode mode, Error *error);
    Status (*commit)(void *connection, Error *error);
    /* Harmless where no transaction is open. */
    void (*rollback)(void *connection);

    /* `sql` is one of a fixed set of statements, so a driver may keep it prepared. The result lasts
     * until that statement is run again or the transaction ends. */
    Status (*run)(void *connection, const char *sql, Parameters parameters, void **result,
                  Error *error);
    /* Moves to the next row, or gives STATUS_END. */
    Status (*next)(void *result, Error *error);
    int64_t (*integer)(void *result, int column);
    /* NULL for null. Valid until the next row. */
    const char *(*text)(void *result, int column);

    /* Whether `commit` can give STATUS_UNAVAILABLE for a transaction that was committed. */
    bool may_lose_replies;
    /* The type of a column of text that sorts by its bytes, and whose lower() is ASCII's. */
    const char *text_type;
    /* A query that gives a row if the database has a table named $1. */
    const char *find_table_sql;
    /* The time that all who share the catalog agree on. */
    Status (*now_us)(void *connection, int64_t *now_us, Error *error);
} CatalogDriver;

extern const CatalogDriver catalog_sqlite_driver;
extern const CatalogDriver catalog_postgres_driver;
