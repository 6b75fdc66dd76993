#include "table/catalog/imports.h"

#include "table/catalog/steps.h"

Status catalog_find_import(Catalog *catalog, int64_t table_id, const char *content_hash,
                           ImportRecord *import, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction,
                                  "SELECT incarnation, partition_id, timestamp_ms, records_done, "
                                  "next_offset, finished, first_offset, reading_hash FROM "
                                  "imports WHERE table_id = $1 AND content_hash = $2",
                                  WITH(as_integer(table_id), as_text(content_hash)));
    if (rows_next(&rows)) {
        *import = (ImportRecord){
            .table_id = table_id, .content_hash = content_hash, .incarnation = rows_uuid(&rows)};
        import->partition = (int32_t)rows_integer(&rows);
        import->timestamp_ms = rows_integer(&rows);
        import->records_done = rows_integer(&rows);
        import->next_offset = rows_integer(&rows);
        import->finished = rows_integer(&rows) != 0;
        import->first_offset = rows_integer(&rows);
        import->reading_hash = rows_integer(&rows);
    } else {
        transaction_fail(&transaction, STATUS_NOT_FOUND, "this content has not been imported");
    }
    return transaction_end(&transaction);
}

Status catalog_begin_import(Catalog *catalog, ImportRecord *import, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    Parameter table_id = as_integer(import->table_id);
    Parameter content_hash = as_text(import->content_hash);
    /* Timestamps only rise, even if the clock steps back, so a replaced one never comes back. */
    int64_t now_ms = transaction_now_us(&transaction) / US_PER_MS;
    int64_t last_ms = transaction_integer(
        &transaction, "SELECT coalesce(max(timestamp_ms), 0) FROM imports WHERE table_id = $1",
        WITH(table_id));
    int64_t timestamp_ms = MAX_OF(now_ms, last_ms + 1);
    transaction_run(&transaction, "DELETE FROM imports WHERE table_id = $1 AND content_hash = $2",
                    WITH(table_id, content_hash));
    transaction_run(&transaction,
                    "INSERT INTO imports VALUES ($1, $2, $3, $4, $5, 0, $6, 0, $7, $6)",
                    WITH(table_id, content_hash, as_uuid(import->incarnation),
                         as_integer(import->partition), as_integer(timestamp_ms),
                         as_integer(import->next_offset), as_integer(import->reading_hash)));
    if (transaction_end(&transaction) == STATUS_OK) {
        import->timestamp_ms = timestamp_ms;
        import->records_done = 0;
        import->first_offset = import->next_offset;
        import->finished = false;
    }
    return transaction.status;
}

static Status store_progress(Catalog *catalog, const ImportRecord *import, bool finished,
                             Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    if (!transaction_run(&transaction,
                         "UPDATE imports SET records_done = $3, next_offset = $4, finished = $5 "
                         "WHERE table_id = $1 AND timestamp_ms = $2 AND finished = 0 RETURNING 1",
                         WITH(as_integer(import->table_id), as_integer(import->timestamp_ms),
                              as_integer(import->records_done), as_integer(import->next_offset),
                              as_integer(finished)))) {
        transaction_fail(&transaction, STATUS_CONFLICT,
                         "another process has taken over the import of this content");
    }
    /* So that it is published, and a rebuilt catalog does not take the file for a new one. */
    if (finished) {
        revision_raise(&transaction, import->table_id);
    }
    return transaction_end(&transaction);
}

Status catalog_checkpoint_import(Catalog *catalog, const ImportRecord *import, Error *error) {
    return store_progress(catalog, import, false, error);
}

Status catalog_finish_import(Catalog *catalog, ImportRecord *import, Error *error) {
    Status status = store_progress(catalog, import, true, error);
    import->finished = import->finished || status == STATUS_OK;
    return status;
}
