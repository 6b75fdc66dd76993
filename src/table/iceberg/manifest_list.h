/* A snapshot's manifest list: one manifest for each day, in order. */
#pragma once

#include "table/iceberg/folder.h"

/* An entry's `status`, as stored. */
typedef enum { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED, ENTRY_STATUS_COUNT } EntryStatus;

typedef struct {
    const char *name;
    int64_t day;
    int64_t size_bytes;
    int64_t sequence_number;
    int64_t min_sequence_number;
    int64_t snapshot_id;
    int64_t file_counts[ENTRY_STATUS_COUNT];
    int64_t row_counts[ENTRY_STATUS_COUNT];
} DayManifest;

typedef struct {
    DayManifest *items;
    size_t count;
} ManifestList;

static inline int64_t live_count(const int64_t counts[ENTRY_STATUS_COUNT]) {
    return counts[ENTRY_EXISTING] + counts[ENTRY_ADDED];
}

/* A snapshot's sequence number is the version that wrote it. */
typedef struct {
    int64_t id;
    int64_t parent_id; /* or 0 */
    int64_t sequence_number;
} SnapshotIdentity;

MUST_CHECK Status manifest_list_write(MetadataFolder *folder, SnapshotIdentity snapshot,
                                      ManifestList list, const char **name, Error *error);
MUST_CHECK Status manifest_list_read(MetadataFolder *folder, const char *name, ManifestList *list,
                                     Error *error);
