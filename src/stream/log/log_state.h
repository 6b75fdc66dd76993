/* The inside of a Log, for this folder only.
 *
 * Locks are taken in this order: Log.admin_mutex, Partition.writer_mutex, one of
 * Partition.sync_mutex, Log.holds_mutex and LogTopic.checkpoint_mutex, then one of the short locks
 * (Log.mutex, LogTopic.mutex), under which nothing touches a disk. */
#pragma once

#include <stdatomic.h>

#include "base/map.h"
#include "base/thread.h"
#include "stream/log/file_cache.h"
#include "stream/log/retention.h"

#define LOG_COMPONENT "log"
#define TOPICS_DIRECTORY "topics"

struct Log {
    LogOptions options; /* with the defaults filled in */
    char *directory;    /* as it was given, which is shorter in messages */
    char *absolute_directory;
    char *topics_directory;
    Uuid identity;
    FileCache *files;
    ThreadPool *writers;
    ThreadPool *syncers;
    ThreadPool *readers;
    ThreadPool *administration;
    pthread_t timer;

    pthread_mutex_t mutex;
    pthread_cond_t changed; /* task_count reached 0, or is_closing was set */
    Map topics;             /* by name; each holds a reference */
    size_t task_count;      /* queued or running, in all pools */
    bool is_closing;

    pthread_mutex_t admin_mutex; /* one change of topics at a time */

    pthread_mutex_t producer_id_mutex; /* guards log.json too; no other lock is taken under it */
    int64_t next_producer_id;
    int64_t producer_id_limit; /* the first that log.json does not cover */

    pthread_mutex_t holds_mutex; /* one call of a hold source at a time */
    GroupHoldSource group_holds;

    pthread_mutex_t listener_mutex;
    LogListener *listener;
    void *listener_context;

    atomic_bool is_disk_low;
    _Atomic uint64_t unmeasured_bytes; /* written since the disk was measured */
};

void log_run_on(Log *log, ThreadPool *pool, void (*run)(void *argument), void *argument);
/* Measures the disk again once enough has been written. */
void log_count_written(Log *log, size_t size_bytes);
