#include "format/columns/batch.h"

#include <stdlib.h>

#include "base/pages.h"

static size_t value_bytes(ColumnType type) {
    if (type == COLUMN_STRUCT) {
        return 0;
    }
    if (type == COLUMN_BOOL) {
        return sizeof(uint8_t);
    }
    return column_type_is_bytes(type) ? sizeof(uint32_t) : sizeof(int64_t);
}

static void grow_column(Column *column, ColumnType type, size_t old_capacity, size_t capacity) {
    column->present = pages_grow(column->present, old_capacity, capacity);
    if (type != COLUMN_STRUCT) {
        column->values = pages_grow(column->values, old_capacity * value_bytes(type),
                                    capacity * value_bytes(type));
    }
    /* A column that had a value in its last row will most likely go on filling. */
    if (old_capacity > 0 && column->present[old_capacity - 1]) {
        pages_prepare(column->present, old_capacity, capacity);
        pages_prepare(column->values, old_capacity * value_bytes(type),
                      capacity * value_bytes(type));
    }
}

Batch batch_new(const Schema *schema) {
    Batch batch = {0};
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        batch_add_field(&batch, field->parent, slice_of_string(field->name), field->type,
                        field->id);
    }
    return batch;
}

void batch_free(Batch *batch) {
    batch_truncate_fields(batch, 0);
    schema_free(&batch->schema);
    free(batch->columns);
    *batch = (Batch){0};
}

void batch_clear(Batch *batch) {
    for (size_t i = 0; i < batch->schema.count; i++) {
        memset(batch->columns[i].present, 0, batch->row_count);
        string_pool_clear(&batch->columns[i].strings);
    }
    batch->row_count = 0;
}

void batch_reserve(Batch *batch, size_t row_capacity) {
    if (row_capacity <= batch->row_capacity) {
        return;
    }
    for (size_t i = 0; i < batch->schema.count; i++) {
        grow_column(&batch->columns[i], batch->schema.fields[i].type, batch->row_capacity,
                    row_capacity);
    }
    batch->row_capacity = row_capacity;
}

int32_t batch_add_field(Batch *batch, int32_t parent, Slice name, ColumnType type, int32_t id) {
    int32_t position = schema_add(&batch->schema, parent, name, type, id);
    batch->columns = memory_resize(batch->columns, batch->schema.capacity, sizeof *batch->columns);
    batch->columns[position] = (Column){0};
    grow_column(&batch->columns[position], type, 0, batch->row_capacity);
    return position;
}

void batch_truncate_fields(Batch *batch, size_t count) {
    for (size_t i = count; i < batch->schema.count; i++) {
        pages_free(batch->columns[i].present, batch->row_capacity);
        pages_free(batch->columns[i].values,
                   batch->row_capacity * value_bytes(batch->schema.fields[i].type));
        string_pool_free(&batch->columns[i].strings);
    }
    schema_truncate(&batch->schema, count);
}

size_t column_row_bytes(ColumnType type) {
    return 1 + value_bytes(type);
}

size_t batch_row_bytes(const Batch *batch) {
    size_t total = 0;
    for (size_t i = 0; i < batch->schema.count; i++) {
        total += column_row_bytes(batch->schema.fields[i].type);
    }
    return total;
}

size_t batch_memory_bytes(const Batch *batch) {
    size_t total = batch_row_bytes(batch) * batch->row_capacity;
    for (size_t i = 0; i < batch->schema.count; i++) {
        total += string_pool_memory_bytes(&batch->columns[i].strings);
    }
    return total;
}

bool batch_can_widen(const Batch *batch, int32_t field) {
    const Column *column = &batch->columns[field];
    for (size_t row = 0; row < batch->row_count; row++) {
        if (column->present[row] && !integer_fits_double(column->integers[row])) {
            return false;
        }
    }
    return true;
}

void batch_widen(Batch *batch, int32_t field, int32_t new_id) {
    ASSERT(batch->schema.fields[field].type == COLUMN_LONG);
    Column *column = &batch->columns[field];
    for (size_t row = 0; row < batch->row_count; row++) {
        if (column->present[row]) {
            double value = (double)column->integers[row];
            memcpy(&column->integers[row], &value, sizeof value);
        }
    }
    batch->schema.fields[field].type = COLUMN_DOUBLE;
    batch->schema.fields[field].id = new_id;
}

Column *batch_column(const Batch *batch, const char *path) {
    int32_t field = schema_find_path(&batch->schema, path);
    ASSERT(field != FIELD_NONE);
    return &batch->columns[field];
}

static void append_strings(Column *into, size_t first_row, const Column *from, size_t row_count) {
    uint32_t *new_codes = memory_zeroed(from->strings.count, sizeof *new_codes); /* plus 1 */
    for (size_t row = 0; row < row_count; row++) {
        if (!from->present[row]) {
            continue;
        }
        uint32_t *code = &new_codes[from->codes[row]];
        if (*code == 0) {
            *code = string_pool_intern(&into->strings, column_bytes(from, row)) + 1;
        }
        into->codes[first_row + row] = *code - 1;
    }
    free(new_codes);
}

void batch_append(Batch *batch, const Batch *rows) {
    ASSERT(batch->schema.count == rows->schema.count &&
           batch->row_count + rows->row_count <= batch->row_capacity);
    for (size_t i = 0; i < batch->schema.count; i++) {
        const Column *from = &rows->columns[i];
        Column *into = &batch->columns[i];
        ColumnType type = batch->schema.fields[i].type;
        if (memchr(from->present, 1, rows->row_count) == NULL) {
            continue;
        }
        memcpy(into->present + batch->row_count, from->present, rows->row_count);
        if (column_type_is_bytes(type)) {
            append_strings(into, batch->row_count, from, rows->row_count);
        } else if (type != COLUMN_STRUCT) {
            memcpy(into->bools + batch->row_count * value_bytes(type), from->values,
                   rows->row_count * value_bytes(type));
        }
    }
    batch->row_count += rows->row_count;
}

void batch_swap_columns(Batch *a, int32_t a_field, Batch *b, int32_t b_field) {
    ASSERT(a->row_capacity == b->row_capacity);
    Column column = a->columns[a_field];
    a->columns[a_field] = b->columns[b_field];
    b->columns[b_field] = column;
    Field *left = &a->schema.fields[a_field];
    Field *right = &b->schema.fields[b_field];
    Field was = *left;
    left->id = right->id;
    left->type = right->type;
    right->id = was.id;
    right->type = was.type;
}
