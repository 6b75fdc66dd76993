/* Results on stdout, a row at a time, in bounded memory. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

typedef enum { OUTPUT_TABLE, OUTPUT_JSON, OUTPUT_CSV } OutputFormat;

typedef enum {
    CELL_NULL,
    CELL_BOOL,
    CELL_INTEGER,
    CELL_SIZE, /* bytes: "54.2 MB" in a table, otherwise the number */
    CELL_DOUBLE,
    CELL_INSTANT,
    CELL_TEXT,
    CELL_JSON,   /* valid JSON text, which --format json nests as it is */
    CELL_BYTES,  /* text if it is UTF-8; if not, --format json has base64 under NAME_base64 */
    CELL_BASE64, /* bytes that are in base64 already */
} CellKind;

typedef struct {
    CellKind kind;
    union {
        int64_t integer;
        double real;
        Slice text;
    };
} Cell;

static inline Cell cell_null(void) {
    return (Cell){.kind = CELL_NULL};
}
static inline Cell cell_bool(bool value) {
    return (Cell){.kind = CELL_BOOL, .integer = value};
}
static inline Cell cell_integer(int64_t value) {
    return (Cell){.kind = CELL_INTEGER, .integer = value};
}
static inline Cell cell_size(int64_t size_bytes) {
    return (Cell){.kind = CELL_SIZE, .integer = size_bytes};
}
static inline Cell cell_double(double value) {
    return (Cell){.kind = CELL_DOUBLE, .real = value};
}
static inline Cell cell_instant(int64_t instant_us) {
    return (Cell){.kind = CELL_INSTANT, .integer = instant_us};
}
/* A null slice or string makes a null cell. */
static inline Cell cell_text(Slice text) {
    return (Cell){.kind = text.data == NULL ? CELL_NULL : CELL_TEXT, .text = text};
}
static inline Cell cell_string(const char *text) {
    return text == NULL ? cell_null() : cell_text(slice_of_string(text));
}
static inline Cell cell_json(Slice json) {
    return (Cell){.kind = json.data == NULL ? CELL_NULL : CELL_JSON, .text = json};
}
static inline Cell cell_bytes(Slice bytes) {
    return (Cell){.kind = bytes.data == NULL ? CELL_NULL : CELL_BYTES, .text = bytes};
}
static inline Cell cell_base64(Slice text) {
    return (Cell){.kind = CELL_BASE64, .text = text};
}

typedef struct Printer Printer;

/* Copies the names. A table takes its widths from the first rows, and shows control characters as
 * escapes. CSV puts an apostrophe before text that a spreadsheet would run as a formula. */
Printer *printer_new(OutputFormat format, const char *const *column_names, size_t column_count);
/* A cell for each column. Fails as terminal_write does. */
MUST_CHECK Status printer_row(Printer *printer, const Cell *cells, Error *error);
/* Shows the rows so far, for a command that is about to wait for more. */
MUST_CHECK Status printer_flush(Printer *printer, Error *error);
/* Prints what is left and frees the printer. Pass the status of the work so far: a failure is
 * handed back with `error` untouched, and prints no header above no rows. */
MUST_CHECK Status printer_finish(Printer *printer, Status status, Error *error);
