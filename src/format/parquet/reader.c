#include "format/parquet/reader.h"

#include "base/checksum.h"

/* Enough for most footers, and for the whole of a very small file. */
enum { FIRST_READ_BYTES = 4096 };

Status parquet_damaged(const ParquetReader *reader, const char *what, Error *error) {
    return error_set(error, STATUS_CORRUPT, "%s is damaged: %s", reader->source.name, what);
}

/* Makes `tail` the file's last `size` bytes or more, reading only those that it lacks. */
static Status extend_tail(ParquetReader *reader, size_t size, Error *error) {
    Buffer *tail = &reader->tail;
    if (size <= tail->size) {
        return STATUS_OK;
    }
    size_t missing = size - tail->size;
    buffer_reserve(tail, missing);
    memmove(tail->data + missing, tail->data, tail->size);
    tail->size = size;
    const ParquetSource *source = &reader->source;
    return source->read(source->context, source->size_bytes - size, tail->data, missing, error);
}

static Slice last_bytes(const Buffer *buffer, size_t size) {
    return slice_of(buffer->data + buffer->size - size, size);
}

Status parquet_reader_open(ParquetReader *reader, ParquetSource source, Error *error) {
    *reader = (ParquetReader){.source = source};
    if (source.size_bytes < PARQUET_MAGIC_BYTES + PARQUET_TRAILER_BYTES) {
        return parquet_damaged(reader, "it is too short for a Parquet file", error);
    }
    if (extend_tail(reader, MIN_OF(source.size_bytes, FIRST_READ_BYTES), error) != STATUS_OK) {
        return error->status;
    }
    ByteCursor trailer = {.rest = last_bytes(&reader->tail, PARQUET_TRAILER_BYTES)};
    size_t size = bytes_take_fixed(&trailer, sizeof(uint32_t)) + PARQUET_TRAILER_BYTES;
    if (!slice_is(trailer.rest, PARQUET_MAGIC) || size > source.size_bytes - PARQUET_MAGIC_BYTES) {
        return parquet_damaged(reader, "it does not end as a Parquet file does", error);
    }
    if (extend_tail(reader, size, error) != STATUS_OK) {
        return error->status;
    }
    Slice footer = last_bytes(&reader->tail, size);
    if (source.footer_checksum != NULL && checksum_xxh3(footer) != *source.footer_checksum) {
        return parquet_damaged(reader, "its footer does not match its checksum", error);
    }
    footer.size -= PARQUET_TRAILER_BYTES;
    if (footer_read(footer, source.size_bytes - size, &reader->footer, error) != STATUS_OK) {
        return error_prefix(error, "cannot read %s", source.name);
    }
    return STATUS_OK;
}

void parquet_reader_close(ParquetReader *reader) {
    footer_free(&reader->footer);
    buffer_free(&reader->tail);
    *reader = (ParquetReader){0};
}

int32_t parquet_find_leaf(const ParquetReader *reader, int32_t field_id) {
    const Footer *footer = &reader->footer;
    for (size_t i = 0; i < footer->leaf_count; i++) {
        if (footer->schema.fields[footer->leaves[i]].id == field_id) {
            return (int32_t)i;
        }
    }
    return LEAF_NONE;
}

static Status load_region(ParquetReader *reader, const IndexRegion *region, const uint8_t **loaded,
                          Error *error) {
    const ParquetSource *source = &reader->source;
    FileExtent extent = region->extent;
    uint64_t tail_position = source->size_bytes - reader->tail.size;
    Slice bytes = {.size = extent.size};
    if (extent.position >= tail_position) {
        bytes.data = reader->tail.data + (extent.position - tail_position);
    } else {
        uint8_t *copy = arena_zeroed(&reader->footer.arena, extent.size, 1);
        if (source->read(source->context, extent.position, copy, extent.size, error) != STATUS_OK) {
            return error->status;
        }
        bytes.data = copy;
    }
    if (checksum_xxh3(bytes) != region->checksum) {
        return parquet_damaged(reader, "its page index does not match its checksum", error);
    }
    *loaded = bytes.data;
    return STATUS_OK;
}

/* The bytes of one index, from a region that `*loaded` holds once it has been read. */
static Status find_index(ParquetReader *reader, const IndexRegion *region, const uint8_t **loaded,
                         FileExtent index, Slice *bytes, Error *error) {
    if (*loaded == NULL && load_region(reader, region, loaded, error) != STATUS_OK) {
        return error->status;
    }
    if (!extent_holds(region->extent, index)) {
        return parquet_damaged(reader, "an index lies outside the page index", error);
    }
    *bytes = slice_of(*loaded + (index.position - region->extent.position), index.size);
    return STATUS_OK;
}

