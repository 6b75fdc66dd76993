/* The requests about a partition's offsets, size and retention. */
#include <sys/statvfs.h>

#include "base/logging.h"
#include "stream/broker/handlers.h"
#include "stream/log/retention.h"

static Status find_offset(LogTopic *topic, const ListOffsetsPartition *wanted, TimedOffset *found,
                          Error *error) {
    if (topic == NULL) {
        return STATUS_NOT_FOUND;
    }
    if (wanted->timestamp_ms >= 0) {
        return log_find_time(topic, wanted->index, wanted->timestamp_ms, found, error);
    }
    if (wanted->timestamp_ms == LIST_OFFSETS_MAX_TIMESTAMP) {
        return log_find_max_time(topic, wanted->index, found, error);
    }
    LogOffsets offsets;
    if (log_offsets(topic, wanted->index, &offsets, error) != STATUS_OK) {
        return error->status;
    }
    *found = (TimedOffset){wanted->timestamp_ms == LIST_OFFSETS_LATEST ? offsets.end_offset
                                                                       : offsets.start_offset,
                           -1};
    return STATUS_OK;
}

static ListedPartition list_offset(LogTopic *topic, const ListOffsetsPartition *wanted) {
    ListedPartition result = {
        .index = wanted->index, .timestamp_ms = -1, .offset = -1, .leader_epoch = -1};
    if (wanted->timestamp_ms < LIST_OFFSETS_MAX_TIMESTAMP) {
        result.error_code = KAFKA_UNSUPPORTED_VERSION;
        return result;
    }
    TimedOffset found = {0};
    Error error;
    Status status = find_offset(topic, wanted, &found, &error);
    if (status == STATUS_OK) {
        result.timestamp_ms = found.timestamp_ms;
        result.offset = found.offset;
        result.leader_epoch = LEADER_EPOCH;
    } else if (status != STATUS_END) {
        result.error_code = partition_error_code(status);
    }
    return result;
}

void answer_list_offsets(Request *request) {
    const ListOffsetsRequest *message = request->message;
    ListedTopic *results = request_array(request, message->topic_count, sizeof *results);
    for (size_t t = 0; t < message->topic_count; t++) {
        const ListOffsetsTopic *wanted = &message->topics[t];
        ListedPartition *partitions =
            request_array(request, wanted->partition_count, sizeof *partitions);
        LogTopic *topic = request_acquire_topic(request, wanted->name);
        for (size_t p = 0; p < wanted->partition_count; p++) {
            partitions[p] = list_offset(topic, &wanted->partitions[p]);
        }
        log_topic_release(topic);
        results[t] = (ListedTopic){wanted->name, partitions, wanted->partition_count};
    }
    *(ListOffsetsResponse *)request->response =
        (ListOffsetsResponse){results, message->topic_count};
}

/* The one epoch ends where the partition does. */
static EpochEndPartition find_epoch_end(LogTopic *topic, const EpochPartition *wanted) {
    LogOffsets offsets;
    Error error;
    Status status =
        topic == NULL ? STATUS_NOT_FOUND : log_offsets(topic, wanted->index, &offsets, &error);
    if (status != STATUS_OK || wanted->leader_epoch != LEADER_EPOCH) {
        return (EpochEndPartition){partition_error_code(status), wanted->index, -1, -1};
    }
    return (EpochEndPartition){KAFKA_NONE, wanted->index, LEADER_EPOCH, offsets.end_offset};
}

void answer_offset_for_leader_epoch(Request *request) {
    const OffsetForLeaderEpochRequest *message = request->message;
    EpochEndTopic *results = request_array(request, message->topic_count, sizeof *results);
    for (size_t t = 0; t < message->topic_count; t++) {
        const EpochTopic *wanted = &message->topics[t];
        EpochEndPartition *partitions =
            request_array(request, wanted->partition_count, sizeof *partitions);
        LogTopic *topic = request_acquire_topic(request, wanted->name);
        for (size_t p = 0; p < wanted->partition_count; p++) {
            partitions[p] = find_epoch_end(topic, &wanted->partitions[p]);
        }
        log_topic_release(topic);
        results[t] = (EpochEndTopic){wanted->name, partitions, wanted->partition_count};
    }
    *(OffsetForLeaderEpochResponse *)request->response =
        (OffsetForLeaderEpochResponse){results, message->topic_count};
}

static TrimmedPartition trim(LogTopic *topic, const DeleteRecordsPartition *wanted) {
    int64_t start_offset = -1;
    Error error;
    Status status = STATUS_NOT_FOUND;
    if (topic != NULL) {
        status = wanted->offset < -1 ? STATUS_INVALID
                                     : log_delete_records(topic, wanted->index, wanted->offset,
                                                          &start_offset, &error);
    }
    /* The response has no room for the holder's name or the file's. */
    if (status != STATUS_OK && status != STATUS_NOT_FOUND && status != STATUS_INVALID) {
        logging_write_error(LOG_LEVEL_WARNING, "broker", &error);
    }
    return (TrimmedPartition){wanted->index, status == STATUS_OK ? start_offset : -1,
                              partition_error_code(status)};
}

