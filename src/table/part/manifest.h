/* manifest.json: lets a part describe itself without the catalog. docs/storage-formats.md lists its
 * members. */
#pragma once

#include "format/columns/schema.h"
#include "table/catalog/entries.h"
#include "table/store/store.h"

enum { MANIFEST_FORMAT_VERSION = 1 };

void manifest_format(Buffer *out, const Table *table, const Schema *schema, const Part *part);
/* Writes the manifest of a part whose other two files are in place, and sets `part->manifest`. */
MUST_CHECK Status manifest_write(Store *store, const Table *table, const Schema *schema, Part *part,
                                 Error *error);
/* The table that the manifest in the folder `path` names. STATUS_CORRUPT if it is damaged, and
 * STATUS_UNSUPPORTED if a newer Varve wrote it. */
MUST_CHECK Status manifest_read_owner(Store *store, const char *path, Uuid *table_uuid,
                                      Error *error);
/* Sets the sources of the part at `part->path` from its manifest. It fails likewise. */
MUST_CHECK Status manifest_read_sources(Store *store, Arena *arena, Part *part, Error *error);
