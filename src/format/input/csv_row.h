/* Splits one CSV row into cells. */
#pragma once

#include "base/buffer.h"

enum { CSV_MAX_CELLS = 16384 };

typedef struct {
    uint8_t delimiter;
    bool has_quoting; /* false: a quote is text like any other */
} CsvDialect;

typedef struct {
    Slice text; /* without enclosing quotes; those inside are still doubled */
    bool is_quoted;
} CsvCell;

typedef enum {
    CSV_ROW_WHOLE,
    CSV_ROW_OPEN_QUOTE, /* the text ends inside quotes */
    CSV_ROW_BAD_QUOTE,  /* quotes that span lines do not end where a cell does */
} CsvRowOutcome;

/* A zeroed CsvRow is ready. Cells point into the text that was split. */
typedef struct {
    CsvCell *cells;
    size_t count; /* stops growing at CSV_MAX_CELLS + 1 */
    size_t capacity;
    size_t filled;     /* cells that are not blank */
    size_t extent;     /* cells up to the last of those */
    size_t size_bytes; /* with the line end */
    bool spans_lines;
} CsvRow;

/* Splits the row at the start of `text`. A quote is special only at the start of a cell. */
CsvRowOutcome csv_row_split(CsvRow *row, Slice text, CsvDialect dialect);
/* As csv_row_split for a sample, moving `*text` on; a broken row is one line of no cells. */
void csv_row_take(CsvRow *row, Slice *text, CsvDialect dialect);
void csv_row_free(CsvRow *row);
/* The cell's value, which is put in `scratch` if it has quotes to undouble. */
Slice csv_cell_value(CsvCell cell, Buffer *scratch);
