/* Offsets that a topic has lost after a table read them, and so uses again, and the leader epochs
 * by which a worker can tell. Neither is published, so a rebuilt catalog starts without them. */
#pragma once

#include "table/catalog/catalog.h"

enum { NO_EPOCH = -1 };

typedef struct {
    Uuid incarnation;
    int32_t partition;
    int64_t first_offset;
    int64_t next_offset;
} Reuse;

typedef struct {
    const Reuse *items;
    size_t count;
} ReuseList;

/* For each partition the highest epoch that has been read, or NO_EPOCH. */
MUST_CHECK Status catalog_load_epochs(Catalog *catalog, int64_t table_id, Uuid incarnation,
                                      int32_t partition_count, int32_t *epochs, Error *error);
/* An epoch only rises, or is forgotten with NO_EPOCH. */
MUST_CHECK Status catalog_store_epoch(Catalog *catalog, int64_t table_id, Uuid incarnation,
                                      int32_t partition, int32_t epoch, Error *error);

/* Two that begin at the same offset become one. */
MUST_CHECK Status catalog_add_reuse(Catalog *catalog, int64_t table_id, Reuse reuse, Error *error);
MUST_CHECK Status catalog_load_reuses(Catalog *catalog, int64_t table_id, Arena *arena,
                                      ReuseList *reuses, Error *error);
/* A sentence for users, which leaves the partition to the caller. */
const char *reuse_text(const Reuse *reuse, Arena *arena);
