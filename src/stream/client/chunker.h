/* Cuts a run of one partition's record batches into a reader's chunks, copying no record. */
#pragma once

#include "stream/client/stream.h"
#include "stream/wire/messages_data.h"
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
    /* Those under way come first; those from `aborted_begun` on are yet to begin. */
    AbortedTransaction *aborted;
    size_t aborted_count;
    size_t aborted_under_way;
    size_t aborted_begun;
} Chunker;

void chunker_free(Chunker *chunker);
/* Checks fetched batches, and cuts off a partial one at their end. Raises `*next_offset` past them.
 */
MUST_CHECK Status chunker_keep_whole(Slice *batches, int64_t *next_offset, Error *error);
/* `batches` are whole and checked, and stay as they are until the chunker has
 * ended. Records before `offset` are left out. */
void chunker_start(Chunker *chunker, int32_t partition, int64_t offset, Slice batches);
/* After the start: leaves out the records of these transactions, whose list it rearranges. */
void chunker_leave_out(Chunker *chunker, AbortedTransaction *aborted, size_t count);
/* STATUS_END when the batches are used up. After a failure the rest of them is dropped. */
MUST_CHECK Status chunker_next(Chunker *chunker, StreamChunk *chunk, Error *error);
