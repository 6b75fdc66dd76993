/* A partition's durable state, and its directory:
 *
 *   <base offset>.log, .index   its segments (segment.h)
 *   <offset>.start              empty; the highest such name is the start offset
 *   <base offset>.<id>.torn     a bad tail that recovery set aside
 *
 * The directory appears with the first batch. The start offset is a name rather than contents so
 * that it can move on a full disk; it is synced before any segment below it is removed. */
#pragma once

#include "stream/log/append.h"
#include "stream/log/tail.h"

#define START_SUFFIX ".start"

typedef struct {
    LogAppend *first;
    LogAppend *last;
} AppendQueue;

typedef struct SyncUnderWay SyncUnderWay;

struct Partition {
    LogTopic *topic;
    int32_t index;
    char *directory;

    _Atomic int64_t checkpointed_offset;

    /* Its holder is the partition's one writer. Only appends and syncs expect an open tail; others
     * take it with sync_lock_writer. */
    pthread_mutex_t writer_mutex;
    Tail tail;
    SyncUnderWay *sync_under_way; /* on a syncing thread; or NULL */
    bool is_sync_scheduled;

    pthread_mutex_t sync_mutex; /* held during that sync */
    int64_t synced_us;          /* when the last began; the scheduled sync's own */

    /* Changed under both the writer's and the topic's lock, so either will do for reading. Nothing
     * gets here before it is durable. */
    int64_t start_offset;
    int64_t end_offset;
    int64_t size_bytes;
    Segment *segments; /* oldest first; none is empty, and there may be none */
    size_t segment_count;
    size_t segment_capacity;
    ProducerTable producers;

    /* Under the topic's lock. */
    Error *stop;         /* why it takes no writes, or NULL; for good if that is STATUS_CORRUPT */
    bool is_end_unknown; /* recovery has not finished, so it cannot be read either */
    int64_t held_bytes;
    bool waits_for_table;
    AppendQueue queued;
    bool is_scheduled;
    Partition *next_idle; /* in the IdleWriters of whoever scheduled it */
};

Partition *partition_new(LogTopic *topic, int32_t index);
void partition_free(Partition *partition);

/* The caller frees it. */
char *partition_path(const Partition *partition, int64_t offset, const char *suffix);
MUST_CHECK Status partition_open_file(const Partition *partition, int64_t offset,
                                      const char *suffix, int extra_flags, CachedFile **file,
                                      Error *error);
/* A failure is only logged: the next recovery removes what is left. */
void partition_remove_file(const Partition *partition, int64_t offset, const char *suffix);

/* Refuses writes from now on, and logs why unless that is no news. */
void partition_stop(Partition *partition, const Error *cause);
/* These three need the topic's lock. */
MUST_CHECK Status partition_check_readable(const Partition *partition, Error *error);
MUST_CHECK Status partition_check_running(const Partition *partition, Error *error);
/* Running, and with room on the disk and the whole topic under retention.hold.bytes. */
MUST_CHECK Status partition_check_writable(const Partition *partition, Error *error);

/* These two are for the writer. The first moves the start in memory only, and forgets the segments
 * wholly below it. The second does so durably and removes their files. */
void partition_set_start(Partition *partition, int64_t offset);
MUST_CHECK Status partition_move_start(Partition *partition, int64_t offset, Error *error);
