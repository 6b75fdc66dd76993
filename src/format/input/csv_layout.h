/* Finds a CSV file's delimiter and header from a sample. */
#pragma once

#include "format/input/csv_row.h"
#include "format/input/input.h"

typedef struct {
    CsvDialect dialect;
    bool is_table; /* the delimiter splits the rows; false for a single column */
    bool has_header;
    size_t start_bytes; /* where the header, or else the first row, starts */
    size_t width;       /* the usual number of cells */
} CsvLayout;

CsvLayout csv_layout_guess(Slice sample, const InputOptions *options);
