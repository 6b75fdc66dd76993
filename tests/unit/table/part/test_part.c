#include <fcntl.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/fault.h"
#include "base/file.h"
#include "support/random_batch.h"
#include "table/part/key_scan.h"
#include "table/part/part_files.h"
#include "table/part/part_reader.h"
#include "table/part/part_rewriter.h"
#include "table/part/part_survey.h"
#include "table/part/part_writer.h"

enum { PARTITION, OFFSET, TIME, NAME, AMOUNT };
enum { WINDOW_US = 1000, NEW_ID = 900 };

typedef struct {
    void *directory;
    Arena arena;
    Store *store;
    Table table;
    Batch batch;
    SortedRows sorted;
} Fixture;

static int set_up(void **state) {
    Error error;
    Fixture *f = *state = memory_zeroed(1, sizeof *f);
    scratch_set_up(&f->directory);
    assert_ok(store_open(f->directory, &f->store, &error));
    f->table =
        (Table){.uuid = uuid_random(), .definition = table_definition_default(&f->arena, "p", "t")};
    TableIndex *index = &f->table.definition.index;
    index->attributes[0].name = index->attributes[0].field = "time";
    index->attributes[0].duration_us = WINDOW_US;
    index->attributes[index->count++] =
        (Attribute){.name = "name", .type = ATTRIBUTE_STRING, .field = "name"};
    return 0;
}

static int tear_down(void **state) {
    Fixture *f = *state;
    sorted_rows_free(&f->sorted);
    batch_free(&f->batch);
    store_close(f->store);
    arena_free(&f->arena);
    scratch_tear_down(&f->directory);
    free(f);
    return 0;
}

/* Rows from partitions 7, 4 and 1 in turn, in the `span_us` before 1970. */
static void fill(Fixture *f, size_t row_count, size_t span_us, size_t random_fields) {
    static const char *const names[] = {"a/b", "%", "", "null", NULL, "..", "é"};
    Random random = random_seeded(1);
    Batch *batch = &f->batch;
    *batch = random_batch_new(row_count);
    batch_add_field(batch, FIELD_NONE, slice_of_string(COLUMN_NAME_PARTITION), COLUMN_INT, 1);
    batch_add_field(batch, FIELD_NONE, slice_of_string(COLUMN_NAME_OFFSET), COLUMN_LONG, 2);
    batch_add_field(batch, FIELD_NONE, slice_of_string("time"), COLUMN_TIMESTAMP, 3);
    batch_add_field(batch, FIELD_NONE, slice_of_string("name"), COLUMN_STRING, 4);
    batch_add_field(batch, FIELD_NONE, slice_of_string("amount"), COLUMN_LONG, 5);
    batch->columns[NAME].strings.must_be_unique = true;
    for (size_t row = 0; row < row_count; row++) {
        column_set_integer(&batch->columns[PARTITION], row, 7 - (int64_t)(row % 3 * 3));
        column_set_integer(&batch->columns[OFFSET], row, 100 + (int64_t)(row / 3));
        column_set_integer(&batch->columns[TIME], row, -1 - (int64_t)(row * 7919 % span_us));
        const char *name = names[random_below(&random, COUNT_OF(names))];
        if (name != NULL) {
            column_set_bytes(&batch->columns[NAME], row, slice_of_string(name));
        }
        if (row % 4 != 0) {
            column_set_integer(&batch->columns[AMOUNT], row, (int64_t)row * 1001);
        }
    }
    random_batch_add_fields(&random, batch, random_fields);
    f->sorted = sorted_rows_new(batch, &f->table.definition.index);
}

static Part new_part(Fixture *f) {
    Part part = {.id = uuid_random(), .day = -1};
    part.path = part_path(&f->table, part.day, part.id, &f->arena);
    return part;
}

static Part write_part(Fixture *f, SortedRows rows) {
    Error error;
    Part part = new_part(f);
    assert_ok(
        part_write(f->store, &f->table, &f->batch, rows, f->table.uuid, &f->arena, &part, &error));
    return part;
}

