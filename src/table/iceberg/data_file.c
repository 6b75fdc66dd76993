#include "table/iceberg/data_file.h"

#include "table/part/part_files.h"
#include "table/part/part_reader.h"

/* As many as Iceberg's own writers describe by default. The index's columns are among them. */
enum { MAX_DESCRIBED_COLUMNS = 100, TRAILING_NULL_FIELDS = 6 };
enum { VALUE_COUNTS, NULL_COUNTS, LOWER_BOUNDS, UPPER_BOUNDS, METRIC_COUNT };

typedef struct {
    int64_t count;
    Buffer items;
} Metric;

static Buffer *add_item(Metric *metric, const Field *field) {
    metric->count++;
    avro_append_long(&metric->items, field->id);
    return &metric->items;
}

static void append_bound(Buffer *out, ColumnType type, ValueBound bound, double zero) {
    Slice bytes = slice_of(&bound, sizeof(int64_t));
    if (type == COLUMN_STRING) {
        bytes = bound.bytes;
    } else if (type == COLUMN_BOOL) {
        bytes.size = 1;
    } else if (type == COLUMN_INT) {
        bytes.size = sizeof(int32_t);
    } else if (type == COLUMN_DOUBLE && bound.real == 0) {
        bound.real = zero;
    }
    avro_append_bytes(out, bytes);
}

static Status measure(Store *store, const Schema *schema, const Part *part, Metric *metrics,
                      Error *error) {
    PartReader *reader = part_reader_new(store, part);
    Status status = STATUS_OK;
    for (size_t i = 0; i < schema->count && metrics[VALUE_COUNTS].count < MAX_DESCRIBED_COLUMNS;
         i++) {
        const Field *field = &schema->fields[i];
        if (field->type == COLUMN_STRUCT) {
            continue;
        }
        ValueStatistics statistics;
        status = part_column_statistics(reader, field->id, &statistics, error);
        if (status != STATUS_OK) {
            break;
        }
        avro_append_long(add_item(&metrics[VALUE_COUNTS], field), part->row_count);
        avro_append_long(add_item(&metrics[NULL_COUNTS], field), statistics.null_count);
        if (statistics.has_bounds && field->type != COLUMN_JSON && field->type != COLUMN_BINARY) {
            /* Iceberg sorts -0.0 before 0.0. */
            append_bound(add_item(&metrics[LOWER_BOUNDS], field), field->type, statistics.min,
                         -0.0);
            append_bound(add_item(&metrics[UPPER_BOUNDS], field), field->type, statistics.max, 0.0);
        }
    }
    part_reader_free(reader);
    return status == STATUS_NOT_FOUND || status == STATUS_CORRUPT ? STATUS_OK : status;
}

const char *data_file_location(Store *store, const Part *part, Arena *arena) {
    return store_locate(store, part_file_path(part, PART_DATA_FILE, arena), arena);
}

Status data_file_append(Buffer *out, Store *store, const Schema *schema, const Part *part,
                        Error *error) {
    Arena arena = {0};
    Metric metrics[METRIC_COUNT] = {0};
    Status status = measure(store, schema, part, metrics, error);
    avro_append_long(out, 0); /* data, not deletes */
    avro_append_bytes(out, slice_of_string(data_file_location(store, part, &arena)));
    avro_append_bytes(out, slice_of_string("PARQUET"));
    avro_append_presence(out, true);
    avro_append_long(out, part->day);
    avro_append_long(out, part->row_count);
    avro_append_long(out, (int64_t)part->data.size_bytes);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        avro_append_presence(out, true);
        avro_append_array(out, metrics[i].count, buffer_slice(&metrics[i].items));
        buffer_free(&metrics[i].items);
    }
    for (size_t i = 0; i < TRAILING_NULL_FIELDS; i++) {
        avro_append_presence(out, false);
    }
    arena_free(&arena);
    return status;
}

static void skip_metric(ByteCursor *in, bool has_bytes) {
    avro_take_long(in);
    for (int64_t left = avro_take_long(in); left > 0 && !in->failed;) {
        avro_take_long(in);
        int64_t value = avro_take_long(in);
        bytes_take(in, has_bytes ? (uint64_t)value : 0);
        left = left > 1 ? left - 1 : avro_take_long(in);
    }
}

DataFile data_file_take(ByteCursor *in) {
    const uint8_t *start = in->rest.data;
    avro_take_long(in);
    DataFile file = {.location = avro_take_bytes(in)};
    avro_take_bytes(in);
    avro_take_long(in);
    avro_take_long(in);
    file.row_count = avro_take_long(in);
    file.size_bytes = avro_take_long(in);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        skip_metric(in, i >= LOWER_BOUNDS);
    }
    bytes_take(in, TRAILING_NULL_FIELDS);
    file.encoded = slice_between(start, in->rest.data);
    return file;
}
