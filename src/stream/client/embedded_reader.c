/* Reads the log itself while this process owns it, and fetches from the owner otherwise. Its only
 * lasting state is an offset for each partition, so it can change over between any two reads. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/admin.h"
#include "stream/client/chunker.h"
#include "stream/client/embedded.h"
#include "stream/client/request.h"
#include "stream/log/read.h"
#include "stream/log/retention.h"

enum {
    READ_BYTES = 256 << 10, /* still in the cache when it is checked and decoded */
    FETCH_BYTES = 1 << 20,
};

/* Waiting is done in slices, as a hand-over cannot begin during one. */
#define WAIT_SLICE_US (100 * US_PER_MS)
#define FETCH_WAIT_US US_PER_SECOND
#define HOLD_CHECK_US US_PER_SECOND

typedef struct {
    StreamReader base;
    char *topic;
    Uuid incarnation;
    int32_t partition_count;
    int64_t *offsets;
    int32_t turn; /* the partition that is tried first */
    Chunker chunker;

    Buffer read; /* from the log */
    Arena fetch; /* from the owner */
    const FetchedPartition *fetched;
    size_t fetched_left;
    int64_t next_hold_check_us;
} EmbeddedReader;

StreamReader *embedded_reader_open(Stream *stream, const TopicState *topic,
                                   const int64_t *offsets) {
    EmbeddedReader *reader = memory_zeroed(1, sizeof *reader);
    *reader = (EmbeddedReader){
        .base = {.stream = stream},
        .topic = string_copy(topic->name),
        .incarnation = topic->incarnation,
        .partition_count = topic->partition_count,
        .offsets = memory_zeroed((size_t)topic->partition_count, sizeof *offsets),
    };
    memcpy(reader->offsets, offsets, (size_t)topic->partition_count * sizeof *offsets);
    return &reader->base;
}

void embedded_reader_close(StreamReader *base) {
    EmbeddedReader *reader = (EmbeddedReader *)base;
    chunker_free(&reader->chunker);
    buffer_free(&reader->read);
    arena_free(&reader->fetch);
    free(reader->offsets);
    free(reader->topic);
    free(reader);
}

static Status report_gap(const EmbeddedReader *reader, int32_t partition, PartitionRange range,
                         StreamChunk *chunk, Error *error) {
    int64_t offset = reader->offsets[partition];
    if (offset >= range.start_offset) {
        error_set(error, STATUS_CORRUPT,
                  "topic \"%s\" partition %d ends at offset %" PRId64 ", before offset %" PRId64,
                  reader->topic, partition, range.end_offset, offset);
        return error_hint(error, "see \"Damage\" in docs/storage-formats.md");
    }
    *chunk = (StreamChunk){.partition = partition,
                           .first_offset = offset,
                           .next_offset = range.start_offset,
                           .is_gap = true};
    return STATUS_OK;
}

static Status next_chunk(EmbeddedReader *reader, StreamChunk *chunk, Error *error) {
    Status status = chunker_next(&reader->chunker, chunk, error);
    return status == STATUS_OK || status == STATUS_END
               ? status
               : error_prefix(error, "topic \"%s\"", reader->topic);
}

static Status read_partition(EmbeddedReader *reader, LogTopic *topic, int32_t partition,
                             StreamChunk *chunk, Error *error) {
    LogRead read = {
        .partition = partition, .offset = reader->offsets[partition], .max_bytes = READ_BYTES};
    reader->read.size = 0;
    chunk->partition = partition;
    Status status = log_read(topic, &read, &reader->read, error);
    if (status == STATUS_INVALID) {
        return report_gap(reader, partition,
                          (PartitionRange){.start_offset = read.offsets.start_offset,
                                           .end_offset = read.offsets.end_offset},
                          chunk, error);
    }
    if (status != STATUS_OK) {
        return log_topic_is_deleted(topic) ? reader_topic_is_gone(reader->topic, error) : status;
    }
    chunker_start(&reader->chunker, partition, read.offset, buffer_slice(&reader->read));
    return next_chunk(reader, chunk, error);
}

