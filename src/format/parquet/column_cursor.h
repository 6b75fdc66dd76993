/* Moves forward through one column of a file, fetching only the pages that hold wanted rows. */
#pragma once

#include "format/parquet/page_decoder.h"
#include "format/parquet/reader.h"

/* The rows still to be read. */
typedef struct {
    int64_t row; /* the next one, which is within the first range */
    const RowRange *ranges;
    size_t range_count;
} WantedRows;

typedef struct {
    ParquetReader *reader;
    PageCodec *codec;
    int32_t leaf;
    size_t max_read_bytes; /* neighbouring pages are fetched together up to this size */

    const RowGroup *group;
    Arena group_arena;
    PageList pages;
    size_t next_page;
    Buffer fetched;
    uint64_t fetched_position;

    RowRange rows; /* of the page in `decoder` */
    PageDecoder decoder;
} ColumnCursor;

/* `codec` may be shared between cursors. */
ColumnCursor column_cursor_new(ParquetReader *reader, int32_t leaf, PageCodec *codec,
                               size_t max_read_bytes);
void column_cursor_free(ColumnCursor *cursor);
/* Leaves the decoder at `wanted->row`, which is not before where it was. */
MUST_CHECK Status column_cursor_seek(ColumnCursor *cursor, const WantedRows *wanted, Error *error);
