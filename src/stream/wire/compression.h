/* The codecs of Kafka's record batches. */
#pragma once

#include "base/buffer.h"

/* Numbered as in a batch's attributes. */
typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_SNAPPY,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD
} Compression;

/* Replaces the contents of `out`. Snappy may be raw or in xerial's framing; lz4 must be one frame
 * of independent blocks. STATUS_LIMIT if the result would pass `max_bytes`, STATUS_INVALID if
 * `input` is malformed. */
MUST_CHECK Status compression_expand(Compression codec, Slice input, size_t max_bytes, Buffer *out,
                                     Error *error);
/* Appends one frame of independent blocks. */
void compression_append_lz4(Slice input, Buffer *out);
