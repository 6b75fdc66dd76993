#include "table/catalog/reuses.h"

#include <inttypes.h>

#include "table/catalog/transaction.h"

Status catalog_load_epochs(Catalog *catalog, int64_t table_id, Uuid incarnation,
                           int32_t partition_count, int32_t *epochs, Error *error) {
    for (int32_t p = 0; p < partition_count; p++) {
        epochs[p] = NO_EPOCH;
    }
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT partition_id, epoch FROM epochs WHERE table_id = $1 AND incarnation = $2 AND "
        "partition_id >= 0 AND partition_id < $3",
        WITH(as_integer(table_id), as_uuid(incarnation), as_integer(partition_count)));
    while (rows_next(&rows)) {
        int64_t partition = rows_integer(&rows);
        epochs[partition] = (int32_t)rows_integer(&rows);
    }
    return transaction_end(&transaction);
}

Status catalog_store_epoch(Catalog *catalog, int64_t table_id, Uuid incarnation, int32_t partition,
                           int32_t epoch, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(
        &transaction,
        "INSERT INTO epochs SELECT id, $2, $3, $4 FROM tables WHERE id = $1 "
        "ON CONFLICT (table_id, incarnation, partition_id) DO UPDATE SET epoch = $4 "
        "WHERE $4 < 0 OR $4 > epochs.epoch",
        WITH(as_integer(table_id), as_uuid(incarnation), as_integer(partition), as_integer(epoch)));
    return transaction_end(&transaction);
}

Status catalog_add_reuse(Catalog *catalog, int64_t table_id, Reuse reuse, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(&transaction,
                    "INSERT INTO reuses SELECT id, $2, $3, $4, $5 FROM tables WHERE id = $1 "
                    "ON CONFLICT (table_id, incarnation, partition_id, first_offset) "
                    "DO UPDATE SET next_offset = $5 WHERE $5 > reuses.next_offset",
                    WITH(as_integer(table_id), as_uuid(reuse.incarnation),
                         as_integer(reuse.partition), as_integer(reuse.first_offset),
                         as_integer(reuse.next_offset)));
    return transaction_end(&transaction);
}

Status catalog_load_reuses(Catalog *catalog, int64_t table_id, Arena *arena, ReuseList *reuses,
                           Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows =
        transaction_query(&transaction,
                          "SELECT incarnation, partition_id, first_offset, next_offset FROM reuses "
                          "WHERE table_id = $1 ORDER BY incarnation, partition_id, first_offset",
                          WITH(as_integer(table_id)));
    Reuse *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        Reuse *reuse = &items[count++];
        reuse->incarnation = rows_uuid(&rows);
        reuse->partition = (int32_t)rows_integer(&rows);
        reuse->first_offset = rows_integer(&rows);
        reuse->next_offset = rows_integer(&rows);
    }
    *reuses = (ReuseList){items, count};
    return transaction_end(&transaction);
}

const char *reuse_text(const Reuse *reuse, Arena *arena) {
    return arena_format(arena,
                        "the topic lost offsets %" PRId64 " to %" PRId64
                        " after they were read; the records that take their place are not archived",
                        reuse->first_offset, reuse->next_offset - 1);
}
