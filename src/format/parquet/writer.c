#include "format/parquet/writer.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "format/parquet/chunk_writer.h"
#include "format/parquet/page.h"

/* Short enough that a read of one key takes in little else. */
enum { WRITTEN_PAGE_ROWS = 6144 };
/* A reader holds a page of every column, so the pages of a wide table are shorter. */
enum { MAX_VALUES_ACROSS_PAGES = 1 << 19 };
/* The most for which the arranger stays within 12 MiB. */
enum { WRITTEN_GROUP_ROWS = 3 << 18 };

struct ParquetWriter {
    ParquetOutput output;
    ChunkWriter *chunks;
    Footer footer;
    int32_t *leaf_fields; /* each leaf's position in the caller's schema */
    /* Until the file ends, the chunks' index extents are positions in these. */
    Buffer column_indexes;
    Buffer offset_indexes;
};

/* Copies the members of the caller's `parent`, depth first, below the file's `file_parent`. */
static void add_members(ParquetWriter *writer, const Schema *schema, int32_t parent,
                        int32_t file_parent, size_t *leaf_count) {
    Schema *file_schema = &writer->footer.schema;
    for (int32_t i = parent + 1; (size_t)i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        if (field->parent != parent) {
            continue;
        }
        int32_t added = schema_add(file_schema, file_parent, slice_of_string(field->name),
                                   field->type, field->id);
        ASSERT(field->id > 0 && field_level(file_schema, added) <= PARQUET_MAX_DEPTH);
        if (field->type != COLUMN_STRUCT) {
            writer->leaf_fields[(*leaf_count)++] = i;
            continue;
        }
        add_members(writer, schema, i, added, leaf_count);
        if (file_schema->count == (size_t)added + 1) {
            schema_truncate(file_schema, (size_t)added);
        }
    }
}

ParquetWriter *parquet_writer_new(const Schema *schema, ParquetSink sink) {
    ParquetWriter *writer = memory_zeroed(1, sizeof *writer);
    writer->output.sink = sink;
    writer->leaf_fields = arena_zeroed(&writer->footer.arena, schema->count, sizeof(int32_t));
    size_t leaf_count = 0;
    add_members(writer, schema, FIELD_NONE, FIELD_NONE, &leaf_count);
    ASSERT(leaf_count > 0);
    footer_find_leaves(&writer->footer);
    size_t page_rows = WRITTEN_PAGE_ROWS;
    while (page_rows * leaf_count > MAX_VALUES_ACROSS_PAGES) {
        page_rows /= 2;
    }
    writer->chunks = chunk_writer_new(&writer->output, page_rows);
    buffer_append_string(&writer->output.pending, PARQUET_MAGIC);
    return writer;
}

void parquet_writer_free(ParquetWriter *writer) {
    if (writer == NULL) {
        return;
    }
    buffer_free(&writer->output.pending);
    chunk_writer_free(writer->chunks);
    footer_free(&writer->footer);
    buffer_free(&writer->column_indexes);
    buffer_free(&writer->offset_indexes);
    free(writer);
}

static void describe_pages(ParquetWriter *writer, ChunkMetadata *chunk, PageList pages,
                           ColumnType type) {
    ValueStatistics total = {0};
    for (size_t i = 0; i < pages.count; i++) {
        bounds_merge(&total, &pages.items[i].statistics, type);
    }
    chunk->statistics = bounds_store(&total, type, &writer->footer.arena);

    size_t start = writer->column_indexes.size;
    column_index_write(&writer->column_indexes, pages, type);
    chunk->column_index = (FileExtent){start, writer->column_indexes.size - start};
    start = writer->offset_indexes.size;
    offset_index_write(&writer->offset_indexes, pages);
    chunk->offset_index = (FileExtent){start, writer->offset_indexes.size - start};
}

static Status write_group(ParquetWriter *writer, Arranger *arranger, size_t row_count,
                          Error *error) {
    RowGroup *group = footer_add_group(&writer->footer, (int64_t)row_count);
    for (size_t i = 0; i < writer->footer.leaf_count; i++) {
        ArrangedColumn column = arranger_column(arranger, writer->leaf_fields[i]);
        ASSERT(column.type == writer->footer.schema.fields[writer->footer.leaves[i]].type);
        PageList pages;
        if (chunk_write(writer->chunks, &column, &group->chunks[i], &pages, error) != STATUS_OK) {
            return error->status;
        }
        describe_pages(writer, &group->chunks[i], pages, column.type);
    }
    return STATUS_OK;
}

Status parquet_writer_add(ParquetWriter *writer, const Batch *batch, const uint32_t *rows,
                          size_t row_count, Error *error) {
    size_t group_count = (row_count + WRITTEN_GROUP_ROWS - 1) / WRITTEN_GROUP_ROWS;
    Status status = STATUS_OK;
    for (size_t g = 0; g < group_count && status == STATUS_OK; g++) {
        size_t first = row_count * g / group_count;
        size_t count = row_count * (g + 1) / group_count - first;
        Arranger *arranger = arranger_new(batch, rows, first, count);
        status = write_group(writer, arranger, count, error);
        arranger_free(arranger);
    }
    return status;
}

static void append_page_index(ParquetWriter *writer) {
    Footer *footer = &writer->footer;
    uint64_t position = output_position(&writer->output);
    for (size_t g = 0; g < footer->group_count; g++) {
        for (size_t i = 0; i < footer->leaf_count; i++) {
            footer->groups[g].chunks[i].column_index.position += position;
            footer->groups[g].chunks[i].offset_index.position +=
                position + writer->column_indexes.size;
        }
    }
    footer->column_indexes.checksum = checksum_xxh3(buffer_slice(&writer->column_indexes));
    footer->offset_indexes.checksum = checksum_xxh3(buffer_slice(&writer->offset_indexes));
    buffer_append_slice(&writer->output.pending, buffer_slice(&writer->column_indexes));
    buffer_append_slice(&writer->output.pending, buffer_slice(&writer->offset_indexes));
}

Status parquet_writer_finish(ParquetWriter *writer, uint64_t *footer_checksum, Error *error) {
    append_page_index(writer);
    Buffer *out = &writer->output.pending;
    size_t start = out->size;
    footer_write(&writer->footer, out);
    bytes_append_fixed(out, out->size - start, sizeof(uint32_t));
    buffer_append_string(out, PARQUET_MAGIC);
    *footer_checksum = checksum_xxh3(slice_of(out->data + start, out->size - start));
    return output_flush(&writer->output, error);
}
