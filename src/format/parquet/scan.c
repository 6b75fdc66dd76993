#include "format/parquet/scan.h"

#include <stdlib.h>

#include "format/parquet/column_cursor.h"

#define DEFAULT_BATCH_BYTES MIB
#define MAX_READ_BYTES MIB
#define MAX_READ_BYTES_IN_ALL (4 * MIB)

/* One of the batch's fields, and the cursor that fills it. A struct is filled from the levels of
 * one of its leaves. */
typedef struct {
    int32_t field;
    uint16_t level;
    size_t cursor;
} Target;

struct ParquetScan {
    ParquetReader *reader;
    Batch *batch;
    size_t batch_bytes;
    size_t max_rows;
    RowRange everything;
    WantedRows wanted;
    PageCodec codec;
    ColumnCursor *cursors;
    size_t cursor_count;
    Target *targets;
    size_t target_count;
};

static bool is_within(const Schema *schema, int32_t position, int32_t ancestor) {
    while (position != FIELD_NONE && position != ancestor) {
        position = schema->fields[position].parent;
    }
    return position == ancestor;
}

/* A cursor on the file's field at `position` or, for a struct, on any leaf within it. */
static size_t cursor_within(ParquetScan *scan, int32_t position) {
    const Footer *footer = &scan->reader->footer;
    for (size_t i = 0; i < scan->cursor_count; i++) {
        if (is_within(&footer->schema, footer->leaves[scan->cursors[i].leaf], position)) {
            return i;
        }
    }
    int32_t leaf = 0;
    while (footer->leaves[leaf] < position) {
        leaf++;
    }
    scan->cursors[scan->cursor_count] = column_cursor_new(scan->reader, leaf, &scan->codec, 0);
    return scan->cursor_count++;
}

/* Two columns that were copied from one cursor would run it past its page. */
static bool has_target_with_id(const ParquetScan *scan, int32_t id) {
    for (size_t i = 0; i < scan->target_count; i++) {
        if (scan->batch->schema.fields[scan->targets[i].field].id == id) {
            return true;
        }
    }
    return false;
}

static Status add_target(ParquetScan *scan, int32_t field, Error *error) {
    const Schema *stored = &scan->reader->footer.schema;
    const Field *wanted = &scan->batch->schema.fields[field];
    int32_t position = schema_find_id(stored, wanted->id);
    if (position == FIELD_NONE) {
        return STATUS_OK;
    }
    if (stored->fields[position].type !=
        (wanted->type == COLUMN_JSON ? COLUMN_STRING : wanted->type)) {
        return error_set(error, STATUS_CORRUPT, "%s holds column \"%s\" as %s, not as %s",
                         scan->reader->source.name, wanted->path,
                         column_type_name(stored->fields[position].type),
                         column_type_name(wanted->type));
    }
    if (has_target_with_id(scan, wanted->id)) {
        return parquet_damaged(scan->reader, "two of its columns have one id", error);
    }
    ValueStatistics statistics;
    if (parquet_column_statistics(scan->reader, wanted->id, &statistics, error) != STATUS_OK) {
        return error->status;
    }
    if (!statistics_all_null(&statistics)) {
        scan->targets[scan->target_count++] =
            (Target){field, field_level(stored, position), cursor_within(scan, position)};
    }
    return STATUS_OK;
}

/* Goes from the last field to the first, so that a struct can use the cursor of a member. */
static Status add_targets(ParquetScan *scan, const bool *wanted, Error *error) {
    const Schema *schema = &scan->batch->schema;
    bool *has_wanted_member = memory_zeroed(schema->count, sizeof(bool));
    Status status = STATUS_OK;
    for (size_t i = schema->count; i-- > 0 && status == STATUS_OK;) {
        if (wanted == NULL || wanted[i] || has_wanted_member[i]) {
            if (schema->fields[i].parent != FIELD_NONE) {
                has_wanted_member[schema->fields[i].parent] = true;
            }
            status = add_target(scan, (int32_t)i, error);
        }
    }
    free(has_wanted_member);
    return status;
}

/* Moves `wanted.row` to the next wanted row, or leaves no range. */
static void settle(WantedRows *wanted) {
    for (; wanted->range_count > 0; wanted->ranges++, wanted->range_count--) {
        wanted->row = MAX_OF(wanted->row, wanted->ranges->first);
        if (wanted->row < wanted->ranges->end) {
            return;
        }
    }
}

