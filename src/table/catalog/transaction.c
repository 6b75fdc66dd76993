#include "table/catalog/transaction.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/fault.h"

/* Bounds the receipts. One that is overwritten before it is looked up leaves a commit unproven. */
enum { RECEIPT_SLOTS = 1 << 14 };

/* Whether the transaction is still sound after a place where a test can make it fail. */
static bool passes_fault_point(Transaction *transaction, const char *point, const char *sql) {
    int code = transaction_ok(transaction) ? fault_point(point, sql) : 0;
    if (code != 0) {
        transaction->status =
            error_from_errno(transaction->error, code, "catalog %s", transaction->catalog->name);
    }
    return transaction_ok(transaction);
}

Transaction transaction_begin_unchecked(Catalog *catalog, TransactionMode mode, Error *error) {
    Transaction transaction = {
        .catalog = catalog, .error = error, .is_writing = mode != TRANSACTION_READ};
    if (passes_fault_point(&transaction, "catalog.begin", NULL)) {
        transaction.status = catalog->driver->begin(catalog->connection, mode, error);
    }
    return transaction;
}

/* In a rebuilt catalog, a table's id or a lease's token may have come to mean another. */
static void require_same_catalog(Transaction *transaction) {
    const Catalog *catalog = transaction->catalog;
    Rows rows = transaction_query(transaction, "SELECT format_version, instance FROM varve_catalog",
                                  NO_PARAMETERS);
    if (!rows_next(&rows)) {
        transaction_fail(transaction, STATUS_CORRUPT, "catalog %s has lost its identity",
                         catalog->name);
        return;
    }
    int64_t version = rows_integer(&rows);
    if (version != catalog->format_version) {
        transaction_fail(transaction, STATUS_UNSUPPORTED,
                         "catalog %s now has format version %" PRId64
                         ", and this Varve writes version %" PRId64,
                         catalog->name, version, catalog->format_version);
        error_hint(transaction->error, "use a newer Varve");
    } else if (!uuid_equal(rows_uuid(&rows), catalog->instance)) {
        transaction_fail(transaction, STATUS_UNSUPPORTED,
                         "catalog %s has been replaced since this command started", catalog->name);
        error_hint(transaction->error, "start it again");
    }
}

static Parameter slot_of(Uuid receipt) {
    return as_integer((receipt.bytes[0] << 8 | receipt.bytes[1]) % RECEIPT_SLOTS);
}

static void write_receipt(Transaction *transaction) {
    transaction->has_receipt = true;
    transaction->receipt = uuid_random();
    transaction_run(
        transaction,
        "INSERT INTO receipts VALUES ($1, $2) ON CONFLICT (slot) DO UPDATE SET token = $2",
        WITH(slot_of(transaction->receipt), as_uuid(transaction->receipt)));
}

Transaction transaction_begin(Catalog *catalog, TransactionMode mode, Error *error) {
    if (catalog->is_restoring) {
        Transaction step = {.catalog = catalog, .error = error};
        transaction_run(&step, "SAVEPOINT step", NO_PARAMETERS);
        return step;
    }
    Transaction transaction = transaction_begin_unchecked(catalog, mode, error);
    if (mode != TRANSACTION_READ) {
        require_same_catalog(&transaction);
        if (catalog->driver->may_lose_replies) {
            write_receipt(&transaction);
        }
    }
    return transaction;
}

/* Looks as a writer, which waits until the transaction in doubt has ended one way or the other. */
static Status look_up(const Transaction *doubted) {
    Catalog *catalog = doubted->catalog;
    Error ignored;
    Transaction look = transaction_begin_unchecked(catalog, TRANSACTION_WRITE, &ignored);
    bool is_committed =
        transaction_run(&look, "SELECT 1 FROM receipts WHERE slot = $1 AND token = $2",
                        WITH(slot_of(doubted->receipt), as_uuid(doubted->receipt)));
    catalog->driver->rollback(catalog->connection);
    return is_committed ? STATUS_OK
                        : error_prefix(doubted->error, "a commit was not confirmed, and %s",
                                       transaction_ok(&look) ? "there is no sign of it"
                                                             : "could not be looked up");
}

