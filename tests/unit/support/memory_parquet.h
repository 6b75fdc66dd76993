/* A Parquet file in memory, which counts how it is read. */
#pragma once

#include "format/parquet/reader.h"
#include "format/parquet/writer.h"

typedef struct {
    Buffer bytes;
    uint64_t footer_checksum;
    size_t largest_append_bytes;
    size_t read_count;
    size_t bytes_read;
} MemoryParquet;

/* `rows` as for parquet_writer_add, in row groups of up to `group_rows` if they are not NULL. */
MemoryParquet memory_parquet_write(const Batch *batch, const uint32_t *rows, size_t row_count,
                                   size_t group_rows);
/* It is named "memory.parquet". */
ParquetSource memory_parquet_source(MemoryParquet *file);