static void check_file(Fixture *f, const Part *part, const char *name, FileFacts facts) {
    Error error;
    Buffer bytes = {0};
    assert_ok(store_get(f->store, part_file_path(part, name, &f->arena), GIB, &bytes, &error));
    assert_int_equal(bytes.size, facts.size_bytes);
    assert_int_equal(checksum_xxh3(buffer_slice(&bytes)), facts.checksum);
    buffer_free(&bytes);
}

static void check_index(Fixture *f, const Part *part, SortedRows rows) {
    Error error;
    Batch index;
    KeyScan *scan = NULL;
    assert_ok(key_scan_begin(f->store, part, EVERY_KEY_WINDOW, &index, &scan, &error));
    assert_string_equal(index.schema.fields[1].name, "name");
    size_t key = 0;
    while (key_scan_next(scan, &error) == STATUS_OK) {
        assert_true(batch_memory_bytes(&index) < 4 * MIB);
        for (size_t i = 0; i < index.row_count; i++, key++) {
            size_t row = rows.rows[rows.key_starts[key]];
            assert_int_equal(index.columns[0].integers[i] % WINDOW_US, 0);
            assert_in_range(f->batch.columns[TIME].integers[row] - index.columns[0].integers[i], 0,
                            WINDOW_US - 1);
            assert_int_equal(index.columns[1].present[i], f->batch.columns[NAME].present[row]);
            assert_true(!index.columns[1].present[i] ||
                        slice_equal(column_bytes(&index.columns[1], i),
                                    column_bytes(&f->batch.columns[NAME], row)));
            assert_int_equal(index.columns[2].integers[i],
                             rows.key_starts[key] - rows.key_starts[0]);
        }
    }
    assert_int_equal(key, rows.key_count);
    key_scan_free(scan);
    batch_free(&index);
}

static void check_part(Fixture *f, const Part *part, SortedRows rows) {
    Error error;
    check_file(f, part, PART_DATA_FILE, part->data);
    check_file(f, part, PART_INDEX_FILE, part->index);
    check_file(f, part, PART_MANIFEST_FILE, part->manifest);
    check_index(f, part, rows);
    PartReader *reader = part_reader_new(f->store, part);
    Batch batch = batch_new(&f->batch.schema);
    assert_ok(part_scan_begin(reader, &(ScanRequest){.batch = &batch}, &error));
    size_t next = rows.key_starts[0];
    while (part_scan_next(reader, &error) == STATUS_OK) {
        for (size_t row = 0; row < batch.row_count; row++, next++) {
            for (size_t field = 0; field < batch.schema.count; field++) {
                assert_same_value(&f->batch, rows.rows[next], &batch, row, field);
            }
        }
    }
    assert_int_equal(next, rows.key_starts[rows.key_count]);
    batch_free(&batch);
    part_reader_free(reader);
}

static void a_part_describes_its_rows(void **state) {
    Fixture *f = *state;
    fill(f, 3000, 3000, 8);
    Part whole = write_part(f, f->sorted);
    check_part(f, &whole, f->sorted);
    assert_non_null(strstr(whole.path, "p/t/data/1969-12-31/"));
    assert_int_equal(whole.key_count, 3 * 7);
    assert_int_equal(whole.min_time_us, -3000);
    assert_int_equal(whole.max_time_us, -1);
    assert_int_equal(whole.source_count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_true(uuid_equal(whole.sources[i].incarnation, f->table.uuid));
        assert_int_equal(whole.sources[i].partition, 1 + 3 * i);
        assert_int_equal(whole.sources[i].first_offset, 100);
        assert_int_equal(whole.sources[i].next_offset, 1100);
        assert_int_equal(whole.sources[i].count, 1000);
    }

    SortedRows head = {f->sorted.rows, f->sorted.key_starts, 2};
    SortedRows tail = {f->sorted.rows, f->sorted.key_starts + 2, f->sorted.key_count - 2};
    Part first = write_part(f, head);
    Part second = write_part(f, tail);
    check_part(f, &first, head);
    check_part(f, &second, tail);
    assert_int_not_equal(first.offsets_digest, 0);
    assert_int_equal(first.offsets_digest + second.offsets_digest, whole.offsets_digest);
}

