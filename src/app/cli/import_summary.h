/* What an import added to a table. */
#pragma once

#include "app/cli/command.h"

/* A table's totals at one moment. */
typedef struct {
    int64_t records; /* rows and rejects */
    RescueCountList rescues;
} TableCounts;

typedef struct {
    int64_t rows; /* these two are of the files alone */
    int64_t rejects;
    TableCounts before;
    TableCounts after;
} ImportSummary;

MUST_CHECK Status table_counts_load(Catalog *catalog, const Table *table, Arena *arena,
                                    TableCounts *counts, Error *error);
/* STATUS_INVALID if the files gave nothing but rejects. */
MUST_CHECK Status import_summary_print(const Invocation *call, const char *table,
                                       const ImportSummary *summary, Error *error);
