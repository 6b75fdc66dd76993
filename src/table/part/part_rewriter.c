/* A row group at a time: the merge order says which input each of its rows comes from, which makes
 * one range of each input. The ranges are read into one batch, and the Parquet writer takes its
 * rows in that order. So no input needs a buffer of whole rows. */
#include "table/part/part_rewriter.h"

#include <stdlib.h>

#include "table/part/index_writer.h"
#include "table/part/manifest.h"
#include "table/part/merge_order.h"
#include "table/part/part_files.h"
#include "table/part/source_tally.h"

/* Half of the memory is for a row group, a quarter for the merge order, and the rest for reading.
 */
#define MAX_GROUP_BYTES (48 * MIB)
#define MIN_GROUP_BYTES MIB
enum { MAX_GROUP_ROWS = 1 << 19, MIN_INPUTS = 64, MAX_INPUTS = 4096 };

typedef struct {
    int64_t next_row; /* of the part */
    size_t wanted;    /* rows for the group in hand */
    size_t place;     /* of the next of them in its batch */
} Input;

typedef struct {
    Store *store;
    const PartRewrite *rewrite;
    const Schema *target;
    Arena *arena;
    Part part;
    Schema index_schema;
    IndexWriter index;
    SourceTally sources;

    MergeInputs files;
    MergeOrder *order;
    Input *inputs;
    int64_t rows_left;
    uint32_t *picks; /* the inputs of the next rows */
    size_t pick_count;
    uint32_t *rows;
    size_t group_bytes;
    size_t group_rows; /* how many are expected to fit */
    Batch scanned;
} Rewriter;

size_t part_rewrite_max_inputs(size_t memory_bytes) {
    return MIN_OF(MAX_OF(memory_bytes / 4 / MERGE_ORDER_BYTES_PER_PART, MIN_INPUTS), MAX_INPUTS);
}

static size_t used_bytes(const Batch *group) {
    return batch_memory_bytes(group) -
           batch_row_bytes(group) * (group->row_capacity - group->row_count);
}

/* STATUS_END once the range is read, or STATUS_OK as soon as a group of several rows is too large.
 */
static Status read_input(Rewriter *rewriter, size_t position, Batch *group, Error *error) {
    Input *input = &rewriter->inputs[position];
    input->place = group->row_count;
    RowRange range = {input->next_row, input->next_row + (int64_t)input->wanted};
    PartReader *reader = merge_inputs_open(&rewriter->files, position);
    Status status = part_scan_begin(
        reader, &(ScanRequest){.batch = &rewriter->scanned, .ranges = &range, .range_count = 1},
        error);
    while (status == STATUS_OK && (status = part_scan_next(reader, error)) == STATUS_OK) {
        batch_append(group, &rewriter->scanned);
        if (group->row_capacity > 1 && used_bytes(group) > rewriter->group_bytes) {
            break;
        }
    }
    part_reader_free(reader);
    return status;
}

static void expect_rows_of(Rewriter *rewriter, size_t row_bytes) {
    size_t fitting = rewriter->group_bytes / 8 * 7 / (row_bytes + 2 * sizeof(uint32_t));
    rewriter->group_rows = MIN_OF(MAX_OF(fitting, 1), MAX_GROUP_ROWS);
}

/* Reads the next `row_count` rows, or leaves `*fits` false and lowers `group_rows`. */
static Status gather(Rewriter *rewriter, size_t row_count, Batch *group, bool *fits, Error *error) {
    size_t input_count = rewriter->rewrite->inputs.count;
    for (size_t i = 0; i < input_count; i++) {
        rewriter->inputs[i].wanted = 0;
    }
    for (size_t i = 0; i < row_count; i++) {
        rewriter->inputs[rewriter->picks[i]].wanted++;
    }
    batch_reserve(group, row_count);
    Status status = STATUS_END;
    for (size_t i = 0; i < input_count && status == STATUS_END; i++) {
        if (rewriter->inputs[i].wanted > 0) {
            status = read_input(rewriter, i, group, error);
        }
    }
    if (status != STATUS_OK && status != STATUS_END) {
        return status;
    }
    *fits = status == STATUS_END;
    expect_rows_of(rewriter, used_bytes(group) / MAX_OF(group->row_count, 1));
    if (!*fits) {
        rewriter->group_rows = MIN_OF(rewriter->group_rows, row_count * 3 / 4);
    }
    return STATUS_OK;
}

