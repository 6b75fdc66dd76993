/* Tables back into a catalog, from their newest published metadata. */
#pragma once

#include "table/catalog/catalog.h"
#include "table/store/store.h"

/* Restores every table in the storage into a new catalog that no one else has open, which after a
 * failure is of no use. Parts that only earlier snapshots list come back as retired. The storage
 * is only read. */
MUST_CHECK Status iceberg_restore_tables(Store *store, Catalog *catalog, Error *error);
