#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "format/parquet/scan.h"
#include "support/memory_parquet.h"
#include "support/random_batch.h"

typedef struct {
    const Batch *batch;
    const uint32_t *rows; /* the batch's row for each of the file's; NULL if they are the same */
    ParquetReader reader;
} Written;

static size_t batch_row(const Written *written, int64_t row) {
    return written->rows == NULL ? (size_t)row : written->rows[row];
}

static void check_scan(Written *written, ScanRequest request) {
    Error error;
    Batch batch = batch_new(&written->batch->schema);
    request.batch = &batch;
    ParquetScan *scan;
    assert_ok(parquet_scan_begin(&written->reader, &request, &scan, &error));
    RowRange all = {0, written->reader.footer.row_count};
    size_t at = 0;
    for (size_t r = 0; r < (request.ranges == NULL ? 1 : request.range_count); r++) {
        RowRange range = request.ranges == NULL ? all : request.ranges[r];
        for (int64_t row = range.first; row < range.end; row++, at++) {
            if (at == batch.row_count) {
                assert_ok(parquet_scan_next(scan, &error));
                at = 0;
            }
            for (size_t field = 0; field < batch.schema.count; field++) {
                if (request.wanted == NULL || request.wanted[field]) {
                    assert_same_value(written->batch, batch_row(written, row), &batch, at, field);
                } else if (batch.schema.fields[field].type != COLUMN_STRUCT) {
                    assert_false(batch.columns[field].present[at]);
                }
            }
        }
    }
    assert_int_equal(at, batch.row_count);
    assert_int_equal(parquet_scan_next(scan, &error), STATUS_END);
    parquet_scan_free(scan);
    batch_free(&batch);
}

static void check_random_scan(Random *random, Written *written) {
    bool *wanted = memory_zeroed(written->batch->schema.count, sizeof *wanted);
    for (size_t i = 0; i < written->batch->schema.count; i++) {
        wanted[i] = random_below(random, 2);
    }
    RowRange ranges[6];
    int64_t row = 0;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        size_t left = (size_t)(written->reader.footer.row_count - row);
        ranges[i].first = row + (int64_t)random_below(random, left / 2 + 1);
        row = ranges[i].end = ranges[i].first + (int64_t)random_below(random, left / 4 + 1);
    }
    check_scan(written, (ScanRequest){.wanted = wanted,
                                      .ranges = ranges,
                                      .range_count = COUNT_OF(ranges),
                                      .batch_bytes = 1 + random_below(random, 50000)});
    free(wanted);
}

static bool is_within(const Column *column, ColumnType type, size_t row, const ValueStatistics *s) {
    if (column_type_is_bytes(type)) {
        return slice_compare(s->min.bytes, column_bytes(column, row)) <= 0 &&
               slice_compare(column_bytes(column, row), s->max.bytes) <= 0;
    }
    if (type == COLUMN_DOUBLE) {
        return s->min.real <= column->doubles[row] && column->doubles[row] <= s->max.real;
    }
    int64_t value = type == COLUMN_BOOL ? column->bools[row] : column->integers[row];
    return s->min.integer <= value && value <= s->max.integer;
}

static void check_statistics(const Written *written, size_t field,
                             const ValueStatistics *statistics) {
    const Column *column = &written->batch->columns[field];
    ColumnType type = written->batch->schema.fields[field].type;
    int64_t null_count = 0;
    bool may_lack_bounds = false;
    for (int64_t i = statistics->rows.first; i < statistics->rows.end; i++) {
        size_t row = batch_row(written, i);
        if (!column->present[row]) {
            null_count++;
        } else if (statistics->has_bounds) {
            assert_true(is_within(column, type, row, statistics));
        } else {
            may_lack_bounds |= type == COLUMN_DOUBLE
                                   ? isnan(column->doubles[row])
                                   : column_type_is_bytes(type) &&
                                         column_bytes(column, row).size > BOUND_MAX_BYTES;
        }
    }
    assert_int_equal(statistics->null_count, null_count);
    assert_true(statistics->has_bounds || may_lack_bounds || statistics_all_null(statistics));
    if (statistics->has_bounds && (type == COLUMN_STRING || type == COLUMN_JSON)) {
        assert_true(utf8_is_valid(statistics->min.bytes) && utf8_is_valid(statistics->max.bytes));
        assert_true(MAX_OF(statistics->min.bytes.size, statistics->max.bytes.size) <=
                    BOUND_MAX_BYTES);
    }
}

