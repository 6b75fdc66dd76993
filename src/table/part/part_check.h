/* Holds a part's files against what the catalog says of them. */
#pragma once

#include "table/catalog/entries.h"
#include "table/store/store.h"

/* In the order they are written. */
typedef enum { PART_FILE_DATA, PART_FILE_INDEX, PART_FILE_MANIFEST, PART_FILE_COUNT } PartFile;
extern const char *const part_file_names[PART_FILE_COUNT];

FileFacts part_file_facts(const Part *part, PartFile file);

typedef enum { FILE_SOUND, FILE_ABSENT, FILE_WRONG_SIZE, FILE_WRONG_CHECKSUM } FileCondition;

/* Reads the whole file. A file that cannot be read is an error, and never absent. */
MUST_CHECK Status file_examine(Store *store, const char *path, FileFacts facts,
                               FileCondition *condition, Error *error);
/* Likewise, for a file that is open. */
MUST_CHECK Status object_examine(StoreObject *object, FileFacts facts, FileCondition *condition,
                                 Error *error);
/* "is absent" and the like. */
const char *file_condition_text(FileCondition condition);

typedef struct {
    FileCondition files[PART_FILE_COUNT];
} PartCondition;

MUST_CHECK Status part_examine(Store *store, const Part *part, PartCondition *condition,
                               Error *error);
size_t part_condition_count(PartCondition condition, FileCondition wanted);
/* "index.parquet is absent, manifest.json has the wrong size" */
const char *part_condition_text(PartCondition condition, Arena *arena);
