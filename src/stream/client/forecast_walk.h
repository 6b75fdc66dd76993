/* Goes through the headers of a partition's batches, by fetching them. */
#pragma once

#include "stream/client/stream.h"
#include "stream/wire/record_batch.h"

typedef struct {
    Stream *stream;
    const char *topic;
    int32_t partition;
    int32_t leader_id;
    int32_t fetch_bytes;
    int64_t offset;
    int64_t end_offset;
    Arena fetched;
    Slice rest;
    bool is_cut_short; /* the fetch at hand had room for more */

    BatchHeader batch;
    bool ends_segment; /* as far as a broker whose fetches stop there shows it */
} BatchWalk;

/* Free the walk either way. */
MUST_CHECK Status batch_walk_open(BatchWalk *walk, Stream *stream, const char *topic,
                                  int32_t partition, Error *error);
void batch_walk_free(BatchWalk *walk);
/* The next batch will be the one that has `offset`. */
void batch_walk_seek(BatchWalk *walk, int64_t offset, int64_t end_offset);
/* STATUS_END at `end_offset`. STATUS_LIMIT if the broker gives nothing before it, as when
 * retention has taken the offset meanwhile. */
MUST_CHECK Status batch_walk_next(BatchWalk *walk, Error *error);
