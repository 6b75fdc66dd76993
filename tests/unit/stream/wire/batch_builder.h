/* Record batches as a producer would send them. */
#pragma once

#include "stream/wire/record_batch.h"

typedef struct {
    const Record *records; /* their offsets are ignored */
    int32_t record_count;
    Compression compression;
    bool has_xerial_framing;
    bool is_idempotent;
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t base_sequence;
} BatchRecipe;

/* Replaces the contents of `out`. */
void batch_build(Buffer *out, BatchRecipe recipe);
/* Renews the length and CRC of a batch that a test has tampered with. */
void batch_reseal(Buffer *batch);
void batch_compress(Buffer *out, Compression codec, bool has_xerial_framing, Slice plain);