void answer_delete_records(Request *request) {
    const DeleteRecordsRequest *message = request->message;
    TrimmedTopic *results = request_array(request, message->topic_count, sizeof *results);
    for (size_t t = 0; t < message->topic_count; t++) {
        const DeleteRecordsTopic *wanted = &message->topics[t];
        TrimmedPartition *partitions =
            request_array(request, wanted->partition_count, sizeof *partitions);
        LogTopic *topic = request_acquire_topic(request, wanted->name);
        for (size_t p = 0; p < wanted->partition_count; p++) {
            partitions[p] = trim(topic, &wanted->partitions[p]);
            if (partitions[p].error_code == KAFKA_NONE) {
                request_audit(
                    request, "deleted the records before offset %lld of topic \"%s\", partition %d",
                    (long long)partitions[p].start_offset, wanted->name, partitions[p].index);
            }
        }
        log_topic_release(topic);
        results[t] = (TrimmedTopic){wanted->name, partitions, wanted->partition_count};
    }
    *(DeleteRecordsResponse *)request->response =
        (DeleteRecordsResponse){results, message->topic_count};
}

/* With NULL for `wanted->partitions`, all of them. */
static void measure_topic(Request *request, const TopicPartitions *wanted, LogDir *directory) {
    LogTopic *topic = request_acquire_topic(request, wanted->name);
    if (topic == NULL) {
        return;
    }
    size_t count = wanted->partitions != NULL ? wanted->partition_count
                                              : (size_t)log_topic_partition_count(topic);
    LogDirTopic *result = &directory->topics[directory->topic_count++];
    *result =
        (LogDirTopic){.name = wanted->name,
                      .partitions = request_array(request, count, sizeof *result->partitions)};
    for (size_t p = 0; p < count; p++) {
        int32_t index = wanted->partitions != NULL ? wanted->partitions[p] : (int32_t)p;
        PartitionFacts facts;
        Error error;
        if (log_partition_facts(topic, index, &facts, &error) == STATUS_OK) {
            result->partitions[result->partition_count++] =
                (LogDirPartition){index, (int64_t)facts.size_bytes};
        }
    }
    log_topic_release(topic);
}

void answer_describe_log_dirs(Request *request) {
    const DescribeLogDirsRequest *message = request->message;
    Log *log = request->services->log;
    LogDir *directory = request_array(request, 1, sizeof *directory);
    *directory = (LogDir){.path = log_directory(log), .total_bytes = -1, .usable_bytes = -1};
    struct statvfs disk;
    if (statvfs(directory->path, &disk) == 0) {
        directory->total_bytes = (int64_t)(disk.f_blocks * disk.f_frsize);
        directory->usable_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    }
    TopicNames all =
        message->topics == NULL ? log_topic_names(log, &request->arena) : (TopicNames){0};
    directory->topics =
        request_array(request, all.count + message->topic_count, sizeof *directory->topics);
    for (size_t t = 0; t < all.count; t++) {
        measure_topic(request, &(TopicPartitions){.name = all.names[t]}, directory);
    }
    for (size_t t = 0; message->topics != NULL && t < message->topic_count; t++) {
        measure_topic(request, &message->topics[t], directory);
    }
    *(DescribeLogDirsResponse *)request->response =
        (DescribeLogDirsResponse){KAFKA_NONE, directory, 1};
}

static RetentionPartition describe_retention(LogTopic *topic, int32_t index, Arena *arena) {
    static const char *const limits[] = {[RETENTION_LIMIT_NONE] = "",
                                         [RETENTION_LIMIT_SIZE] = "retention.bytes",
                                         [RETENTION_LIMIT_TIME] = "retention.ms"};
    PartitionFacts facts;
    Error error;
    if (log_partition_facts(topic, index, &facts, &error) != STATUS_OK) {
        return (RetentionPartition){.index = index,
                                    .error_code = partition_error_code(error.status),
                                    .start_offset = -1,
                                    .end_offset = -1,
                                    .oldest_arrival_ms = -1,
                                    .hold_offset = -1,
                                    .problem = arena_string(arena, error.message)};
    }
    return (RetentionPartition){
        .index = index,
        .start_offset = facts.start_offset,
        .end_offset = facts.end_offset,
        .size_bytes = (int64_t)facts.size_bytes,
        .segment_count = (int32_t)facts.segment_count,
        .oldest_arrival_ms = facts.oldest_arrival_ms,
        .limit = limits[facts.limit],
        .holder = arena_string(arena, facts.holder),
        .hold_offset = facts.hold_offset,
        .held_bytes = (int64_t)facts.held_bytes,
        .problem = arena_string(arena, facts.problem),
    };
}

void answer_describe_retention(Request *request) {
    DescribeRetentionResponse *response = request->response;
    LogTopic *topic =
        request_acquire_topic(request, ((const DescribeRetentionRequest *)request->message)->topic);
    if (topic == NULL) {
        response->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        return;
    }
    log_apply_retention(topic);
    response->partition_count = (size_t)log_topic_partition_count(topic);
    response->partitions =
        request_array(request, response->partition_count, sizeof *response->partitions);
    for (size_t p = 0; p < response->partition_count; p++) {
        response->partitions[p] = describe_retention(topic, (int32_t)p, &request->arena);
    }
    log_topic_release(topic);
}

void answer_list_segments(Request *request) {
    const ListSegmentsRequest *message = request->message;
    SegmentListing *listing = request->response;
    LogTopic *topic = request_acquire_topic(request, message->topic);
    Error error;
    Status status = topic == NULL ? STATUS_NOT_FOUND
                                  : log_list_segments(topic, message->partition, message->offset,
                                                      &request->arena, listing, &error);
    listing->error_code = partition_error_code(status);
    log_topic_release(topic);
}
