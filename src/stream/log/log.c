#include "stream/log/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/logging.h"
#include "base/units.h"
#include "stream/log/checkpoint.h"
#include "stream/log/load.h"
#include "stream/log/metadata.h"
#include "stream/log/recovery.h"
#include "stream/log/retention_pass.h"

enum {
    /* These mostly wait, and a disk does the syncs of many partitions side by side. */
    WRITER_THREADS = 16,
    SYNCER_THREADS = 8,
    READER_THREADS = 4,
    PRODUCER_ID_BLOCK = 1000,
    MOST_OPEN_FILES = 16384,
    MEASURE_EVERY_BYTES = 8 << 20,
    FLOOR_SHARE_OF_DISK = 10
};

typedef struct {
    Log *log;
    void (*run)(void *argument);
    void *argument;
} Task;

static void run_task(void *argument) {
    Task task = *(Task *)argument;
    free(argument);
    task.run(task.argument);
    pthread_mutex_lock(&task.log->mutex);
    if (--task.log->task_count == 0 && task.log->is_closing) {
        pthread_cond_broadcast(&task.log->changed);
    }
    pthread_mutex_unlock(&task.log->mutex);
}

/* Tasks are counted because one pool's may start another's, so no pool can be stopped first. */
void log_run_on(Log *log, ThreadPool *pool, void (*run)(void *argument), void *argument) {
    Task *task = memory_zeroed(1, sizeof *task);
    *task = (Task){log, run, argument};
    pthread_mutex_lock(&log->mutex);
    log->task_count++;
    pthread_mutex_unlock(&log->mutex);
    thread_pool_submit(pool, run_task, task);
}

void log_submit(Log *log, void (*run)(void *argument), void *argument) {
    log_run_on(log, log->readers, run, argument);
}

void log_submit_admin(Log *log, void (*run)(void *argument), void *argument) {
    log_run_on(log, log->administration, run, argument);
}

/* A disk that cannot be measured keeps its last verdict; a write to a full one fails anyway. */
static void measure_disk(Log *log) {
    log->unmeasured_bytes = 0;
    DiskSpace space;
    Error error;
    if (directory_space(log->directory, &space, &error) != STATUS_OK) {
        return;
    }
    uint64_t floor_bytes = log->options.free_floor_bytes != 0
                               ? log->options.free_floor_bytes
                               : MIN_OF(space.total_bytes / FLOOR_SHARE_OF_DISK, GIB);
    bool is_low = space.free_bytes < floor_bytes;
    if (atomic_exchange(&log->is_disk_low, is_low) == is_low) {
        return;
    }
    logging_write(is_low ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, LOG_COMPONENT,
                  "the disk of %s has %s free and the floor is %s, so producers are %s",
                  log->directory, units_size_text((int64_t)space.free_bytes).text,
                  units_size_text((int64_t)floor_bytes).text,
                  is_low ? "refused" : "accepted again");
}

void log_count_written(Log *log, size_t size_bytes) {
    if (atomic_fetch_add(&log->unmeasured_bytes, size_bytes) + size_bytes >= MEASURE_EVERY_BYTES) {
        measure_disk(log);
    }
}

static void for_each_topic(Log *log, void (*visit)(LogTopic *topic)) {
    Arena arena = {0};
    TopicNames topics = log_topic_names(log, &arena);
    for (size_t i = 0; i < topics.count; i++) {
        LogTopic *topic = log_topic_acquire(log, slice_of_string(topics.names[i]));
        if (topic != NULL) {
            visit(topic);
        }
        log_topic_release(topic);
    }
    arena_free(&arena);
}

static void resume_partitions(LogTopic *topic) {
    for (int32_t i = 0; i < topic->partition_count; i++) {
        recovery_retry(topic_partition(topic, i));
    }
}

void log_maintain(Log *log) {
    for_each_topic(log, checkpoint_write);
    for_each_topic(log, retention_apply_if_due);
    for_each_topic(log, resume_partitions);
    measure_disk(log);
}

static void *run_timer(void *argument) {
    Log *log = argument;
    pthread_mutex_lock(&log->mutex);
    while (!log->is_closing) {
        if (!thread_wait_for(&log->changed, &log->mutex, US_PER_SECOND) && !log->is_closing) {
            pthread_mutex_unlock(&log->mutex);
            log_maintain(log);
            pthread_mutex_lock(&log->mutex);
        }
    }
    pthread_mutex_unlock(&log->mutex);
    return NULL;
}

static size_t default_max_open_files(void) {
    struct rlimit limit;
    ASSERT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    return MIN_OF(limit.rlim_cur / 4, (rlim_t)MOST_OPEN_FILES);
}

static Log *new_log(const LogOptions *options) {
    Log *log = memory_zeroed(1, sizeof *log);
    log->directory = string_copy(options->directory);
    log->topics_directory = string_format("%s/" TOPICS_DIRECTORY, options->directory);
    log->options = *options;
    log->options.directory = log->directory;
    log->options.min_insync_replicas = MAX_OF(options->min_insync_replicas, 1);
    log->files = file_cache_new(options->max_open_files != 0 ? options->max_open_files
                                                             : default_max_open_files());
    pthread_mutex_init(&log->mutex, NULL);
    pthread_cond_init(&log->changed, NULL);
    pthread_mutex_init(&log->admin_mutex, NULL);
    pthread_mutex_init(&log->producer_id_mutex, NULL);
    pthread_mutex_init(&log->holds_mutex, NULL);
    pthread_mutex_init(&log->listener_mutex, NULL);
    return log;
}

