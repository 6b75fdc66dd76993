/* Rows flow from a scan, through a step that changes them, into a row group for each batch. Other
 * kinds of rewrite differ in the rows that they scan and in that step. */
#include "table/part/part_rewriter.h"

#include <inttypes.h>

#include "table/part/manifest.h"
#include "table/part/part_files.h"
#include "table/part/part_reader.h"

#define ROW_GROUP_BYTES (8 * MIB)

typedef struct {
    const PartRewrite *rewrite;
    PartReader *reader;
} RewriteJob;

static Status widen(Batch *batch, int32_t field, const Field *target, Error *error) {
    ASSERT(target->type == COLUMN_DOUBLE);
    const Column *column = &batch->columns[field];
    for (size_t row = 0; row < batch->row_count; row++) {
        if (column->present[row] && !integer_fits_double(column->integers[row])) {
            return error_set(error, STATUS_INVALID,
                             "column \"%s\" holds %" PRId64 ", which a double would round",
                             target->path, column->integers[row]);
        }
    }
    batch_widen(batch, field, target->id);
    return STATUS_OK;
}

static Status convert(Batch *batch, const Schema *target, Error *error) {
    for (size_t i = 0; i < target->count; i++) {
        if (batch->schema.fields[i].type != target->fields[i].type &&
            widen(batch, (int32_t)i, &target->fields[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

/* Makes the batch fit for the scan again. */
static void restore_fields(Batch *batch, const Schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        batch->schema.fields[i].type = schema->fields[i].type;
        batch->schema.fields[i].id = schema->fields[i].id;
    }
}

static Status produce_rows(const void *context, ParquetWriter *writer, Error *error) {
    const RewriteJob *job = context;
    Batch batch = batch_new(job->rewrite->schema);
    Status status = part_scan_begin(
        job->reader, &(ScanRequest){.batch = &batch, .batch_bytes = ROW_GROUP_BYTES}, error);
    while (status == STATUS_OK) {
        status = part_scan_next(job->reader, error);
        if (status == STATUS_OK) {
            status = convert(&batch, job->rewrite->target, error);
        }
        if (status == STATUS_OK) {
            status = parquet_writer_add(writer, &batch, NULL, batch.row_count, error);
        }
        restore_fields(&batch, job->rewrite->schema);
    }
    batch_free(&batch);
    return status == STATUS_END ? STATUS_OK : status;
}

/* The rows keep their order, so the index stays true. */
static Status copy_index(Store *store, PartReader *reader, Arena *arena, Part *output,
                         Error *error) {
    Buffer bytes = {0};
    Status status = part_read_index_file(reader, &bytes, error);
    if (status == STATUS_OK) {
        status = part_file_put(store, part_file_path(output, PART_INDEX_FILE, arena),
                               buffer_slice(&bytes), &output->index, error);
    }
    buffer_free(&bytes);
    return status;
}

Status part_rewrite(Store *store, const PartRewrite *rewrite, Arena *arena, Part *output,
                    Error *error) {
    ASSERT(rewrite->schema->count == rewrite->target->count);
    Part part = *rewrite->input;
    part.id = output->id;
    part.path = output->path;
    SourceRange *sources = arena_zeroed(arena, part.source_count, sizeof *sources);
    for (size_t i = 0; i < part.source_count; i++) {
        sources[i] = part.sources[i];
    }
    part.sources = sources;

    RewriteJob job = {rewrite, part_reader_new(store, rewrite->input)};
    ParquetFilePlan data = {part_file_path(&part, PART_DATA_FILE, arena), rewrite->target,
                            produce_rows, &job};
    Status status = part_file_write_parquet(store, data, &part.data, &part.footer_checksum, error);
    if (status == STATUS_OK) {
        status = copy_index(store, job.reader, arena, &part, error);
    }
    part_reader_free(job.reader);
    if (status == STATUS_OK) {
        status = manifest_write(store, rewrite->table, rewrite->target, &part, error);
    }
    *output = part;
    return status;
}
