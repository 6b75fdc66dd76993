/* What an import added to a table. It goes by the catalog, not by one run of the archiver, because
 * a server may be archiving the same topic. */
#pragma once

#include "app/cli/command.h"

typedef struct {
    int64_t rows;
    int64_t rejects;
    RescueCountList rescues;
} TableCounts;

MUST_CHECK Status table_counts_load(Catalog *catalog, const Table *table, Arena *arena,
                                    TableCounts *counts, Error *error);
/* Prints what `after` has more than `before`. STATUS_INVALID if that is nothing but rejects. */
MUST_CHECK Status import_summary_print(const Invocation *call, const char *table,
                                       const TableCounts *before, const TableCounts *after,
                                       Error *error);
