/* A table's metadata/ folder, and the names in it. N is the version that wrote a file.
 *
 *   version-hint.text           the current N
 *   vN.metadata.json            its checksum is in the catalog
 *   N-<what>-<xxh3>.avro|json   any other file, with its checksum in its name
 */
#pragma once

#include <jansson.h>

#include "table/catalog/entries.h"
#include "table/store/store.h"

#define VERSION_HINT_NAME "version-hint.text"

/* What its functions return is in `arena`, which the owner frees. */
typedef struct {
    Store *store;
    Arena arena;
    const char *path;     /* of metadata/, within the store */
    const char *location; /* of the table, as other programs know it */
} MetadataFolder;

MetadataFolder folder_of(Store *store, const char *project, const char *table);
const char *folder_path(MetadataFolder *folder, const char *name);
const char *folder_locate(MetadataFolder *folder, const char *name);
const char *folder_version_name(MetadataFolder *folder, int64_t version);
/* The last name of a path or location; "" for NULL. */
const char *folder_name_in(const char *path);

/* The version that wrote the file, finished or not, or 0 if no version did. */
int64_t name_version(const char *name);
bool name_has_checksum_of(const char *name, Slice bytes);

/* Replaces the contents of `bytes`, unchecked. */
MUST_CHECK Status folder_read(MetadataFolder *folder, const char *name, Buffer *bytes,
                              Error *error);
/* Gives the file its `name`. */
MUST_CHECK Status folder_put(MetadataFolder *folder, int64_t version, const char *what,
                             const char *extension, Slice bytes, const char **name, Error *error);
/* A file of folder_put's. STATUS_CORRUPT if it is missing or damaged. */
MUST_CHECK Status folder_get(MetadataFolder *folder, const char *name, Buffer *bytes, Error *error);
/* The same. The caller releases `json`, which is NULL after a failure. */
MUST_CHECK Status folder_get_json(MetadataFolder *folder, const char *name, json_t **json,
                                  Error *error);
/* Sets the error, "<file> is <state>", and returns STATUS_CORRUPT. */
Status folder_blame(MetadataFolder *folder, const char *name, const char *state, Error *error);

typedef struct {
    int64_t of_metadata; /* the highest N of a vN.metadata.json, or 0 */
    int64_t of_any_file;
} NewestVersions;

MUST_CHECK Status folder_find_newest(MetadataFolder *folder, NewestVersions *newest, Error *error);
