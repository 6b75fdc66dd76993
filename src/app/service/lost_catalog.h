/* A lost catalog is noticed before anything goes on without it, and is made again from storage.
 * Only the catalog knows which tables hold a topic, so no log is opened without it. */
#pragma once

#include "config/settings.h"
#include "table/catalog/catalog.h"

/* For a catalog that is not there: STATUS_USAGE if the data directory or the storage shows that
 * there was one, and the storage's error if it cannot say. */
MUST_CHECK Status lost_catalog_check_absent(const Settings *settings, Error *error);
/* Opens the catalog, or creates it if that check allows. */
MUST_CHECK Status lost_catalog_open(const Settings *settings, Catalog **catalog, Error *error);
/* STATUS_USAGE if `catalog` has no tables and the storage is another's. */
MUST_CHECK Status lost_catalog_check_empty(const Settings *settings, Catalog *catalog,
                                           Error *error);
/* STATUS_USAGE if the catalog is an old copy, by the storage of the tables on `topic` (NULL: any).
 * The log may then be one too, and give new records offsets that those tables have archived.
 * Storage that cannot be read passes. */
MUST_CHECK Status lost_catalog_check_current(const Settings *settings, Catalog *catalog,
                                             const char *topic, Error *error);

/* The catalog appears whole or not at all: a file is built beside its place and then renamed.
 * STATUS_EXISTS if there is one that has tables or cannot be read, STATUS_CONFLICT while a command
 * runs on the data directory, and STATUS_NOT_FOUND, unless `allows_empty`, for storage with no sign
 * of Varve. Fault point: rebuild.built, before the commit. */
MUST_CHECK Status lost_catalog_rebuild(const Settings *settings, bool allows_empty, Error *error);
