#include "format/parquet/chunk_writer.h"

#include <stdlib.h>

#include "format/parquet/page_encoder.h"

enum { PAGE_BYTES_PER_ROW = 32, DICTIONARY_BYTES_PER_ROW = 128 };

struct ChunkWriter {
    ParquetOutput *output;
    size_t page_rows;
    const GatherSource *source;
    int32_t field;
    uint16_t max_level;

    PageEncoder encoder;
    Buffer held_pages; /* their dictionary goes first, and is known last */
    PageList pages;
    size_t page_capacity;
    size_t chunk_value_count;
    uint64_t uncompressed_bytes;

    size_t value_count;
    uint64_t values[PAGE_MAX_ROWS];
    uint16_t levels[PAGE_MAX_ROWS];
    bool is_used[DICTIONARY_MAX_ENTRIES];
};

ChunkWriter *chunk_writer_new(ParquetOutput *output, size_t page_rows) {
    ChunkWriter *writer = memory_zeroed(1, sizeof *writer);
    writer->output = output;
    writer->page_rows = page_rows;
    return writer;
}

void chunk_writer_free(ChunkWriter *writer) {
    page_encoder_free(&writer->encoder);
    buffer_free(&writer->held_pages);
    free(writer->pages.items);
    free(writer);
}

static EncodingChoice choose_encoding(ChunkWriter *writer, ColumnType type) {
    size_t total = writer->source->row_count;
    size_t found = 0;
    size_t row = 0;
    while (row < total && found < writer->page_rows / 2) {
        size_t count = MIN_OF(total - row, writer->page_rows / 2);
        found += gather_values(writer->source, writer->field, row, count, writer->values + found);
        row += count;
    }
    return page_encoder_choose(&writer->encoder, type, writer->values, found, row == total);
}

/* Ends a page of plain strings at the row that fills it, and returns the number of its rows. */
static size_t cut_to_size(ChunkWriter *writer, size_t first, size_t row_count) {
    const Column *column = &writer->source->batch->columns[writer->field];
    size_t bytes = 0;
    size_t fitting = 0;
    while (fitting < writer->value_count && bytes < writer->page_rows * PAGE_BYTES_PER_ROW) {
        bytes += string_pool_get(&column->strings, (uint32_t)writer->values[fitting++]).size;
    }
    if (fitting == writer->value_count) {
        return row_count;
    }
    writer->value_count = fitting;
    size_t rows = 0;
    while (fitting > 0) {
        fitting -= column->present[writer->source->rows[first + rows++]];
    }
    return rows;
}

static void append_levels(ChunkWriter *writer, size_t first, size_t row_count) {
    Buffer *content = &writer->encoder.content;
    unsigned width = bit_width(writer->max_level);
    content->size = 0;
    bytes_append_fixed(content, 0, sizeof(uint32_t));
    if (writer->value_count == row_count) {
        rle_encode_run(content, writer->max_level, row_count, width);
    } else if (gather_levels(writer->source, writer->field, first, row_count, writer->levels)) {
        rle_encode(content, writer->levels, row_count, width);
    } else {
        rle_encode_run(content, writer->levels[0], row_count, width);
    }
    uint32_t size = (uint32_t)(content->size - sizeof size);
    memcpy(content->data, &size, sizeof size);
}

