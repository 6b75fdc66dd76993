/* Reading the log. No call here ever shows a record that is not yet durable. */
#pragma once

#include "base/buffer.h"
#include "stream/log/log.h"

typedef struct {
    int64_t start_offset;
    int64_t end_offset; /* the high watermark */
} LogOffsets;

/* STATUS_CORRUPT for a partition that recovery found damaged, as from every call here. */
MUST_CHECK Status log_offsets(LogTopic *topic, int32_t partition, LogOffsets *offsets,
                              Error *error);

/* Asks for whole batches from the one that holds `offset`: as many of one segment as fit in
 * `max_bytes`, but always the first. At the high watermark that is none. An offset outside the
 * partition's range is STATUS_INVALID, with `offsets` filled in. */
typedef struct {
    int32_t partition;
    int64_t offset;
    size_t max_bytes;

    LogOffsets offsets; /* result: as they were at the time */
} LogRead;

/* Blocks. Appends the batches to `into`, their CRCs checked. */
MUST_CHECK Status log_read(LogTopic *topic, LogRead *read, Buffer *into, Error *error);

/* Bytes of a segment file, for sendfile(2). They stay readable until released, even if retention
 * deletes the segment. */
typedef struct {
    int descriptor; /* shared: do not close it or use its file position */
    uint64_t position;
    size_t size_bytes;
    bool has_more;           /* batches that follow it can already be read */
    struct CachedFile *file; /* the log's own; NULL if the range is empty */
    Log *log;
} LogRange;

/* Blocks. Finds the batches and brings them into the page cache, leaving their CRCs to the
 * consumer. STATUS_LIMIT while too many descriptors are out: use log_read then. */
MUST_CHECK Status log_locate(LogTopic *topic, LogRead *read, LogRange *range, Error *error);
/* Takes an empty or zeroed range too. */
void log_range_release(LogRange *range);

typedef struct {
    int64_t offset;
    int64_t timestamp_ms;
} TimedOffset;

/* Blocks. The first record whose timestamp is at least `timestamp_ms`, or STATUS_END. */
MUST_CHECK Status log_find_time(LogTopic *topic, int32_t partition, int64_t timestamp_ms,
                                TimedOffset *found, Error *error);
/* Blocks. The first record with the largest timestamp, or STATUS_END. */
MUST_CHECK Status log_find_max_time(LogTopic *topic, int32_t partition, TimedOffset *found,
                                    Error *error);

/* Grows whenever one of the topic's high watermarks moves, and when the topic changes or is
 * deleted. A reader notes it, reads until it finds nothing, and then waits. */
uint64_t log_topic_version(LogTopic *topic);
/* Blocks until the version differs from `version`. False if the time ran out first. */
bool log_topic_wait(LogTopic *topic, uint64_t version, int64_t timeout_us);
