/* What the embedded broker tells of its partitions when asked, put together from Kafka's answers.
 */
#include <inttypes.h>

#include "stream/client/kafka.h"
#include "stream/client/kafka_client.h"
#include "stream/client/request.h"

static void take_sizes(const LogDir *directory, const MetadataTopic *topic, int32_t leader_id,
                       RetentionPartition *partitions) {
    for (size_t t = 0; t < directory->topic_count; t++) {
        const LogDirTopic *listed = &directory->topics[t];
        for (size_t i = 0; i < listed->partition_count; i++) {
            size_t p = (size_t)listed->partitions[i].index;
            if (p < topic->partition_count && topic->partitions[p].leader_id == leader_id &&
                strcmp(listed->name, topic->name) == 0) {
                partitions[p].size_bytes =
                    MAX_OF(partitions[p].size_bytes, listed->partitions[i].size_bytes);
            }
        }
    }
}

/* This takes a permission on the whole cluster, so a refusal is no failure. */
static void ask_for_sizes(Stream *stream, const MetadataTopic *topic, int32_t leader_id,
                          Arena *scratch, RetentionPartition *partitions) {
    TopicPartitions wanted = {.name = topic->name,
                              .partitions =
                                  arena_zeroed(scratch, topic->partition_count, sizeof(int32_t))};
    for (size_t p = 0; p < topic->partition_count; p++) {
        if (topic->partitions[p].leader_id == leader_id) {
            wanted.partitions[wanted.partition_count++] = (int32_t)p;
        }
    }
    DescribeLogDirsRequest request = {&wanted, 1};
    DescribeLogDirsResponse response;
    Error ignored;
    if (request_send(stream, (StreamCall){API_DESCRIBE_LOG_DIRS, leader_id, &request, &response},
                     scratch, &ignored) == STATUS_OK) {
        for (size_t d = 0; d < response.directory_count; d++) {
            take_sizes(&response.directories[d], topic, leader_id, partitions);
        }
    }
}

static bool is_first_of_its_leader(const MetadataTopic *topic, size_t partition) {
    size_t first = 0;
    while (topic->partitions[first].leader_id != topic->partitions[partition].leader_id) {
        first++;
    }
    return first == partition;
}

static Status find_sizes(Stream *stream, const MetadataTopic *topic, Arena *scratch,
                         RetentionPartition *partitions, Error *error) {
    for (size_t p = 0; p < topic->partition_count; p++) {
        RetentionPartition *partition = &partitions[p];
        int32_t leader_id = topic->partitions[p].leader_id;
        if (leader_id >= 0 && is_first_of_its_leader(topic, p)) {
            ask_for_sizes(stream, topic, leader_id, scratch, partitions);
        }
        int64_t count = partition->end_offset - partition->start_offset;
        BatchHeader first;
        Status status = partition->size_bytes == 0 && count > 0
                            ? request_batch_header(stream, topic, (int32_t)p,
                                                   partition->start_offset, &first, error)
                            : STATUS_END;
        if (status == STATUS_OK) {
            partition->has_estimated_size = true;
            partition->size_bytes = batches_size_estimate(&first, count);
        } else if (status == STATUS_UNAVAILABLE) {
            return status;
        }
    }
    return STATUS_OK;
}

