/* One value of a result, and how each output format writes it. The commands and the HTTP API take
 * their rows from the same functions, so that they agree on every name and value. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "jobs/query/query.h"

typedef enum {
    CELL_NULL,
    CELL_BOOL,
    CELL_INTEGER,
    CELL_SIZE, /* bytes: "54.2 MB" in a table, otherwise the number */
    CELL_DOUBLE,
    CELL_INSTANT,
    CELL_TEXT,   /* from here on they have `text` */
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

static inline bool cell_has_bytes(const Cell *cell) {
    return cell->kind >= CELL_TEXT;
}

/* Null for a negative number, which stands for none or unknown. */
static inline Cell cell_if_known(int64_t value) {
    return value < 0 ? cell_null() : cell_integer(value);
}
/* A Kafka timestamp. Null for -1, and for what is no instant. */
Cell cell_timestamp(int64_t timestamp_ms);
void cells_of_query_values(const QueryValue *values, size_t count, Cell *cells);

void cell_append_table(Buffer *out, Cell cell);
/* Appends `"name":value`. */
void cell_append_json(Buffer *out, const char *name, Cell cell);
/* A row, without its line break. Text that a spreadsheet would run as a formula gets an apostrophe.
 */
void cells_append_csv(Buffer *out, const Cell *cells, size_t count, bool is_for_terminal);

typedef struct {
    const char *const *names;
    size_t count;
} Columns;

/* The header, likewise. */
void columns_append_csv(Buffer *out, Columns columns, bool is_for_terminal);
/* The keys of a JSON object must differ, or readers keep only one of the values. */
Columns columns_made_distinct(Columns columns, Arena *arena);

/* Takes rows one at a time. Anything but STATUS_OK ends the listing and is its result. */
typedef struct {
    Status (*take)(void *context, const Cell *cells, Error *error);
    void *context;
} RowSink;

MUST_CHECK static inline Status row_sink_put(RowSink sink, const Cell *cells, Error *error) {
    return sink.take(sink.context, cells, error);
}
