#include "support/random_batch.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

typedef enum {
    VALUES_CONSTANT,
    VALUES_FEW,
    VALUES_RUNS,
    VALUES_RISING,
    VALUES_ANY,
    VALUES_EXTREME,
    VALUES_KIND_COUNT
} ValueKind;

static uint64_t random_number(Random *random, ValueKind kind, size_t row, unsigned shift) {
    static const int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX, 0, -1};
    switch (kind) {
    case VALUES_CONSTANT:
        return 42;
    case VALUES_FEW:
        return random_below(random, 1 + shift * 9) * 1000003;
    case VALUES_RUNS:
        return row / 100 % 5;
    case VALUES_RISING:
        return row * 1000 + random_below(random, 1500);
    case VALUES_ANY:
        return random_next(random) >> shift;
    default:
        return (uint64_t)extremes[random_below(random, COUNT_OF(extremes))];
    }
}

static double random_double(Random *random, ValueKind kind, uint64_t number, unsigned shift) {
    static const double extremes[] = {0.0, -0.0, INFINITY, -INFINITY, 5e-324, -1.5, NAN};
    if (kind == VALUES_EXTREME) {
        return extremes[random_below(random, COUNT_OF(extremes) - shift % 2)];
    }
    return (double)number / 1e6 - 0.5;
}

/* Extreme strings are empty, or long and made of the characters that are hardest to bound. */
static void random_string(Random *random, ColumnType type, ValueKind kind, uint64_t number,
                          Buffer *out) {
    static const uint32_t characters[] = {0, 'a', 0x7f, 0xe9, 0xff, 0xd7ff, 0x20ac, 0x10ffff};
    out->size = 0;
    buffer_reserve(out, 1);
    if (kind != VALUES_EXTREME) {
        buffer_append_format(out, "v%llx", (unsigned long long)number);
        return;
    }
    for (size_t left = random_below(random, 4) * 15; left > 0; left--) {
        if (type == COLUMN_BINARY) {
            buffer_append_byte(out, (uint8_t)(0xff - (random_below(random, 40) == 0)));
        } else {
            utf8_append(out, characters[random_below(random, COUNT_OF(characters))]);
        }
    }
}

static void fill_column(Random *random, Batch *batch, int32_t position) {
    static const size_t null_percents[] = {0, 0, 0, 1, 50, 99, 100};
    const Field *field = &batch->schema.fields[position];
    Column *column = &batch->columns[position];
    size_t null_percent = null_percents[random_below(random, COUNT_OF(null_percents))];
    size_t first_row = random_below(random, 4) == 0 ? random_below(random, batch->row_count) : 0;
    ValueKind kind = (ValueKind)random_below(random, VALUES_KIND_COUNT);
    unsigned shift = (unsigned)random_below(random, 64);
    Buffer text = {0};
    for (size_t row = first_row; row < batch->row_count; row++) {
        if (random_below(random, 100) < null_percent ||
            (field->parent != FIELD_NONE && !batch->columns[field->parent].present[row])) {
            continue;
        }
        uint64_t number = random_number(random, kind, row, shift);
        if (field->type == COLUMN_STRUCT) {
            column->present[row] = 1;
        } else if (field->type == COLUMN_BOOL) {
            column_set_bool(column, row, number % 2);
        } else if (field->type == COLUMN_DOUBLE) {
            column_set_double(column, row, random_double(random, kind, number, shift));
        } else if (column_type_is_bytes(field->type)) {
            random_string(random, field->type, kind, number, &text);
            column_set_bytes(column, row, buffer_slice(&text));
        } else {
            column_set_integer(column, row,
                               field->type == COLUMN_INT ? (int32_t)number : (int64_t)number);
        }
    }
    buffer_free(&text);
}

static void add_field(Random *random, Batch *batch, int32_t parent) {
    char name[24];
    snprintf(name, sizeof name, "f%zu", batch->schema.count);
    ColumnType type = (ColumnType)random_below(random, COLUMN_STRUCT + 2);
    type = MIN_OF(type, COLUMN_STRUCT);
    int32_t position = batch_add_field(batch, parent, slice_of_string(name), type,
                                       (int32_t)batch->schema.count + 1);
    fill_column(random, batch, position);
    if (type == COLUMN_STRUCT) {
        add_field(random, batch, position);
    }
}

void random_batch_add_fields(Random *random, Batch *batch, size_t count) {
    for (; count > 0; count--) {
        size_t pick = random_below(random, batch->schema.count + 1);
        bool is_member =
            pick < batch->schema.count && batch->schema.fields[pick].type == COLUMN_STRUCT;
        add_field(random, batch, is_member ? (int32_t)pick : FIELD_NONE);
    }
}

Batch random_batch_new(size_t row_count) {
    Batch batch = {0};
    batch_reserve(&batch, row_count);
    batch.row_count = row_count;
    return batch;
}

void assert_same_value(const Batch *expected, size_t expected_row, const Batch *actual,
                       size_t actual_row, size_t field) {
    const Column *a = &expected->columns[field];
    const Column *b = &actual->columns[field];
    ColumnType type = expected->schema.fields[field].type;
    bool is_same = a->present[expected_row] == b->present[actual_row];
    if (is_same && a->present[expected_row] && type != COLUMN_STRUCT) {
        if (type == COLUMN_BOOL) {
            is_same = a->bools[expected_row] == b->bools[actual_row];
        } else if (column_type_is_bytes(type)) {
            is_same = slice_equal(column_bytes(a, expected_row), column_bytes(b, actual_row));
        } else {
            is_same = a->integers[expected_row] == b->integers[actual_row];
        }
    }
    if (!is_same) {
        fail_msg("%s column %s differs in row %zu", column_type_name(type),
                 expected->schema.fields[field].path, expected_row);
    }
}
