/* A CSV file's columns: their names, and their types as a sample shows them. */
#pragma once

#include "base/arena.h"
#include "format/input/csv_layout.h"
#include "format/input/csv_row.h"
#include "format/input/csv_value.h"
#include "format/input/spelling.h"
#include "format/input/window.h"

typedef struct {
    Slice heading; /* as in the file */
    Slice name;    /* never empty, and unique in any letter case */
    Slice key;     /* "name":, with room after it to be read in whole vectors */
    bool is_text;
    bool is_number; /* because the caller says so */
    bool has_missing_markers;
    NumberStyle style;
} CsvColumn;

typedef struct {
    Arena arena;
    CsvColumn *items;
    size_t count;
    size_t required; /* up to the last heading; later columns are left out where they are empty */
    bool is_padded;  /* the header has spaces around its delimiters, so text is trimmed too */
    bool fills_short_rows;
} CsvColumns;

/* Takes the header off the window, and types the columns by the rows in view. */
MUST_CHECK Status csv_columns_read(CsvColumns *columns, Window *window, const CsvLayout *layout,
                                   Spelling *spelling, Error *error);
/* Whether `row` has a number of cells that can be made a record. */
bool csv_columns_fit(const CsvColumns *columns, const CsvRow *row);
/* Files that were joined repeat their header. */
bool csv_columns_is_header(const CsvColumns *columns, const CsvRow *row);
