/* Turns what the fetcher brings into chunks, and watches how near retention is to them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/client/kafka.h"
#include "stream/client/kafka_fetcher.h"
#include "stream/client/retention_limits.h"

#define LIMITS_KEPT_US (10 * US_PER_SECOND)
#define LONGEST_MARGIN_MS (10 * US_PER_MINUTE / US_PER_MS)

/* What has been given out of one partition since the last flush. */
typedef struct {
    bool has_records;
    int64_t first_offset;
    int64_t first_timestamp_ms;
    int64_t end_offset;
    double bytes_per_offset;
} Exposure;

typedef struct {
    StreamReader base;
    char *topic;
    Uuid incarnation;
    int32_t partition_count;
    KafkaFetcher *fetcher;
    FetchedRuns runs; /* those not yet begun */
    Chunker chunker;

    Exposure *exposures;
    RetentionLimits limits;
    int64_t limits_due_us;
    bool has_warned_of_limits;
} KafkaReader;

StreamReader *kafka_reader_open(Stream *stream, const TopicState *topic, const int64_t *offsets) {
    KafkaReader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (KafkaReader){
        .base = {.stream = stream},
        .topic = string_copy(topic->name),
        .incarnation = topic->incarnation,
        .partition_count = topic->partition_count,
        .fetcher = kafka_fetcher_new(stream, topic, offsets),
        .exposures = memory_zeroed((size_t)topic->partition_count, sizeof(Exposure)),
        .limits = {-1, -1},
    };
    return &reader->base;
}

void kafka_reader_close(StreamReader *base) {
    KafkaReader *reader = (KafkaReader *)base;
    chunker_free(&reader->chunker);
    kafka_fetcher_free(reader->fetcher);
    free(reader->exposures);
    free(reader->topic);
    free(reader);
}

static Status explain_range(KafkaReader *reader, const FetchedRun *run, Arena *scratch,
                            StreamChunk *chunk, Error *error) {
    kafka_fetcher_move(reader->fetcher, run->partition, run->offset);
    TopicState topic = {0};
    Status status = stream_topic_survey(reader->base.stream, reader->topic, scratch, &topic, error);
    if (status == STATUS_NOT_FOUND ||
        (status == STATUS_OK && !uuid_equal(topic.incarnation, reader->incarnation))) {
        return reader_topic_is_gone(reader->topic, error);
    }
    if (status != STATUS_OK && status != STATUS_UNAVAILABLE) {
        return status;
    }
    if (run->partition >= topic.partition_count || topic.partitions[run->partition].is_stopped) {
        return STATUS_END;
    }
    PartitionRange range = topic.partitions[run->partition];
    if (run->offset > range.end_offset) {
        error_set(error, STATUS_CORRUPT,
                  "topic \"%s\" partition %d ends at offset %" PRId64 ", before offset %" PRId64,
                  reader->topic, run->partition, range.end_offset, run->offset);
        return error_hint(error, "Kafka has lost records that it had given out, as after an "
                                 "unclean leader election");
    }
    if (run->offset >= range.start_offset) {
        return STATUS_END;
    }
    kafka_fetcher_move(reader->fetcher, run->partition, range.start_offset);
    *chunk = (StreamChunk){.partition = run->partition,
                           .first_offset = run->offset,
                           .next_offset = range.start_offset,
                           .is_gap = true};
    return STATUS_OK;
}

static Status next_chunk(KafkaReader *reader, StreamChunk *chunk, Error *error) {
    Status status = chunker_next(&reader->chunker, chunk, error);
    if (status != STATUS_OK && status != STATUS_END) {
        error->status = STATUS_CORRUPT;
        return error_prefix(error, "topic \"%s\"", reader->topic);
    }
    Exposure *exposure = &reader->exposures[chunk->partition];
    if (chunk->record_count > 0 && !exposure->has_records) {
        const Record *first = chunk->records;
        exposure->has_records = true;
        exposure->first_offset = first->offset;
        exposure->first_timestamp_ms =
            first->timestamp_ms >= 0 ? first->timestamp_ms : clock_wall_us() / US_PER_MS;
    }
    return status;
}

static int32_t last_epoch(Slice batches) {
    BatchHeader header = {0};
    Error ignored;
    for (size_t at = 0; at < batches.size; at += header.size_bytes) {
        ASSERT(record_batch_header(slice_of(batches.data + at, batches.size - at), &header,
                                   &ignored) == STATUS_OK);
    }
    return header.leader_epoch;
}

