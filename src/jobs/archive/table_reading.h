/* For table_archiver.c only: where it stands in a topic, and what it has gathered. This is built
 * from the catalog, and forgotten after an error. Zeroed, there is no reading. */
#pragma once

#include "jobs/archive/reuse_watch.h"
#include "jobs/archive/table_archiver.h"
#include "jobs/archive/table_share.h"

typedef struct {
    Arena arena;
    TopicState topic;
    StreamReader *reader;        /* NULL while there is no reading */
    int64_t *flushed_offsets;    /* -1 for a partition that is another worker's */
    bool *is_unreadable;         /* for each partition */
    int64_t unreadable_since_us; /* 0 if none is */
    Error damage;                /* of the last that was */
    ReuseWatch reuses;
    Gathered gathered;
    size_t granted_bytes;
    StreamChunk chunk;
    size_t records_taken; /* of the chunk */
    bool has_chunk;
    Error registry_failure; /* STATUS_OK unless it holds up the chunk */
    int64_t gathered_since_us;
    int64_t reviewed_us;
} Reading;

/* Reads the partitions of `lane`; with a `membership`, only those that it has. */
MUST_CHECK Status reading_begin(Reading *reading, Stream *stream, Catalog *catalog,
                                const Table *table, ArchiveLane lane, const Membership *membership,
                                Error *error);
void reading_forget(Reading *reading);

/* STATUS_CONFLICT if another worker has archived what this reads. The commit would find that out
 * too, but only after its files were written. No flush may be under way. */
MUST_CHECK Status reading_check_not_overtaken(const Reading *reading, Catalog *catalog,
                                              const Table *table, Error *error);
/* As table_archiver_offsets_left. */
int64_t reading_offsets_left(const Reading *reading, ArchiveLane lane, const TopicState *goal);
