#include "table/catalog/repartitions.h"

#include "table/catalog/steps.h"

Status catalog_list_repartitions(Catalog *catalog, Arena *arena, RepartitionList *list,
                                 Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT topic, incarnation, old_partitions, new_partitions, old_limit_bytes, "
        "new_limit_bytes, total_bytes, started_us, waits_for FROM repartitions ORDER BY topic",
        NO_PARAMETERS);
    Repartition *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        Repartition *item = &items[count++];
        item->topic = arena_string(arena, rows_text(&rows));
        item->incarnation = rows_uuid(&rows);
        item->old_partitions = (int32_t)rows_integer(&rows);
        item->new_partitions = (int32_t)rows_integer(&rows);
        item->old_limit_bytes = rows_integer(&rows);
        item->new_limit_bytes = rows_integer(&rows);
        item->total_bytes = rows_integer(&rows);
        item->started_us = rows_integer(&rows);
        item->waits_for = arena_string(arena, rows_text(&rows));
    }
    *list = (RepartitionList){items, count};
    return transaction_end(&transaction);
}

Status catalog_find_repartition(Catalog *catalog, const char *topic, Arena *arena,
                                const Repartition **found, Error *error) {
    RepartitionList list;
    Status status = catalog_list_repartitions(catalog, arena, &list, error);
    *found = NULL;
    for (size_t i = 0; status == STATUS_OK && i < list.count; i++) {
        if (strcmp(list.items[i].topic, topic) == 0) {
            *found = &list.items[i];
        }
    }
    return status;
}

static void remove_row(Transaction *transaction, const Lease *lease, const char *topic) {
    lease_require(transaction, lease);
    transaction_run(transaction, "DELETE FROM repartitions WHERE topic = $1", WITH(as_text(topic)));
}

Status catalog_store_repartition(Catalog *catalog, const Lease *lease,
                                 const Repartition *repartition, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    remove_row(&transaction, lease, repartition->topic);
    transaction_run(
        &transaction, "INSERT INTO repartitions VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        WITH(as_text(repartition->topic), as_uuid(repartition->incarnation),
             as_integer(repartition->old_partitions), as_integer(repartition->new_partitions),
             as_integer(repartition->old_limit_bytes), as_integer(repartition->new_limit_bytes),
             as_integer(repartition->total_bytes), as_integer(repartition->started_us),
             as_text(repartition->waits_for)));
    return transaction_end(&transaction);
}

Status catalog_remove_repartition(Catalog *catalog, const Lease *lease, const char *topic,
                                  Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    remove_row(&transaction, lease, topic);
    return transaction_end(&transaction);
}
