/* Cuts a run of one partition's record batches into a reader's chunks, copying no record. */
#pragma once

#include "stream/client/stream.h"
#include "stream/wire/record_batch.h"

/* A zeroed Chunker is ready, and has nothing to give. */
typedef struct {
    int32_t partition;
    int64_t next_offset;
    Slice batches; /* those not yet begun */
    bool is_in_batch;
    RecordCursor cursor;
    Buffer expanded;
    Record *records;
} Chunker;

void chunker_free(Chunker *chunker);
/* `batches` are whole and checked, and stay as they are until the chunker has
 * ended. Records before `offset` are left out. */
void chunker_start(Chunker *chunker, int32_t partition, int64_t offset, Slice batches);
/* STATUS_END when the batches are used up. After a failure the rest of them is dropped. */
MUST_CHECK Status chunker_next(Chunker *chunker, StreamChunk *chunk, Error *error);
