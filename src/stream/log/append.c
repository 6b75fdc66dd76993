/* A partition's writer works in rounds: it takes every append that is queued, writes them, and
 * syncs once for all that wait for it. Appends that arrive meanwhile make up the next round. */
#include "stream/log/append.h"

#include <inttypes.h>

#include "base/clock.h"
#include "stream/log/holds.h"
#include "stream/log/retention_pass.h"
#include "stream/log/sync.h"

typedef struct {
    Partition *partition;
    TopicSettings settings;
    Tail *tail; /* the partition's */
    TailWrite write;
    AppendQueue gathered; /* for that write */
    AppendQueue waiting;  /* for the sync */
    Buffer scratch;
} Round;

static void enqueue(AppendQueue *queue, LogAppend *append) {
    append->next = NULL;
    *(queue->first == NULL ? &queue->first : &queue->last->next) = append;
    queue->last = append;
}

static LogAppend *dequeue(AppendQueue *queue) {
    LogAppend *append = queue->first;
    if (append != NULL) {
        queue->first = append->next;
    }
    return append;
}

static void finish(LogAppend *append, AppendOutcome outcome, int64_t start_offset) {
    append->outcome = outcome;
    append->start_offset = start_offset;
    if (outcome != APPEND_OK) {
        append->base_offset = -1;
        append->append_time_ms = -1;
    }
    append->done(append);
}

static void fail_all(AppendQueue *queue, AppendOutcome outcome, const Error *cause,
                     int64_t start_offset) {
    for (LogAppend *append; (append = dequeue(queue)) != NULL;) {
        append->error = *cause;
        finish(append, outcome, start_offset);
    }
}

/* For an append whose batch is in the file. */
static void acknowledge(Round *round, LogAppend *append) {
    if (append->waits_for_sync) {
        enqueue(&round->waiting, append);
    } else {
        finish(append, APPEND_OK, round->partition->start_offset);
    }
}

/* Retention goes before the answers, so that its bound holds for whoever has been answered. */
static void commit(Round *round) {
    Partition *partition = round->partition;
    Error error;
    if (sync_now(partition, &error) != STATUS_OK) {
        fail_all(&round->waiting, APPEND_REQUEST_TIMED_OUT, &error, partition->start_offset);
    }
    for (LogAppend *append; (append = dequeue(&round->waiting)) != NULL;) {
        finish(append, APPEND_OK, partition->start_offset);
    }
}

/* Saves the batches before a failed write, and durably takes away the part of it that reached the
 * file, which may hold whole batches. If that fails too, recovery keeps those. */
static AppendOutcome stop_after_failed_write(Round *round, const Error *cause) {
    partition_stop(round->partition, cause);
    if (round->tail->file == NULL) {
        return APPEND_STORAGE_ERROR;
    }
    CachedFile *cached = file_cache_retain(round->tail->file);
    const File *file = file_cache_file(cached);
    Error error;
    Status status = file_truncate(file, (uint64_t)round->tail->segment.size_bytes, &error);
    /* A file reports a failure to only one sync, which must be the one that publishes. */
    commit(round);
    if (status == STATUS_OK) {
        status = file_sync(file, &error);
    }
    file_cache_release(cached);
    return status == STATUS_OK ? APPEND_STORAGE_ERROR : APPEND_REQUEST_TIMED_OUT;
}

static void write_gathered(Round *round) {
    Error error;
    bool is_full = tail_write_is_full(&round->write);
    if (tail_write(round->tail, &round->write, &error) != STATUS_OK) {
        AppendOutcome outcome = stop_after_failed_write(round, &error);
        fail_all(&round->gathered, outcome, &error, round->partition->start_offset);
    } else if (is_full && round->waiting.first != NULL) {
        /* The round is long, and its sync will then have little left to wait for. */
        tail_begin_write_back(round->tail, &round->write);
    }
    for (LogAppend *append; (append = dequeue(&round->gathered)) != NULL;) {
        acknowledge(round, append);
    }
}

