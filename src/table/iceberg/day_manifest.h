/* The manifest of one day's parts. Beside Iceberg's entries, its header has the same parts' rows
 * of the catalog, under "varve.parts". */
#pragma once

#include "table/catalog/images.h"
#include "table/iceberg/manifest_list.h"

/* Over all manifests of a snapshot, by status; nothing is counted for ENTRY_EXISTING. */
typedef struct {
    int64_t files[ENTRY_STATUS_COUNT];
    int64_t rows[ENTRY_STATUS_COUNT];
    int64_t bytes[ENTRY_STATUS_COUNT];
} FileChanges;

typedef struct {
    MetadataFolder *folder;
    SnapshotIdentity snapshot;
    const Schema *schema;
    const char *schema_json;
    const char *schema_id;
    const char *partition_json;
    /* Called before each part's footer is read. */
    Status (*keep_alive)(void *context, Error *error);
    void *context;
    FileChanges changes;
} ManifestWriter;

/* Replaces `manifest`, which has a `day`, and a `name` if the parent snapshot has that day. */
MUST_CHECK Status day_manifest_write(ManifestWriter *writer, DayImage image, DayManifest *manifest,
                                     Error *error);
/* The DayImage's `json`. It borrows from `bytes`. */
MUST_CHECK Status day_manifest_read_parts(MetadataFolder *folder, const char *name, Buffer *bytes,
                                          Slice *json, Error *error);
