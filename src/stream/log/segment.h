/* A segment: record batches back to back in <base offset>.log, exactly as consumers fetch them, and
 * a sparse index by offset and time in <base offset>.index.
 *
 * An index entry is 24 bytes, little-endian: a batch's base offset (8), the largest timestamp
 * before it in the segment (8), its position (4), and a CRC-32C of those (4). Entries are written
 * only for durable batches and follow from the .log alone, so an index is never synced: a reader
 * that finds it damaged or missing writes it again. The checkpoint carries the version of both
 * files. */
#pragma once

#include "base/file.h"
#include "stream/wire/record_batch.h"

#define SEGMENT_SUFFIX ".log"
#define INDEX_SUFFIX ".index"

enum { INDEX_INTERVAL_BYTES = 16 << 10, INDEX_ENTRY_BYTES = 24 };

typedef struct {
    int64_t base_offset;
    int64_t next_offset;
    int64_t size_bytes;
    int64_t max_timestamp_ms;
    int64_t first_arrival_ms;
    int64_t last_arrival_ms;
    int64_t index_count;
    int64_t indexed_position; /* of the last entry's batch */
    int64_t inherited_bytes;  /* written before this process started, so never seen intact by it */
} Segment;

Segment segment_empty(int64_t base_offset);
/* Accounts for one more batch, and appends its index entry to `entries` if it gets one. */
void segment_add(Segment *segment, const BatchHeader *batch, int64_t arrival_ms, Buffer *entries);

typedef struct {
    int64_t offset;
    int64_t max_timestamp_before_ms;
    int64_t position;
} IndexEntry;

typedef enum { INDEX_BY_OFFSET, INDEX_BY_POSITION, INDEX_BY_TIME } IndexKey;

/* The last entry from which a walk reaches `target`; the segment's start if there is none. Returns
 * false if the index is damaged, with an `entry` that is still right but may be far too early. */
bool segment_search_index(const Segment *segment, const File *index, IndexKey key, int64_t target,
                          IndexEntry *entry);
MUST_CHECK Status segment_rebuild_index(const Segment *segment, const File *file, const File *index,
                                        Error *error);

/* Goes through a segment's batches. Bad bytes are STATUS_CORRUPT, naming the file and position. */
typedef struct {
    const File *file;
    int64_t end_position;
    int64_t position;    /* of the current batch */
    int64_t next_offset; /* that the current batch must start at */
    BatchHeader header;
    Buffer window;
    int64_t window_position;
} SegmentWalk;

SegmentWalk segment_walk_start(const File *file, IndexEntry from, int64_t end_position);
void segment_walk_free(SegmentWalk *walk);
/* Moves to the next batch and reads its header. STATUS_END at `end_position`. */
MUST_CHECK Status segment_walk_next(SegmentWalk *walk, Error *error);
/* Reads the whole of the current batch and checks its CRC. Valid until the walk moves. */
MUST_CHECK Status segment_walk_load(SegmentWalk *walk, Slice *batch, Error *error);

/* Loads every batch that is left. On failure the walk is at the bad one. */
MUST_CHECK Status segment_walk_verify(SegmentWalk *walk, Error *error);

/* Turns what is wrong with a batch into STATUS_CORRUPT at a place in `file`. */
Status segment_damaged(const File *file, int64_t position, Error *error);
/* For a batch that does not start at `expected_offset`, which its CRC does not cover. */
MUST_CHECK Status segment_check_offset(const BatchHeader *batch, int64_t expected_offset,
                                       Error *error);