static AppendOutcome check_batch(Round *round, LogAppend *append, BatchHeader *header) {
    const char *topic = round->partition->topic->name;
    if (append->batch.size > (uint64_t)round->settings.max_message_bytes) {
        error_set(&append->error, STATUS_LIMIT,
                  "a batch of %zu bytes is larger than max.message.bytes of topic \"%s\", %" PRId64,
                  append->batch.size, topic, round->settings.max_message_bytes);
        return APPEND_MESSAGE_TOO_LARGE;
    }
    if (append->waits_for_sync && round->settings.min_insync_replicas > 1) {
        error_set(&append->error, STATUS_UNAVAILABLE,
                  "topic \"%s\" has min.insync.replicas=%" PRId64
                  ", but the embedded log keeps one copy",
                  topic, round->settings.min_insync_replicas);
        return APPEND_NOT_ENOUGH_REPLICAS;
    }
    switch (record_batch_validate(append->batch, &round->scratch, header, &append->error)) {
    case STATUS_OK:
        return APPEND_OK;
    case STATUS_CORRUPT:
        return APPEND_CORRUPT_MESSAGE;
    case STATUS_LIMIT:
        return APPEND_MESSAGE_TOO_LARGE;
    default:
        return APPEND_INVALID_RECORD;
    }
}

/* Any sequence may come first from a producer. It is noted before anything can refuse the batch, so
 * that the producer's next cannot overtake it. The CRC is checked for a newcomer alone. */
static void note_newcomer(Round *round, Slice batch, int64_t now_ms) {
    Partition *partition = round->partition;
    BatchHeader header;
    Error ignored;
    if (record_batch_header(batch, &header, &ignored) != STATUS_OK || header.producer_id < 0 ||
        tail_find_producer(round->tail, header.producer_id) != NULL ||
        record_batch_check(batch, &header, &ignored) != STATUS_OK) {
        return;
    }
    Producer newcomer = producer_first_seen(&header, now_ms);
    pthread_mutex_lock(&partition->topic->mutex);
    producers_put(&partition->producers, &newcomer);
    pthread_mutex_unlock(&partition->topic->mutex);
}

/* Sets `*base_offset` if the batch is already in the log. */
static AppendOutcome check_sequence(const Round *round, const BatchHeader *header,
                                    int64_t *base_offset, Error *error) {
    const Producer *producer = tail_find_producer(round->tail, header->producer_id);
    if (producer == NULL) {
        return APPEND_OK;
    }
    switch (producer_judge(producer, header, base_offset)) {
    case SEQUENCE_STALE_EPOCH:
        error_set(error, STATUS_CONFLICT, "producer %" PRId64 " sent epoch %d after epoch %" PRId64,
                  producer->id, header->producer_epoch, producer->epoch);
        return APPEND_INVALID_PRODUCER_EPOCH;
    case SEQUENCE_OUT_OF_ORDER:
        error_set(error, STATUS_CONFLICT, "producer %" PRId64 " sent sequence %d out of order",
                  producer->id, header->base_sequence);
        return APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER;
    default:
        return APPEND_OK;
    }
}

static AppendOutcome check_room(const Round *round, Error *error) {
    pthread_mutex_lock(&round->partition->topic->mutex);
    Status status = partition_check_writable(round->partition, error);
    pthread_mutex_unlock(&round->partition->topic->mutex);
    if (status == STATUS_NOT_FOUND) {
        return APPEND_UNKNOWN_TOPIC_OR_PARTITION;
    }
    return status == STATUS_OK ? APPEND_OK : APPEND_STORAGE_ERROR;
}

static bool takes(const Round *round, const Segment *segment, size_t size_bytes, int64_t now_ms) {
    return segment->size_bytes + (int64_t)size_bytes <= round->settings.segment_bytes &&
           now_ms - segment->first_arrival_ms < round->settings.segment_ms;
}

static bool last_segment_takes(const Round *round, size_t size_bytes, int64_t now_ms) {
    const Partition *partition = round->partition;
    return partition->segment_count > 0 &&
           takes(round, &partition->segments[partition->segment_count - 1], size_bytes, now_ms);
}

static Status open_tail(Round *round, size_t size_bytes, int64_t now_ms, Error *error) {
    Partition *partition = round->partition;
    Incoming incoming = {(int64_t)size_bytes, last_segment_takes(round, size_bytes, now_ms)};
    if (retention_is_near(partition, incoming.size_bytes)) {
        retention_make_room(partition, incoming);
    }
    return incoming.joins_last_segment
               ? tail_continue(round->tail, error)
               : tail_begin_segment(round->tail, partition->end_offset, error);
}

