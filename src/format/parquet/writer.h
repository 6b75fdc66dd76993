/* Writes a Parquet file (footer.h has its layout) as a stream. Beside the metadata it holds one
 * column of one row group, about 16 MiB at most, and three copies of the largest value. */
#pragma once

#include "format/columns/batch.h"
#include "format/parquet/output.h"

typedef struct ParquetWriter ParquetWriter;

/* Every field has its id, and at least one is not a struct. A struct with no such field within it
 * is left out, as Parquet has no way to hold it. */
NEVER_NULL ParquetWriter *parquet_writer_new(const Schema *schema, ParquetSink sink);
/* Accepts NULL. */
void parquet_writer_free(ParquetWriter *writer);

/* Writes these rows of `batch`, in this order, as row groups of their own. The batch has the
 * writer's fields at the same positions. NULL `rows` are the batch's first `row_count`. */
MUST_CHECK Status parquet_writer_add(ParquetWriter *writer, const Batch *batch,
                                     const uint32_t *rows, size_t row_count, Error *error);
/* Ends the file. A reader needs `footer_checksum` to check it. */
MUST_CHECK Status parquet_writer_finish(ParquetWriter *writer, uint64_t *footer_checksum,
                                        Error *error);
