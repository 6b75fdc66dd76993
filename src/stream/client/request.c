#include "stream/client/request.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"

#define SHORTEST_PAUSE_US (20 * US_PER_MS)
#define LONGEST_PAUSE_US (500 * US_PER_MS)

bool request_should_retry(Stream *stream, Retry *retry, Status status) {
    if (status != STATUS_UNAVAILABLE) {
        return false;
    }
    if (retry->failed_us == 0) {
        retry->failed_us = clock_steady_us();
    }
    int64_t waited_us = clock_steady_us() - retry->failed_us;
    if (waited_us >= stream->failover_us) {
        return false;
    }
    clock_sleep_us(MIN_OF(SHORTEST_PAUSE_US + waited_us / 2, LONGEST_PAUSE_US));
    return true;
}

static Status status_of(int code) {
    switch (code) {
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
    case KAFKA_UNKNOWN_TOPIC_ID:
    case KAFKA_GROUP_ID_NOT_FOUND:
        return STATUS_NOT_FOUND;
    case KAFKA_TOPIC_ALREADY_EXISTS:
        return STATUS_EXISTS;
    case KAFKA_INVALID_TOPIC:
    case KAFKA_INVALID_GROUP_ID:
    case KAFKA_INVALID_PARTITIONS:
    case KAFKA_INVALID_REPLICATION_FACTOR:
    case KAFKA_INVALID_CONFIG:
    case KAFKA_INVALID_REQUEST:
        return STATUS_USAGE;
    case KAFKA_NON_EMPTY_GROUP:
    case KAFKA_UNKNOWN_MEMBER_ID:
    case KAFKA_REBALANCE_IN_PROGRESS:
    case KAFKA_POLICY_VIOLATION:
        return STATUS_CONFLICT;
    default:
        return kafka_error_is_retriable(code) ? STATUS_UNAVAILABLE : STATUS_IO;
    }
}

Status request_outcome(int code, const char *message, const char *kind, const char *name,
                       Error *error) {
    if (code == KAFKA_NONE) {
        return STATUS_OK;
    }
    Status status = status_of(code);
    Excerpt shown = text_excerpt(slice_of_string(name));
    if (status == STATUS_NOT_FOUND) {
        error_set(error, status, "%s \"%s\" does not exist", kind, shown.text);
        return error_hint(error, "`varve %s list` shows those that do", kind);
    }
    if (status == STATUS_EXISTS) {
        return error_set(error, status, "%s \"%s\" already exists", kind, shown.text);
    }
    if (code == KAFKA_TOPIC_AUTHORIZATION_FAILED || code == KAFKA_GROUP_AUTHORIZATION_FAILED ||
        code == KAFKA_CLUSTER_AUTHORIZATION_FAILED) {
        error_set(error, status, "%s \"%s\": Kafka denies this user access (%s)", kind, shown.text,
                  kafka_error_name(code));
        return error_hint(error,
                          "the broker's authorizer log names the permission that is missing");
    }
    if (message == NULL || message[0] == '\0') {
        message = kafka_error_name(code);
    }
    error_set(error, status, "%s", message);
    char *subject = string_format("%s \"%s\"", kind, shown.text);
    if (strstr(message, subject) == NULL) {
        error_prefix(error, "%s", subject);
    }
    free(subject);
    return status;
}

Status request_expect_one(size_t count, Error *error) {
    if (count == 1) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID, "the broker gave %zu answers to one question", count);
}

static int compare_partitions(const void *a, const void *b) {
    int32_t first = ((const MetadataPartition *)a)->index;
    int32_t second = ((const MetadataPartition *)b)->index;
    return (first > second) - (first < second);
}

Status request_topic_metadata(Stream *stream, const char *topic, Arena *arena,
                              MetadataTopic *metadata, Error *error) {
    MetadataRequest request = {.topics = &(MetadataQuery){.name = topic}, .topic_count = 1};
    MetadataResponse response;
    if (request_send(stream, (StreamCall){API_METADATA, ANY_NODE, &request, &response}, arena,
                     error) != STATUS_OK ||
        request_expect_one(response.topic_count, error) != STATUS_OK) {
        return error->status;
    }
    *metadata = response.topics[0];
    qsort(metadata->partitions, metadata->partition_count, sizeof(MetadataPartition),
          compare_partitions);
    const char *message = metadata->error_code == KAFKA_INVALID_TOPIC
                              ? "a name is 1 to 249 letters, digits, dots, hyphens and underscores"
                              : NULL;
    if (metadata->error_code == KAFKA_NONE && uuid_equal(metadata->id, (Uuid){0})) {
        error_set(error, STATUS_UNSUPPORTED,
                  "topic \"%s\" has no id, by which Varve would tell it from a re-created one",
                  topic);
        return error_hint(error, "Kafka gives ids from inter.broker.protocol.version 2.8 on");
    }
    return request_outcome(metadata->error_code, message, "topic", topic, error);
}

Status request_brokers(Stream *stream, Arena *arena, MetadataResponse *cluster, Error *error) {
    MetadataRequest no_topics = {.topics = &(MetadataQuery){.name = NULL}};
    return request_send(stream, (StreamCall){API_METADATA, ANY_NODE, &no_topics, cluster}, arena,
                        error);
}

/* A broker always sends the first batch whole, however few bytes are asked for. */
Status request_batch_header(Stream *stream, const MetadataTopic *topic, int32_t partition,
                            int64_t offset, BatchHeader *header, Error *error) {
    FetchTopic wanted = {topic->name, &(FetchPartition){partition, offset, 1}, 1};
    FetchRequest request = {.max_bytes = 1, .topics = &wanted, .topic_count = 1};
    FetchResponse response = {0};
    Arena scratch = {0};
    Status status = request_send(
        stream,
        (StreamCall){API_FETCH, topic->partitions[partition].leader_id, &request, &response},
        &scratch, error);
    if (status == STATUS_OK) {
        bool is_answered = response.topic_count == 1 && response.topics[0].partition_count == 1;
        FetchedPartition fetched =
            is_answered ? response.topics[0].partitions[0] : (FetchedPartition){0};
        if (fetched.error_code != KAFKA_NONE && fetched.error_code != KAFKA_OFFSET_OUT_OF_RANGE) {
            status = request_outcome(fetched.error_code, NULL, "topic", topic->name, error);
        } else {
            status = fetched.records.bytes.size == 0
                         ? STATUS_END
                         : record_batch_header(fetched.records.bytes, header, error);
        }
    }
    arena_free(&scratch);
    return status;
}
