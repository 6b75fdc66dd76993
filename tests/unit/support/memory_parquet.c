#include "support/memory_parquet.h"

#include "support/testing.h"

static Status append(void *context, Slice bytes, Error *error) {
    (void)error;
    MemoryParquet *file = context;
    buffer_append_slice(&file->bytes, bytes);
    file->largest_append_bytes = MAX_OF(file->largest_append_bytes, bytes.size);
    return STATUS_OK;
}

MemoryParquet memory_parquet_write(const Batch *batch, const uint32_t *rows, size_t row_count,
                                   size_t group_rows) {
    Error error;
    MemoryParquet file = {0};
    ParquetWriter *writer = parquet_writer_new(&batch->schema, (ParquetSink){append, &file});
    if (rows == NULL) {
        assert_ok(parquet_writer_add(writer, batch, NULL, row_count, &error));
    } else {
        for (size_t done = 0; done < row_count; done += group_rows) {
            assert_ok(parquet_writer_add(writer, batch, rows + done,
                                         MIN_OF(group_rows, row_count - done), &error));
        }
    }
    assert_ok(parquet_writer_finish(writer, &file.footer_checksum, &error));
    parquet_writer_free(writer);
    return file;
}

static Status read_at(void *context, uint64_t position, void *into, size_t size, Error *error) {
    (void)error;
    MemoryParquet *file = context;
    assert_true(extent_holds((FileExtent){0, file->bytes.size}, (FileExtent){position, size}));
    memcpy(into, file->bytes.data + position, size);
    file->read_count++;
    file->bytes_read += size;
    return STATUS_OK;
}

ParquetSource memory_parquet_source(MemoryParquet *file) {
    return (ParquetSource){"memory.parquet", file->bytes.size, &file->footer_checksum, read_at,
                           file};
}
