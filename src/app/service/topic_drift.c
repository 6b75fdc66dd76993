#include "app/service/topic_drift.h"

#include "base/logging.h"
#include "stream/client/admin.h"

static void warn_if_different(const TopicDefinition *topic, const char *name, const char *actual,
                              const char *wanted) {
    if (actual == NULL || strcmp(actual, wanted) != 0) {
        logging_write(LOG_LEVEL_WARNING, "config",
                      "topic \"%s\" keeps %s=%s, not %s (%s); \"varve topic alter\" changes a "
                      "topic that exists",
                      topic->name, name, actual != NULL ? actual : "its default", wanted,
                      topic->origin);
    }
}

static void compare_count(const TopicDefinition *topic, const char *name, int32_t actual,
                          int32_t wanted, Arena *arena) {
    if (wanted != 0) {
        warn_if_different(topic, name, arena_format(arena, "%d", actual),
                          arena_format(arena, "%d", wanted));
    }
}

static Status compare_topics(Stream *stream, const Settings *settings, Arena *arena, Error *error) {
    TopicSummaries existing;
    if (stream_list_topics(stream, arena, &existing, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < existing.count; i++) {
        const TopicSummary *summary = &existing.items[i];
        const TopicDefinition *topic = settings_find_topic(settings, summary->name);
        TopicSettingValues values;
        if (topic == NULL || !topic->is_managed) {
            continue;
        }
        if (stream_describe_topic(stream, topic->name, arena, &values, error) != STATUS_OK) {
            return error->status;
        }
        compare_count(topic, "partitions", summary->partition_count, topic->partitions, arena);
        compare_count(topic, "replication.factor", summary->replica_count,
                      topic->replication_factor, arena);
        for (size_t n = 0; n < topic->kafka.count; n++) {
            const Property *wanted = &topic->kafka.items[n];
            warn_if_different(topic, wanted->name, topic_setting_value(values, wanted->name),
                              wanted->value);
        }
    }
    return STATUS_OK;
}

void topic_drift_warn(Stream *stream, const Settings *settings) {
    Arena arena = {0};
    Error error;
    if (settings->topic_count > 0 &&
        compare_topics(stream, settings, &arena, &error) != STATUS_OK) {
        error_prefix(&error, "cannot compare the topics with %s", settings->file);
        logging_write_error(LOG_LEVEL_WARNING, "config", &error);
    }
    arena_free(&arena);
}
