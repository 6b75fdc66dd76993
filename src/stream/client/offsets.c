/* Where partitions begin and end, and where a time falls in them. */
#include "stream/client/admin.h"
#include "stream/client/request.h"

/* Partitions [first, first + count) of a topic; `offsets` has an entry for each of those. */
typedef struct {
    const MetadataTopic *topic;
    int32_t first;
    int32_t count;
    int64_t timestamp_ms;
    int64_t *offsets;
    bool allows_stopped;
} OffsetQuery;

enum { NOT_ASKED = -2, STOPPED = -3 };

static Status partition_failure(Stream *stream, const char *topic, const ListedPartition *listed,
                                Arena *arena, Error *error) {
    const char *cause = arena_format(arena, "partition %d: %s", listed->index,
                                     kafka_error_name(listed->error_code));
    DescribeRetentionResponse retention;
    if (listed->error_code == KAFKA_STORAGE_ERROR &&
        stream_describe_retention(stream, topic, arena, &retention, error) == STATUS_OK &&
        (size_t)listed->index < retention.partition_count &&
        retention.partitions[listed->index].problem[0] != '\0') {
        cause = retention.partitions[listed->index].problem;
    }
    return request_outcome(listed->error_code, cause, "topic", topic, error);
}

static Status ask_leader(Stream *stream, const OffsetQuery *query, int32_t leader_id, Arena *arena,
                         Error *error) {
    ListOffsetsTopic topic = {
        .name = query->topic->name,
        .partitions = arena_zeroed(arena, (size_t)query->count, sizeof(ListOffsetsPartition))};
    for (int32_t p = query->first; p < query->first + query->count; p++) {
        if (query->topic->partitions[p].leader_id == leader_id) {
            topic.partitions[topic.partition_count++] =
                (ListOffsetsPartition){p, query->timestamp_ms};
        }
    }
    ListOffsetsRequest request = {.isolation_level = 1, .topics = &topic, .topic_count = 1};
    ListOffsetsResponse response;
    if (request_send(stream, (StreamCall){API_LIST_OFFSETS, leader_id, &request, &response}, arena,
                     error) != STATUS_OK ||
        request_expect_one(response.topic_count, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < response.topics[0].partition_count; i++) {
        const ListedPartition *listed = &response.topics[0].partitions[i];
        bool is_stopped = query->allows_stopped && listed->error_code == KAFKA_STORAGE_ERROR;
        if (listed->error_code != KAFKA_NONE && !is_stopped) {
            return partition_failure(stream, topic.name, listed, arena, error);
        }
        if (listed->index >= query->first && listed->index - query->first < query->count) {
            query->offsets[listed->index - query->first] = is_stopped ? STOPPED : listed->offset;
        }
    }
    return STATUS_OK;
}

static Status list_offsets(Stream *stream, OffsetQuery query, Arena *arena, Error *error) {
    if (query.first < 0 ||
        (size_t)query.first + (size_t)query.count > query.topic->partition_count) {
        return error_set(error, STATUS_NOT_FOUND, "topic \"%s\" has only %zu partitions",
                         query.topic->name, query.topic->partition_count);
    }
    for (int32_t i = 0; i < query.count; i++) {
        query.offsets[i] = NOT_ASKED;
    }
    for (int32_t i = 0; i < query.count; i++) {
        int32_t leader_id = query.topic->partitions[query.first + i].leader_id;
        if (query.offsets[i] == NOT_ASKED &&
            ask_leader(stream, &query, leader_id, arena, error) != STATUS_OK) {
            return error->status;
        }
        if (query.offsets[i] == NOT_ASKED) {
            return error_set(error, STATUS_INVALID,
                             "the broker left out partition %d of topic \"%s\"", query.first + i,
                             query.topic->name);
        }
    }
    return STATUS_OK;
}

static Status find_state(Stream *stream, const char *topic, bool allows_stopped, Arena *scratch,
                         Arena *arena, TopicState *state, Error *error) {
    MetadataTopic metadata;
    if (request_topic_metadata(stream, topic, scratch, &metadata, error) != STATUS_OK) {
        return error->status;
    }
    int32_t count = (int32_t)metadata.partition_count;
    int64_t *starts = arena_zeroed(scratch, metadata.partition_count, sizeof *starts);
    int64_t *ends = arena_zeroed(scratch, metadata.partition_count, sizeof *ends);
    if (list_offsets(
            stream,
            (OffsetQuery){&metadata, 0, count, LIST_OFFSETS_EARLIEST, starts, allows_stopped},
            scratch, error) != STATUS_OK ||
        list_offsets(stream,
                     (OffsetQuery){&metadata, 0, count, LIST_OFFSETS_LATEST, ends, allows_stopped},
                     scratch, error) != STATUS_OK) {
        return error->status;
    }
    PartitionRange *ranges = arena_zeroed(arena, metadata.partition_count, sizeof *ranges);
    for (int32_t p = 0; p < count; p++) {
        bool is_stopped = starts[p] == STOPPED || ends[p] == STOPPED;
        ranges[p] = is_stopped ? (PartitionRange){.is_stopped = true}
                               : (PartitionRange){.start_offset = starts[p], .end_offset = ends[p]};
    }
    *state = (TopicState){arena_string(arena, topic), metadata.id, ranges, count};
    return STATUS_OK;
}

Status stream_topic_state(Stream *stream, const char *topic, Arena *arena, TopicState *state,
                          Error *error) {
    Arena scratch = {0};
    Status status = find_state(stream, topic, false, &scratch, arena, state, error);
    arena_free(&scratch);
    return status;
}

Status stream_topic_survey(Stream *stream, const char *topic, Arena *arena, TopicState *state,
                           Error *error) {
    Arena scratch = {0};
    Status status = find_state(stream, topic, true, &scratch, arena, state, error);
    arena_free(&scratch);
    return status;
}

static Status find_time(Stream *stream, const char *topic, OffsetQuery query, Arena *scratch,
                        Error *error) {
    MetadataTopic metadata;
    query.topic = &metadata;
    query.timestamp_ms = MAX_OF(query.timestamp_ms, 0); /* negative ones have other meanings */
    /* The ends come first, so that a record arriving in between is not skipped. */
    OffsetQuery ends = {&metadata,
                        query.first,
                        query.count,
                        LIST_OFFSETS_LATEST,
                        arena_zeroed(scratch, (size_t)query.count, sizeof(int64_t)),
                        false};
    if (request_topic_metadata(stream, topic, scratch, &metadata, error) != STATUS_OK ||
        list_offsets(stream, ends, scratch, error) != STATUS_OK ||
        list_offsets(stream, query, scratch, error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t i = 0; i < query.count; i++) {
        if (query.offsets[i] < 0) {
            query.offsets[i] = ends.offsets[i];
        }
    }
    return STATUS_OK;
}

Status stream_offset_at_time(Stream *stream, const char *topic, int32_t partition,
                             int64_t timestamp_ms, int64_t *offset, Error *error) {
    Arena scratch = {0};
    Status status =
        find_time(stream, topic, (OffsetQuery){NULL, partition, 1, timestamp_ms, offset, false},
                  &scratch, error);
    arena_free(&scratch);
    return status;
}

Status stream_offsets_at_time(Stream *stream, const TopicState *topic, int64_t timestamp_ms,
                              int64_t *offsets, Error *error) {
    Arena scratch = {0};
    Status status =
        find_time(stream, topic->name,
                  (OffsetQuery){NULL, 0, topic->partition_count, timestamp_ms, offsets, false},
                  &scratch, error);
    arena_free(&scratch);
    return status;
}
