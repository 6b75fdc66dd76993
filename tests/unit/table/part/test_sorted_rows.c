#include <stdlib.h>

#include "support/testing.h"
#include "table/part/sorted_rows.h"

static const TableIndex table_index = {
    .attributes = {{.name = "t", .type = ATTRIBUTE_TIMEWINDOW, .duration_us = US_PER_MINUTE},
                   {.name = "s", .type = ATTRIBUTE_STRING},
                   {.name = "i", .type = ATTRIBUTE_INT},
                   {.name = "b", .type = ATTRIBUTE_BOOL}},
    .count = 4,
};

static Batch random_batch(Random *random, size_t row_count, size_t integer_count) {
    static const char *const strings[] = {"b", "", "ab", "a", "é"};
    static const ColumnType types[] = {COLUMN_TIMESTAMP, COLUMN_STRING, COLUMN_LONG, COLUMN_BOOL};
    Batch batch = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        batch_add_field(&batch, FIELD_NONE, slice_of_string(table_index.attributes[i].name),
                        types[i], 0);
    }
    batch_reserve(&batch, row_count);
    for (size_t row = 0; row < row_count; row++) {
        /* Either side of 1970, mostly rising, with ties. */
        int64_t second = (int64_t)(random_below(random, 4) == 0 ? random_below(random, 240)
                                                                : row * 240 / row_count) -
                         120;
        column_set_integer(&batch.columns[0], row, second * US_PER_SECOND);
        if (random_below(random, 6) > 0) {
            column_set_bytes(&batch.columns[1], row,
                             slice_of_string(strings[random_below(random, COUNT_OF(strings))]));
        }
        if (random_below(random, 6) > 0) {
            column_set_integer(&batch.columns[2], row,
                               (int64_t)random_below(random, integer_count) - 1);
        }
        if (random_below(random, 6) > 0) {
            column_set_bool(&batch.columns[3], row, random_below(random, 2));
        }
    }
    batch.row_count = row_count;
    return batch;
}

static int64_t compare_keys(const Column *columns, uint32_t a, uint32_t b) {
    int64_t order = floor_divide(columns[0].integers[a], US_PER_MINUTE) -
                    floor_divide(columns[0].integers[b], US_PER_MINUTE);
    for (size_t i = 1; i < 4 && order == 0; i++) {
        const Column *column = &columns[i];
        order = column->present[a] - column->present[b];
        if (order != 0 || !column->present[a]) {
            continue;
        }
        if (i == 1) {
            order = slice_compare(column_bytes(column, a), column_bytes(column, b));
        } else {
            order = i == 2 ? column->integers[a] - column->integers[b]
                           : column->bools[a] - column->bools[b];
        }
    }
    return order;
}

static void rows_rise_by_key_then_time_then_position(void **state) {
    (void)state;
    static const size_t shapes[][2] = {{1, 1}, {50, 3}, {5000, 3}, {40000, 1000000}};
    Random random = random_seeded(6);
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        Batch batch = random_batch(&random, shapes[shape][0], shapes[shape][1]);
        SortedRows sorted = sorted_rows_new(&batch, &table_index);
        const int64_t *times = batch.columns[0].integers;
        size_t key = 1;
        assert_int_equal(sorted.key_starts[0], 0);
        for (size_t i = 1; i < batch.row_count; i++) {
            uint32_t a = sorted.rows[i - 1];
            uint32_t b = sorted.rows[i];
            int64_t order = compare_keys(batch.columns, a, b);
            assert_true(order < 0 ||
                        (order == 0 && (times[a] < times[b] || (times[a] == times[b] && a < b))));
            if (order < 0) {
                assert_int_equal(sorted.key_starts[key++], i);
            }
        }
        assert_int_equal(sorted.key_count, key);
        assert_int_equal(sorted.key_starts[key], batch.row_count);
        sorted_rows_free(&sorted);
        batch_free(&batch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_rise_by_key_then_time_then_position)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