static Status read_log(EmbeddedReader *reader, Log *log, int64_t timeout_us, StreamChunk *chunk,
                       Error *error) {
    LogTopic *topic = log_topic_acquire_by_incarnation(log, reader->incarnation);
    if (topic == NULL) {
        return reader_topic_is_gone(reader->topic, error);
    }
    uint64_t version = log_topic_version(topic);
    Status status = STATUS_END;
    for (int32_t tried = 0; status == STATUS_END && tried < reader->partition_count; tried++) {
        int32_t partition = reader->turn;
        reader->turn = (partition + 1) % reader->partition_count;
        if (reader->offsets[partition] >= 0) {
            status = read_partition(reader, topic, partition, chunk, error);
        }
    }
    if (status == STATUS_END && timeout_us > 0) {
        log_topic_wait(topic, version, MIN_OF(timeout_us, WAIT_SLICE_US));
    }
    log_topic_release(topic);
    return status;
}

/* A fetch goes by name, so only a look afterwards shows which incarnation answered. */
static Status check_incarnation(const EmbeddedReader *reader, Status lookup, const Uuid *found,
                                Error *error) {
    bool is_gone = lookup == STATUS_NOT_FOUND ||
                   (lookup == STATUS_OK && !uuid_equal(*found, reader->incarnation));
    return is_gone ? reader_topic_is_gone(reader->topic, error) : lookup;
}

static Status fetch(EmbeddedReader *reader, int64_t timeout_us, Error *error) {
    Stream *stream = reader->base.stream;
    arena_free(&reader->fetch);
    FetchTopic topic = {.name = reader->topic,
                        .partitions = arena_zeroed(&reader->fetch, (size_t)reader->partition_count,
                                                   sizeof(FetchPartition))};
    for (int32_t i = 0; i < reader->partition_count; i++) {
        int32_t p = (reader->turn + i) % reader->partition_count;
        if (reader->offsets[p] >= 0) {
            topic.partitions[topic.partition_count++] =
                (FetchPartition){p, reader->offsets[p], FETCH_BYTES};
        }
    }
    timeout_us = MIN_OF(timeout_us, FETCH_WAIT_US);
    if (topic.partition_count == 0) {
        clock_sleep_us(timeout_us);
        return STATUS_OK;
    }
    FetchRequest request = {.max_wait_ms = (int32_t)((timeout_us + US_PER_MS - 1) / US_PER_MS),
                            .min_bytes = 1,
                            .max_bytes = FETCH_BYTES,
                            .topics = &topic,
                            .topic_count = 1};
    FetchResponse response;
    MetadataTopic metadata;
    if (request_send(stream, (StreamCall){API_FETCH, ANY_NODE, &request, &response}, &reader->fetch,
                     error) != STATUS_OK ||
        check_incarnation(
            reader, request_topic_metadata(stream, reader->topic, &reader->fetch, &metadata, error),
            &metadata.id, error) != STATUS_OK ||
        request_outcome(response.error_code, NULL, "topic", reader->topic, error) != STATUS_OK ||
        request_expect_one(response.topic_count, error) != STATUS_OK) {
        return error->status;
    }
    reader->fetched = response.topics[0].partitions;
    reader->fetched_left = response.topics[0].partition_count;
    return STATUS_OK;
}

/* A fetch cannot give the reason. */
static Status explain_storage_error(EmbeddedReader *reader, int32_t partition, Error *error) {
    DescribeRetentionResponse retention;
    if (stream_describe_retention(reader->base.stream, reader->topic, &reader->fetch, &retention,
                                  error) != STATUS_OK) {
        return error->status;
    }
    if ((size_t)partition < retention.partition_count &&
        retention.partitions[partition].problem[0] != '\0') {
        return error_set(error, STATUS_CORRUPT, "%s", retention.partitions[partition].problem);
    }
    return request_outcome(KAFKA_STORAGE_ERROR, NULL, "topic", reader->topic, error);
}