static void find_bounds(ChunkWriter *writer, ValueStatistics *statistics) {
    const PageEncoder *encoder = &writer->encoder;
    const Dictionary *dictionary = &encoder->dictionary;
    size_t count = writer->value_count;
    if (!column_type_is_bytes(encoder->type)) {
        bounds_of_numbers(statistics, encoder->type, writer->values, count);
        return;
    }
    if (encoder->encoding == ENCODING_DICTIONARY && dictionary->count < count) {
        /* Compares each distinct string once. */
        memset(writer->is_used, 0, dictionary->count);
        for (size_t i = 0; i < count; i++) {
            writer->is_used[encoder->indexes[i]] = true;
        }
        count = 0;
        for (size_t i = 0; i < dictionary->count; i++) {
            writer->values[count] = dictionary->entries[i];
            count += writer->is_used[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        bounds_add_string(statistics,
                          string_pool_get(encoder->strings, (uint32_t)writer->values[i]));
    }
}

/* Appends the page that starts at row `first`, and returns the number of its rows: 0 if the
 * dictionary is full. */
static size_t append_page(ChunkWriter *writer, size_t first, Buffer *out) {
    PageEncoder *encoder = &writer->encoder;
    size_t row_count = MIN_OF(writer->source->row_count - first, writer->page_rows);
    writer->value_count =
        gather_values(writer->source, writer->field, first, row_count, writer->values);
    if (encoder->encoding == ENCODING_PLAIN && column_type_is_bytes(encoder->type)) {
        row_count = cut_to_size(writer, first, row_count);
    }
    append_levels(writer, first, row_count);
    Slice frame = page_encoder_finish_page(encoder, writer->values, writer->value_count);
    if (frame.data == NULL ||
        encoder->dictionary_bytes > writer->page_rows * DICTIONARY_BYTES_PER_ROW) {
        return 0;
    }
    size_t header_bytes =
        page_append(out, (PageKind){.encoding = encoder->encoding, .count = row_count}, frame);
    writer->uncompressed_bytes += header_bytes + encoder->content.size;
    writer->chunk_value_count += writer->value_count;

    PageEntry page = {.extent.size = header_bytes + frame.size};
    page.statistics.rows = (RowRange){(int64_t)first, (int64_t)(first + row_count)};
    page.statistics.null_count = (int64_t)(row_count - writer->value_count);
    if (writer->value_count > 0) {
        find_bounds(writer, &page.statistics);
    }
    writer->pages.items = memory_grow(writer->pages.items, &writer->page_capacity,
                                      writer->pages.count + 1, sizeof page);
    writer->pages.items[writer->pages.count++] = page;
    return row_count;
}

static void start_chunk(ChunkWriter *writer, Encoding encoding) {
    const Batch *batch = writer->source->batch;
    page_encoder_start(&writer->encoder, batch->schema.fields[writer->field].type,
                       &batch->columns[writer->field].strings, encoding);
    writer->pages.count = 0;
    writer->chunk_value_count = 0;
    writer->uncompressed_bytes = 0;
}

/* Writes nothing, and is false, if a dictionary turns out too large or saves too little. */
static bool write_with_dictionary(ChunkWriter *writer, ChunkMetadata *chunk) {
    PageEncoder *encoder = &writer->encoder;
    start_chunk(writer, ENCODING_DICTIONARY);
    writer->held_pages.size = 0;
    for (size_t row = 0, count; row < writer->source->row_count; row += count) {
        count = append_page(writer, row, &writer->held_pages);
        if (count == 0) {
            return false;
        }
    }
    if (encoder->dictionary.count * 4 > writer->chunk_value_count * 3) {
        return false;
    }
    Slice frame = page_encoder_finish_dictionary(encoder);
    PageKind kind = {
        .is_dictionary = true, .encoding = ENCODING_PLAIN, .count = encoder->dictionary.count};
    size_t header_bytes = page_append(&writer->output->pending, kind, frame);
    writer->uncompressed_bytes += header_bytes + encoder->content.size;
    chunk->dictionary_bytes = header_bytes + frame.size;
    buffer_append_slice(&writer->output->pending, buffer_slice(&writer->held_pages));
    return true;
}

Status chunk_write(ChunkWriter *writer, const GatherSource *source, int32_t field,
                   ChunkMetadata *chunk, PageList *pages, Error *error) {
    writer->source = source;
    writer->field = field;
    writer->max_level = field_level(&source->batch->schema, field);
    chunk->pages.position = output_position(writer->output);
    EncodingChoice choice = choose_encoding(writer, source->batch->schema.fields[field].type);
    if (!choice.try_dictionary || !write_with_dictionary(writer, chunk)) {
        start_chunk(writer, choice.otherwise);
        for (size_t row = 0; row < source->row_count;) {
            row += append_page(writer, row, &writer->output->pending);
            if (output_flush_if_full(writer->output, error) != STATUS_OK) {
                return error->status;
            }
        }
    }
    chunk->encoding = writer->encoder.encoding;
    chunk->uncompressed_bytes = writer->uncompressed_bytes;
    chunk->pages.size = chunk->dictionary_bytes;
    for (size_t i = 0; i < writer->pages.count; i++) {
        FileExtent *extent = &writer->pages.items[i].extent;
        extent->position = chunk->pages.position + chunk->pages.size;
        chunk->pages.size += extent->size;
    }
    *pages = writer->pages;
    return output_flush_if_full(writer->output, error);
}
