#include "table/catalog/publications.h"

#include "table/catalog/steps.h"

Status catalog_load_publication(Catalog *catalog, int64_t table_id, Publication *publication,
                                Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    *publication = (Publication){.table_revision = revision_current(&transaction, table_id)};
    Rows rows =
        transaction_query(&transaction,
                          "SELECT claimed_version, version, checksum, revision, oldest_revision "
                          "FROM publications WHERE table_id = $1",
                          WITH(as_integer(table_id)));
    if (rows_next(&rows)) {
        publication->claimed_version = rows_integer(&rows);
        publication->version = rows_integer(&rows);
        publication->checksum = (uint64_t)rows_integer(&rows);
        publication->revision = rows_integer(&rows);
        publication->oldest_revision = rows_integer(&rows);
    }
    return transaction_end(&transaction);
}

Status catalog_claim_version(Catalog *catalog, int64_t table_id, const Lease *lease,
                             int64_t *version, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    revision_current(&transaction, table_id);
    lease_require(&transaction, lease);
    *version = transaction_integer(
        &transaction,
        "INSERT INTO publications VALUES ($1, 1, 0, 0, 0, 0, 0) ON CONFLICT (table_id) DO UPDATE "
        "SET claimed_version = publications.claimed_version + 1 RETURNING claimed_version",
        WITH(as_integer(table_id)));
    return transaction_end(&transaction);
}

void publication_store(Transaction *transaction, int64_t table_id, const Publication *publication,
                       PositionList positions) {
    transaction_run(
        transaction,
        "INSERT INTO publications VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT (table_id) DO "
        "UPDATE SET version = $3, checksum = $4, revision = $5, oldest_revision = $6",
        WITH(as_integer(table_id), as_integer(publication->claimed_version),
             as_integer(publication->version), as_unsigned(publication->checksum),
             as_integer(publication->revision), as_integer(publication->oldest_revision)));
    for (size_t i = 0; i < positions.count; i++) {
        const Position *position = &positions.items[i];
        transaction_run(
            transaction,
            "INSERT INTO published_offsets VALUES ($1, $2, $3, $4) ON CONFLICT (table_id, "
            "incarnation, partition_id) DO UPDATE SET next_offset = $4",
            WITH(as_integer(table_id), as_uuid(position->incarnation),
                 as_integer(position->partition), as_integer(position->next_offset)));
    }
}

Status catalog_record_publication(Catalog *catalog, int64_t table_id, const Lease *lease,
                                  const Publication *publication, PositionList positions,
                                  Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    revision_current(&transaction, table_id);
    lease_require(&transaction, lease);
    publication_store(&transaction, table_id, publication, positions);
    return transaction_end(&transaction);
}

void publication_note_changed_rejects(Transaction *transaction, int64_t table_id) {
    transaction_run(
        transaction, "UPDATE publications SET rejects_changed_in = $2 WHERE table_id = $1",
        WITH(as_integer(table_id), as_integer(revision_current(transaction, table_id))));
}

Status catalog_load_published_positions(Catalog *catalog, int64_t table_id, Uuid incarnation,
                                        int32_t partition_count, int64_t *offsets, Error *error) {
    memset(offsets, 0, (size_t)partition_count * sizeof *offsets);
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(
        &transaction,
        "SELECT partition_id, next_offset FROM published_offsets WHERE table_id = $1 AND "
        "incarnation = $2 AND partition_id >= 0 AND partition_id < $3",
        WITH(as_integer(table_id), as_uuid(incarnation), as_integer(partition_count)));
    while (rows_next(&rows)) {
        int64_t partition = rows_integer(&rows);
        offsets[partition] = rows_integer(&rows);
    }
    return transaction_end(&transaction);
}
