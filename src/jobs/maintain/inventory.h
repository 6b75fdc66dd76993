/* What a table's data folder holds, from one listing and without opening a file. Only names that
 * Varve itself would write count; everything else is passed over, and so never touched. */
#pragma once

#include "base/map.h"
#include "table/part/part_check.h"

typedef struct {
    Uuid id;
    int64_t day;
    uint64_t file_bytes[PART_FILE_COUNT]; /* 0 for one that is absent */
    uint64_t size_bytes;                  /* with unfinished files */
    int64_t modified_us;                  /* the latest */
    /* The caller's to set. */
    bool is_known;
    bool is_live;
} PartFolder;

/* A zeroed Inventory is empty. */
typedef struct {
    Arena arena;
    Map folders;        /* of PartFolder */
    StoreEntry *strays; /* the unfinished files of killed writes, and empty folders of days */
    size_t stray_count;
    size_t stray_capacity;
} Inventory;

MUST_CHECK Status inventory_take(Store *store, const Table *table, Inventory *inventory,
                                 Error *error);
void inventory_free(Inventory *inventory);
/* NULL if storage has nothing of that part. */
PartFolder *inventory_find(const Inventory *inventory, int64_t day, Uuid id);
/* Whether the folder has the three files, each of the size that the catalog gives. */
bool part_folder_fits(const PartFolder *folder, const Part *part);

/* A Deleter of parts' files, the manifests first. It leaves whatever else is in their folders. */
MUST_CHECK Status part_folders_delete(Store *store, const char *const *paths, size_t count,
                                      bool *is_deleted, Error *error);

/* These match the start of `*path`, and step past what they matched. */
bool path_take_day(const char **path, int64_t *day);
/* A slash and a uuid. */
bool path_take_uuid(const char **path, Uuid *id);