static Status take_fetched(EmbeddedReader *reader, StreamChunk *chunk, Error *error) {
    const FetchedPartition *fetched = reader->fetched++;
    int32_t partition = fetched->index;
    reader->fetched_left--;
    if (partition < 0 || partition >= reader->partition_count ||
        (fetched->error_code == KAFKA_NONE && fetched->records.bytes.size == 0)) {
        return STATUS_END;
    }
    reader->turn = (partition + 1) % reader->partition_count;
    chunk->partition = partition;
    if (fetched->error_code == KAFKA_STORAGE_ERROR) {
        return explain_storage_error(reader, partition, error);
    }
    if (fetched->error_code != KAFKA_NONE) {
        TopicState state;
        if (check_incarnation(reader,
                              stream_topic_survey(reader->base.stream, reader->topic,
                                                  &reader->fetch, &state, error),
                              &state.incarnation, error) != STATUS_OK) {
            return error->status;
        }
        return fetched->error_code == KAFKA_OFFSET_OUT_OF_RANGE
                   ? report_gap(reader, partition, state.partitions[partition], chunk, error)
                   : request_outcome(fetched->error_code, NULL, "topic", reader->topic, error);
    }
    Slice batches = fetched->records.bytes;
    if (chunker_keep_whole(&batches, &(int64_t){0}, error) != STATUS_OK) {
        return error_prefix(error, "topic \"%s\" partition %d after offset %" PRId64, reader->topic,
                            partition, reader->offsets[partition]);
    }
    chunker_start(&reader->chunker, partition, reader->offsets[partition], batches);
    return next_chunk(reader, chunk, error);
}

static Status next_fetched(EmbeddedReader *reader, StreamChunk *chunk, Error *error) {
    Status status = STATUS_END;
    while (status == STATUS_END && reader->fetched_left > 0) {
        status = take_fetched(reader, chunk, error);
    }
    return status;
}

static Status read_more(EmbeddedReader *reader, int64_t timeout_us, StreamChunk *chunk,
                        Error *error) {
    Ownership *ownership = embedded_ownership(reader->base.stream);
    Log *log = ownership_borrow_log(ownership);
    if (log == NULL) {
        return fetch(reader, timeout_us, error) == STATUS_OK ? next_fetched(reader, chunk, error)
                                                             : error->status;
    }
    Status status = read_log(reader, log, timeout_us, chunk, error);
    ownership_return_log(ownership);
    return status;
}

Status embedded_reader_next(StreamReader *base, int64_t timeout_us, StreamChunk *chunk,
                            Error *error) {
    EmbeddedReader *reader = (EmbeddedReader *)base;
    chunk->partition = reader->chunker.partition;
    Status status = next_chunk(reader, chunk, error);
    if (status == STATUS_END) {
        status = next_fetched(reader, chunk, error);
    }
    int64_t started_us = clock_steady_us();
    for (int64_t left_us = MAX_OF(timeout_us, 0); status == STATUS_END && left_us >= 0;
         left_us = timeout_us - (clock_steady_us() - started_us) - 1) {
        status = read_more(reader, left_us, chunk, error);
    }
    if (status == STATUS_OK) {
        reader->offsets[chunk->partition] = chunk->next_offset;
    } else if (status == STATUS_CORRUPT) {
        reader->offsets[chunk->partition] = -1;
        chunker_start(&reader->chunker, chunk->partition, 0, (Slice){0});
    }
    return status;
}

static bool owner_waits_for_table(EmbeddedReader *reader) {
    if (clock_steady_us() < reader->next_hold_check_us) {
        return false;
    }
    reader->next_hold_check_us = clock_steady_us() + HOLD_CHECK_US;
    Arena scratch = {0};
    DescribeRetentionResponse retention;
    Error error; /* the next read meets it too */
    bool is_waiting = false;
    if (stream_describe_retention(reader->base.stream, reader->topic, &scratch, &retention,
                                  &error) == STATUS_OK) {
        for (size_t p = 0; p < retention.partition_count; p++) {
            const RetentionPartition *partition = &retention.partitions[p];
            is_waiting |= partition->held_bytes > 0 &&
                          strncmp(partition->holder, "table ", strlen("table ")) == 0;
        }
    }
    arena_free(&scratch);
    return is_waiting;
}

bool embedded_reader_should_flush(StreamReader *base) {
    EmbeddedReader *reader = (EmbeddedReader *)base;
    Ownership *ownership = embedded_ownership(base->stream);
    Log *log = ownership_borrow_log(ownership);
    if (log == NULL) {
        return owner_waits_for_table(reader);
    }
    LogTopic *topic = log_topic_acquire_by_incarnation(log, reader->incarnation);
    bool is_waiting = topic != NULL && log_topic_waits_for_table(topic);
    log_topic_release(topic);
    ownership_return_log(ownership);
    return is_waiting;
}
