#include "stream/log/partition.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/logging.h"

Partition *partition_new(LogTopic *topic, int32_t index) {
    Partition *partition = memory_zeroed(1, sizeof *partition);
    partition->topic = topic;
    partition->index = index;
    partition->directory = string_format("%s/%d", topic->directory, index);
    pthread_mutex_init(&partition->writer_mutex, NULL);
    pthread_mutex_init(&partition->sync_mutex, NULL);
    partition->tail.partition = partition;
    return partition;
}

void partition_free(Partition *partition) {
    pthread_mutex_destroy(&partition->sync_mutex);
    pthread_mutex_destroy(&partition->writer_mutex);
    producers_free(&partition->producers);
    free(partition->stop);
    free(partition->segments);
    free(partition->directory);
    free(partition);
}

char *partition_path(const Partition *partition, int64_t offset, const char *suffix) {
    return string_format("%s/%020" PRId64 "%s", partition->directory, offset, suffix);
}

Status partition_open_file(const Partition *partition, int64_t offset, const char *suffix,
                           int extra_flags, CachedFile **file, Error *error) {
    char *path = partition_path(partition, offset, suffix);
    Status status =
        file_cache_acquire(partition->topic->log->files, path, extra_flags, file, error);
    free(path);
    return status;
}

void partition_remove_file(const Partition *partition, int64_t offset, const char *suffix) {
    char *path = partition_path(partition, offset, suffix);
    Error error;
    Status status = file_remove(path, &error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
    }
    file_cache_forget(partition->topic->log->files, path);
    free(path);
}

void partition_stop(Partition *partition, const Error *cause) {
    Error stop = *cause;
    error_prefix(&stop, "partition %d of topic \"%s\" is stopped", partition->index,
                 partition->topic->name);
    if (stop.status != STATUS_CORRUPT) {
        stop.status = STATUS_UNAVAILABLE;
        error_hint(&stop, "it resumes by itself once the disk works again");
    } else {
        error_hint(&stop, "nothing was erased; see \"Damage\" in docs/storage-formats.md");
    }
    pthread_mutex_lock(&partition->topic->mutex);
    bool is_news = partition->stop == NULL ||
                   (partition->stop->status != STATUS_CORRUPT && stop.status == STATUS_CORRUPT);
    if (is_news) {
        partition->stop = memory_resize(partition->stop, 1, sizeof stop);
        *partition->stop = stop;
    }
    pthread_mutex_unlock(&partition->topic->mutex);
    if (is_news) {
        logging_write_error(LOG_LEVEL_ERROR, LOG_COMPONENT, &stop);
    }
}

Status partition_check_running(const Partition *partition, Error *error) {
    if (partition->topic->is_deleted) {
        return topic_not_found(partition->topic->name, error);
    }
    if (partition->stop == NULL) {
        return STATUS_OK;
    }
    *error = *partition->stop;
    return error->status;
}

Status partition_check_readable(const Partition *partition, Error *error) {
    return partition->is_end_unknown || partition->topic->is_deleted
               ? partition_check_running(partition, error)
               : STATUS_OK;
}

Status partition_check_writable(const Partition *partition, Error *error) {
    const LogTopic *topic = partition->topic;
    if (partition_check_running(partition, error) != STATUS_OK) {
        return error->status;
    }
    if (topic->log->is_disk_low) {
        error_set(error, STATUS_NO_SPACE, "the disk of %s is nearly full", topic->log->directory);
        return error_hint(error, "free some space or lower retention; producing resumes by itself");
    }
    const Partition *held = topic->most_held;
    if (held != NULL && topic->settings.hold_bytes >= 0 &&
        held->held_bytes > topic->settings.hold_bytes) {
        error_set(error, STATUS_NO_SPACE,
                  "a hold keeps %" PRId64 " bytes of partition %d of topic \"%s\" past retention, "
                  "and retention.hold.bytes is %" PRId64,
                  held->held_bytes, held->index, topic->name, topic->settings.hold_bytes);
        return error_hint(
            error, "producing resumes when the holder catches up; `varve topic describe` names it");
    }
    return STATUS_OK;
}

static size_t count_below(const Partition *partition, int64_t offset) {
    size_t count = 0;
    while (count < partition->segment_count && partition->segments[count].next_offset <= offset) {
        count++;
    }
    return count;
}

void partition_set_start(Partition *partition, int64_t offset) {
    size_t count = count_below(partition, offset);
    pthread_mutex_lock(&partition->topic->mutex);
    partition->topic->is_checkpoint_stale |= count > 0 || offset != partition->start_offset;
    for (size_t i = 0; i < count; i++) {
        partition->size_bytes -= partition->segments[i].size_bytes;
    }
    if (count > 0) {
        partition->segment_count -= count;
        memmove(partition->segments, partition->segments + count,
                partition->segment_count * sizeof(Segment));
    }
    partition->start_offset = offset;
    partition->end_offset = MAX_OF(partition->end_offset, offset);
    pthread_mutex_unlock(&partition->topic->mutex);
}

static Status write_start(const Partition *partition, int64_t offset, Error *error) {
    char *path = partition_path(partition, offset, START_SUFFIX);
    File marker;
    Status status = file_open(&marker, path, O_WRONLY | O_CREAT, error);
    file_close(&marker);
    free(path);
    return status == STATUS_OK ? directory_sync(partition->directory, error) : status;
}

Status partition_move_start(Partition *partition, int64_t offset, Error *error) {
    int64_t previous = partition->start_offset;
    ASSERT(previous < offset && offset <= partition->end_offset);
    if (write_start(partition, offset, error) != STATUS_OK) {
        return error->status;
    }
    size_t count = count_below(partition, offset);
    int64_t *bases = memory_zeroed(count + 1, sizeof *bases);
    for (size_t i = 0; i < count; i++) {
        bases[i] = partition->segments[i].base_offset;
    }
    partition_set_start(partition, offset);
    for (size_t i = 0; i < count; i++) {
        partition_remove_file(partition, bases[i], SEGMENT_SUFFIX);
        partition_remove_file(partition, bases[i], INDEX_SUFFIX);
    }
    partition_remove_file(partition, previous, START_SUFFIX);
    free(bases);
    return STATUS_OK;
}