/* Uses up the picks of the gathered rows, puts those that stay in `rows`, and returns how many. */
static size_t arrange(Rewriter *rewriter, size_t row_count) {
    const uint8_t *omitted = rewriter->rewrite->omitted;
    size_t kept = 0;
    for (size_t i = 0; i < row_count; i++) {
        Input *input = &rewriter->inputs[rewriter->picks[i]];
        rewriter->rows[kept] = (uint32_t)input->place++;
        kept += omitted == NULL || !row_is_marked(omitted, input->next_row);
        input->next_row++;
    }
    rewriter->rows_left -= (int64_t)row_count;
    rewriter->pick_count -= row_count;
    memmove(rewriter->picks, rewriter->picks + row_count, rewriter->pick_count * sizeof(uint32_t));
    return kept;
}

static Status write_group(Rewriter *rewriter, Batch *group, ParquetWriter *file, Error *error) {
    const PartRewrite *rewrite = rewriter->rewrite;
    size_t row_count = arrange(rewriter, group->row_count);
    if (rewrite->change != NULL && rewrite->change(rewrite->context, group, error) != STATUS_OK) {
        return error->status;
    }
    source_tally_add(&rewriter->sources, group, rewriter->rows, row_count);
    index_writer_use(&rewriter->index, group);
    const int64_t *times = rewriter->index.attributes[0]->integers;
    Part *part = &rewriter->part;
    for (size_t i = 0; i < row_count; i++) {
        uint32_t row = rewriter->rows[i];
        part->min_time_us = MIN_OF(part->min_time_us, times[row]);
        part->max_time_us = MAX_OF(part->max_time_us, times[row]);
        if (index_writer_add(&rewriter->index, row, 1, error) != STATUS_OK) {
            return error->status;
        }
    }
    return parquet_writer_add(file, group, rewriter->rows, row_count, error);
}

static Status write_next_group(Rewriter *rewriter, ParquetWriter *file, Error *error) {
    size_t row_count = MIN_OF(rewriter->group_rows, (size_t)rewriter->rows_left);
    if (rewriter->pick_count < row_count) {
        if (merge_order_next(rewriter->order, rewriter->picks + rewriter->pick_count,
                             row_count - rewriter->pick_count, error) != STATUS_OK) {
            return error->status;
        }
        rewriter->pick_count = row_count;
    }
    Batch group = batch_new(rewriter->rewrite->schema);
    bool fits = false;
    Status status = gather(rewriter, row_count, &group, &fits, error);
    if (status == STATUS_OK && fits) {
        status = write_group(rewriter, &group, file, error);
    }
    batch_free(&group);
    return status;
}

static Status check_offsets(const Rewriter *rewriter, Error *error) {
    PartList inputs = rewriter->rewrite->inputs;
    uint64_t digest = 0;
    for (size_t i = 0; i < inputs.count; i++) {
        digest += inputs.items[i].offsets_digest;
    }
    if (rewriter->rewrite->omitted != NULL || digest == rewriter->sources.digest) {
        return STATUS_OK;
    }
    error_set(error, STATUS_CORRUPT, "the rows of %s%s are not those that the catalog lists",
              inputs.items[0].path, inputs.count > 1 ? " and its neighbours" : "");
    return error_hint(error, "run `varve verify`");
}

static Status produce_data(const void *context, ParquetWriter *file, Error *error) {
    Rewriter *rewriter = *(Rewriter *const *)context;
    while (rewriter->rows_left > 0) {
        if (write_next_group(rewriter, file, error) != STATUS_OK) {
            return error->status;
        }
    }
    ASSERT(rewriter->index.row_count > 0);
    return check_offsets(rewriter, error);
}

/* The index is streamed beside the data, since it may have as many rows. It still appears second.
 */
