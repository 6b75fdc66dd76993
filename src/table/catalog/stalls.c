#include "table/catalog/stalls.h"

#include "table/catalog/transaction.h"

Status catalog_store_stall(Catalog *catalog, int64_t table_id, const char *reason, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(&transaction, "DELETE FROM stalls WHERE table_id = $1",
                    WITH(as_integer(table_id)));
    if (reason != NULL) {
        int64_t lapses_us = transaction_now_us(&transaction) + STALL_LAPSE_US;
        transaction_run(&transaction, "INSERT INTO stalls VALUES ($1, $2, $3)",
                        WITH(as_integer(table_id), as_text(reason), as_integer(lapses_us)));
    }
    return transaction_end(&transaction);
}

Status catalog_load_stall(Catalog *catalog, int64_t table_id, Arena *arena, const char **reason,
                          Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    int64_t now_us = transaction_now_us(&transaction);
    Rows rows = transaction_query(
        &transaction, "SELECT reason FROM stalls WHERE table_id = $1 AND lapses_us > $2",
        WITH(as_integer(table_id), as_integer(now_us)));
    *reason = rows_next(&rows) ? arena_string(arena, rows_text(&rows)) : NULL;
    return transaction_end(&transaction);
}