/* Deals the rows out to `count` parts, by their place in the batch, so that ties keep their order.
 */
static PartList write_slices(Fixture *f, size_t count) {
    Part *parts = arena_zeroed(&f->arena, count, sizeof *parts);
    size_t row_count = f->batch.row_count;
    uint32_t *rows = arena_zeroed(&f->arena, row_count, sizeof *rows);
    uint32_t *starts = arena_zeroed(&f->arena, row_count + 1, sizeof *starts);
    for (size_t i = 0; i < count; i++) {
        SortedRows slice = {rows, starts, 0};
        for (size_t key = 0; key < f->sorted.key_count; key++) {
            uint32_t end = starts[slice.key_count];
            for (size_t at = f->sorted.key_starts[key]; at < f->sorted.key_starts[key + 1]; at++) {
                if (f->sorted.rows[at] * count / row_count == i) {
                    rows[end++] = f->sorted.rows[at];
                }
            }
            if (end > starts[slice.key_count]) {
                starts[++slice.key_count] = end;
            }
        }
        parts[i] = write_part(f, slice);
    }
    return (PartList){parts, count};
}

/* With so little memory that every input is read in many ranges. */
static Part check_merge(Fixture *f, PartList inputs) {
    Error error;
    Part whole = write_part(f, f->sorted);
    Part merged = new_part(f);
    PartRewrite rewrite = {
        .table = &f->table, .inputs = inputs, .schema = &f->batch.schema, .memory_bytes = 1};
    assert_ok(part_rewrite(f->store, &rewrite, &f->arena, &merged, &error));
    check_part(f, &merged, f->sorted);
    assert_int_equal(merged.index.checksum, whole.index.checksum);
    assert_true(merged.min_time_us == whole.min_time_us && merged.max_time_us == whole.max_time_us);
    assert_true(merged.offsets_digest == whole.offsets_digest && merged.source_count == 3);
    assert_true(merged.sources[2].count == whole.sources[2].count &&
                merged.sources[2].next_offset == whole.sources[2].next_offset);
    return merged;
}

static void a_merge_equals_one_flush_of_the_same_rows(void **state) {
    Fixture *f = *state;
    fill(f, 20000, 3000, 8);
    check_merge(f, write_slices(f, 7));
}

static void a_merge_has_a_key_for_each_row_and_fields_that_its_inputs_lack(void **state) {
    Fixture *f = *state;
    fill(f, 70000, 80000 * (size_t)WINDOW_US, 0);
    PartList inputs = write_slices(f, 2);
    batch_add_field(&f->batch, FIELD_NONE, slice_of_string("later"), COLUMN_STRING, NEW_ID);
    assert_true(check_merge(f, inputs).key_count > 1 << 16);
}

static Status note_group_size(void *largest, Batch *rows, Error *error) {
    (void)error;
    *(size_t *)largest = MAX_OF(*(size_t *)largest, batch_memory_bytes(rows));
    return STATUS_OK;
}

static void large_values_make_row_groups_shorter(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 300, 3000, 0);
    int32_t text =
        batch_add_field(&f->batch, FIELD_NONE, slice_of_string("text"), COLUMN_STRING, NEW_ID);
    for (size_t row = 0; row < 300; row++) {
        column_set_bytes(&f->batch.columns[text], row,
                         slice_of_string(arena_format(&f->arena, "%020000zu", row)));
        column_set_bytes(&f->batch.columns[NAME], row,
                         slice_of_string(arena_format(&f->arena, "%01000zu", row % 97)));
    }
    sorted_rows_free(&f->sorted);
    f->sorted = sorted_rows_new(&f->batch, &f->table.definition.index);
    size_t largest = 0;
    Part merged = new_part(f);
    PartRewrite rewrite = {.table = &f->table,
                           .inputs = write_slices(f, 3),
                           .schema = &f->batch.schema,
                           .memory_bytes = 1,
                           .change = note_group_size,
                           .context = &largest};
    assert_ok(part_rewrite(f->store, &rewrite, &f->arena, &merged, &error));
    check_part(f, &merged, f->sorted);
    assert_in_range(largest, 1, MIB);
}