static AppendOutcome gather_batch(Round *round, LogAppend *append, BatchHeader *header,
                                  int64_t now_ms) {
    header->base_offset = tail_next_offset(round->tail);
    header->next_offset = header->base_offset + header->record_count;
    if (round->settings.has_append_time) {
        header->has_append_time = true;
        header->max_timestamp_ms = now_ms;
        append->append_time_ms = now_ms;
    }
    if (round->tail->file == NULL &&
        open_tail(round, header->size_bytes, now_ms, &append->error) != STATUS_OK) {
        return stop_after_failed_write(round, &append->error);
    }
    record_batch_stamp(tail_gather(round->tail, &round->write, append->batch, header, now_ms),
                       header);
    append->base_offset = header->base_offset;
    log_count_written(round->partition->topic->log, header->size_bytes);
    return APPEND_OK;
}

static AppendOutcome take_append(Round *round, LogAppend *append) {
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    note_newcomer(round, append->batch, now_ms);
    if (round->tail->file != NULL &&
        (!takes(round, &round->tail->segment, append->batch.size, now_ms) ||
         retention_is_near(round->partition,
                           tail_unpublished_bytes(round->tail) + (int64_t)append->batch.size))) {
        write_gathered(round);
        commit(round);
    }
    BatchHeader header;
    AppendOutcome outcome = check_batch(round, append, &header);
    if (outcome != APPEND_OK) {
        return outcome;
    }
    AppendOutcome room = check_room(round, &append->error);
    if (header.producer_id >= 0) {
        Error error;
        outcome = check_sequence(round, &header, &append->base_offset, &error);
        /* A repeated batch needs no room. Without room, a gap in the sequence is most likely a
         * batch that was just refused, and gets the same retriable answer. */
        if (append->base_offset >= 0) {
            return APPEND_OK;
        }
        if (outcome != APPEND_OK && room == APPEND_OK) {
            append->error = error;
            return outcome;
        }
    }
    return room == APPEND_OK ? gather_batch(round, append, &header, now_ms) : room;
}

/* A repeated batch shares the fate of its first copy, which may not have been written yet. */
static bool is_gathered(const Round *round, int64_t offset) {
    return round->write.bytes.size > 0 && offset >= round->write.before.segment.next_offset;
}

static void run_round(void *argument) {
    Partition *partition = argument;
    LogTopic *topic = partition->topic;
    holds_collect_once(topic);
    pthread_mutex_lock(&partition->writer_mutex);
    pthread_mutex_lock(&topic->mutex);
    Round round = {.partition = partition, .settings = topic->settings, .tail = &partition->tail};
    AppendQueue queued = partition->queued;
    partition->queued = (AppendQueue){0};
    pthread_mutex_unlock(&topic->mutex);

    for (LogAppend *append; (append = dequeue(&queued)) != NULL;) {
        AppendOutcome outcome = take_append(&round, append);
        if (outcome != APPEND_OK) {
            finish(append, outcome, partition->start_offset);
        } else if (is_gathered(&round, append->base_offset)) {
            enqueue(&round.gathered, append);
        } else {
            acknowledge(&round, append);
        }
        if (queued.first == NULL || tail_write_is_full(&round.write)) {
            write_gathered(&round);
        }
    }
    if (round.waiting.first != NULL) {
        commit(&round);
    } else {
        sync_soon(partition);
    }
    buffer_free(&round.write.bytes);
    buffer_free(&round.scratch);
    pthread_mutex_unlock(&partition->writer_mutex);

    /* The next round goes to the back of the pool's queue, so that partitions take turns. */
    pthread_mutex_lock(&topic->mutex);
    bool has_more = partition->queued.first != NULL;
    partition->is_scheduled = has_more;
    pthread_mutex_unlock(&topic->mutex);
    if (has_more) {
        log_run_on(topic->log, topic->log->writers, run_round, partition);
    } else {
        log_topic_release(topic);
    }
}

void log_append(LogTopic *topic, int32_t partition, LogAppend *append, IdleWriters *idle) {
    append->base_offset = -1;
    append->append_time_ms = -1;
    Partition *target;
    if (topic_find_partition(topic, partition, &target, &append->error) != STATUS_OK) {
        finish(append, APPEND_UNKNOWN_TOPIC_OR_PARTITION, -1);
        return;
    }
    pthread_mutex_lock(&topic->mutex);
    enqueue(&target->queued, append);
    bool was_scheduled = target->is_scheduled;
    target->is_scheduled = true;
    pthread_mutex_unlock(&topic->mutex);
    if (!was_scheduled) {
        log_topic_retain(topic);
        target->next_idle = idle->first;
        idle->first = target;
    }
}

void log_wake_writers(IdleWriters *idle) {
    while (idle->first != NULL) {
        Partition *partition = idle->first;
        idle->first = partition->next_idle;
        Log *log = partition->topic->log;
        log_run_on(log, log->writers, run_round, partition);
    }
}
