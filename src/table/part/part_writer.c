#include "table/part/part_writer.h"

#include "base/instant.h"
#include "table/part/index_writer.h"
#include "table/part/manifest.h"
#include "table/part/part_files.h"
#include "table/part/source_tally.h"

typedef struct {
    const TableIndex *index;
    const Batch *batch;
    SortedRows sorted;
    const Schema *index_schema;
} PartRows;

const char *part_path(const Table *table, int64_t day, Uuid id, Arena *arena) {
    return arena_format(arena, "%s/%s/data/%s/%s", table->definition.project,
                        table->definition.name, day_text(day).text, uuid_text(id).text);
}

static void describe_keys(const PartRows *rows, Part *part) {
    const int64_t *times = batch_column(rows->batch, rows->index->attributes[0].name)->integers;
    SortedRows sorted = rows->sorted;
    part->key_count = (int64_t)sorted.key_count;
    part->row_count = sorted.key_starts[sorted.key_count] - sorted.key_starts[0];
    part->min_time_us = INT64_MAX;
    part->max_time_us = INT64_MIN;
    for (size_t key = 0; key < sorted.key_count; key++) {
        part->min_time_us = MIN_OF(part->min_time_us, times[sorted.rows[sorted.key_starts[key]]]);
        part->max_time_us =
            MAX_OF(part->max_time_us, times[sorted.rows[sorted.key_starts[key + 1] - 1]]);
    }
}

static Status produce_data(const void *context, ParquetWriter *writer, Error *error) {
    const PartRows *rows = context;
    const uint32_t *starts = rows->sorted.key_starts;
    return parquet_writer_add(writer, rows->batch, rows->sorted.rows + starts[0],
                              starts[rows->sorted.key_count] - starts[0], error);
}

static Status produce_index(const void *context, ParquetWriter *writer, Error *error) {
    const PartRows *rows = context;
    const uint32_t *starts = rows->sorted.key_starts;
    IndexWriter index = index_writer_new(rows->index, rows->index_schema, writer);
    index_writer_use(&index, rows->batch);
    Status status = STATUS_OK;
    for (size_t key = 0; key < rows->sorted.key_count && status == STATUS_OK; key++) {
        status = index_writer_add(&index, rows->sorted.rows[starts[key]],
                                  starts[key + 1] - starts[key], error);
    }
    if (status == STATUS_OK) {
        status = index_writer_finish(&index, error);
    }
    index_writer_free(&index);
    return status;
}

Status part_write(Store *store, const Table *table, const Batch *batch, SortedRows rows,
                  Uuid incarnation, Arena *arena, Part *part, Error *error) {
    ASSERT(rows.key_count > 0);
    Schema index_schema = index_schema_new(&table->definition.index, &batch->schema);
    PartRows source = {&table->definition.index, batch, rows, &index_schema};
    describe_keys(&source, part);
    SourceTally sources = {.arena = arena, .incarnation = incarnation};
    source_tally_add(&sources, batch, rows.rows + rows.key_starts[0], (size_t)part->row_count);
    source_tally_describe(&sources, part);
    ParquetFilePlan data = {part_file_path(part, PART_DATA_FILE, arena), &batch->schema,
                            produce_data, &source};
    ParquetFilePlan index = {part_file_path(part, PART_INDEX_FILE, arena), &index_schema,
                             produce_index, &source};
    Status status =
        part_file_write_parquet(store, data, &part->data, &part->footer_checksum, error);
    if (status == STATUS_OK) {
        uint64_t footer_checksum; /* not kept: an index is read and checked whole */
        status = part_file_write_parquet(store, index, &part->index, &footer_checksum, error);
    }
    schema_free(&index_schema);
    return status == STATUS_OK ? manifest_write(store, table, &batch->schema, part, error) : status;
}
