#include "table/part/part_survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/instant.h"
#include "table/part/index_writer.h"
#include "table/part/part_files.h"
#include "table/part/source_tally.h"

enum { KEYS_PER_ROW_GROUP = 1 << 16 };

typedef struct {
    const TableIndex *index;
    const Part *part;
    Batch rows;
    const Column *attributes[INDEX_MAX_ATTRIBUTES];
    const Column *partitions;
    const Column *offsets;
    Batch *keys;
    int64_t row_count;
    int64_t last_time_us;
    int64_t min_time_us;
    int64_t max_time_us;
    uint64_t digest;
    int64_t *source_counts;
    size_t last_source;
} Survey;

static int compare_with_last_key(const Survey *survey, size_t row, int64_t window_start_us) {
    const Batch *keys = survey->keys;
    if (keys->row_count == 0) {
        return 1;
    }
    size_t key = keys->row_count - 1;
    int64_t last_start_us = keys->columns[0].integers[key];
    int order = (window_start_us > last_start_us) - (window_start_us < last_start_us);
    for (size_t i = 1; i < survey->index->count && order == 0; i++) {
        order = cell_order(keys->schema.fields[i].type, survey->attributes[i], row,
                           &keys->columns[i], key);
    }
    return order;
}

static void add_key(Survey *survey, size_t row, int64_t window_start_us) {
    Batch *keys = survey->keys;
    if (keys->row_count == keys->row_capacity) {
        batch_reserve(keys, 2 * keys->row_capacity + 64);
    }
    size_t key = keys->row_count++;
    column_set_integer(&keys->columns[0], key, window_start_us);
    for (size_t i = 1; i < survey->index->count; i++) {
        const Column *from = survey->attributes[i];
        ColumnType type = keys->schema.fields[i].type;
        if (!from->present[row]) {
            continue;
        }
        if (column_type_is_bytes(type)) {
            column_set_bytes(&keys->columns[i], key, column_bytes(from, row));
        } else if (type == COLUMN_BOOL) {
            column_set_bool(&keys->columns[i], key, from->bools[row]);
        } else {
            column_set_integer(&keys->columns[i], key, from->integers[row]);
        }
    }
    column_set_integer(&keys->columns[survey->index->count], key, survey->row_count);
    column_set_integer(&keys->columns[survey->index->count + 1], key, 0);
}

static bool count_source(Survey *survey, int64_t partition, int64_t offset) {
    const Part *part = survey->part;
    for (size_t tried = 0; tried < part->source_count; tried++) {
        const SourceRange *source = &part->sources[survey->last_source];
        if (source->partition == partition && offset >= source->first_offset &&
            offset < source->next_offset) {
            survey->source_counts[survey->last_source]++;
            survey->digest += part_hash_offset(partition, offset);
            return true;
        }
        survey->last_source = (survey->last_source + 1) % part->source_count;
    }
    return false;
}

/* Returns what is wrong with the row, or NULL. */
static const char *take_row(Survey *survey, size_t row) {
    if (!survey->attributes[0]->present[row] || !survey->partitions->present[row] ||
        !survey->offsets->present[row]) {
        return "lacks its time or its offset";
    }
    int64_t time_us = survey->attributes[0]->integers[row];
    if (instant_day(time_us) != survey->part->day) {
        return "is of another day";
    }
    int64_t window_us = survey->index->attributes[0].duration_us;
    int64_t window_start_us = floor_divide(time_us, window_us) * window_us;
    int order = compare_with_last_key(survey, row, window_start_us);
    if (order < 0 || (order == 0 && time_us < survey->last_time_us)) {
        return "is out of order";
    }
    if (!count_source(survey, survey->partitions->integers[row], survey->offsets->integers[row])) {
        return "has an offset outside the part's ranges";
    }
    if (order > 0) {
        add_key(survey, row, window_start_us);
    }
    survey->keys->columns[survey->index->count + 1].integers[survey->keys->row_count - 1]++;
    survey->row_count++;
    survey->last_time_us = time_us;
    survey->min_time_us = MIN_OF(survey->min_time_us, time_us);
    survey->max_time_us = MAX_OF(survey->max_time_us, time_us);
    return NULL;
}

static Status check_totals(const Survey *survey, Error *error) {
    const Part *part = survey->part;
    bool has_offsets = survey->digest == part->offsets_digest;
    for (size_t i = 0; i < part->source_count; i++) {
        has_offsets &= survey->source_counts[i] == part->sources[i].count;
    }
    const char *what = NULL;
    if (!has_offsets) {
        what = "offsets";
    } else if (survey->min_time_us != part->min_time_us ||
               survey->max_time_us != part->max_time_us) {
        what = "times";
    } else if ((int64_t)survey->keys->row_count != part->key_count) {
        what = "keys";
    }
    return what == NULL
               ? STATUS_OK
               : error_set(error, STATUS_CORRUPT,
                           "the %s in " PART_DATA_FILE " are not those that the catalog gives",
                           what);
}

