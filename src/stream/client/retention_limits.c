#include "stream/client/retention_limits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/admin.h"
#include "stream/client/request.h"

static int64_t limit_of(TopicSettingValues settings, const char *name) {
    const char *policy = topic_setting_value(settings, "cleanup.policy");
    const char *value = topic_setting_value(settings, name);
    return value != NULL && (policy == NULL || strstr(policy, "delete") != NULL)
               ? MAX_OF(strtoll(value, NULL, 10), -1)
               : -1;
}

Status retention_limits_load(Stream *stream, const char *topic, RetentionLimits *limits,
                             Error *error) {
    Arena scratch = {0};
    TopicSettingValues settings = {0};
    Status status = stream_describe_topic(stream, topic, &scratch, &settings, error);
    if (status == STATUS_OK) {
        *limits = (RetentionLimits){limit_of(settings, "retention.ms"),
                                    limit_of(settings, "retention.bytes")};
    }
    arena_free(&scratch);
    return status;
}

/* Kafka deletes from the front, so nothing goes before the first record does. */
static double left_ms_of(RetentionLimits limits, const BatchHeader *first, int64_t end_offset) {
    double now_ms = (double)clock_wall_us() / US_PER_MS;
    double age_ms = first->max_timestamp_ms >= 0 ? now_ms - (double)first->max_timestamp_ms : 0;
    double left_ms = limits.age_ms >= 0 ? (double)limits.age_ms - age_ms : (double)INT64_MAX;
    if (limits.size_bytes < 0) {
        return left_ms;
    }
    double size_bytes = (double)batches_size_estimate(first, end_offset - first->base_offset);
    double room = (double)limits.size_bytes / MAX_OF(size_bytes, 1) - 1;
    return MIN_OF(left_ms, room * MAX_OF(age_ms, 1000));
}

static Status find_least_left(Stream *stream, const TopicState *topic, const int64_t *offsets,
                              Arena *scratch, double *left_ms, Error *error) {
    RetentionLimits limits = {-1, -1};
    MetadataTopic metadata = {0};
    if (retention_limits_load(stream, topic->name, &limits, error) != STATUS_OK ||
        request_topic_metadata(stream, topic->name, scratch, &metadata, error) != STATUS_OK) {
        return error->status;
    }
    size_t count = limits.age_ms < 0 && limits.size_bytes < 0
                       ? 0
                       : MIN_OF(metadata.partition_count, (size_t)topic->partition_count);
    for (size_t p = 0; p < count; p++) {
        PartitionRange range = topic->partitions[p];
        if (range.is_stopped || offsets[p] >= range.end_offset) {
            continue;
        }
        if (offsets[p] < range.start_offset) {
            *left_ms = 0;
            break;
        }
        BatchHeader first;
        Status status =
            request_batch_header(stream, &metadata, (int32_t)p, offsets[p], &first, error);
        if (status == STATUS_OK) {
            *left_ms = MIN_OF(*left_ms, left_ms_of(limits, &first, range.end_offset));
        } else if (status != STATUS_END) {
            return status;
        }
    }
    return STATUS_OK;
}

Status stream_retention_left(Stream *stream, const TopicState *topic, const int64_t *offsets,
                             int64_t *left_us, Error *error) {
    const double never_ms = (double)INT64_MAX / (2 * US_PER_MS);
    double left_ms = never_ms;
    Arena scratch = {0};
    Status status = find_least_left(stream, topic, offsets, &scratch, &left_ms, error);
    arena_free(&scratch);
    *left_us = left_ms >= never_ms ? INT64_MAX : (int64_t)(MAX_OF(left_ms, 0) * US_PER_MS);
    return status;
}
