/* Batches that a partition's writer has written to one segment but not yet synced. Nothing else
 * knows of them until they are published, so a failure leaves the partition's state as it was.
 *
 * Order of syncs: a segment is synced before the next is created; a new segment's name is synced
 * before its first byte is written; its bytes are synced before the high watermark moves. */
#pragma once

#include "stream/log/producers.h"
#include "stream/log/segment.h"
#include "stream/log/topic.h"

typedef struct Tail {
    Partition *partition;
    const struct Tail *earlier; /* batches before these that are not published either; or NULL */
    CachedFile *file;           /* NULL while closed */
    Segment segment;            /* as it will be */
    int64_t added_bytes;
    Buffer index_entries;
    ProducerTable producers; /* only those that changed */
} Tail;

/* Opens the partition's last segment. */
MUST_CHECK Status tail_continue(Tail *tail, Error *error);
/* Opens a segment that the partition does not have yet, creating its file if need be. */
MUST_CHECK Status tail_begin_segment(Tail *tail, int64_t base_offset, Error *error);

/* Batches that are gathered for one write, which costs far less than one for each. Zeroed, it is
 * empty, as it is again after the write; the caller frees `bytes`. */
typedef struct {
    Buffer bytes;
    Tail before; /* what a failed write goes back to */
} TailWrite;

/* Counts a batch as the tail's last, and returns its copy, which must be stamped to match `header`.
 */
uint8_t *tail_gather(Tail *tail, TailWrite *write, Slice batch, const BatchHeader *header,
                     int64_t arrival_ms);
static inline bool tail_write_is_full(const TailWrite *write) {
    return write->bytes.size >= 256 * KIB;
}
/* A failure takes those batches out of the tail; the ones before can still be committed. */
MUST_CHECK Status tail_write(Tail *tail, TailWrite *write, Error *error);
/* Has the disk start on that write. Only the sync makes it durable, and reports what fails. */
void tail_begin_write_back(const Tail *tail, const TailWrite *write);

/* Syncs what was written and makes it the partition's. Closes the tail either way. */
MUST_CHECK Status tail_commit(Tail *tail, Error *error);
void tail_abandon(Tail *tail);

/* A commit in steps, so that writing can go on during the sync. The first moves what was written to
 * `earlier`, for the other two and then tail_abandon. Only tail_sync needs no writer's lock. */
void tail_split(Tail *tail, Tail *earlier);
MUST_CHECK Status tail_sync(const Tail *tail, Error *error);
void tail_publish(const Tail *tail);

int64_t tail_unpublished_bytes(const Tail *tail);
int64_t tail_next_offset(const Tail *tail);
/* As of the last batch written; NULL if unknown. */
const Producer *tail_find_producer(const Tail *tail, int64_t id);