static void check_all_statistics(Written *written) {
    Error error;
    for (size_t i = 0; i < written->batch->schema.count; i++) {
        const Field *field = &written->batch->schema.fields[i];
        if (field->type == COLUMN_STRUCT) {
            continue;
        }
        ValueStatistics whole;
        assert_ok(parquet_column_statistics(&written->reader, field->id, &whole, &error));
        check_statistics(written, i, &whole);
        PageStatistics pages;
        assert_ok(parquet_page_statistics(&written->reader, field->id, &pages, &error));
        int64_t next = 0;
        for (size_t p = 0; p < pages.count; p++) {
            assert_int_equal(pages.items[p].rows.first, next);
            check_statistics(written, i, &pages.items[p]);
            next = pages.items[p].rows.end;
        }
        assert_int_equal(next, written->reader.footer.row_count);
        assert_int_equal(next, whole.rows.end);
    }
}

/* Returns a bit for each encoding that the file uses. */
static unsigned round_trip(Random *random, size_t row_count, size_t field_count) {
    Error error;
    Batch batch = random_batch_new(row_count);
    random_batch_add_fields(random, &batch, field_count);
    uint32_t *rows = memory_zeroed(row_count, sizeof *rows);
    size_t reach = random_below(random, 2) ? 3 : row_count;
    for (size_t i = 0; i < row_count; i++) {
        size_t other = i - random_below(random, MIN_OF(i + 1, reach));
        rows[i] = rows[other];
        rows[other] = (uint32_t)i;
    }
    size_t written_count = random_below(random, 8) == 0 ? 1 + row_count / 50 : row_count;
    MemoryParquet file = memory_parquet_write(&batch, rows, written_count,
                                              1 + row_count / (1 + random_below(random, 2)));
    Written written = {.batch = &batch, .rows = rows};
    assert_ok(parquet_reader_open(&written.reader, memory_parquet_source(&file), &error));
    assert_int_equal(written.reader.footer.row_count, written_count);
    check_scan(&written, (ScanRequest){0});
    check_random_scan(random, &written);
    check_all_statistics(&written);
    unsigned encodings = 0;
    for (size_t i = 0; i < written.reader.footer.leaf_count; i++) {
        encodings |= 1U << written.reader.footer.groups[0].chunks[i].encoding;
    }
    parquet_reader_close(&written.reader);
    buffer_free(&file.bytes);
    free(rows);
    batch_free(&batch);
    return encodings;
}

static void random_batches_come_back_as_they_were(void **state) {
    (void)state;
    Random random = random_seeded(1);
    unsigned encodings = round_trip(&random, 2500, 150);
    for (int i = 0; i < 100; i++) {
        encodings |= round_trip(&random, 1 + random_below(&random, 400), 10);
    }
    for (int i = 0; i < 3; i++) {
        encodings |= round_trip(&random, 17000 + random_below(&random, 9000), 12);
    }
    assert_int_equal(encodings, 1 << ENCODING_PLAIN | 1 << ENCODING_DELTA |
                                    1 << ENCODING_DICTIONARY | 1 << ENCODING_BYTE_STREAM_SPLIT);
}

/* Writes the batch in its own order, checks it, frees it and returns the first chunk's encoding. */
static Encoding check_and_free(Batch *batch, size_t max_append_bytes) {
    Error error;
    MemoryParquet file = memory_parquet_write(batch, NULL, batch->row_count, 0);
    assert_in_range(file.largest_append_bytes, 1, max_append_bytes);
    Written written = {.batch = batch};
    assert_ok(parquet_reader_open(&written.reader, memory_parquet_source(&file), &error));
    check_scan(&written, (ScanRequest){0});
    Encoding encoding = written.reader.footer.groups[0].chunks[0].encoding;
    parquet_reader_close(&written.reader);
    buffer_free(&file.bytes);
    batch_free(batch);
    return encoding;
}

static Batch one_column(size_t row_count, ColumnType type) {
    Batch batch = random_batch_new(row_count);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("a"), type, 1);
    return batch;
}

static void a_dictionary_that_overflows_is_given_up(void **state) {
    (void)state;
    Random random = random_seeded(2);
    Batch batch = one_column(90000, COLUMN_DOUBLE);
    for (size_t row = 0; row < batch.row_count; row++) {
        column_set_double(&batch.columns[0], row,
                          (double)random_below(&random, row < 10000 ? 50 : SIZE_MAX) / 7);
    }
    assert_int_not_equal(check_and_free(&batch, MIB), ENCODING_DICTIONARY);
}

