/* Appending to the log. Validation, writing and syncing all happen on the log's threads. */
#pragma once

#include "stream/log/log.h"

/* Each is named after the Kafka error that reports it. */
typedef enum {
    APPEND_OK, /* also for a repeated batch, with the offset that it was given the first time */
    APPEND_UNKNOWN_TOPIC_OR_PARTITION,
    APPEND_CORRUPT_MESSAGE,
    APPEND_INVALID_RECORD, /* malformed, an old format, or part of a transaction */
    APPEND_MESSAGE_TOO_LARGE,
    APPEND_NOT_ENOUGH_REPLICAS,
    APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER,
    APPEND_INVALID_PRODUCER_EPOCH,
    APPEND_STORAGE_ERROR, /* retriable: an I/O error, a low disk, or retention.hold.bytes */
    /* Retriable. After an I/O error, recovery may yet keep the batch; clients take a storage error
     * to mean that it is not in the log. */
    APPEND_REQUEST_TIMED_OUT,
} AppendOutcome;

typedef struct LogAppend LogAppend;

/* The caller owns it, and leaves it and the batch alone until `done` is called. */
struct LogAppend {
    Slice batch;         /* exactly one, as the producer sent it */
    bool waits_for_sync; /* acks=all; otherwise it is done once written, and synced soon after */
    /* Called once, on one of the log's threads or before log_append returns. It must return
     * quickly, and may free the LogAppend. */
    void (*done)(LogAppend *append);
    void *context;

    AppendOutcome outcome;
    int64_t base_offset;
    int64_t start_offset;   /* the partition's */
    int64_t append_time_ms; /* -1 unless the topic has message.timestamp.type=LogAppendTime */
    Error error;            /* unless the outcome is APPEND_OK */

    LogAppend *next; /* the log's own */
};

/* Partitions whose writers have appends queued and are yet to be woken. Zeroed, it is empty. */
typedef struct {
    struct Partition *first;
} IdleWriters;

/* Batches reach a partition in the order of these calls, though `done` may be called in another.
 * The caller bounds what is in flight, and may release `topic` at once. It must go on to
 * log_wake_writers, without waiting for anything: all that it has queued by then make one round. */
void log_append(LogTopic *topic, int32_t partition, LogAppend *append, IdleWriters *idle);
void log_wake_writers(IdleWriters *idle);
