#include "table/catalog/transaction.h"

#include <stdarg.h>
#include <stdio.h>

Transaction transaction_begin(Catalog *catalog, TransactionMode mode, Error *error) {
    return (Transaction){catalog, error, catalog->driver->begin(catalog->connection, mode, error)};
}

Status transaction_end(Transaction *transaction) {
    Catalog *catalog = transaction->catalog;
    if (transaction_ok(transaction)) {
        transaction->status = catalog->driver->commit(catalog->connection, transaction->error);
    }
    if (!transaction_ok(transaction)) {
        catalog->driver->rollback(catalog->connection);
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
    if (transaction_ok(transaction)) {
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
    return rows_next(&rows) ? rows_integer(&rows) : 0;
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
