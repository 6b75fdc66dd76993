#include "format/parquet/column_cursor.h"

#include <inttypes.h>

ColumnCursor column_cursor_new(ParquetReader *reader, int32_t leaf, PageCodec *codec,
                               size_t max_read_bytes) {
    const Footer *footer = &reader->footer;
    ColumnCursor cursor = {
        .reader = reader, .codec = codec, .leaf = leaf, .max_read_bytes = max_read_bytes};
    cursor.decoder.type = footer->schema.fields[footer->leaves[leaf]].type;
    cursor.decoder.max_level = field_level(&footer->schema, footer->leaves[leaf]);
    return cursor;
}

void column_cursor_free(ColumnCursor *cursor) {
    arena_free(&cursor->group_arena);
    buffer_free(&cursor->fetched);
    page_decoder_free(&cursor->decoder);
}

static Status page_damaged(ColumnCursor *cursor, FileExtent page, Error *error) {
    const Footer *footer = &cursor->reader->footer;
    const char *what = arena_format(
        &cursor->group_arena, "the page of column \"%s\" at byte %" PRIu64 " fails its check",
        footer->schema.fields[footer->leaves[cursor->leaf]].path, page.position);
    return parquet_damaged(cursor->reader, what, error);
}

/* Extends a read over the pages from `next_page` on that directly follow it and are wanted. */
static FileExtent join_wanted_pages(const ColumnCursor *cursor, FileExtent extent,
                                    const WantedRows *wanted) {
    size_t range = 0;
    for (size_t i = cursor->next_page; i < cursor->pages.count; i++) {
        const PageEntry *page = &cursor->pages.items[i];
        while (range < wanted->range_count &&
               wanted->ranges[range].end <= page->statistics.rows.first) {
            range++;
        }
        if (range == wanted->range_count ||
            wanted->ranges[range].first >= page->statistics.rows.end ||
            page->extent.position != extent.position + extent.size ||
            extent.size + page->extent.size > cursor->max_read_bytes) {
            break;
        }
        extent.size += page->extent.size;
    }
    return extent;
}

static Status fetch(ColumnCursor *cursor, FileExtent page, const WantedRows *wanted, Slice *stored,
                    Error *error) {
    if (cursor->fetched.data == NULL ||
        !extent_holds((FileExtent){cursor->fetched_position, cursor->fetched.size}, page)) {
        const ParquetSource *source = &cursor->reader->source;
        FileExtent extent = join_wanted_pages(cursor, page, wanted);
        cursor->fetched.size = 0;
        uint8_t *into = buffer_reserve(&cursor->fetched, extent.size);
        if (source->read(source->context, extent.position, into, extent.size, error) != STATUS_OK) {
            return error->status;
        }
        cursor->fetched.size = extent.size;
        cursor->fetched_position = extent.position;
    }
    *stored =
        slice_of(cursor->fetched.data + (page.position - cursor->fetched_position), page.size);
    return STATUS_OK;
}

static void skip_pages_before(ColumnCursor *cursor, int64_t row) {
    while (cursor->pages.items[cursor->next_page].statistics.rows.end <= row) {
        cursor->next_page++;
    }
}

static Status enter_group(ColumnCursor *cursor, const WantedRows *wanted, Error *error) {
    const RowGroup *group = cursor->group != NULL ? cursor->group : cursor->reader->footer.groups;
    while (group->rows.end <= wanted->row) {
        group++;
    }
    arena_free(&cursor->group_arena);
    if (parquet_list_pages(cursor->reader, group, cursor->leaf, &cursor->group_arena,
                           &cursor->pages, error) != STATUS_OK) {
        return error->status;
    }
    cursor->next_page = 0;
    const ChunkMetadata *chunk = &group->chunks[cursor->leaf];
    if (chunk->encoding == ENCODING_DICTIONARY) {
        FileExtent page = {chunk->pages.position, chunk->dictionary_bytes};
        Slice stored = {0};
        if (fetch(cursor, page, wanted, &stored, error) != STATUS_OK) {
            return error->status;
        }
        if (!page_decoder_load_dictionary(&cursor->decoder, cursor->codec, stored)) {
            return page_damaged(cursor, page, error);
        }
    }
    cursor->group = group;
    return STATUS_OK;
}

static Status enter_page(ColumnCursor *cursor, const WantedRows *wanted, Error *error) {
    if ((cursor->group == NULL || cursor->group->rows.end <= wanted->row) &&
        enter_group(cursor, wanted, error) != STATUS_OK) {
        return error->status;
    }
    skip_pages_before(cursor, wanted->row);
    const PageEntry *page = &cursor->pages.items[cursor->next_page++];
    RowRange rows = page->statistics.rows;
    Slice stored = {0};
    if (fetch(cursor, page->extent, wanted, &stored, error) != STATUS_OK) {
        return error->status;
    }
    Encoding encoding = cursor->group->chunks[cursor->leaf].encoding;
    if (!page_decoder_load(&cursor->decoder, cursor->codec, stored, encoding,
                           (size_t)(rows.end - rows.first))) {
        return page_damaged(cursor, page->extent, error);
    }
    cursor->rows = rows;
    return STATUS_OK;
}

Status column_cursor_seek(ColumnCursor *cursor, const WantedRows *wanted, Error *error) {
    if (wanted->row >= cursor->rows.end && enter_page(cursor, wanted, error) != STATUS_OK) {
        return error->status;
    }
    page_decoder_skip_to(&cursor->decoder, (size_t)(wanted->row - cursor->rows.first));
    return STATUS_OK;
}
