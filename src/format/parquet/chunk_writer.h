/* Writes one column of one row group, a page at a time. */
#pragma once

#include "format/parquet/arranger.h"
#include "format/parquet/output.h"
#include "format/parquet/page_index.h"

typedef struct ChunkWriter ChunkWriter;

/* `page_rows` is at most PAGE_MAX_ROWS. The limits on bytes are in proportion to it. */
NEVER_NULL ChunkWriter *chunk_writer_new(ParquetOutput *output, size_t page_rows);
void chunk_writer_free(ChunkWriter *writer);

/* Fills in the chunk but for its statistics and indexes. `pages` last until the next call, count
 * rows from the group's first, and borrow their bounds from the batch. */
MUST_CHECK Status chunk_write(ChunkWriter *writer, const ArrangedColumn *column,
                              ChunkMetadata *chunk, PageList *pages, Error *error);
