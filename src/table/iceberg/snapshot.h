/* A snapshot's files: its manifests, its manifest list, its lists of reject files and its state
 * file, which is JSON:
 *
 *   reject_lists  [{number, file}], in order
 *   replaced      the files that its parent used and it does not, to be deleted with that parent
 *   catalog       the TableImage
 */
#pragma once

#include "table/iceberg/day_manifest.h"
#include "table/iceberg/metadata.h"

/* A zeroed one is empty. */
typedef struct {
    json_t *state;
    ManifestList manifests;
} SnapshotFiles;

/* The caller releases `files->state` either way. */
MUST_CHECK Status snapshot_read(MetadataFolder *folder, const json_t *snapshot,
                                SnapshotFiles *files, Error *error);

typedef struct {
    MetadataFolder *folder;
    Catalog *catalog;
    int64_t table_id;
    int64_t version;
    /* Called often enough to renew a lease. */
    Status (*keep_alive)(void *context, Error *error);
    void *context;
} SnapshotJob;

/* Writes the files of a snapshot of the catalog's present revision, and adds it to `metadata`.
 * STATUS_CORRUPT if a file that it needs of the current snapshot is missing or damaged. */
MUST_CHECK Status snapshot_write(const SnapshotJob *job, json_t *metadata, PositionList *positions,
                                 Error *error);