static Status describe(Stream *stream, const char *name, Arena *scratch, Arena *arena,
                       DescribeRetentionResponse *retention, Error *error) {
    MetadataTopic topic = {0};
    if (request_topic_metadata(stream, name, scratch, &topic, error) != STATUS_OK) {
        return error->status;
    }
    static const int64_t times_ms[] = {LIST_OFFSETS_EARLIEST, LIST_OFFSETS_LATEST, 0};
    const ListedPartition *found[COUNT_OF(times_ms)];
    for (size_t i = 0; i < COUNT_OF(times_ms); i++) {
        OffsetQuery query = {.topic = &topic,
                             .count = (int32_t)topic.partition_count,
                             .timestamp_ms = times_ms[i],
                             .is_uncommitted_too = true, /* retention spares no transaction */
                             .allows_stopped = true};
        if (request_offsets(stream, query, scratch, &found[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    RetentionPartition *partitions = arena_zeroed(arena, topic.partition_count, sizeof *partitions);
    for (size_t p = 0; p < topic.partition_count; p++) {
        bool is_stopped = found[0][p].error_code != 0 || found[1][p].error_code != 0;
        partitions[p] = (RetentionPartition){
            .index = (int32_t)p,
            .error_code = is_stopped ? KAFKA_LEADER_NOT_AVAILABLE : KAFKA_NONE,
            .start_offset = is_stopped ? 0 : found[0][p].offset,
            .end_offset = is_stopped ? 0 : found[1][p].offset,
            .segment_count = -1,
            .oldest_arrival_ms = is_stopped ? -1 : found[2][p].timestamp_ms,
            .limit = "",
            .holder = "",
            .hold_offset = -1,
            .problem = is_stopped ? arena_format(arena, "partition %zu has no leader", p) : ""};
    }
    *retention = (DescribeRetentionResponse){KAFKA_NONE, partitions, topic.partition_count};
    return find_sizes(stream, &topic, scratch, partitions, error);
}

Status kafka_describe_retention(Stream *stream, const char *topic, Arena *arena,
                                DescribeRetentionResponse *retention, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        Arena scratch = {0};
        status = describe(stream, topic, &scratch, arena, retention, error);
        arena_free(&scratch);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

/* Taking the name's transactional id ends the transaction that it has open, and shuts its earlier
 * holders out. */
static Status shut_out(Stream *stream, const char *name, Error *error) {
    rd_kafka_conf_t *conf = kafka_conf_new();
    Property own[] = {{"transactional.id", name}};
    rd_kafka_t *client = NULL;
    if (kafka_conf_apply(conf, stream->client_settings, error) != STATUS_OK ||
        kafka_conf_apply(conf, (Properties){own, COUNT_OF(own)}, error) != STATUS_OK) {
        rd_kafka_conf_destroy(conf);
        return error->status;
    }
    if (kafka_client_start(stream, RD_KAFKA_PRODUCER, conf, &client, error) != STATUS_OK) {
        return error->status;
    }
    Status status = kafka_client_take_transactions(client, error);
    rd_kafka_destroy(client);
    return status;
}

static Status find_end(Stream *stream, const Settling *settling, bool is_uncommitted_too,
                       int64_t *offset, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        Arena scratch = {0};
        MetadataTopic topic;
        OffsetQuery query = {.topic = &topic,
                             .first = settling->partition,
                             .count = 1,
                             .timestamp_ms = LIST_OFFSETS_LATEST,
                             .is_uncommitted_too = is_uncommitted_too};
        const ListedPartition *found = NULL;
        status = request_topic_metadata(stream, settling->topic, &scratch, &topic, error);
        if (status == STATUS_OK) {
            status = request_offsets(stream, query, &scratch, &found, error);
        }
        *offset = status == STATUS_OK ? found->offset : 0;
        arena_free(&scratch);
    } while (request_should_retry(stream, &retry, status));
    return status;
}

/* What the producer committed stays hidden while an older transaction of another is open. */
Status kafka_check_settled(Stream *stream, Settling *settling, Error *error) {
    if (!settling->has_begun &&
        (shut_out(stream, settling->producer_name, error) != STATUS_OK ||
         find_end(stream, settling, true, &settling->end_offset, error) != STATUS_OK)) {
        return error->status;
    }
    settling->has_begun = true;
    int64_t readable_offset;
    if (find_end(stream, settling, false, &readable_offset, error) != STATUS_OK) {
        return error->status;
    }
    return readable_offset >= settling->end_offset
               ? STATUS_OK
               : error_set(error, STATUS_CONFLICT,
                           "another producer has a transaction open at offset %" PRId64
                           " of partition %d",
                           readable_offset, settling->partition);
}
