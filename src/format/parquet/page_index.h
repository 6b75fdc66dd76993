/* Where a chunk's pages lie (its offset index) and what they hold (its column index). */
#pragma once

#include "format/parquet/footer.h"

typedef struct {
    FileExtent extent;
    ValueStatistics statistics; /* its rows are always known */
} PageEntry;

typedef struct {
    PageEntry *items;
    size_t count;
} PageList;

void offset_index_write(Buffer *out, PageList pages);
/* Writes nothing if a page with values has no bounds, which Parquet cannot express. */
void column_index_write(Buffer *out, PageList pages, ColumnType type);

/* Both are false for bytes that make no sense. `rows` are those of the chunk's row group. */
bool offset_index_read(Slice bytes, const ChunkMetadata *chunk, RowRange rows, Arena *arena,
                       PageList *pages);
/* Adds statistics, which borrow from `bytes`, to the pages of the offset index. */
bool column_index_read(Slice bytes, ColumnType type, PageList pages);
