/* Which rows of a part may satisfy a query's conditions: first by its keys, then by the statistics
 * of its columns and their pages. */
#pragma once

#include "jobs/query/condition.h"
#include "jobs/query/table_source.h"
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
MUST_CHECK Status pruning_find_rows(const TableSource *source, ConditionList conditions,
                                    const Part *part, PartReader *reader, RowRanges *ranges,
                                    Error *error);
/* The part's index, checked to have the source's attributes. The caller frees it either way. */
MUST_CHECK Status pruning_read_index(const TableSource *source, const Part *part,
                                     PartReader *reader, Batch *index, Error *error);
/* Whether every row that pruning_find_rows gives for this part meets the conditions. */
bool pruning_is_exact(const TableSource *source, ConditionList conditions, const Part *part);
