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
    TRANSACTION_READ,  /* sees the catalog as of one moment, and waits for no one */
    TRANSACTION_WRITE, /* runs alone among writers, and is durable once committed */
} TransactionMode;

/* `connection` and `result` are the driver's own. */
typedef struct {
    Status (*connect)(const char *location, void **connection, Error *error);
    void (*disconnect)(void *connection);

    Status (*begin)(void *connection, TransactionMode mode, Error *error);
    Status (*commit)(void *connection, Error *error);
    /* Harmless where no transaction is open. */
    void (*rollback)(void *connection);

    /* `sql` is a string constant, so a driver may keep it prepared. The result lasts until that
     * statement is run again or the transaction ends. */
    Status (*run)(void *connection, const char *sql, Parameters parameters, void **result,
                  Error *error);
    /* Moves to the next row, or gives STATUS_END. */
    Status (*next)(void *result, Error *error);
    int64_t (*integer)(void *result, int column);
    /* NULL for null. Valid until the next row. */
    const char *(*text)(void *result, int column);

    /* A query that gives a row if the database has a table named $1. */
    const char *find_table_sql;
    /* The time that all who share the catalog agree on. */
    Status (*now_us)(void *connection, int64_t *now_us, Error *error);
} CatalogDriver;

extern const CatalogDriver catalog_sqlite_driver;
