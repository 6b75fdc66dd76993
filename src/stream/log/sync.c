#include "stream/log/sync.h"

#include "base/clock.h"
#include "stream/log/retention_pass.h"

/* A sync costs as much processor time as several writes, so a busy partition's are spaced out. */
#define SYNC_SPACING_US (10 * US_PER_MS)
/* Past this, producers wait for the disk. */
enum { MAX_UNSYNCED_BYTES = 16 << 20 };

/* Lasts from a syncing thread's taking the tail's batches until they have been published. */
struct SyncUnderWay {
    Tail tail;
    Status status; /* under the partition's sync_mutex */
    Error error;
};

/* For the writer. Waits for the sync under way, if any, and publishes its batches. If it failed,
 * those written since cannot follow them, and are left to recovery too. */
static Status conclude_under_way(Partition *partition, Error *error) {
    SyncUnderWay *sync = partition->sync_under_way;
    if (sync == NULL) {
        return STATUS_OK;
    }
    pthread_mutex_lock(&partition->sync_mutex);
    Status status = sync->status;
    pthread_mutex_unlock(&partition->sync_mutex);
    partition->sync_under_way = NULL;
    partition->tail.earlier = NULL;
    if (status == STATUS_OK) {
        tail_publish(&sync->tail);
    } else {
        *error = sync->error;
        partition_stop(partition, error);
        tail_abandon(&partition->tail);
    }
    tail_abandon(&sync->tail);
    return status;
}

Status sync_now(Partition *partition, Error *error) {
    bool grows = partition->sync_under_way != NULL || partition->tail.added_bytes > 0;
    if (conclude_under_way(partition, error) != STATUS_OK) {
        return error->status;
    }
    if (tail_commit(&partition->tail, error) != STATUS_OK) {
        partition_stop(partition, error);
        return error->status;
    }
    if (grows) {
        retention_after_append(partition);
    }
    return STATUS_OK;
}

void sync_lock_writer(Partition *partition) {
    pthread_mutex_lock(&partition->writer_mutex);
    Error logged;
    sync_now(partition, &logged);
}

/* For the writer, whose lock it lets go of meanwhile. */
static void sync_aside(Partition *partition) {
    SyncUnderWay sync;
    tail_split(&partition->tail, &sync.tail);
    partition->sync_under_way = &sync;
    pthread_mutex_lock(&partition->sync_mutex);
    pthread_mutex_unlock(&partition->writer_mutex);
    sync.status = tail_sync(&sync.tail, &sync.error);
    pthread_mutex_unlock(&partition->sync_mutex);
    pthread_mutex_lock(&partition->writer_mutex);

    Error logged;
    if (partition->sync_under_way == NULL || conclude_under_way(partition, &logged) != STATUS_OK) {
        return;
    }
    bool has_more = partition->tail.added_bytes > 0;
    if (!has_more) {
        tail_abandon(&partition->tail);
    }
    retention_make_room(partition, (Incoming){.joins_last_segment = has_more});
}

static void run_sync(void *argument) {
    Partition *partition = argument;
    LogTopic *topic = partition->topic;
    int64_t rest_us = partition->synced_us + SYNC_SPACING_US - clock_steady_us();
    if (rest_us > 0) {
        clock_sleep_us(rest_us);
    }
    partition->synced_us = clock_steady_us();
    pthread_mutex_lock(&partition->writer_mutex);
    if (partition->tail.added_bytes > 0) {
        sync_aside(partition);
    }
    bool has_more = partition->is_sync_scheduled = partition->tail.added_bytes > 0;
    pthread_mutex_unlock(&partition->writer_mutex);
    if (has_more) {
        log_run_on(topic->log, topic->log->syncers, run_sync, partition);
    } else {
        log_topic_release(topic);
    }
}

void sync_soon(Partition *partition) {
    Log *log = partition->topic->log;
    Tail *tail = &partition->tail;
    if (tail->added_bytes == 0 && partition->sync_under_way == NULL) {
        tail_abandon(tail);
    } else if (tail->added_bytes > MAX_UNSYNCED_BYTES || file_cache_is_busy(log->files)) {
        /* An open tail holds a descriptor. */
        Error logged;
        sync_now(partition, &logged);
    } else if (!partition->is_sync_scheduled) {
        partition->is_sync_scheduled = true;
        log_topic_retain(partition->topic);
        log_run_on(log, log->syncers, run_sync, partition);
    }
}
