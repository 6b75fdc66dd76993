/* Which rows of a part may satisfy a query's conditions: first by its keys, then by the statistics
 * of its columns and their pages. */
#pragma once

#include "jobs/query/condition.h"
#include "jobs/query/table_source.h"
#include "table/part/key_scan.h"
#include "table/part/part_reader.h"

/* Ascending, and neither empty nor touching. Zeroed, it is ready; free `items`. */
typedef struct {
    RowRange *items;
    size_t count;
    size_t capacity;
} RowRanges;

/* From the catalog's entry alone. */
bool pruning_part_may_match(const TableSource *source, ConditionList conditions, const Part *part);
/* Whether finding its rows begins with its index. */
bool pruning_uses_keys(const TableSource *source, ConditionList conditions, const Part *part);
/* Replaces what `ranges` holds. */
MUST_CHECK Status pruning_find_rows(TableSource *source, ConditionList conditions, const Part *part,
                                    PartReader *reader, RowRanges *ranges, Error *error);
/* As key_scan_begin, and checks that the index has the source's attributes. */
MUST_CHECK Status pruning_begin_keys(TableSource *source, const Part *part, KeyWindows windows,
                                     Batch *keys, KeyScan **scan, Error *error);
/* Whether every row that pruning_find_rows gives for this part meets the conditions. */
bool pruning_is_exact(const TableSource *source, ConditionList conditions, const Part *part);