static Status choose_rows(ParquetScan *scan, const ScanRequest *request, Error *error) {
    scan->everything.end = scan->reader->footer.row_count;
    WantedRows wanted = request->ranges == NULL
                            ? (WantedRows){0, &scan->everything, 1}
                            : (WantedRows){0, request->ranges, request->range_count};
    size_t total = 0;
    int64_t end = 0;
    for (size_t i = 0; i < wanted.range_count; i++) {
        RowRange range = wanted.ranges[i];
        ASSERT(end <= range.first && range.first <= range.end);
        total += (size_t)(range.end - range.first);
        end = range.end;
    }
    if (end > scan->everything.end) {
        return parquet_damaged(scan->reader, "it has fewer rows than were asked for", error);
    }
    scan->batch_bytes = request->batch_bytes == 0 ? DEFAULT_BATCH_BYTES : request->batch_bytes;
    size_t fitting = scan->batch_bytes / MAX_OF(batch_row_bytes(scan->batch), 1);
    scan->max_rows = MIN_OF(total, MAX_OF(fitting, 1));
    scan->wanted = wanted;
    settle(&scan->wanted);
    return STATUS_OK;
}

Status parquet_scan_begin(ParquetReader *reader, const ScanRequest *request, ParquetScan **scan,
                          Error *error) {
    ParquetScan *made = *scan = memory_zeroed(1, sizeof *made);
    made->reader = reader;
    made->batch = request->batch;
    made->cursors = memory_resize(NULL, reader->footer.leaf_count, sizeof *made->cursors);
    made->targets = memory_zeroed(request->batch->schema.count, sizeof *made->targets);
    if (add_targets(made, request->wanted, error) != STATUS_OK ||
        choose_rows(made, request, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < made->cursor_count; i++) {
        made->cursors[i].max_read_bytes =
            MIN_OF(MAX_READ_BYTES_IN_ALL / made->cursor_count, MAX_READ_BYTES);
    }
    batch_reserve(made->batch, made->max_rows);
    return STATUS_OK;
}

void parquet_scan_free(ParquetScan *scan) {
    if (scan == NULL) {
        return;
    }
    for (size_t i = 0; i < scan->cursor_count; i++) {
        column_cursor_free(&scan->cursors[i]);
    }
    page_codec_free(&scan->codec);
    free(scan->cursors);
    free(scan->targets);
    free(scan);
}

/* Structs go first, since copying a leaf moves its cursor. Returns the bytes that the strings of
 * the batch then take. */
static size_t copy_rows(ParquetScan *scan, size_t count) {
    Batch *batch = scan->batch;
    size_t string_bytes = 0;
    for (size_t i = 0; i < scan->target_count; i++) {
        const Target *target = &scan->targets[i];
        if (batch->schema.fields[target->field].type == COLUMN_STRUCT) {
            page_decoder_copy_presence(&scan->cursors[target->cursor].decoder, target->level, count,
                                       batch->columns[target->field].present + batch->row_count);
        }
    }
    for (size_t i = 0; i < scan->target_count; i++) {
        const Target *target = &scan->targets[i];
        Column *column = &batch->columns[target->field];
        if (batch->schema.fields[target->field].type != COLUMN_STRUCT) {
            page_decoder_copy(&scan->cursors[target->cursor].decoder, count, column,
                              batch->row_count);
            string_bytes += column->strings.bytes.size;
        }
    }
    batch->row_count += count;
    return string_bytes;
}

Status parquet_scan_next(ParquetScan *scan, Error *error) {
    Batch *batch = scan->batch;
    WantedRows *wanted = &scan->wanted;
    batch_clear(batch);
    for (size_t i = 0; i < scan->cursor_count; i++) {
        page_decoder_forget_codes(&scan->cursors[i].decoder);
    }
    size_t row_bytes = batch_row_bytes(batch);
    size_t used_bytes = 0;
    while (wanted->range_count > 0 && batch->row_count < scan->max_rows &&
           used_bytes < scan->batch_bytes) {
        /* A step ends with the range, with the batch or with any column's page. */
        int64_t end =
            MIN_OF(wanted->ranges->end, wanted->row + (int64_t)(scan->max_rows - batch->row_count));
        for (size_t i = 0; i < scan->cursor_count; i++) {
            if (column_cursor_seek(&scan->cursors[i], wanted, error) != STATUS_OK) {
                batch_clear(batch);
                wanted->range_count = 0;
                return error->status;
            }
            end = MIN_OF(end, scan->cursors[i].rows.end);
        }
        used_bytes = copy_rows(scan, (size_t)(end - wanted->row));
        used_bytes += batch->row_count * row_bytes;
        wanted->row = end;
        settle(wanted);
    }
    return batch->row_count > 0 ? STATUS_OK : STATUS_END;
}
