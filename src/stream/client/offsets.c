/* Where partitions begin and end, and where a time falls in them. */
#include "stream/client/admin.h"
#include "stream/client/request.h"

enum { NOT_ASKED = -1 };

static Status partition_failure(Stream *stream, const char *topic, const ListedPartition *listed,
                                Arena *arena, Error *error) {
    /* A new leader may not have heard of the partition yet. */
    int code =
        listed->error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION && stream_traits(stream)->replicates
            ? KAFKA_LEADER_NOT_AVAILABLE
            : listed->error_code;
    const char *cause =
        code == KAFKA_LEADER_NOT_AVAILABLE
            ? arena_format(arena, "partition %d has no leader", listed->index)
            : arena_format(arena, "partition %d: %s", listed->index, kafka_error_name(code));
    DescribeRetentionResponse retention;
    if (code == KAFKA_STORAGE_ERROR &&
        stream_describe_retention(stream, topic, arena, &retention, error) == STATUS_OK &&
        (size_t)listed->index < retention.partition_count &&
        retention.partitions[listed->index].problem[0] != '\0') {
        cause = retention.partitions[listed->index].problem;
    }
    return request_outcome(code, cause, "topic", topic, error);
}

static Status ask_leader(Stream *stream, const OffsetQuery *query, int32_t leader_id, Arena *arena,
                         ListedPartition *found, Error *error) {
    ListOffsetsTopic topic = {
        .name = query->topic->name,
        .partitions = arena_zeroed(arena, (size_t)query->count, sizeof(ListOffsetsPartition))};
    for (int32_t p = query->first; p < query->first + query->count; p++) {
        if (query->topic->partitions[p].leader_id == leader_id) {
            topic.partitions[topic.partition_count++] =
                (ListOffsetsPartition){p, query->timestamp_ms};
        }
    }
    ListOffsetsRequest request = {.isolation_level = query->is_uncommitted_too ? 0 : READ_COMMITTED,
                                  .topics = &topic,
                                  .topic_count = 1};
    ListOffsetsResponse response;
    if (request_send(stream, (StreamCall){API_LIST_OFFSETS, leader_id, &request, &response}, arena,
                     error) != STATUS_OK ||
        request_expect_one(response.topic_count, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < response.topics[0].partition_count; i++) {
        const ListedPartition *listed = &response.topics[0].partitions[i];
        if (listed->index >= query->first && listed->index - query->first < query->count) {
            found[listed->index - query->first] = *listed;
        }
    }
    return STATUS_OK;
}

Status request_offsets(Stream *stream, OffsetQuery query, Arena *arena,
                       const ListedPartition **found, Error *error) {
    ListedPartition *items = arena_zeroed(arena, (size_t)query.count, sizeof *items);
    *found = items;
    if (query.first < 0 ||
        (size_t)query.first + (size_t)query.count > query.topic->partition_count) {
        return error_set(error, STATUS_NOT_FOUND, "topic \"%s\" has only %zu partitions",
                         query.topic->name, query.topic->partition_count);
    }
    for (int32_t i = 0; i < query.count; i++) {
        items[i].index = NOT_ASKED;
    }
    for (int32_t i = 0; i < query.count; i++) {
        int32_t leader_id = query.topic->partitions[query.first + i].leader_id;
        if (leader_id < 0) {
            items[i] = (ListedPartition){query.first + i, KAFKA_LEADER_NOT_AVAILABLE, -1, -1, -1};
        } else if (items[i].index == NOT_ASKED &&
                   ask_leader(stream, &query, leader_id, arena, items, error) != STATUS_OK) {
            return error->status;
        }
        if (items[i].index == NOT_ASKED) {
            return error_set(error, STATUS_INVALID,
                             "the broker left out partition %d of topic \"%s\"", query.first + i,
                             query.topic->name);
        }
        bool is_stopped = leader_id < 0 || items[i].error_code == KAFKA_STORAGE_ERROR;
        if (items[i].error_code != KAFKA_NONE && !(is_stopped && query.allows_stopped)) {
            return partition_failure(stream, query.topic->name, &items[i], arena, error);
        }
    }
    return STATUS_OK;
}

static Status try_state(Stream *stream, const char *topic, bool allows_stopped, Arena *scratch,
                        Arena *arena, TopicState *state, Error *error) {
    MetadataTopic metadata;
    if (request_topic_metadata(stream, topic, scratch, &metadata, error) != STATUS_OK) {
        return error->status;
    }
    OffsetQuery first = {.topic = &metadata,
                         .count = (int32_t)metadata.partition_count,
                         .timestamp_ms = LIST_OFFSETS_EARLIEST,
                         .allows_stopped = allows_stopped};
    OffsetQuery last = first;
    last.timestamp_ms = LIST_OFFSETS_LATEST;
    const ListedPartition *starts;
    const ListedPartition *ends;
    if (request_offsets(stream, first, scratch, &starts, error) != STATUS_OK ||
        request_offsets(stream, last, scratch, &ends, error) != STATUS_OK) {
        return error->status;
    }
    PartitionRange *ranges = arena_zeroed(arena, metadata.partition_count, sizeof *ranges);
    for (int32_t p = 0; p < first.count; p++) {
        bool is_stopped = starts[p].error_code != KAFKA_NONE || ends[p].error_code != KAFKA_NONE;
        ranges[p] = is_stopped ? (PartitionRange){.is_stopped = true}
                               : (PartitionRange){starts[p].offset, ends[p].offset, false};
    }
    *state = (TopicState){arena_string(arena, topic), metadata.id, ranges, first.count};
    return STATUS_OK;
}

static Status find_state(Stream *stream, const char *topic, bool allows_stopped, Arena *arena,
                         TopicState *state, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        Arena scratch = {0};
        status = try_state(stream, topic, allows_stopped, &scratch, arena, state, error);
        arena_free(&scratch);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

Status stream_topic_state(Stream *stream, const char *topic, Arena *arena, TopicState *state,
                          Error *error) {
    return find_state(stream, topic, false, arena, state, error);
}

Status stream_topic_survey(Stream *stream, const char *topic, Arena *arena, TopicState *state,
                           Error *error) {
    return find_state(stream, topic, true, arena, state, error);
}

Status stream_topic_outline(Stream *stream, const char *topic, Arena *arena, TopicState *state,
                            Error *error) {
    Arena scratch = {0};
    MetadataTopic metadata;
    Status status = request_topic_metadata(stream, topic, &scratch, &metadata, error);
    if (status == STATUS_OK) {
        *state = (TopicState){arena_string(arena, topic), metadata.id, NULL,
                              (int32_t)metadata.partition_count};
    }
    arena_free(&scratch);
    return status;
}

static Status try_time(Stream *stream, const char *topic, OffsetQuery query, Arena *scratch,
                       int64_t *offsets, Error *error) {
    MetadataTopic metadata;
    query.topic = &metadata;
    query.timestamp_ms = MAX_OF(query.timestamp_ms, 0); /* negative ones have other meanings */
    /* The ends come first, so that a record arriving in between is not skipped. */
    OffsetQuery last = query;
    last.timestamp_ms = LIST_OFFSETS_LATEST;
    const ListedPartition *ends;
    const ListedPartition *found;
    if (request_topic_metadata(stream, topic, scratch, &metadata, error) != STATUS_OK ||
        request_offsets(stream, last, scratch, &ends, error) != STATUS_OK ||
        request_offsets(stream, query, scratch, &found, error) != STATUS_OK) {
        return error->status;
    }
    for (int32_t i = 0; i < query.count; i++) {
        offsets[i] = found[i].offset >= 0 ? found[i].offset : ends[i].offset;
    }
    return STATUS_OK;
}

static Status find_time(Stream *stream, const char *topic, OffsetQuery query, int64_t *offsets,
                        Error *error) {
    Retry retry = {0};
    Status status;
    do {
        Arena scratch = {0};
        status = try_time(stream, topic, query, &scratch, offsets, error);
        arena_free(&scratch);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

Status stream_offset_at_time(Stream *stream, const char *topic, int32_t partition,
                             int64_t timestamp_ms, int64_t *offset, Error *error) {
    OffsetQuery query = {.first = partition, .count = 1, .timestamp_ms = timestamp_ms};
    return find_time(stream, topic, query, offset, error);
}

Status stream_offsets_at_time(Stream *stream, const TopicState *topic, int64_t timestamp_ms,
                              int64_t *offsets, Error *error) {
    OffsetQuery query = {.count = topic->partition_count, .timestamp_ms = timestamp_ms};
    return find_time(stream, topic->name, query, offsets, error);
}
