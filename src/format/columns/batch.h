/* Rows held as columns: what the decoder fills, and what Parquet is written from and read into. */
#pragma once

#include "format/columns/schema.h"
#include "format/columns/string_pool.h"

typedef struct {
    /* 1 where the row has a value, else 0, also past `row_count`. A member of a struct is present
     * only where the struct is. The other arrays hold rubbish where this is 0. */
    uint8_t *present;
    union {
        void *values; /* NULL for a struct */
        uint8_t *bools;
        int64_t *integers; /* int, long and timestamp */
        double *doubles;
        uint32_t *codes; /* string, json and binary: into `strings` */
    };
    StringPool strings;
} Column;

/* A zeroed Batch has no fields and no rows. */
typedef struct {
    Schema schema;
    Column *columns; /* one for each field, at the same position */
    size_t row_count;
    size_t row_capacity;
} Batch;

/* No rows, and a copy of `schema`. */
Batch batch_new(const Schema *schema);
void batch_free(Batch *batch);
/* Drops the rows and keeps the memory. */
void batch_clear(Batch *batch);
/* Makes room for `row_capacity` rows in all. */
void batch_reserve(Batch *batch, size_t row_capacity);
/* Adds a field that is null in every row so far, and returns its position. Moves `columns`. */
int32_t batch_add_field(Batch *batch, int32_t parent, Slice name, ColumnType type, int32_t id);
/* Drops the fields from position `count` on. */
void batch_truncate_fields(Batch *batch, size_t count);

/* The batch must have it. */
Column *batch_column(const Batch *batch, const char *path);
/* Copies the rows of a batch with the same fields. There must be room for them. */
void batch_append(Batch *batch, const Batch *rows);
/* Exchanges two columns with their ids and types. The batches have the same capacity. */
void batch_swap_columns(Batch *a, int32_t a_field, Batch *b, int32_t b_field);

/* What one more row of capacity takes, strings aside. */
size_t column_row_bytes(ColumnType type);
size_t batch_row_bytes(const Batch *batch);
size_t batch_memory_bytes(const Batch *batch);

/* Whether a double holds `value` exactly. */
static inline bool integer_fits_double(int64_t value) {
    double converted = (double)value;
    return converted < 0x1p63 && (int64_t)converted == value;
}

/* Whether no value of the long column at `field` would change as a double. */
bool batch_can_widen(const Batch *batch, int32_t field);
/* Turns a long column into a double column with the id `new_id`. */
void batch_widen(Batch *batch, int32_t field, int32_t new_id);

static inline Slice column_bytes(const Column *column, size_t row) {
    return string_pool_get(&column->strings, column->codes[row]);
}

static inline void column_set_bool(Column *column, size_t row, bool value) {
    column->bools[row] = value;
    column->present[row] = 1;
}

static inline void column_set_integer(Column *column, size_t row, int64_t value) {
    column->integers[row] = value;
    column->present[row] = 1;
}

static inline void column_set_double(Column *column, size_t row, double value) {
    column->doubles[row] = value;
    column->present[row] = 1;
}

static inline void column_set_bytes(Column *column, size_t row, Slice value) {
    column->codes[row] = string_pool_intern(&column->strings, value);
    column->present[row] = 1;
}

/* For bool, integer and byte columns. Null comes first. */
static inline int cell_order(ColumnType type, const Column *a, size_t a_row, const Column *b,
                             size_t b_row) {
    if (!a->present[a_row] || !b->present[b_row]) {
        return a->present[a_row] - b->present[b_row];
    }
    if (column_type_is_bytes(type)) {
        return slice_compare(column_bytes(a, a_row), column_bytes(b, b_row));
    }
    if (type == COLUMN_BOOL) {
        return a->bools[a_row] - b->bools[b_row];
    }
    return (a->integers[a_row] > b->integers[b_row]) - (a->integers[a_row] < b->integers[b_row]);
}
