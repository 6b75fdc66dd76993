/* Where a Parquet file's bytes go. */
#pragma once

#include "base/buffer.h"

typedef struct {
    Status (*append)(void *context, Slice bytes, Error *error);
    void *context;
} ParquetSink;

/* Writers append to `pending`, and the sink gets it in large pieces. */
typedef struct {
    ParquetSink sink;
    Buffer pending;
    uint64_t flushed_bytes;
} ParquetOutput;

static inline uint64_t output_position(const ParquetOutput *output) {
    return output->flushed_bytes + output->pending.size;
}

MUST_CHECK static inline Status output_flush(ParquetOutput *output, Error *error) {
    Slice bytes = buffer_slice(&output->pending);
    output->flushed_bytes += bytes.size;
    output->pending.size = 0;
    return output->sink.append(output->sink.context, bytes, error);
}

MUST_CHECK static inline Status output_flush_if_full(ParquetOutput *output, Error *error) {
    return output->pending.size < 256 * KIB ? STATUS_OK : output_flush(output, error);
}
