/* What keeps a table's archiver from going on, for other processes to report. A note lapses unless
 * it is renewed, since its writer may have been killed. */
#pragma once

#include "table/catalog/catalog.h"

#define STALL_LAPSE_US (3 * US_PER_MINUTE)

/* Replaces or renews the table's note. A NULL `reason` removes it. */
MUST_CHECK Status catalog_store_stall(Catalog *catalog, int64_t table_id, const char *reason,
                                      Error *error);
/* Gives NULL if there is no note. */
MUST_CHECK Status catalog_load_stall(Catalog *catalog, int64_t table_id, Arena *arena,
                                     const char **reason, Error *error);
