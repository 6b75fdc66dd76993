/* Logs and rejects are both kept as .../<YYYY-MM-DD>/<name>.jsonl. */
#pragma once

#include "table/store/store.h"

typedef struct {
    int64_t day;
    /* By storage's clock, as far as that agrees with the day. */
    int64_t written_us;
    /* Of the path up to the end of ".jsonl". An unfinished upload's path is longer. */
    size_t final_path_size;
} DatedFile;

/* False for an object that is not such a file, `depth` folders below the storage root. */
bool dated_file_parse(const StoreEntry *entry, size_t depth, DatedFile *file);
