/* CSV rows as JSON objects. */
#pragma once

#include "format/input/csv_columns.h"

typedef struct {
    Window *window;
    CsvDialect dialect;
    bool has_doubted_quotes;
    CsvColumns columns;
    CsvRow row;
    Buffer json;
    Buffer scratch;
} CsvReader;

/* Close it either way. */
MUST_CHECK Status csv_reader_open(CsvReader *reader, Window *window, const CsvLayout *layout,
                                  Spelling *spelling, Error *error);
/* False at the window's end. */
bool csv_reader_next(CsvReader *reader, InputRecord *record);
/* Appends the cell's value to `reader->json`. */
void csv_reader_append_cell(CsvReader *reader, const CsvColumn *column, CsvCell cell);
void csv_reader_close(CsvReader *reader);