static Status begin_run(KafkaReader *reader, StreamChunk *chunk, Error *error) {
    const FetchedRun *run = reader->runs.items++;
    reader->runs.count--;
    chunk->partition = run->partition;
    if (run->damage != NULL) {
        return error_set(error, STATUS_CORRUPT,
                         "topic \"%s\" partition %d after offset %" PRId64 ": %s", reader->topic,
                         run->partition, run->offset, run->damage);
    }
    if (run->is_out_of_range) {
        Arena scratch = {0};
        Status status = explain_range(reader, run, &scratch, chunk, error);
        arena_free(&scratch);
        return status;
    }
    reader->base.epoch = last_epoch(run->batches);
    Exposure *exposure = &reader->exposures[run->partition];
    exposure->end_offset = run->end_offset;
    exposure->bytes_per_offset =
        (double)run->batches.size / (double)(run->next_offset - run->offset);
    chunker_start(&reader->chunker, run->partition, run->offset, run->batches);
    chunker_leave_out(&reader->chunker, run->aborted, run->aborted_count);
    return next_chunk(reader, chunk, error);
}

static Status next_fetched(KafkaReader *reader, StreamChunk *chunk, Error *error) {
    Status status = next_chunk(reader, chunk, error);
    while (status == STATUS_END && reader->runs.count > 0) {
        status = begin_run(reader, chunk, error);
    }
    return status;
}

Status kafka_reader_next(StreamReader *base, int64_t timeout_us, StreamChunk *chunk, Error *error) {
    KafkaReader *reader = (KafkaReader *)base;
    Status status = next_fetched(reader, chunk, error);
    int64_t started_us = status == STATUS_END ? clock_steady_us() : 0;
    for (int64_t left_us = MAX_OF(timeout_us, 0); status == STATUS_END && left_us >= 0;
         left_us = timeout_us - (clock_steady_us() - started_us) - 1) {
        status = kafka_fetcher_next(reader->fetcher, left_us, &reader->runs, error) == STATUS_OK
                     ? next_fetched(reader, chunk, error)
                     : error->status;
    }
    if (status == STATUS_CORRUPT) {
        kafka_fetcher_move(reader->fetcher, chunk->partition, -1);
    }
    return status;
}

static void refresh_limits(KafkaReader *reader) {
    if (clock_steady_us() < reader->limits_due_us) {
        return;
    }
    Error error;
    Status status =
        retention_limits_load(reader->base.stream, reader->topic, &reader->limits, &error);
    reader->limits_due_us = clock_steady_us() + LIMITS_KEPT_US;
    if (status != STATUS_OK && status != STATUS_UNAVAILABLE && status != STATUS_NOT_FOUND &&
        !reader->has_warned_of_limits) {
        reader->has_warned_of_limits = true;
        logging_write(LOG_LEVEL_WARNING, "stream", "cannot tell how near retention is: %s",
                      error.message);
    }
}

/* Kafka keeps a record while it is younger than the one limit, and while fewer bytes follow it than
 * the other. Near means halfway there, and for the age also within ten minutes. */
bool kafka_reader_should_flush(StreamReader *base) {
    KafkaReader *reader = (KafkaReader *)base;
    refresh_limits(reader);
    RetentionLimits limits = reader->limits;
    int64_t oldest_safe_ms =
        clock_wall_us() / US_PER_MS - limits.age_ms + MIN_OF(limits.age_ms / 2, LONGEST_MARGIN_MS);
    bool is_near = false;
    for (int32_t p = 0; p < reader->partition_count && !is_near; p++) {
        const Exposure *exposure = &reader->exposures[p];
        double size_bytes =
            (double)(exposure->end_offset - exposure->first_offset) * exposure->bytes_per_offset;
        is_near = exposure->has_records &&
                  ((limits.age_ms >= 0 && exposure->first_timestamp_ms < oldest_safe_ms) ||
                   (limits.size_bytes >= 0 && size_bytes >= (double)limits.size_bytes / 2));
    }
    return is_near;
}

void kafka_reader_note_flush(StreamReader *base) {
    KafkaReader *reader = (KafkaReader *)base;
    for (int32_t p = 0; p < reader->partition_count; p++) {
        reader->exposures[p].has_records = false;
    }
}
