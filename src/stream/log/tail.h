/* Batches that a partition's writer has written to one segment but not yet synced. Nothing else
 * knows of them until tail_commit, so a failure leaves the partition's state as it was.
 *
 * Order of syncs: a segment is synced before the next is created; a new segment's name is synced
 * before its first byte is written; its bytes are synced before the high watermark moves. */
#pragma once

#include "stream/log/partition.h"

typedef struct {
    Partition *partition;
    CachedFile *file; /* NULL while closed */
    Segment segment;  /* as it will be */
    int64_t added_bytes;
    Buffer index_entries;
    ProducerTable producers; /* only those that changed */
} Tail;

/* Opens the partition's last segment. */
MUST_CHECK Status tail_continue(Tail *tail, Error *error);
/* Opens a segment that the partition does not have yet, creating its file if need be. */
MUST_CHECK Status tail_begin_segment(Tail *tail, int64_t base_offset, Error *error);
/* Writes a stamped batch at the end. After a failure the batches before it can still be committed.
 */
MUST_CHECK Status tail_write(Tail *tail, Slice batch, const BatchHeader *header, int64_t arrival_ms,
                             Error *error);
/* Syncs what was written and makes it the partition's. Closes the tail either way. */
MUST_CHECK Status tail_commit(Tail *tail, Error *error);
void tail_abandon(Tail *tail);

int64_t tail_next_offset(const Tail *tail);
/* As of the last batch written; NULL if unknown. */
const Producer *tail_find_producer(const Tail *tail, int64_t id);
