/* Publishes the catalog's state of a table as Iceberg v2, in <project>/<table>/metadata/.
 *
 * One attempt, under the table's publishing lease:
 *   1. claims a version N in the catalog, which no other attempt will have       publish.claimed
 *   2. writes the touched days' manifests, the manifest list and the state file  publish.files
 *   3. writes vN.metadata.json, create-only                                      publish.metadata
 *   4. records N in the catalog, unless a later version has been claimed         publish.recorded
 *   5. replaces version-hint.text                                                publish.hint
 *   6. deletes the files that only expired snapshots used
 * On the right is the fault point after each step. Every file is durable before one that names it.
 * An attempt that stops or stalls before step 4 leaves only files that no later version names.
 *
 * Only the id, uuid, project and name of `table` are used, so it may be an old copy. */
#pragma once

#include "table/catalog/catalog.h"
#include "table/store/store.h"

/* The lease is named ICEBERG_LEASE "/<table uuid>". */
#define ICEBERG_LEASE "publish"

/* Brings storage up to the catalog's revision, and expires snapshots by the table's `snapshots:`.
 * Writes nothing if there is nothing to do. Waits its turn while another publishes the table.
 * STATUS_USAGE, changing nothing, where iceberg_check_storage would refuse. */
MUST_CHECK Status iceberg_publish(Store *store, Catalog *catalog, const Table *table, Error *error);
/* The same, but first reads every file of the current snapshot, and publishes afresh if one is
 * missing or damaged. Its cost grows with the table, so it is for a start, a timer or a vacuum. */
MUST_CHECK Status iceberg_mend(Store *store, Catalog *catalog, const Table *table, Error *error);

/* The rest changes nothing. */

/* No kept snapshot, nor one being written, is of a revision before this one. So none lists a part
 * that was removed at this revision or earlier. 0 while nothing is published. */
MUST_CHECK Status iceberg_oldest_revision(Catalog *catalog, const Table *table, int64_t *revision,
                                          Error *error);

/* What that would be after iceberg_mend, and before it one more commit if `commits_first`. Goes by
 * the `snapshots:` of `table`. */
MUST_CHECK Status iceberg_forecast_oldest_revision(Store *store, Catalog *catalog,
                                                   const Table *table, bool commits_first,
                                                   int64_t *revision, Error *error);

/* STATUS_USAGE, with the reason, if the metadata in the table's folder is another table's or newer
 * than the catalog. Metadata that is absent or damaged passes. */
MUST_CHECK Status iceberg_check_storage(Store *store, Catalog *catalog, const Table *table,
                                        Error *error);
/* As that, but another table's metadata passes too. */
MUST_CHECK Status iceberg_check_not_newer(Store *store, Catalog *catalog, const Table *table,
                                          Error *error);

/* Visits the files under metadata/ that Varve wrote, and that no kept snapshot uses nor any later
 * one will. The caller may delete them, from the visitor too, with no lease. It visits none while
 * the published metadata cannot be read. */
MUST_CHECK Status iceberg_list_unreferenced(Store *store, Catalog *catalog, const Table *table,
                                            StoreVisitor visit, void *context, Error *error);

/* Reads every file of the current snapshot, and holds it against its checksum and the catalog.
 * STATUS_CORRUPT, naming the file, for what iceberg_mend would put right. It is no fault for the
 * snapshot to be behind the catalog, or for nothing to be published yet. */
MUST_CHECK Status iceberg_verify(Store *store, Catalog *catalog, const Table *table, Error *error);

typedef struct {
    const char *location; /* as other programs know it */
    Slice json;           /* the whole file, checked */
} IcebergMetadata;

/* The current metadata file. STATUS_UNAVAILABLE while there is none, or it is missing, damaged or
 * written for another location: iceberg_publish puts each of these right. */
MUST_CHECK Status iceberg_load_metadata(Store *store, Catalog *catalog, const Table *table,
                                        Arena *arena, IcebergMetadata *metadata, Error *error);
