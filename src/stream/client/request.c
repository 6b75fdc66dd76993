#include "stream/client/request.h"

#include <stdlib.h>

#include "base/text.h"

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
    return request_outcome(metadata->error_code, message, "topic", topic, error);
}