static Status take_rows(Survey *survey, PartReader *reader, const bool *wanted, Error *error) {
    ScanRequest request = {.batch = &survey->rows, .wanted = wanted};
    Status status = part_scan_begin(reader, &request, error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        for (size_t row = 0; row < survey->rows.row_count; row++) {
            const char *fault = take_row(survey, row);
            if (fault != NULL) {
                return error_set(error, STATUS_CORRUPT, "row %" PRId64 " of " PART_DATA_FILE " %s",
                                 survey->row_count, fault);
            }
        }
    }
    return status == STATUS_END ? check_totals(survey, error) : status;
}

static int32_t want(const Schema *schema, const char *name, bool *wanted) {
    int32_t field = schema_find_path(schema, name);
    ASSERT(field != FIELD_NONE);
    wanted[field] = true;
    return field;
}

Status part_survey(Store *store, const Table *table, const Schema *schema, const Part *part,
                   Batch *keys, Error *error) {
    const TableIndex *index = &table->definition.index;
    Survey survey = {.index = index,
                     .part = part,
                     .rows = batch_new(schema),
                     .keys = keys,
                     .min_time_us = INT64_MAX,
                     .max_time_us = INT64_MIN,
                     .source_counts = memory_zeroed(part->source_count + 1, sizeof(int64_t))};
    bool *wanted = memory_zeroed(schema->count, sizeof *wanted);
    survey.partitions = &survey.rows.columns[want(schema, COLUMN_NAME_PARTITION, wanted)];
    survey.offsets = &survey.rows.columns[want(schema, COLUMN_NAME_OFFSET, wanted)];
    for (size_t i = 0; i < index->count; i++) {
        survey.attributes[i] =
            &survey.rows.columns[want(schema, index->attributes[i].name, wanted)];
    }
    Schema index_schema = index_schema_new(index, schema);
    *keys = batch_new(&index_schema);
    schema_free(&index_schema);

    PartReader *reader = part_reader_new(store, part);
    Status status = take_rows(&survey, reader, wanted, error);
    part_reader_free(reader);
    free(wanted);
    free(survey.source_counts);
    batch_free(&survey.rows);
    return status;
}

static bool are_same_keys(const Batch *a, const Batch *b) {
    bool are_same = a->row_count == b->row_count && a->schema.count == b->schema.count;
    for (size_t i = 0; i < a->schema.count && are_same; i++) {
        ColumnType type = a->schema.fields[i].type;
        are_same = type == b->schema.fields[i].type;
        for (size_t key = 0; key < a->row_count && are_same; key++) {
            are_same = cell_order(type, &a->columns[i], key, &b->columns[i], key) == 0;
        }
    }
    return are_same;
}

Status part_check_index(Store *store, const Part *part, const Batch *keys, Error *error) {
    PartReader *reader = part_reader_new(store, part);
    Batch index = {0};
    Status status = part_read_index(reader, &index, error);
    if (status == STATUS_OK && !are_same_keys(&index, keys)) {
        status = error_set(error, STATUS_CORRUPT,
                           PART_INDEX_FILE " does not describe the rows of " PART_DATA_FILE);
    }
    batch_free(&index);
    part_reader_free(reader);
    return status;
}

static Status append_to_buffer(void *file, Slice bytes, Error *error) {
    (void)error;
    buffer_append_slice(file, bytes);
    return STATUS_OK;
}

Status part_encode_index(const Batch *keys, Buffer *file, Error *error) {
    ParquetWriter *writer =
        parquet_writer_new(&keys->schema, (ParquetSink){append_to_buffer, file});
    uint32_t *rows = memory_zeroed(KEYS_PER_ROW_GROUP, sizeof *rows);
    Status status = STATUS_OK;
    for (size_t first = 0; first < keys->row_count && status == STATUS_OK;
         first += KEYS_PER_ROW_GROUP) {
        size_t count = MIN_OF(keys->row_count - first, KEYS_PER_ROW_GROUP);
        for (size_t i = 0; i < count; i++) {
            rows[i] = (uint32_t)(first + i);
        }
        status = parquet_writer_add(writer, keys, rows, count, error);
    }
    uint64_t footer_checksum = 0;
    if (status == STATUS_OK) {
        status = parquet_writer_finish(writer, &footer_checksum, error);
    }
    free(rows);
    parquet_writer_free(writer);
    return status;
}