static void omitted_rows_leave_the_index_and_the_sources(void **state) {
    Fixture *f = *state;
    fill(f, 3000, 3000, 3);
    Error error;
    Part input = write_part(f, f->sorted);
    SortedRows tail = {f->sorted.rows, f->sorted.key_starts + 9, f->sorted.key_count - 9};
    uint8_t omitted[3000 / 8] = {0};
    for (size_t row = 0; row < tail.key_starts[0]; row++) {
        omitted[row / 8] |= (uint8_t)(1 << row % 8);
    }
    Part output = new_part(f);
    PartRewrite rewrite = {
        .table = &f->table, .inputs = {&input, 1}, .schema = &f->batch.schema, .omitted = omitted};
    assert_ok(part_rewrite(f->store, &rewrite, &f->arena, &output, &error));
    check_part(f, &output, tail);
    Part expected = write_part(f, tail);
    assert_true(output.offsets_digest == expected.offsets_digest &&
                output.min_time_us == expected.min_time_us);
}

static Status get_file(Fixture *f, const Part *part, const char *name) {
    Error error;
    Buffer bytes = {0};
    Status status = store_get(f->store, part_file_path(part, name, &f->arena), GIB, &bytes, &error);
    buffer_free(&bytes);
    return status;
}

static void a_rewrite_of_other_rows_than_the_catalog_lists_writes_nothing(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 10, 10, 0);
    Part input = write_part(f, f->sorted);
    input.offsets_digest++;
    Part output = new_part(f);
    PartRewrite rewrite = {.table = &f->table, .inputs = {&input, 1}, .schema = &f->batch.schema};
    assert_fails(part_rewrite(f->store, &rewrite, &f->arena, &output, &error), STATUS_CORRUPT,
                 input.path);
    assert_int_equal(get_file(f, &output, PART_DATA_FILE), STATUS_NOT_FOUND);
    assert_int_equal(get_file(f, &output, PART_INDEX_FILE), STATUS_NOT_FOUND);
}

static void whichever_write_fails_there_is_no_manifest(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 10, 10, 0);
    for (int hit = 1;; hit++) {
        fault_configure(arena_format(&f->arena, "file.write=full:%d", hit));
        Part part = new_part(f);
        Status status = part_write(f->store, &f->table, &f->batch, f->sorted, f->table.uuid,
                                   &f->arena, &part, &error);
        if (!fault_has_fired()) {
            assert_true(status == STATUS_OK && hit > 3);
            break;
        }
        assert_int_equal(status, STATUS_NO_SPACE);
        assert_int_equal(get_file(f, &part, PART_MANIFEST_FILE), STATUS_NOT_FOUND);
    }
}

static void change_file(Fixture *f, const Part *part, const char *name, uint64_t position,
                        uint64_t size_bytes) {
    Error error;
    File file = {0};
    uint8_t byte;
    assert_ok(file_open(&file,
                        store_locate(f->store, part_file_path(part, name, &f->arena), &f->arena),
                        O_RDWR, &error));
    assert_ok(file_read_at(&file, position, &byte, 1, &error));
    byte ^= 4;
    assert_ok(file_write_at(&file, position, slice_of(&byte, 1), &error));
    assert_ok(file_truncate(&file, size_bytes, &error));
    file_close(&file);
}

