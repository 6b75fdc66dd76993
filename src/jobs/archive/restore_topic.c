#include "jobs/archive/restore_topic.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"
#include "base/units.h"
#include "stream/client/admin.h"
#include "stream/client/retention_limits.h"

#define MAX_MESSAGE_BYTES "max.message.bytes"
/* What every broker takes unless it is told otherwise. */
#define USUAL_MESSAGE_BYTES ((size_t)1000000)
/* How long the oldest restored record stays in a new topic: Kafka's usual retention. */
#define STAY_MS (7 * US_PER_DAY / US_PER_MS)

/* Where Varve does not run retention, a restored record is as old on arrival as it was. */
static bool ages_by_timestamp(const Stream *stream) {
    return !stream_traits(stream)->holds_retention;
}

Status restore_topic_create(const RestoreTopic *topic, const char *source_name, bool *was_created,
                            Error *error) {
    Stream *stream = topic->stream;
    TopicState source = {0};
    Status status = stream_topic_state(stream, source_name, topic->arena, &source, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    const RestorePlan *plan = topic->plan;
    Property settings[2];
    size_t count = 0;
    if (plan->largest_bytes > USUAL_MESSAGE_BYTES) {
        settings[count++] = (Property){
            MAX_MESSAGE_BYTES, arena_format(topic->arena, "%zu", plan->largest_bytes + MIB)};
    }
    if (ages_by_timestamp(stream)) {
        settings[count++] =
            (Property){"retention.ms",
                       arena_format(topic->arena, "%" PRId64, plan->greatest_age_ms + STAY_MS)};
    }
    NewTopic wanted = {.name = topic->name,
                       .partition_count = MAX_OF(plan->partition_count, source.partition_count),
                       .settings = {settings, count}};
    status = stream_create_topic(stream, &wanted, error);
    *was_created = status == STATUS_OK;
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

/* No refusal, since consumers that follow the topic may be all that is wanted. */
static Status warn_of_retention(const RestoreTopic *topic, Error *error) {
    Stream *stream = topic->stream;
    RetentionLimits limits = {.age_ms = -1};
    if (ages_by_timestamp(stream) &&
        retention_limits_load(stream, topic->name, &limits, error) != STATUS_OK) {
        return error->status;
    }
    if (limits.age_ms >= 0 && topic->plan->greatest_age_ms > limits.age_ms) {
        logging_write(
            LOG_LEVEL_WARNING, "restore",
            "topic \"%s\" keeps records for %s by their timestamps, and some of these are "
            "older, so Kafka may delete them within minutes; raise its retention.ms, or "
            "name a new topic",
            topic->name, units_duration_text(limits.age_ms * US_PER_MS).text);
    }
    return STATUS_OK;
}

Status restore_topic_check(const RestoreTopic *topic, Error *error) {
    Stream *stream = topic->stream;
    const RestorePlan *plan = topic->plan;
    TopicState state;
    TopicSettingValues settings;
    if (stream_topic_state(stream, topic->name, topic->arena, &state, error) != STATUS_OK ||
        stream_describe_topic(stream, topic->name, topic->arena, &settings, error) != STATUS_OK) {
        return error->status;
    }
    if (state.partition_count < plan->partition_count) {
        error_set(error, STATUS_INVALID,
                  "topic \"%s\" has no partition %d, and each record keeps its partition",
                  topic->name, plan->partition_count - 1);
        return error_hint(error, "run `varve topic alter %s --partitions %d`, or name a new topic",
                          topic->name, plan->partition_count);
    }
    const char *limit = topic_setting_value(settings, MAX_MESSAGE_BYTES);
    if (limit != NULL && strtoull(limit, NULL, 10) < plan->largest_bytes) {
        error_set(error, STATUS_LIMIT,
                  "topic \"%s\" has a " MAX_MESSAGE_BYTES
                  " of %s, and the largest record needs %zu",
                  topic->name, limit, plan->largest_bytes);
        return error_hint(error, "raise it with `varve topic alter`, or name a new topic");
    }
    const char *stamping = topic_setting_value(settings, "message.timestamp.type");
    if (stamping != NULL && strcmp(stamping, "LogAppendTime") == 0) {
        error_set(error, STATUS_INVALID,
                  "topic \"%s\" would replace the records' timestamps, as its "
                  "message.timestamp.type is LogAppendTime",
                  topic->name);
        return error_hint(error, "name another topic");
    }
    return warn_of_retention(topic, error);
}
