/* How many keys a table's index makes, and which coarser index would make fewer. Both functions
 * set the table's key_source, keys_per_window, rows_per_key and coarser. */
#pragma once

#include "jobs/plan/plan.h"
#include "table/catalog/life_cycle.h"

/* From rows_per_day, as if all positions lay in one city and every other attribute had one value.
 */
void key_census_expect(TablePlan *table);
/* From the index files of the newest of `parts`, which come oldest first and have `index`. */
MUST_CHECK Status key_census_measure(TablePlan *table, const TableIndex *index, Store *store,
                                     PartRecordList parts, Error *error);
