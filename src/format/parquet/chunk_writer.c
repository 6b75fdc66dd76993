#include "format/parquet/chunk_writer.h"

#include <stdlib.h>

#include "format/parquet/page_encoder.h"

enum { PAGE_BYTES_PER_ROW = 64, DICTIONARY_BYTES_PER_ROW = 256 };

/* The rows of one page, and their values. */
typedef struct {
    size_t first_row;
    size_t row_count;
    const uint64_t *values;
    size_t value_count;
} PageSpan;

struct ChunkWriter {
    ParquetOutput *output;
    size_t page_rows;
    PageEncoder encoder;
    Buffer held_pages;           /* their dictionary goes first, and is known last */
    bool is_used[PAGE_MAX_ROWS]; /* for each entry of a dictionary that is small enough */

    const ArrangedColumn *column;
    PageSpan span;
    PageList pages;
    size_t page_capacity;
    uint64_t uncompressed_bytes;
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

static bool has_value(const ArrangedColumn *column, size_t row) {
    return (column->levels == NULL ? column->only_level : column->levels[row]) == column->max_level;
}

/* Ends a page of plain strings at the row that fills it. */
static void cut_to_size(PageSpan *span, const ArrangedColumn *column, size_t max_bytes) {
    size_t fitting = 0;
    for (size_t bytes = 0; fitting < span->value_count && bytes < max_bytes; fitting++) {
        bytes += string_pool_get(column->strings, (uint32_t)span->values[fitting]).size;
    }
    if (fitting < span->value_count) {
        span->value_count = fitting;
        for (span->row_count = 0; fitting > 0; span->row_count++) {
            fitting -= has_value(column, span->first_row + span->row_count);
        }
    }
}

/* Moves `span` on to the next page. False after the last. */
static bool next_span(ChunkWriter *writer) {
    const ArrangedColumn *column = writer->column;
    PageSpan span = {.first_row = writer->span.first_row + writer->span.row_count,
                     .values = writer->span.values + writer->span.value_count};
    span.row_count = MIN_OF(column->row_count - span.first_row, writer->page_rows);
    if (column->value_count == column->row_count) {
        span.value_count = span.row_count;
    } else if (column->value_count > 0) {
        for (size_t i = 0; i < span.row_count; i++) {
            span.value_count += column->levels[span.first_row + i] == column->max_level;
        }
    }
    if (writer->encoder.encoding == ENCODING_PLAIN && column_type_is_bytes(column->type)) {
        cut_to_size(&span, column, writer->page_rows * PAGE_BYTES_PER_ROW);
    }
    writer->span = span;
    return span.row_count > 0;
}

static void begin_with_levels(Buffer *content, const ArrangedColumn *column, PageSpan span) {
    unsigned width = bit_width(column->max_level);
    content->size = 0;
    bytes_append_fixed(content, 0, sizeof(uint32_t));
    if (span.value_count == span.row_count) {
        rle_encode_run(content, column->max_level, span.row_count, width);
    } else if (column->levels == NULL) {
        rle_encode_run(content, column->only_level, span.row_count, width);
    } else {
        rle_encode(content, column->levels + span.first_row, span.row_count, width);
    }
    uint32_t size = (uint32_t)(content->size - sizeof size);
    memcpy(content->data, &size, sizeof size);
}

static void find_bounds(ChunkWriter *writer, ValueStatistics *statistics) {
    const ArrangedColumn *column = writer->column;
    const Dictionary *dictionary = &writer->encoder.dictionary;
    PageSpan span = writer->span;
    if (!column_type_is_bytes(column->type)) {
        bounds_of_numbers(statistics, column->type, span.values, span.value_count);
    } else if (writer->encoder.encoding != ENCODING_DICTIONARY ||
               dictionary->count > COUNT_OF(writer->is_used)) {
        bounds_of_strings(statistics, column->strings, span.values, span.value_count);
    } else {
        /* Each distinct string is compared once. */
        uint64_t distinct[PAGE_MAX_ROWS + 1];
        size_t count = 0;
        memset(writer->is_used, 0, dictionary->count);
        for (size_t i = 0; i < span.value_count; i++) {
            writer->is_used[writer->encoder.indexes[i]] = true;
        }
        for (size_t i = 0; i < dictionary->count; i++) {
            distinct[count] = dictionary->entries[i];
            count += writer->is_used[i];
        }
        bounds_of_strings(statistics, column->strings, distinct, count);
    }
}

static void append_page(ChunkWriter *writer, Slice frame, Buffer *out) {
    PageSpan span = writer->span;
    PageKind kind = {.encoding = writer->encoder.encoding, .count = span.row_count};
    size_t header_bytes = page_append(out, kind, frame);
    writer->uncompressed_bytes += header_bytes + writer->encoder.content.size;

    PageEntry page = {.extent.size = header_bytes + frame.size};
    page.statistics.rows =
        (RowRange){(int64_t)span.first_row, (int64_t)(span.first_row + span.row_count)};
    page.statistics.null_count = (int64_t)(span.row_count - span.value_count);
    if (span.value_count > 0) {
        find_bounds(writer, &page.statistics);
    }
    writer->pages.items = memory_grow(writer->pages.items, &writer->page_capacity,
                                      writer->pages.count + 1, sizeof page);
    writer->pages.items[writer->pages.count++] = page;
}

static Slice encode_page(ChunkWriter *writer) {
    begin_with_levels(&writer->encoder.content, writer->column, writer->span);
    return page_encoder_finish_page(&writer->encoder, writer->span.values,
                                    writer->span.value_count);
}

static void start_chunk(ChunkWriter *writer, Encoding encoding) {
    page_encoder_start(&writer->encoder, writer->column->type, writer->column->strings, encoding);
    writer->span = (PageSpan){.values = writer->column->values};
    writer->pages.count = 0;
    writer->uncompressed_bytes = 0;
}

/* Writes nothing, and is false, if a dictionary turns out too large or saves too little. */
static bool write_with_dictionary(ChunkWriter *writer, ChunkMetadata *chunk) {
    PageEncoder *encoder = &writer->encoder;
    start_chunk(writer, ENCODING_DICTIONARY);
    writer->held_pages.size = 0;
    while (next_span(writer)) {
        Slice frame = encode_page(writer);
        if (frame.data == NULL ||
            encoder->dictionary_bytes > writer->page_rows * DICTIONARY_BYTES_PER_ROW ||
            encoder->dictionary.count * 4 > writer->column->value_count * 3) {
            return false;
        }
        append_page(writer, frame, &writer->held_pages);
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

Status chunk_write(ChunkWriter *writer, const ArrangedColumn *column, ChunkMetadata *chunk,
                   PageList *pages, Error *error) {
    writer->column = column;
    chunk->pages.position = output_position(writer->output);
    size_t sample_count = MIN_OF(column->value_count, writer->page_rows);
    /* From the middle, since the first keys of a flush are often its few late rows. */
    const uint64_t *sample = column->values + (column->value_count - sample_count) / 2;
    EncodingChoice choice = page_encoder_choose(&writer->encoder, column->type, sample,
                                                sample_count, sample_count == column->value_count);
    if (!choice.try_dictionary || !write_with_dictionary(writer, chunk)) {
        start_chunk(writer, choice.otherwise);
        while (next_span(writer)) {
            append_page(writer, encode_page(writer), &writer->output->pending);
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