static Status produce_index(const void *context, ParquetWriter *file, Error *error) {
    Rewriter *rewriter = *(Rewriter *const *)context;
    Part *part = &rewriter->part;
    rewriter->index = index_writer_new(&rewriter->rewrite->table->definition.index,
                                       &rewriter->index_schema, file);
    ParquetFilePlan data = {part_file_path(part, PART_DATA_FILE, rewriter->arena), rewriter->target,
                            produce_data, context};
    Status status =
        part_file_write_parquet(rewriter->store, data, &part->data, &part->footer_checksum, error);
    if (status == STATUS_OK) {
        status = index_writer_finish(&rewriter->index, error);
    }
    part->key_count = rewriter->index.key_count;
    part->row_count = rewriter->index.row_count;
    source_tally_describe(&rewriter->sources, part);
    index_writer_free(&rewriter->index);
    return status;
}

static Rewriter *rewriter_new(Store *store, const PartRewrite *rewrite, Arena *arena,
                              const Part *output) {
    const Part *first = &rewrite->inputs.items[0];
    const TableIndex *index = &rewrite->table->definition.index;
    size_t memory_bytes =
        rewrite->memory_bytes == 0 ? REWRITE_DEFAULT_MEMORY_BYTES : rewrite->memory_bytes;
    Rewriter *rewriter = memory_zeroed(1, sizeof *rewriter);
    *rewriter = (Rewriter){
        .store = store,
        .rewrite = rewrite,
        .target = rewrite->target == NULL ? rewrite->schema : rewrite->target,
        .arena = arena,
        .part = {.id = output->id,
                 .path = output->path,
                 .day = first->day,
                 .min_time_us = INT64_MAX,
                 .max_time_us = INT64_MIN},
        .index_schema = index_schema_new(index, rewrite->schema),
        .sources = {.arena = arena, .incarnation = part_incarnation(first)},
        .files = {.store = store, .parts = rewrite->inputs},
        .inputs = memory_zeroed(rewrite->inputs.count, sizeof(Input)),
        .picks = memory_resize(NULL, MAX_GROUP_ROWS, sizeof(uint32_t)),
        .rows = memory_resize(NULL, MAX_GROUP_ROWS, sizeof(uint32_t)),
        .group_bytes = MIN_OF(MAX_OF(memory_bytes / 2, MIN_GROUP_BYTES), MAX_GROUP_BYTES),
        .scanned = batch_new(rewrite->schema),
    };
    rewriter->order = merge_order_new(&rewriter->files, index, rewrite->schema, memory_bytes / 4);
    for (size_t i = 0; i < rewrite->inputs.count; i++) {
        const Part *input = &rewrite->inputs.items[i];
        ASSERT(input->day == first->day &&
               uuid_equal(part_incarnation(input), part_incarnation(first)));
        rewriter->rows_left += input->row_count;
    }
    expect_rows_of(rewriter, batch_row_bytes(&rewriter->scanned));
    return rewriter;
}

static void rewriter_free(Rewriter *rewriter) {
    schema_free(&rewriter->index_schema);
    merge_order_free(rewriter->order);
    merge_inputs_free(&rewriter->files);
    free(rewriter->inputs);
    free(rewriter->picks);
    free(rewriter->rows);
    batch_free(&rewriter->scanned);
    free(rewriter);
}

Status part_rewrite(Store *store, const PartRewrite *rewrite, Arena *arena, Part *output,
                    Error *error) {
    ASSERT(rewrite->inputs.count > 0 && (rewrite->omitted == NULL || rewrite->inputs.count == 1));
    Rewriter *rewriter = rewriter_new(store, rewrite, arena, output);
    Part *part = &rewriter->part;
    ParquetFilePlan index = {part_file_path(part, PART_INDEX_FILE, arena), &rewriter->index_schema,
                             produce_index, (const void *)&rewriter};
    uint64_t footer_checksum; /* not kept: an index is read and checked whole */
    Status status = merge_inputs_fetch(&rewriter->files, rewrite->watcher, error);
    if (status == STATUS_OK) {
        status = part_file_write_parquet(store, index, &part->index, &footer_checksum, error);
    }
    if (status == STATUS_OK) {
        status = manifest_write(store, rewrite->table, rewriter->target, part, error);
    }
    *output = *part;
    rewriter_free(rewriter);
    return status;
}
