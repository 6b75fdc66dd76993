#include "table/part/part_survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/instant.h"
#include "table/part/index_writer.h"
#include "table/part/key_scan.h"
#include "table/part/part_files.h"
#include "table/part/part_reader.h"
#include "table/part/source_tally.h"

/* Gets the keys, as key_scan_next would give them, a row group of the index at a time. */
typedef struct {
    Status (*take)(void *context, const Batch *keys, Error *error);
    void *context;
} KeySink;

typedef struct {
    const TableIndex *index;
    const Part *part;
    Batch rows;
    const Column *attributes[INDEX_MAX_ATTRIBUTES];
    const Column *partitions;
    const Column *offsets;
    KeySink sink;
    Batch keys; /* not yet passed on; the last may still get more rows */
    int64_t key_count;
    int64_t row_count;
    int64_t last_time_us;
    int64_t min_time_us;
    int64_t max_time_us;
    uint64_t digest;
    int64_t *source_counts;
} Survey;

static int compare_with_last_key(const Survey *survey, size_t row, int64_t window_start_us) {
    const Batch *keys = &survey->keys;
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
    Batch *keys = &survey->keys;
    if (keys->row_count == keys->row_capacity) {
        batch_reserve(keys, 2 * keys->row_capacity + 64);
    }
    size_t key = keys->row_count++;
    survey->key_count++;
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

static int compare_with_source(const void *partition, const void *source) {
    int64_t a = *(const int64_t *)partition;
    int64_t b = ((const SourceRange *)source)->partition;
    return (a > b) - (a < b);
}

/* A part's sources are in the order of their partitions. */
static bool count_source(Survey *survey, int64_t partition, int64_t offset) {
    const Part *part = survey->part;
    const SourceRange *source =
        bsearch(&partition, part->sources, part->source_count, sizeof *source, compare_with_source);
    if (source == NULL || offset < source->first_offset || offset >= source->next_offset) {
        return false;
    }
    survey->source_counts[source - part->sources]++;
    survey->digest += part_hash_offset(partition, offset);
    return true;
}

static Status pass_keys_on(Survey *survey, Error *error) {
    Status status = survey->sink.take(survey->sink.context, &survey->keys, error);
    batch_clear(&survey->keys);
    return status;
}

static Status refuse_row(const Survey *survey, const char *fault, Error *error) {
    return error_set(error, STATUS_CORRUPT, "row %" PRId64 " of " PART_DATA_FILE " %s",
                     survey->row_count, fault);
}

static Status take_row(Survey *survey, size_t row, Error *error) {
    if (!survey->attributes[0]->present[row] || !survey->partitions->present[row] ||
        !survey->offsets->present[row]) {
        return refuse_row(survey, "lacks its time or its offset", error);
    }
    int64_t time_us = survey->attributes[0]->integers[row];
    if (instant_day(time_us) != survey->part->day) {
        return refuse_row(survey, "is of another day", error);
    }
    int64_t window_us = survey->index->attributes[0].duration_us;
    int64_t window_start_us = floor_divide(time_us, window_us) * window_us;
    int order = compare_with_last_key(survey, row, window_start_us);
    if (order < 0 || (order == 0 && time_us < survey->last_time_us)) {
        return refuse_row(survey, "is out of order", error);
    }
    if (!count_source(survey, survey->partitions->integers[row], survey->offsets->integers[row])) {
        return refuse_row(survey, "has an offset outside the part's ranges", error);
    }
    if (order > 0) {
        if (index_group_is_full(&survey->keys) && pass_keys_on(survey, error) != STATUS_OK) {
            return error->status;
        }
        add_key(survey, row, window_start_us);
    }
    survey->keys.columns[survey->index->count + 1].integers[survey->keys.row_count - 1]++;
    survey->row_count++;
    survey->last_time_us = time_us;
    survey->min_time_us = MIN_OF(survey->min_time_us, time_us);
    survey->max_time_us = MAX_OF(survey->max_time_us, time_us);
    return STATUS_OK;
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
    } else if (survey->key_count != part->key_count) {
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
            if (take_row(survey, row, error) != STATUS_OK) {
                return error->status;
            }
        }
    }
    return status == STATUS_END && check_totals(survey, error) == STATUS_OK
               ? pass_keys_on(survey, error)
               : error->status;
}