/* Where this fails, so does the commit of the whole. */
static Status end_step(Transaction *step) {
    Error ignored;
    Transaction undoing = {.catalog = step->catalog, .error = &ignored};
    if (!transaction_ok(step)) {
        transaction_run(&undoing, "ROLLBACK TO SAVEPOINT step", NO_PARAMETERS);
    }
    transaction_run(transaction_ok(step) ? step : &undoing, "RELEASE SAVEPOINT step",
                    NO_PARAMETERS);
    return step->status;
}

Status transaction_end(Transaction *transaction) {
    Catalog *catalog = transaction->catalog;
    if (catalog->is_restoring) {
        return end_step(transaction);
    }
    bool is_in_doubt = false;
    if (transaction->is_writing ? passes_fault_point(transaction, "catalog.end", NULL)
                                : transaction_ok(transaction)) {
        transaction->status = catalog->driver->commit(catalog->connection, transaction->error);
        is_in_doubt = transaction->has_receipt && transaction->status == STATUS_UNAVAILABLE;
    }
    if (!transaction_ok(transaction)) {
        catalog->driver->rollback(catalog->connection);
    }
    if (is_in_doubt) {
        transaction->status = look_up(transaction);
    }
    if (transaction->is_writing) {
        passes_fault_point(transaction, "catalog.end.reply", NULL);
    }
    return transaction->status;
}

void transaction_fail(Transaction *transaction, Status status, const char *format, ...) {
    if (!transaction_ok(transaction)) {
        return;
    }
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    transaction->status = error_set(transaction->error, status, "%s", message);
}

int64_t transaction_now_us(Transaction *transaction) {
    Catalog *catalog = transaction->catalog;
    int64_t now_us = 0;
    if (transaction_ok(transaction)) {
        transaction->status =
            catalog->driver->now_us(catalog->connection, &now_us, transaction->error);
    }
    return now_us;
}

Rows transaction_query(Transaction *transaction, const char *sql, Parameters parameters) {
    Catalog *catalog = transaction->catalog;
    Rows rows = {.transaction = transaction};
    if (passes_fault_point(transaction, "catalog.statement", sql)) {
        transaction->status = catalog->driver->run(catalog->connection, sql, parameters,
                                                   &rows.result, transaction->error);
    }
    return rows;
}

bool transaction_run(Transaction *transaction, const char *sql, Parameters parameters) {
    Rows rows = transaction_query(transaction, sql, parameters);
    bool has_row = false;
    while (rows_next(&rows)) {
        has_row = true;
    }
    return has_row;
}

int64_t transaction_integer(Transaction *transaction, const char *sql, Parameters parameters) {
    Rows rows = transaction_query(transaction, sql, parameters);
    if (!rows_next(&rows)) {
        return 0;
    }
    int64_t value = rows_integer(&rows);
    /* SQLite releases no savepoint while a change is unfinished. */
    while (rows_next(&rows)) {
    }
    return value;
}

bool rows_next(Rows *rows) {
    Transaction *transaction = rows->transaction;
    if (!transaction_ok(transaction)) {
        return false;
    }
    Status status = transaction->catalog->driver->next(rows->result, transaction->error);
    if (status != STATUS_END) {
        transaction->status = status;
    }
    rows->column = 0;
    return status == STATUS_OK;
}

int64_t rows_integer(Rows *rows) {
    return rows->transaction->catalog->driver->integer(rows->result, rows->column++);
}

const char *rows_text(Rows *rows) {
    const char *text = rows->transaction->catalog->driver->text(rows->result, rows->column++);
    return text == NULL ? "" : text;
}

Uuid rows_uuid(Rows *rows) {
    Uuid uuid = {0};
    if (!uuid_parse(slice_of_string(rows_text(rows)), &uuid)) {
        transaction_fail(rows->transaction, STATUS_CORRUPT, "the catalog holds a damaged id");
    }
    return uuid;
}
