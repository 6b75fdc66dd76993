#include "format/parquet/page_index.h"

#include <stdlib.h>

#include "format/parquet/page.h"
#include "format/parquet/thrift.h"

enum { OFFSETS_LOCATIONS = 1 };
enum { LOCATION_POSITION = 1, LOCATION_SIZE, LOCATION_FIRST_ROW };
enum { INDEX_NULL_PAGES = 1, INDEX_MINS, INDEX_MAXES, INDEX_BOUNDARY_ORDER, INDEX_NULL_COUNTS };
enum { BOUNDARY_UNORDERED = 0 };

void offset_index_write(Buffer *out, PageList pages) {
    ThriftWriter writer = {.out = out};
    thrift_begin_struct(&writer, THRIFT_ELEMENT);
    thrift_begin_list(&writer, OFFSETS_LOCATIONS, THRIFT_STRUCT, pages.count);
    for (size_t i = 0; i < pages.count; i++) {
        const PageEntry *page = &pages.items[i];
        thrift_begin_struct(&writer, THRIFT_ELEMENT);
        thrift_write_i64(&writer, LOCATION_POSITION, (int64_t)page->extent.position);
        thrift_write_i32(&writer, LOCATION_SIZE, (int32_t)page->extent.size);
        thrift_write_i64(&writer, LOCATION_FIRST_ROW, page->statistics.rows.first);
        thrift_end_struct(&writer);
    }
    thrift_end_struct(&writer);
}

static void write_column_index(Buffer *out, const StoredStatistics *pages, size_t count) {
    ThriftWriter writer = {.out = out};
    thrift_begin_struct(&writer, THRIFT_ELEMENT);
    thrift_begin_list(&writer, INDEX_NULL_PAGES, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++) {
        thrift_write_bool(&writer, THRIFT_ELEMENT, !pages[i].has_bounds);
    }
    thrift_begin_list(&writer, INDEX_MINS, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) {
        thrift_write_binary(&writer, THRIFT_ELEMENT, pages[i].min);
    }
    thrift_begin_list(&writer, INDEX_MAXES, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) {
        thrift_write_binary(&writer, THRIFT_ELEMENT, pages[i].max);
    }
    thrift_write_i32(&writer, INDEX_BOUNDARY_ORDER, BOUNDARY_UNORDERED);
    thrift_begin_list(&writer, INDEX_NULL_COUNTS, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) {
        thrift_write_i64(&writer, THRIFT_ELEMENT, pages[i].null_count);
    }
    thrift_end_struct(&writer);
}

void column_index_write(Buffer *out, PageList pages, ColumnType type) {
    Arena arena = {0};
    StoredStatistics *stored = arena_zeroed(&arena, pages.count, sizeof *stored);
    bool is_complete = true;
    for (size_t i = 0; i < pages.count; i++) {
        stored[i] = bounds_store(&pages.items[i].statistics, type, &arena);
        is_complete &= stored[i].has_bounds || statistics_all_null(&pages.items[i].statistics);
    }
    if (is_complete) {
        write_column_index(out, stored, pages.count);
    }
    arena_free(&arena);
}

static void expect_field(ByteCursor *in, ThriftField *field, int id) {
    if (!thrift_next_field(in, field) || field->id != id) {
        bytes_fail(in);
    }
}

static int64_t read_count_field(ByteCursor *in, ThriftField *field, int id) {
    expect_field(in, field, id);
    return thrift_read_count(in);
}

bool offset_index_read(Slice bytes, const ChunkMetadata *chunk, RowRange rows, Arena *arena,
                       PageList *pages) {
    ByteCursor in = {.rest = bytes};
    expect_field(&in, &(ThriftField){0}, OFFSETS_LOCATIONS);
    pages->count = thrift_read_list(&in, THRIFT_STRUCT);
    pages->items = arena_zeroed(arena, pages->count, sizeof *pages->items);
    for (size_t i = 0; i < pages->count; i++) {
        PageEntry *page = &pages->items[i];
        ThriftField field = {0};
        page->extent.position = (uint64_t)read_count_field(&in, &field, LOCATION_POSITION);
        page->extent.size = (uint64_t)read_count_field(&in, &field, LOCATION_SIZE);
        int64_t first_row = read_count_field(&in, &field, LOCATION_FIRST_ROW);
        page->statistics.rows.first = rows.first + MIN_OF(first_row, ROW_GROUP_MAX_ROWS);
        thrift_skip(&in, THRIFT_STRUCT);
    }
    /* From the last page back, each must end where the next begins. */
    uint64_t end = chunk->pages.position + chunk->pages.size;
    for (size_t i = pages->count; i-- > 0;) {
        PageEntry *page = &pages->items[i];
        int64_t row_count = rows.end - page->statistics.rows.first;
        if (page->extent.position + page->extent.size != end || row_count <= 0 ||
            row_count > PAGE_MAX_ROWS) {
            return false;
        }
        page->statistics.rows.end = rows.end;
        rows.end -= row_count;
        end = page->extent.position;
    }
    return !in.failed && rows.end == rows.first &&
           end == chunk->pages.position + chunk->dictionary_bytes;
}

static void expect_list(ByteCursor *in, ThriftField *field, int id, ThriftType type, size_t count) {
    expect_field(in, field, id);
    if (thrift_read_list(in, type) != count) {
        bytes_fail(in);
    }
}

bool column_index_read(Slice bytes, ColumnType type, PageList pages) {
    StoredStatistics *stored = memory_zeroed(pages.count, sizeof *stored);
    ByteCursor in = {.rest = bytes};
    ThriftField field = {0};
    expect_list(&in, &field, INDEX_NULL_PAGES, THRIFT_TRUE, pages.count);
    for (size_t i = 0; i < pages.count; i++) {
        stored[i].has_bounds = bytes_take_fixed(&in, 1) != THRIFT_TRUE;
    }
    expect_list(&in, &field, INDEX_MINS, THRIFT_BINARY, pages.count);
    for (size_t i = 0; i < pages.count; i++) {
        stored[i].min = thrift_read_binary(&in);
    }
    expect_list(&in, &field, INDEX_MAXES, THRIFT_BINARY, pages.count);
    for (size_t i = 0; i < pages.count; i++) {
        stored[i].max = thrift_read_binary(&in);
    }
    read_count_field(&in, &field, INDEX_BOUNDARY_ORDER);
    expect_list(&in, &field, INDEX_NULL_COUNTS, THRIFT_I64, pages.count);
    for (size_t i = 0; i < pages.count; i++) {
        ValueStatistics *statistics = &pages.items[i].statistics;
        stored[i].null_count = thrift_read_count(&in);
        if (!bounds_load(&stored[i], type, statistics->rows, statistics)) {
            bytes_fail(&in);
        }
    }
    free(stored);
    return !in.failed;
}