Status parquet_list_pages(ParquetReader *reader, const RowGroup *group, int32_t leaf, Arena *arena,
                          PageList *pages, Error *error) {
    const ChunkMetadata *chunk = &group->chunks[leaf];
    Slice bytes = {0};
    if (find_index(reader, &reader->footer.offset_indexes, &reader->offset_indexes,
                   chunk->offset_index, &bytes, error) != STATUS_OK) {
        return error->status;
    }
    if (!offset_index_read(bytes, chunk, group->rows, arena, pages)) {
        return parquet_damaged(reader, "an offset index does not fit its column", error);
    }
    return STATUS_OK;
}

static ColumnType leaf_type(const ParquetReader *reader, int32_t leaf) {
    return reader->footer.schema.fields[reader->footer.leaves[leaf]].type;
}

static Status chunk_statistics(const ParquetReader *reader, const RowGroup *group, int32_t leaf,
                               ValueStatistics *statistics, Error *error) {
    if (!bounds_load(&group->chunks[leaf].statistics, leaf_type(reader, leaf), group->rows,
                     statistics)) {
        return parquet_damaged(reader, "statistics do not fit their column", error);
    }
    return STATUS_OK;
}

Status parquet_column_statistics(ParquetReader *reader, int32_t field_id,
                                 ValueStatistics *statistics, Error *error) {
    const Footer *footer = &reader->footer;
    int32_t leaf = parquet_find_leaf(reader, field_id);
    *statistics = (ValueStatistics){0};
    if (leaf == LEAF_NONE) {
        statistics->rows.end = footer->row_count;
        statistics->null_count =
            schema_find_id(&footer->schema, field_id) == FIELD_NONE ? footer->row_count : 0;
        return STATUS_OK;
    }
    for (size_t g = 0; g < footer->group_count; g++) {
        ValueStatistics next;
        if (chunk_statistics(reader, &footer->groups[g], leaf, &next, error) != STATUS_OK) {
            return error->status;
        }
        bounds_merge(statistics, &next, leaf_type(reader, leaf));
    }
    return STATUS_OK;
}

/* A chunk without a column index counts as one page. */
static Status describe_pages(ParquetReader *reader, const RowGroup *group, int32_t leaf,
                             PageList *pages, Error *error) {
    Arena *arena = &reader->footer.arena;
    FileExtent index = group->chunks[leaf].column_index;
    if (index.size == 0) {
        *pages = (PageList){arena_zeroed(arena, 1, sizeof(PageEntry)), 1};
        return chunk_statistics(reader, group, leaf, &pages->items[0].statistics, error);
    }
    Slice bytes = {0};
    if (parquet_list_pages(reader, group, leaf, arena, pages, error) != STATUS_OK ||
        find_index(reader, &reader->footer.column_indexes, &reader->column_indexes, index, &bytes,
                   error) != STATUS_OK) {
        return error->status;
    }
    if (!column_index_read(bytes, leaf_type(reader, leaf), *pages)) {
        return parquet_damaged(reader, "a column index does not fit its column", error);
    }
    return STATUS_OK;
}

Status parquet_page_statistics(ParquetReader *reader, int32_t field_id, PageStatistics *pages,
                               Error *error) {
    Footer *footer = &reader->footer;
    int32_t leaf = parquet_find_leaf(reader, field_id);
    size_t capacity = 1;
    ValueStatistics *items = arena_zeroed(&footer->arena, capacity, sizeof *items);
    if (leaf == LEAF_NONE) {
        *pages = (PageStatistics){items, 1};
        return parquet_column_statistics(reader, field_id, items, error);
    }
    size_t count = 0;
    for (size_t g = 0; g < footer->group_count; g++) {
        PageList list = {0};
        if (describe_pages(reader, &footer->groups[g], leaf, &list, error) != STATUS_OK) {
            return error->status;
        }
        items = arena_grow(&footer->arena, items, &capacity, count + list.count, sizeof *items);
        for (size_t i = 0; i < list.count; i++) {
            items[count++] = list.items[i].statistics;
        }
    }
    *pages = (PageStatistics){items, count};
    return STATUS_OK;
}
