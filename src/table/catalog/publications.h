/* What has been published of each table. Versions number a table's Iceberg metadata files. */
#pragma once

#include "table/catalog/leases.h"

typedef struct {
    int64_t claimed_version; /* the highest that any attempt has had */
    int64_t version;         /* the current one; 0 while nothing is published */
    uint64_t checksum;       /* of its file */
    int64_t revision;        /* of its current snapshot */
    int64_t oldest_revision; /* of its oldest */
    int64_t table_revision;  /* the catalog's own */
} Publication;

/* STATUS_NOT_FOUND if the table has been dropped. */
MUST_CHECK Status catalog_load_publication(Catalog *catalog, int64_t table_id,
                                           Publication *publication, Error *error);
/* Gives a version that no other attempt has had. STATUS_CONFLICT if the lease is lost. */
MUST_CHECK Status catalog_claim_version(Catalog *catalog, int64_t table_id, const Lease *lease,
                                        int64_t *version, Error *error);

/* Where a partition's ledger ends. */
typedef struct {
    Uuid incarnation;
    int32_t partition;
    int64_t next_offset;
} Position;

typedef struct {
    const Position *items;
    size_t count;
} PositionList;

/* Stores `version`, `checksum`, both revisions and the positions. STATUS_CONFLICT, changing
 * nothing, if the lease is lost. */
MUST_CHECK Status catalog_record_publication(Catalog *catalog, int64_t table_id, const Lease *lease,
                                             const Publication *publication, PositionList positions,
                                             Error *error);
/* As catalog_load_positions, for what has been published. */
MUST_CHECK Status catalog_load_published_positions(Catalog *catalog, int64_t table_id,
                                                   Uuid incarnation, int32_t partition_count,
                                                   int64_t *offsets, Error *error);