static void a_search_decodes_only_the_keys_near_its_window(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 60000, 7000000, 0);
    Part part = write_part(f, f->sorted);
    /* The window around every 1,024th key, among them those that straddle two pages. */
    for (size_t key = 0; key < f->sorted.key_count; key += 1024) {
        const int64_t *times = f->batch.columns[TIME].integers;
        int64_t window = floor_divide(times[f->sorted.rows[f->sorted.key_starts[key]]], WINDOW_US);
        int64_t start_us = window * WINDOW_US;
        Batch keys;
        KeyScan *scan = NULL;
        assert_ok(key_scan_begin(f->store, &part, (KeyWindows){start_us, start_us}, &keys, &scan,
                                 &error));
        size_t key_count = 0;
        int64_t row_count = 0;
        while (key_scan_next(scan, &error) == STATUS_OK) {
            assert_true(batch_memory_bytes(&keys) < 256 * KIB);
            key_count += keys.row_count;
            for (size_t i = 0; i < keys.row_count; i++) {
                row_count +=
                    keys.columns[0].integers[i] == start_us ? keys.columns[3].integers[i] : 0;
            }
        }
        assert_true(key_count < f->sorted.key_count / 2);
        for (size_t row = 0; row < f->batch.row_count; row++) {
            row_count -= floor_divide(times[row], WINDOW_US) == window;
        }
        assert_int_equal(row_count, 0);
        key_scan_free(scan);
        batch_free(&keys);
    }
}

static void assert_index_is_refused(Fixture *f, const Part *part) {
    Error error;
    Batch index;
    KeyScan *scan = NULL;
    assert_fails(key_scan_begin(f->store, part, EVERY_KEY_WINDOW, &index, &scan, &error),
                 STATUS_CORRUPT, part_file_path(part, PART_INDEX_FILE, &f->arena));
    key_scan_free(scan);
    batch_free(&index);
}

static void an_index_too_large_to_hold_is_streamed_checked_and_made_again(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 20000, 3000, 0);
    Random random = random_seeded(2);
    for (size_t row = 0; row < f->batch.row_count; row++) {
        char name[600];
        for (size_t i = 0; i < sizeof name; i++) {
            name[i] = (char)('0' + random_below(&random, 64));
        }
        column_set_bytes(&f->batch.columns[NAME], row, slice_of(name, sizeof name));
    }
    sorted_rows_free(&f->sorted);
    f->sorted = sorted_rows_new(&f->batch, &f->table.definition.index);
    Part part = write_part(f, f->sorted);
    assert_true(part.index.size_bytes > 8 * MIB);
    check_index(f, &part, f->sorted);
    assert_ok(part_check_rows(f->store, &f->table, &f->batch.schema, &part, &error));

    Buffer again = {0};
    assert_ok(part_encode_index(f->store, &f->table, &f->batch.schema, &part, &again, &error));
    assert_int_equal(checksum_xxh3(buffer_slice(&again)), part.index.checksum);
    buffer_free(&again);

    change_file(f, &part, PART_INDEX_FILE, MIB, part.index.size_bytes);
    assert_index_is_refused(f, &part);
}

static void damage_names_the_file(void **state) {
    Fixture *f = *state;
    Error error;
    fill(f, 100, 3000, 0);
    for (int growth = -1; growth <= 1; growth++) {
        Part part = write_part(f, f->sorted);
        change_file(f, &part, PART_INDEX_FILE, 1, part.index.size_bytes + (uint64_t)growth);
        change_file(f, &part, PART_DATA_FILE, part.data.size_bytes - 20,
                    part.data.size_bytes + (uint64_t)growth);
        assert_index_is_refused(f, &part);
        PartReader *reader = part_reader_new(f->store, &part);
        assert_fails(part_scan_begin(reader, &(ScanRequest){.batch = &f->batch}, &error),
                     STATUS_CORRUPT, part_file_path(&part, PART_DATA_FILE, &f->arena));
        part_reader_free(reader);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_part_describes_its_rows, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_merge_equals_one_flush_of_the_same_rows, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_merge_has_a_key_for_each_row_and_fields_that_its_inputs_lack, set_up, tear_down),
        cmocka_unit_test_setup_teardown(large_values_make_row_groups_shorter, set_up, tear_down),
        cmocka_unit_test_setup_teardown(omitted_rows_leave_the_index_and_the_sources, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_rewrite_of_other_rows_than_the_catalog_lists_writes_nothing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(whichever_write_fails_there_is_no_manifest, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_search_decodes_only_the_keys_near_its_window, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            an_index_too_large_to_hold_is_streamed_checked_and_made_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_names_the_file, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
