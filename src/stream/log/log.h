/* The embedded log: topics of partitions of record batches, in one directory that the caller has
 * locked. This header has the log and its topics; see also append.h, read.h and retention.h.
 *
 * Every call is safe from any thread. One marked "Blocks" may wait for a disk, so an event loop
 * makes it inside log_submit or log_submit_admin. The others only ever wait for a short lock. */
#pragma once

#include "base/uuid.h"
#include "stream/log/topic_settings.h"

typedef struct Log Log;
/* A counted reference to one incarnation of a topic. It stays valid after the topic is deleted,
 * when calls on it give STATUS_NOT_FOUND, as they do for a partition that it does not have. */
typedef struct LogTopic LogTopic;

/* Where the log learns what tables still need (invariant 5). It asks before every deletion and
 * a topic's first append, from any thread but one call at a time. `collect` calls log_holds_add for
 * each table of the topic and each partition, and must not make a call that blocks on the log. If
 * it fails, all is held. */
typedef struct LogHolds LogHolds;
typedef struct {
    Status (*collect)(void *context, const LogTopic *topic, LogHolds *holds, Error *error);
    void *context;
} TableHoldSource;

enum { LOG_EVERY_PARTITION = -1 };
/* `holder` needs `offset` and all after it; a negative offset holds everything. Of several calls
 * for a partition the lowest offset counts. */
void log_holds_add(LogHolds *holds, int32_t partition, const char *holder, int64_t offset);
/* Some table has archived the partition up to `offset`. A partition that ends before that is
 * stopped, since the table would pass over its next records. */
void log_holds_add_archived(LogHolds *holds, int32_t partition, int64_t offset);

/* Zero means the default. */
typedef struct {
    const char *directory;        /* created if need be */
    TableHoldSource table_holds;  /* default: no tables */
    int32_t min_insync_replicas;  /* for topics that do not set it; default 1 */
    uint64_t free_floor_bytes;    /* producers are refused below it */
    size_t max_open_files;        /* default: a quarter of the process's limit */
    bool is_maintained_by_caller; /* no timer: the caller runs log_maintain */
} LogOptions;

/* Blocks. Recovers every partition. A damaged one is stopped and logged, and the others work. */
MUST_CHECK Status log_open(const LogOptions *options, Log **log, Error *error);
/* Blocks. Finishes every append and task, syncs and checkpoints. Every topic and range must have
 * been released by the time those have finished. */
void log_close(Log *log);
/* Blocks. What the timer does each second: checkpoints, applies retention, measures the disk and
 * recovers partitions that an I/O error stopped. */
void log_maintain(Log *log);

/* Made when the directory was first used: the broker's cluster id. */
Uuid log_identity(const Log *log);
/* An absolute path. */
const char *log_directory(const Log *log);
int32_t log_default_min_insync_replicas(const Log *log);

/* Runs `run` soon on one of the log's reading threads. */
void log_submit(Log *log, void (*run)(void *argument), void *argument);
/* Runs `run` on the log's one administration thread, in the order of submission. */
void log_submit_admin(Log *log, void (*run)(void *argument), void *argument);

/* Told, on one of the log's threads, that a high watermark moved or that the topic was deleted
 * (LOG_EVERY_PARTITION). It must return quickly. */
typedef void LogListener(void *context, const LogTopic *topic, int32_t partition);
/* There is one at most; NULL removes it. The previous one is not running once this returns. */
void log_set_listener(Log *log, LogListener *listener, void *context);

/* Blocks. An id that this log has never given out, before a crash either. */
MUST_CHECK Status log_new_producer_id(Log *log, int64_t *producer_id, Error *error);

/* NULL if there is no such topic. */
LogTopic *log_topic_acquire(Log *log, Slice name);
LogTopic *log_topic_acquire_by_incarnation(Log *log, Uuid incarnation);
LogTopic *log_topic_retain(LogTopic *topic);
/* Takes NULL too. */
void log_topic_release(LogTopic *topic);

typedef struct {
    const char **names; /* in byte order */
    size_t count;
} TopicNames;

TopicNames log_topic_names(Log *log, Arena *arena);

const char *log_topic_name(const LogTopic *topic);
Uuid log_topic_incarnation(const LogTopic *topic);
int32_t log_topic_partition_count(const LogTopic *topic);
bool log_topic_is_deleted(const LogTopic *topic);
/* Only those that were set. */
Properties log_topic_settings(LogTopic *topic, Arena *arena);

/* The four calls below block, and are durable when they return. They fail with
 *   STATUS_INVALID    a bad name
 *   STATUS_LIMIT      a bad number of partitions
 *   STATUS_USAGE      a bad setting
 *   STATUS_EXISTS, STATUS_NOT_FOUND, or an I/O error.
 * With LOG_CHECK_ONLY they change nothing. */
typedef enum { LOG_APPLY, LOG_CHECK_ONLY } LogIntent;

MUST_CHECK Status log_create_topic(Log *log, const char *name, int32_t partition_count,
                                   Properties settings, LogIntent intent, Error *error);
/* `partition_count` is the new total. */
MUST_CHECK Status log_add_partitions(Log *log, const char *name, int32_t partition_count,
                                     LogIntent intent, Error *error);

typedef enum { LOG_KEEP_OTHER_SETTINGS, LOG_RESET_OTHER_SETTINGS } LogAlterMode;

/* The new settings are in effect, and retention has been applied, when this returns. */
MUST_CHECK Status log_alter_topic(Log *log, const char *name, Properties changes, LogAlterMode mode,
                                  LogIntent intent, Error *error);
MUST_CHECK Status log_delete_topic(Log *log, const char *name, Error *error);
