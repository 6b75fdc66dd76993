#include "stream/log/tail.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/counters.h"
#include "base/logging.h"
#include "stream/log/partition.h"

Status tail_continue(Tail *tail, Error *error) {
    const Partition *partition = tail->partition;
    tail->segment = partition->segments[partition->segment_count - 1];
    return partition_open_file(partition, tail->segment.base_offset, SEGMENT_SUFFIX, 0, &tail->file,
                               error);
}

Status tail_begin_segment(Tail *tail, int64_t base_offset, Error *error) {
    const Partition *partition = tail->partition;
    tail->segment = segment_empty(base_offset);
    if (directory_create(partition->directory, error) != STATUS_OK ||
        partition_open_file(partition, base_offset, SEGMENT_SUFFIX, O_CREAT, &tail->file, error) !=
            STATUS_OK) {
        return error->status;
    }
    return directory_sync(partition->directory, error);
}

int64_t tail_unpublished_bytes(const Tail *tail) {
    return tail->added_bytes + (tail->earlier != NULL ? tail->earlier->added_bytes : 0);
}

int64_t tail_next_offset(const Tail *tail) {
    return tail->file != NULL ? tail->segment.next_offset : tail->partition->end_offset;
}

const Producer *tail_find_producer(const Tail *tail, int64_t id) {
    const Producer *producer = producers_find(&tail->producers, id);
    if (producer == NULL && tail->earlier != NULL) {
        producer = producers_find(&tail->earlier->producers, id);
    }
    return producer != NULL ? producer : producers_find(&tail->partition->producers, id);
}

uint8_t *tail_gather(Tail *tail, TailWrite *write, Slice batch, const BatchHeader *header,
                     int64_t arrival_ms) {
    if (write->bytes.size == 0) {
        write->before = *tail;
        write->before.producers = producers_copy(&tail->producers);
    }
    buffer_append_slice(&write->bytes, batch);
    segment_add(&tail->segment, header, arrival_ms, &tail->index_entries);
    tail->added_bytes += (int64_t)batch.size;
    /* Recovery may go over batches that the checkpoint has already counted. */
    if (header->producer_id >= 0 && header->base_offset >= tail->partition->checkpointed_offset) {
        const Producer *known = tail_find_producer(tail, header->producer_id);
        Producer producer = known != NULL ? *known : producer_first_seen(header, arrival_ms);
        producer_advance(&producer, header, arrival_ms);
        producers_put(&tail->producers, &producer);
    }
    return write->bytes.data + write->bytes.size - batch.size;
}

Status tail_write(Tail *tail, TailWrite *write, Error *error) {
    if (write->bytes.size == 0) {
        return STATUS_OK;
    }
    Tail *before = &write->before;
    Status status = file_write_at(file_cache_file(tail->file), (uint64_t)before->segment.size_bytes,
                                  buffer_slice(&write->bytes), error);
    write->bytes.size = 0;
    if (status == STATUS_OK) {
        producers_free(&before->producers);
        return STATUS_OK;
    }
    producers_free(&tail->producers);
    tail->producers = before->producers;
    tail->segment = before->segment;
    tail->added_bytes = before->added_bytes;
    tail->index_entries.size = before->index_entries.size;
    return status;
}

/* In whole steps, so that no page goes to the disk while the next write may still change it. */
void tail_begin_write_back(const Tail *tail, const TailWrite *write) {
    const int64_t step_bytes = (int64_t)MIB;
    int64_t from = write->before.segment.size_bytes / step_bytes * step_bytes;
    int64_t to = tail->segment.size_bytes / step_bytes * step_bytes;
    if (to > from) {
        (void)sync_file_range(file_cache_file(tail->file)->descriptor, from, to - from,
                              SYNC_FILE_RANGE_WRITE);
    }
}

/* A reader mends an index that this fails to write. */
static void extend_index(const Tail *tail) {
    Slice entries = buffer_slice(&tail->index_entries);
    uint64_t position = (uint64_t)tail->segment.index_count * INDEX_ENTRY_BYTES - entries.size;
    CachedFile *index = NULL;
    Error error;
    if (entries.size > 0 &&
        partition_open_file(tail->partition, tail->segment.base_offset, INDEX_SUFFIX, O_CREAT,
                            &index, &error) == STATUS_OK &&
        file_write_at(file_cache_file(index), position, entries, &error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
    }
    file_cache_release(index);
}

void tail_publish(const Tail *tail) {
    Partition *partition = tail->partition;
    extend_index(tail);
    pthread_mutex_lock(&partition->topic->mutex);
    if (tail->added_bytes == tail->segment.size_bytes) {
        partition->segment_count++;
        partition->segments = memory_grow(partition->segments, &partition->segment_capacity,
                                          partition->segment_count, sizeof(Segment));
    }
    partition->segments[partition->segment_count - 1] = tail->segment;
    partition->size_bytes += tail->added_bytes;
    partition->end_offset = MAX_OF(partition->end_offset, tail->segment.next_offset);
    for (size_t i = 0; i < tail->producers.count; i++) {
        producers_put(&partition->producers, &tail->producers.items[i]);
    }
    partition->topic->is_checkpoint_stale = true;
    pthread_mutex_unlock(&partition->topic->mutex);
    topic_announce(partition->topic, partition->index);
    counter_add(COUNTER_PRODUCED_BYTES, partition->topic->name, tail->added_bytes);
}

void tail_split(Tail *tail, Tail *earlier) {
    *earlier = *tail;
    *tail = (Tail){.partition = earlier->partition,
                   .earlier = earlier,
                   .file = file_cache_retain(earlier->file),
                   .segment = earlier->segment};
}

Status tail_sync(const Tail *tail, Error *error) {
    int64_t began_us = clock_steady_us();
    Status status = file_sync(file_cache_file(tail->file), error);
    timer_record(TIMER_LOG_SYNC, clock_steady_us() - began_us);
    return status;
}

Status tail_commit(Tail *tail, Error *error) {
    Status status = STATUS_OK;
    if (tail->added_bytes > 0) {
        status = tail_sync(tail, error);
        if (status == STATUS_OK) {
            tail_publish(tail);
        }
    }
    tail_abandon(tail);
    return status;
}

void tail_abandon(Tail *tail) {
    file_cache_release(tail->file);
    buffer_free(&tail->index_entries);
    producers_free(&tail->producers);
    *tail = (Tail){.partition = tail->partition};
}
