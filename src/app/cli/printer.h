/* Results on stdout, a row at a time, in bounded memory. */
#pragma once

#include "app/service/cell.h"

typedef enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_CSV } OutputFormat;

typedef struct Printer Printer;

/* Copies the names. A table takes its widths from the first rows, and shows control characters as
 * escapes. CSV puts an apostrophe before text that a spreadsheet would run as a formula. */
Printer *printer_new(OutputFormat format, const char *const *column_names, size_t column_count);
static inline Printer *printer_for(OutputFormat format, Columns columns) {
    return printer_new(format, columns.names, columns.count);
}
/* A cell for each column. Fails as terminal_write does. */
MUST_CHECK Status printer_row(Printer *printer, const Cell *cells, Error *error);
RowSink printer_sink(Printer *printer);
/* Shows the rows so far, for a command that is about to wait for more. */
MUST_CHECK Status printer_flush(Printer *printer, Error *error);
/* Prints what is left and frees the printer. Pass the status of the work so far: a failure is
 * handed back with `error` untouched, and prints no header above no rows. */
MUST_CHECK Status printer_finish(Printer *printer, Status status, Error *error);
