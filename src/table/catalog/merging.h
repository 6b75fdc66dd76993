/* What merging and expiry ask of the catalog. */
#pragma once

#include "table/catalog/life_cycle.h"

/* The days, in order, that have a live part with only rows before `expiry_us`, or several of which
 * two might fit in `target_bytes` of data. */
MUST_CHECK Status catalog_load_days_to_tend(Catalog *catalog, int64_t table_id, int64_t expiry_us,
                                            int64_t target_bytes, Arena *arena, DayList *days,
                                            Error *error);
