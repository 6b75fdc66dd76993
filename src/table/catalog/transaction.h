/* For this folder only: a transaction that remembers its first failure. After one, statements do
 * nothing and queries have no rows, so a caller writes its steps in a line and checks at the end.
 */
#pragma once

#include "base/map.h"
#include "table/catalog/catalog.h"
#include "table/catalog/driver.h"

struct Catalog {
    const CatalogDriver *driver;
    void *connection;
    char *location; /* may hold a password */
    char *name;     /* for messages */
    Uuid uuid;
    Uuid instance;
    int64_t format_version;
    bool is_restoring; /* one transaction is open, and all others are steps of it */
    Map assumed;       /* definitions as JSON, by table id */
    Arena arena;
};

typedef struct {
    Catalog *catalog;
    Error *error;
    Status status;
    bool is_writing;
    bool has_receipt;
    Uuid receipt;
} Transaction;

/* A writer fails if the catalog has been migrated or rebuilt since it was opened. */
Transaction transaction_begin(Catalog *catalog, TransactionMode mode, Error *error);
/* For a database that may not have the catalog's tables. */
Transaction transaction_begin_unchecked(Catalog *catalog, TransactionMode mode, Error *error);
/* Commits, or rolls back and gives the first failure. A commit whose reply is lost is looked up,
 * and never run again: it succeeds if its receipt is found. */
MUST_CHECK Status transaction_end(Transaction *transaction);
/* Has no effect after an earlier failure, of which this one may be a mere consequence. */
PRINTF_LIKE(3)
void transaction_fail(Transaction *transaction, Status status, const char *format, ...);
int64_t transaction_now_us(Transaction *transaction);

static inline bool transaction_ok(const Transaction *transaction) {
    return transaction->status == STATUS_OK;
}

static inline Parameter as_integer(int64_t value) {
    return (Parameter){.kind = PARAMETER_INTEGER, .integer = value};
}

/* Stored as the signed integer with the same bits. */
static inline Parameter as_unsigned(uint64_t value) {
    return as_integer((int64_t)value);
}

static inline Parameter as_text(const char *text) {
    return (Parameter){.kind = PARAMETER_TEXT, .text = text};
}

static inline Parameter as_uuid(Uuid uuid) {
    return (Parameter){.kind = PARAMETER_UUID, .uuid = uuid_text(uuid)};
}

#define WITH(...) ((Parameters){(Parameter[]){__VA_ARGS__}, COUNT_OF(((Parameter[]){__VA_ARGS__}))})
#define NO_PARAMETERS ((Parameters){0})

/* Runs a statement to its end. Returns whether it gave a row, as RETURNING does for a change. */
bool transaction_run(Transaction *transaction, const char *sql, Parameters parameters);
/* The first value of the first row, or 0. */
int64_t transaction_integer(Transaction *transaction, const char *sql, Parameters parameters);

typedef struct {
    Transaction *transaction;
    void *result;
    int column;
} Rows;

Rows transaction_query(Transaction *transaction, const char *sql, Parameters parameters);
bool rows_next(Rows *rows);
/* Each of these takes the row's next column, so no two belong in one expression. */
int64_t rows_integer(Rows *rows);
/* "" for null. Valid until the next row. */
const char *rows_text(Rows *rows);
Uuid rows_uuid(Rows *rows);
