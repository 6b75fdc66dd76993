/* A partition's writer works in rounds: it takes every append that is queued, writes each, and
 * syncs once for all. Appends that arrive during the sync make up the next round. */
#include "stream/log/append.h"

#include <inttypes.h>

#include "base/clock.h"
#include "stream/log/retention_pass.h"
#include "stream/log/tail.h"

typedef struct {
    Partition *partition;
    TopicSettings settings;
    Tail tail;
    LogAppend *first_waiting; /* for the sync */
    LogAppend *last_waiting;
    Buffer scratch;
} Round;

static void enqueue(LogAppend **first, LogAppend **last, LogAppend *append) {
    append->next = NULL;
    if (*first == NULL) {
        *first = append;
    } else {
        (*last)->next = append;
    }
    *last = append;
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

/* Retention goes before the answers, so that its bound holds for whoever has been answered. */
static Status commit(Round *round, Error *error) {
    Partition *partition = round->partition;
    bool has_grown = round->tail.added_bytes > 0;
    Status status = tail_commit(&round->tail, error);
    if (status != STATUS_OK) {
        partition_stop(partition, error);
    } else if (has_grown) {
        retention_after_append(partition);
    }
    for (LogAppend *append = round->first_waiting, *next; append != NULL; append = next) {
        next = append->next;
        if (status != STATUS_OK) {
            append->error = *error;
        }
        finish(append, status == STATUS_OK ? APPEND_OK : APPEND_REQUEST_TIMED_OUT,
               partition->start_offset);
    }
    round->first_waiting = NULL;
    return status;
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
        tail_find_producer(&round->tail, header.producer_id) != NULL ||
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
    const Producer *producer = tail_find_producer(&round->tail, header->producer_id);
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
               ? tail_continue(&round->tail, error)
               : tail_begin_segment(&round->tail, partition->end_offset, error);
}

/* Saves the batches before a failed write, and takes away the part of it that reached the file. If
 * that fails too, recovery sets it aside, or keeps it if it is whole. */
static AppendOutcome stop_after_failed_write(Round *round, const Error *cause) {
    partition_stop(round->partition, cause);
    AppendOutcome outcome = APPEND_STORAGE_ERROR;
    Error error;
    if (round->tail.file != NULL &&
        file_truncate(file_cache_file(round->tail.file), (uint64_t)round->tail.segment.size_bytes,
                      &error) != STATUS_OK) {
        partition_stop(round->partition, &error);
        outcome = APPEND_REQUEST_TIMED_OUT;
    }
    commit(round, &error);
    return outcome;
}

static AppendOutcome write_batch(Round *round, LogAppend *append, BatchHeader *header,
                                 int64_t now_ms) {
    Error *error = &append->error;
    header->base_offset = tail_next_offset(&round->tail);
    header->next_offset = header->base_offset + header->record_count;
    if (round->settings.has_append_time) {
        header->has_append_time = true;
        header->max_timestamp_ms = now_ms;
        append->append_time_ms = now_ms;
    }
    round->scratch.size = 0;
    buffer_append_slice(&round->scratch, append->batch);
    record_batch_stamp(round->scratch.data, header);
    if ((round->tail.file == NULL &&
         open_tail(round, header->size_bytes, now_ms, error) != STATUS_OK) ||
        tail_write(&round->tail, buffer_slice(&round->scratch), header, now_ms, error) !=
            STATUS_OK) {
        return stop_after_failed_write(round, error);
    }
    append->base_offset = header->base_offset;
    log_count_written(round->partition->topic->log, header->size_bytes);
    return APPEND_OK;
}

static AppendOutcome take_append(Round *round, LogAppend *append) {
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    note_newcomer(round, append->batch, now_ms);
    if (round->tail.file != NULL &&
        (!takes(round, &round->tail.segment, append->batch.size, now_ms) ||
         retention_is_near(round->partition,
                           round->tail.added_bytes + (int64_t)append->batch.size))) {
        if (commit(round, &append->error) != STATUS_OK) {
            return APPEND_STORAGE_ERROR;
        }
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
    return room == APPEND_OK ? write_batch(round, append, &header, now_ms) : room;
}

static void run_round(void *argument) {
    Partition *partition = argument;
    LogTopic *topic = partition->topic;
    pthread_mutex_lock(&partition->writer_mutex);
    pthread_mutex_lock(&topic->mutex);
    Round round = {
        .partition = partition, .settings = topic->settings, .tail.partition = partition};
    LogAppend *queued = partition->first_queued;
    partition->first_queued = NULL;
    pthread_mutex_unlock(&topic->mutex);

    for (LogAppend *append = queued, *next; append != NULL; append = next) {
        next = append->next;
        AppendOutcome outcome = take_append(&round, append);
        if (outcome == APPEND_OK && append->waits_for_sync) {
            enqueue(&round.first_waiting, &round.last_waiting, append);
        } else {
            finish(append, outcome, partition->start_offset);
        }
    }
    Error error;
    commit(&round, &error);
    buffer_free(&round.scratch);
    pthread_mutex_unlock(&partition->writer_mutex);

    /* The next round goes to the back of the pool's queue, so that partitions take turns. */
    pthread_mutex_lock(&topic->mutex);
    bool has_more = partition->first_queued != NULL;
    partition->is_scheduled = has_more;
    pthread_mutex_unlock(&topic->mutex);
    if (has_more) {
        log_run_on(topic->log, topic->log->writers, run_round, partition);
    } else {
        log_topic_release(topic);
    }
}

void log_append(LogTopic *topic, int32_t partition, LogAppend *append) {
    append->base_offset = -1;
    append->append_time_ms = -1;
    Partition *target;
    if (topic_find_partition(topic, partition, &target, &append->error) != STATUS_OK) {
        finish(append, APPEND_UNKNOWN_TOPIC_OR_PARTITION, -1);
        return;
    }
    pthread_mutex_lock(&topic->mutex);
    enqueue(&target->first_queued, &target->last_queued, append);
    bool was_scheduled = target->is_scheduled;
    target->is_scheduled = true;
    pthread_mutex_unlock(&topic->mutex);
    if (!was_scheduled) {
        log_topic_retain(topic);
        log_run_on(topic->log, topic->log->writers, run_round, target);
    }
}