static void free_log(Log *log) {
    size_t cursor = 0;
    for (LogTopic *topic; (topic = map_next(&log->topics, &cursor)) != NULL;) {
        log_topic_release(topic);
    }
    map_free(&log->topics);
    file_cache_free(log->files);
    pthread_mutex_destroy(&log->listener_mutex);
    pthread_mutex_destroy(&log->holds_mutex);
    pthread_mutex_destroy(&log->producer_id_mutex);
    pthread_mutex_destroy(&log->admin_mutex);
    pthread_cond_destroy(&log->changed);
    pthread_mutex_destroy(&log->mutex);
    free(log->topics_directory);
    free(log->absolute_directory);
    free(log->directory);
    free(log);
}

static Status resolve_directory(Log *log, Error *error) {
    log->absolute_directory = realpath(log->directory, NULL);
    return log->absolute_directory != NULL
               ? STATUS_OK
               : error_from_errno(error, errno, "cannot resolve %s", log->directory);
}

Status log_open(const LogOptions *options, Log **log, Error *error) {
    *log = NULL;
    Log *opened = new_log(options);
    if (log_load(opened, error) != STATUS_OK || resolve_directory(opened, error) != STATUS_OK) {
        free_log(opened);
        return error->status;
    }
    measure_disk(opened);
    opened->writers = thread_pool_start("log-writer", WRITER_THREADS);
    opened->syncers = thread_pool_start("log-syncer", SYNCER_THREADS);
    opened->readers = thread_pool_start("log-reader", READER_THREADS);
    opened->administration = thread_pool_start("log-admin", 1);
    if (!options->is_maintained_by_caller) {
        opened->timer = thread_start("log-timer", run_timer, opened);
    }
    *log = opened;
    return STATUS_OK;
}

void log_close(Log *log) {
    pthread_mutex_lock(&log->mutex);
    log->is_closing = true;
    pthread_cond_broadcast(&log->changed);
    while (log->task_count > 0) {
        pthread_cond_wait(&log->changed, &log->mutex);
    }
    pthread_mutex_unlock(&log->mutex);
    if (!log->options.is_maintained_by_caller) {
        pthread_join(log->timer, NULL);
    }
    thread_pool_stop(log->administration);
    thread_pool_stop(log->writers);
    thread_pool_stop(log->syncers);
    thread_pool_stop(log->readers);
    for_each_topic(log, checkpoint_write);
    free_log(log);
}

Uuid log_identity(const Log *log) {
    return log->identity;
}

const char *log_directory(const Log *log) {
    return log->absolute_directory;
}

int32_t log_default_min_insync_replicas(const Log *log) {
    return log->options.min_insync_replicas;
}

void log_set_listener(Log *log, LogListener *listener, void *context) {
    pthread_mutex_lock(&log->listener_mutex);
    log->listener = listener;
    log->listener_context = context;
    pthread_mutex_unlock(&log->listener_mutex);
}

/* Ids are reserved on disk a block at a time; a restart skips the rest of the block. */
Status log_new_producer_id(Log *log, int64_t *producer_id, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&log->producer_id_mutex);
    if (log->next_producer_id == log->producer_id_limit) {
        int64_t limit = log->producer_id_limit + PRODUCER_ID_BLOCK;
        status = metadata_write_log(log->directory, log->identity, limit, error);
        if (status == STATUS_OK) {
            log->producer_id_limit = limit;
        }
    }
    if (status == STATUS_OK) {
        *producer_id = log->next_producer_id++;
    }
    pthread_mutex_unlock(&log->producer_id_mutex);
    return status;
}

LogTopic *log_topic_acquire(Log *log, Slice name) {
    pthread_mutex_lock(&log->mutex);
    LogTopic *topic = map_get(&log->topics, name);
    if (topic != NULL) {
        log_topic_retain(topic);
    }
    pthread_mutex_unlock(&log->mutex);
    return topic;
}

LogTopic *log_topic_acquire_by_incarnation(Log *log, Uuid incarnation) {
    pthread_mutex_lock(&log->mutex);
    size_t cursor = 0;
    LogTopic *topic;
    do {
        topic = map_next(&log->topics, &cursor);
    } while (topic != NULL && !uuid_equal(topic->incarnation, incarnation));
    if (topic != NULL) {
        log_topic_retain(topic);
    }
    pthread_mutex_unlock(&log->mutex);
    return topic;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

TopicNames log_topic_names(Log *log, Arena *arena) {
    pthread_mutex_lock(&log->mutex);
    TopicNames topics = {.names = arena_zeroed(arena, log->topics.count + 1, sizeof(char *))};
    size_t cursor = 0;
    for (const LogTopic *topic; (topic = map_next(&log->topics, &cursor)) != NULL;) {
        topics.names[topics.count++] = arena_string(arena, topic->name);
    }
    pthread_mutex_unlock(&log->mutex);
    qsort(topics.names, topics.count, sizeof *topics.names, compare_names);
    return topics;
}
