#include "stream/log/recovery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/log/holds.h"
#include "stream/log/segment_view.h"
#include "stream/log/sync.h"

enum { OFFSET_DIGITS = 20, COPY_BYTES = 1 << 20 };

typedef struct {
    Partition *partition;
    Arena arena;
    DirectoryListing listing; /* in byte order, so by offset */
    int64_t next_offset;      /* at which the next segment must start */
} Recovery;

/* The offset that names a file with this suffix, or -1. */
static int64_t offset_of(const char *name, const char *suffix) {
    if (strspn(name, "0123456789") != OFFSET_DIGITS || strcmp(name + OFFSET_DIGITS, suffix) != 0) {
        return -1;
    }
    return strtoll(name, NULL, 10);
}

/* The highest offset up to `most` that names a file with this suffix, or -1. */
static int64_t last_offset(const Recovery *recovery, const char *suffix, int64_t most) {
    int64_t last = -1;
    for (size_t i = 0; i < recovery->listing.count; i++) {
        int64_t offset = offset_of(recovery->listing.names[i], suffix);
        if (offset <= most) {
            last = MAX_OF(last, offset);
        }
    }
    return last;
}

static Status list_files(Recovery *recovery, Error *error) {
    Partition *partition = recovery->partition;
    Status status =
        directory_list(partition->directory, &recovery->arena, &recovery->listing, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    /* A name may have been made by a run that ended before it was synced. */
    if (partition->end_offset == 0 &&
        directory_sync(partition->topic->directory, error) != STATUS_OK) {
        return error->status;
    }
    int64_t start_offset = last_offset(recovery, START_SUFFIX, INT64_MAX);
    if (start_offset > partition->start_offset) {
        if (directory_sync(partition->directory, error) != STATUS_OK) {
            return error->status;
        }
        partition_set_start(partition, start_offset);
    }
    return STATUS_OK;
}

static Status check_known_segment(Partition *partition, size_t index, Error *error) {
    const Segment *segment = &partition->segments[index];
    SegmentView view;
    uint64_t size_bytes = 0;
    Status status = segment_view_open(&view, partition, *segment, error);
    if (status == STATUS_OK) {
        status = file_size(file_cache_file(view.file), &size_bytes, error);
    }
    if (status == STATUS_OK && size_bytes < (uint64_t)segment->size_bytes) {
        error_set(error, STATUS_CORRUPT, "it ends there, but %" PRId64 " bytes were durable",
                  segment->size_bytes);
        status = segment_damaged(file_cache_file(view.file), (int64_t)size_bytes, error);
    }
    if (status == STATUS_OK && index + 1 == partition->segment_count) {
        SegmentWalk walk = segment_view_walk(&view, INDEX_BY_POSITION, segment->size_bytes);
        status = segment_walk_verify(&walk, error);
        segment_walk_free(&walk);
    }
    segment_view_close(&view);
    return status;
}

static Status copy_from(const File *file, uint64_t position, uint64_t end_position,
                        const char *path, Error *error) {
    DurableFile copy;
    uint8_t *bytes = memory_resize(NULL, COPY_BYTES, 1);
    Status status = durable_file_begin(&copy, path, error);
    for (; status == STATUS_OK && position < end_position; position += COPY_BYTES) {
        size_t size = MIN_OF(end_position - position, (uint64_t)COPY_BYTES);
        status = file_read_at(file, position, bytes, size, error);
        if (status == STATUS_OK) {
            status = durable_file_append(&copy, slice_of(bytes, size), error);
        }
    }
    free(bytes);
    if (status == STATUS_OK) {
        return durable_file_commit(&copy, DURABLE_CREATE_ONLY, error);
    }
    durable_file_abandon(&copy);
    return status;
}

/* Moves the file's bytes from `position` on to a file of their own. `error` comes in as the cause.
 */
static Status set_aside(Recovery *recovery, int64_t base_offset, const File *file,
                        uint64_t position, uint64_t size_bytes, Error *error) {
    const Partition *partition = recovery->partition;
    Error cause = *error;
    const char *path =
        arena_format(&recovery->arena, "%s/%020" PRId64 ".%.8s.torn", partition->directory,
                     base_offset, uuid_text(uuid_random()).text);
    partition_remove_file(partition, base_offset, INDEX_SUFFIX);
    if (position == 0) {
        if (file_rename(file->path, path, error) != STATUS_OK) {
            return error->status;
        }
        file_cache_forget(partition->topic->log->files, file->path);
        if (directory_sync(partition->directory, error) != STATUS_OK) {
            return error->status;
        }
    } else if (copy_from(file, position, size_bytes, path, error) != STATUS_OK ||
               file_truncate(file, position, error) != STATUS_OK ||
               file_sync(file, error) != STATUS_OK) {
        return error->status;
    }
    logging_write(LOG_LEVEL_WARNING, LOG_COMPONENT,
                  "set aside %" PRIu64 " bytes after the checkpoint as %s: %s",
                  size_bytes - position, path, cause.message);
    return STATUS_OK;
}

/* Batches are written again because, after a failed sync, the kernel may show bytes that it has
 * given up on writing. Their arrival times are lost, so they count as new. */
static Status rewrite_batches(Tail *tail, uint64_t size_bytes, Error *error) {
    IndexEntry from = {.offset = tail->segment.next_offset, .position = tail->segment.size_bytes};
    SegmentWalk walk = segment_walk_start(file_cache_file(tail->file), from, (int64_t)size_bytes);
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    TailWrite write = {0};
    Status status;
    do {
        Slice batch = {0};
        status = segment_walk_next(&walk, error);
        if (status == STATUS_OK) {
            status = segment_walk_load(&walk, &batch, error);
        }
        if (status == STATUS_OK) {
            tail_gather(tail, &write, batch, &walk.header, now_ms);
        }
        Error failure;
        if ((status != STATUS_OK || tail_write_is_full(&write)) &&
            tail_write(tail, &write, &failure) != STATUS_OK) {
            *error = failure;
            status = failure.status;
        }
    } while (status == STATUS_OK);
    buffer_free(&write.bytes);
    segment_walk_free(&walk);
    return status == STATUS_END ? STATUS_OK : status;
}

static Status take_in_segment(Recovery *recovery, int64_t base_offset, bool is_known,
                              Error *error) {
    Tail tail = {.partition = recovery->partition};
    uint64_t size_bytes = 0;
    Status status =
        is_known ? tail_continue(&tail, error) : tail_begin_segment(&tail, base_offset, error);
    if (status == STATUS_OK) {
        status = file_size(file_cache_file(tail.file), &size_bytes, error);
    }
    if (status == STATUS_OK && size_bytes == 0) {
        partition_remove_file(recovery->partition, base_offset, SEGMENT_SUFFIX);
    } else if (status == STATUS_OK) {
        const File *file = file_cache_file(tail.file);
        if (tail.segment.next_offset == recovery->next_offset) {
            status = rewrite_batches(&tail, size_bytes, error);
            recovery->next_offset = tail.segment.next_offset;
        } else {
            status = error_set(error, STATUS_CORRUPT, "%s does not follow on from offset %" PRId64,
                               file->path, recovery->next_offset);
        }
        if (status == STATUS_CORRUPT) {
            status = set_aside(recovery, base_offset, file, (uint64_t)tail.segment.size_bytes,
                               size_bytes, error);
        }
    }
    if (status != STATUS_OK) {
        tail_abandon(&tail);
        return status;
    }
    return tail_commit(&tail, error);
}

static Status take_in_tail(Recovery *recovery, Error *error) {
    Partition *partition = recovery->partition;
    int64_t first_unknown;
    if (partition->segment_count > 0) {
        int64_t base_offset = partition->segments[partition->segment_count - 1].base_offset;
        recovery->next_offset = partition->end_offset;
        if (take_in_segment(recovery, base_offset, true, error) != STATUS_OK) {
            return error->status;
        }
        first_unknown = base_offset + 1;
    } else {
        /* The start may lie inside a segment that the checkpoint does not cover. */
        first_unknown = last_offset(recovery, SEGMENT_SUFFIX, partition->start_offset);
        first_unknown = first_unknown < 0 ? partition->start_offset : first_unknown;
        recovery->next_offset = first_unknown;
    }
    for (size_t i = 0; i < recovery->listing.count; i++) {
        int64_t base_offset = offset_of(recovery->listing.names[i], SEGMENT_SUFFIX);
        if (base_offset >= first_unknown &&
            take_in_segment(recovery, base_offset, false, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static void remove_leftovers(const Recovery *recovery) {
    Partition *partition = recovery->partition;
    partition_set_start(partition, partition->start_offset);
    int64_t first_kept =
        partition->segment_count > 0 ? partition->segments[0].base_offset : partition->start_offset;
    const struct {
        const char *suffix;
        int64_t below;
    } kinds[] = {{SEGMENT_SUFFIX, first_kept},
                 {INDEX_SUFFIX, first_kept},
                 {START_SUFFIX, partition->start_offset}};
    for (size_t i = 0; i < recovery->listing.count; i++) {
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
            int64_t offset = offset_of(recovery->listing.names[i], kinds[kind].suffix);
            if (offset >= 0 && offset < kinds[kind].below) {
                partition_remove_file(partition, offset, kinds[kind].suffix);
            }
        }
    }
}

static Status recover(Partition *partition, Error *error) {
    Recovery recovery = {.partition = partition};
    Status status = list_files(&recovery, error);
    for (size_t i = 0; i < partition->segment_count && status == STATUS_OK; i++) {
        status = check_known_segment(partition, i, error);
    }
    if (status == STATUS_OK) {
        status = take_in_tail(&recovery, error);
    }
    if (status == STATUS_OK) {
        remove_leftovers(&recovery);
    } else {
        partition_stop(partition, error);
    }
    arena_free(&recovery.arena);
    return status;
}

void recovery_at_open(Partition *partition) {
    Error error;
    partition->is_end_unknown = recover(partition, &error) != STATUS_OK;
}

static bool awaits_retry(Partition *partition) {
    pthread_mutex_lock(&partition->topic->mutex);
    Error error;
    bool awaits = partition_check_running(partition, &error) == STATUS_UNAVAILABLE;
    pthread_mutex_unlock(&partition->topic->mutex);
    return awaits;
}

void recovery_retry(Partition *partition) {
    if (!awaits_retry(partition)) {
        return;
    }
    LogTopic *topic = partition->topic;
    sync_lock_writer(partition);
    Error error;
    bool resumes = awaits_retry(partition) && recover(partition, &error) == STATUS_OK;
    if (resumes) {
        holds_check_end(partition);
    }
    pthread_mutex_lock(&topic->mutex);
    /* A reader may have found damage meanwhile. */
    resumes = resumes && partition->stop->status != STATUS_CORRUPT;
    if (resumes) {
        free(partition->stop);
        partition->stop = NULL;
        partition->is_end_unknown = false;
    }
    pthread_mutex_unlock(&topic->mutex);
    pthread_mutex_unlock(&partition->writer_mutex);
    if (resumes) {
        logging_write(LOG_LEVEL_INFO, LOG_COMPONENT, "partition %d of topic \"%s\" has resumed",
                      partition->index, topic->name);
        topic_announce(topic, partition->index);
    }
}