static int32_t want(const Schema *schema, const char *name, bool *wanted) {
    int32_t field = schema_find_path(schema, name);
    ASSERT(field != FIELD_NONE);
    wanted[field] = true;
    return field;
}

static Status survey_part(Store *store, const Table *table, const Schema *schema, const Part *part,
                          KeySink sink, Error *error) {
    const TableIndex *index = &table->definition.index;
    Survey survey = {.index = index,
                     .part = part,
                     .rows = batch_new(schema),
                     .sink = sink,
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
    survey.keys = batch_new(&index_schema);
    schema_free(&index_schema);

    PartReader *reader = part_reader_new(store, part);
    Status status = take_rows(&survey, reader, wanted, error);
    part_reader_free(reader);
    free(wanted);
    free(survey.source_counts);
    batch_free(&survey.rows);
    batch_free(&survey.keys);
    return status;
}

typedef struct {
    KeyScan *scan;
    Batch keys;
    size_t next_key;
} StoredIndex;

static bool are_same_key(const Batch *a, size_t a_key, const Batch *b, size_t b_key) {
    bool are_same = a->schema.count == b->schema.count;
    for (size_t i = 0; i < a->schema.count && are_same; i++) {
        ColumnType type = a->schema.fields[i].type;
        are_same = type == b->schema.fields[i].type &&
                   cell_order(type, &a->columns[i], a_key, &b->columns[i], b_key) == 0;
    }
    return are_same;
}

/* The index can have no keys left over, as both counts are held against the catalog's. */
static Status compare_keys(void *context, const Batch *keys, Error *error) {
    StoredIndex *stored = context;
    for (size_t key = 0; key < keys->row_count; key++) {
        Status status = STATUS_OK;
        if (stored->next_key == stored->keys.row_count) {
            status = key_scan_next(stored->scan, error);
            stored->next_key = 0;
        }
        if (status != STATUS_OK && status != STATUS_END) {
            return status;
        }
        if (status == STATUS_END || !are_same_key(keys, key, &stored->keys, stored->next_key++)) {
            return error_set(error, STATUS_CORRUPT,
                             PART_INDEX_FILE " does not describe the rows of " PART_DATA_FILE);
        }
    }
    return STATUS_OK;
}

Status part_check_rows(Store *store, const Table *table, const Schema *schema, const Part *part,
                       Error *error) {
    StoredIndex stored = {0};
    Status status =
        key_scan_begin(store, part, EVERY_KEY_WINDOW, &stored.keys, &stored.scan, error);
    if (status == STATUS_OK) {
        status = survey_part(store, table, schema, part, (KeySink){compare_keys, &stored}, error);
    }
    key_scan_free(stored.scan);
    batch_free(&stored.keys);
    return status;
}

static Status append_to_buffer(void *file, Slice bytes, Error *error) {
    (void)error;
    buffer_append_slice(file, bytes);
    return STATUS_OK;
}

static Status write_keys(void *writer, const Batch *keys, Error *error) {
    return parquet_writer_add(writer, keys, NULL, keys->row_count, error);
}

Status part_encode_index(Store *store, const Table *table, const Schema *schema, const Part *part,
                         Buffer *file, Error *error) {
    Schema index_schema = index_schema_new(&table->definition.index, schema);
    ParquetWriter *writer =
        parquet_writer_new(&index_schema, (ParquetSink){append_to_buffer, file});
    Status status = survey_part(store, table, schema, part, (KeySink){write_keys, writer}, error);
    uint64_t footer_checksum = 0;
    if (status == STATUS_OK) {
        status = parquet_writer_finish(writer, &footer_checksum, error);
    }
    parquet_writer_free(writer);
    schema_free(&index_schema);
    return status;
}