static void long_strings_stream_in_short_pages(void **state) {
    (void)state;
    Random random = random_seeded(3);
    Batch batch = one_column(3000, COLUMN_BINARY);
    uint64_t value[256];
    for (size_t row = 0; row < batch.row_count; row += 1 + random_below(&random, 2)) {
        for (size_t i = 0; i < COUNT_OF(value); i++) {
            value[i] = random_next(&random);
        }
        column_set_bytes(&batch.columns[0], row, slice_of(value, sizeof value));
    }
    assert_int_equal(check_and_free(&batch, MIB), ENCODING_PLAIN);
}

static void more_rows_than_a_row_group_holds(void **state) {
    (void)state;
    Batch batch = one_column(ROW_GROUP_MAX_ROWS + 5, COLUMN_BOOL);
    for (size_t row = 0; row < batch.row_count; row += 1021) {
        column_set_bool(&batch.columns[0], row, row % 2);
    }
    column_set_bool(&batch.columns[0], batch.row_count - 1, true);
    check_and_free(&batch, MIB);
}

static void a_scan_reads_only_its_pages_and_joins_neighbours(void **state) {
    (void)state;
    Error error;
    Random random = random_seeded(4);
    const int64_t page = 6144;
    Batch batch = one_column((size_t)(10 * page), COLUMN_LONG);
    for (size_t row = 0; row < batch.row_count; row++) {
        column_set_integer(&batch.columns[0], row, (int64_t)(random_next(&random) >> 1));
    }
    MemoryParquet file = memory_parquet_write(&batch, NULL, batch.row_count, 0);
    Written written = {.batch = &batch};
    assert_ok(parquet_reader_open(&written.reader, memory_parquet_source(&file), &error));
    file.read_count = file.bytes_read = 0;
    RowRange ranges[] = {{page, page + 1}, {3 * page - 1, 3 * page}, {7 * page + 5, 7 * page + 9}};
    check_scan(&written, (ScanRequest){.ranges = ranges, .range_count = COUNT_OF(ranges)});
    assert_int_equal(file.read_count, 2);
    assert_in_range(file.bytes_read, file.bytes.size * 29 / 100, file.bytes.size * 30 / 100);
    parquet_reader_close(&written.reader);
    buffer_free(&file.bytes);
    batch_free(&batch);
}

static void fields_are_matched_by_id(void **state) {
    (void)state;
    Error error;
    Batch batch = one_column(1, COLUMN_LONG);
    column_set_integer(&batch.columns[0], 0, 7);
    batch_add_field(&batch, FIELD_NONE, slice_of_string("no_leaf"), COLUMN_STRUCT, 2);
    MemoryParquet file = memory_parquet_write(&batch, NULL, 1, 0);
    ParquetReader reader;
    assert_ok(parquet_reader_open(&reader, memory_parquet_source(&file), &error));
    assert_int_equal(reader.footer.schema.count, 1);

    Batch read = {0};
    batch_add_field(&read, FIELD_NONE, slice_of_string("a"), COLUMN_DOUBLE, 9);
    batch_add_field(&read, FIELD_NONE, slice_of_string("renamed"), COLUMN_LONG, 1);
    ParquetScan *scan;
    assert_ok(parquet_scan_begin(&reader, &(ScanRequest){.batch = &read}, &scan, &error));
    assert_ok(parquet_scan_next(scan, &error));
    assert_false(read.columns[0].present[0]);
    assert_int_equal(read.columns[1].integers[0], 7);
    parquet_scan_free(scan);

    read.schema.fields[0].id = 1;
    assert_fails(parquet_scan_begin(&reader, &(ScanRequest){.batch = &read}, &scan, &error),
                 STATUS_CORRUPT, "holds column \"a\" as long, not as double");
    parquet_scan_free(scan);
    parquet_reader_close(&reader);
    buffer_free(&file.bytes);
    batch_free(&read);
    batch_free(&batch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_batches_come_back_as_they_were),
        cmocka_unit_test(a_dictionary_that_overflows_is_given_up),
        cmocka_unit_test(long_strings_stream_in_short_pages),
        cmocka_unit_test(more_rows_than_a_row_group_holds),
        cmocka_unit_test(a_scan_reads_only_its_pages_and_joins_neighbours),
        cmocka_unit_test(fields_are_matched_by_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
