/* Notices offsets that Kafka has lost after they were read, and records them in the catalog.
 *
 * The catalog has the highest leader epoch that any worker has read in a partition, stored before
 * its records are committed. If that epoch ends, in the leader's log, before the offset where
 * reading goes on, the offsets in between hold other records by now, or soon will. */
#pragma once

#include "stream/client/stream.h"
#include "table/catalog/reuses.h"

/* In the log and in the catalog. */
MUST_CHECK Status reuse_report(Catalog *catalog, const Table *table, Reuse reuse, Error *error);

typedef struct {
    Stream *stream;
    const Table *table;
    const TopicState *topic;
    int32_t *epochs; /* NULL on a stream that never takes offsets back */
} ReuseWatch;

/* Call it after the table's offsets have been loaded, so that the epochs are no older than they. */
MUST_CHECK Status reuse_watch_begin(ReuseWatch *watch, Catalog *catalog, Arena *arena,
                                    Error *error);
/* For each chunk, before its records are taken. */
MUST_CHECK Status reuse_watch_follow(ReuseWatch *watch, Catalog *catalog,
                                     const StreamReader *reader, const StreamChunk *chunk,
                                     Error *error);
/* For a partition that cannot be read at `offset`, which may be because it has become shorter. */
MUST_CHECK Status reuse_watch_check(const ReuseWatch *watch, Catalog *catalog, int32_t partition,
                                    int64_t offset, Error *error);
