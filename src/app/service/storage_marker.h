/* <storage>/_varve.json marks the root as one catalog's, so that no other catalog writes there or
 * takes its files for orphans:
 *   {"version": 1, "catalog": "<uuid>"}
 * It is written create-only before any table's file. It holds no path, so a root can be moved. */
#pragma once

#include "table/catalog/catalog.h"
#include "table/store/store.h"

/* Marks an unmarked root. STATUS_USAGE for another catalog's root, and for an unmarked one that
 * lacks the parts which the catalog lists. */
MUST_CHECK Status storage_marker_ensure(Store *store, Catalog *catalog, Error *error);
/* Writes nothing: STATUS_NOT_FOUND for an unmarked root. */
MUST_CHECK Status storage_marker_check(Store *store, const Catalog *catalog, Error *error);
/* Refuses what storage_marker_ensure does, and writes nothing. */
MUST_CHECK Status storage_marker_inspect(Store *store, Catalog *catalog, Error *error);
/* The catalog that the root belongs to, or STATUS_NOT_FOUND. */
MUST_CHECK Status storage_marker_read(Store *store, Uuid *owner, Error *error);

/* As storage_marker_ensure, for <data_dir>/log-catalog.json, which names the catalog whose tables
 * hold the embedded log. Any other would not know of them. */
MUST_CHECK Status storage_marker_ensure_for_log(const char *data_dir, const Catalog *catalog,
                                                Error *error);
