#include "stream/client/spread.h"

#include "base/clock.h"
#include "stream/client/request.h"

#define PATIENCE_US (10 * US_PER_SECOND)
#define PAUSE_US (20 * US_PER_MS)

typedef struct {
    const char *topic;
    int32_t least_partitions; /* 0: it is deleted */
    Properties changes;       /* or none */
    TopicSettingValues before;
} Change;

static bool lacks_partitions(Stream *stream, int32_t node_id, const Change *change,
                             Arena *scratch) {
    MetadataRequest request = {.topics = &(MetadataQuery){.name = change->topic}, .topic_count = 1};
    MetadataResponse response;
    Error ignored;
    if (request_send(stream, (StreamCall){API_METADATA, node_id, &request, &response}, scratch,
                     &ignored) != STATUS_OK ||
        response.topic_count != 1) {
        return false;
    }
    size_t count = response.topics[0].partition_count;
    return change->least_partitions == 0 ? count > 0 : count < (size_t)change->least_partitions;
}

/* A broker may spell a value in its own way, so any change of it will do. */
static bool lacks_settings(Stream *stream, int32_t node_id, const Change *change, Arena *scratch) {
    TopicSettingValues now;
    Error ignored;
    if (request_topic_settings(stream, node_id, change->topic, scratch, &now, &ignored) !=
        STATUS_OK) {
        return false;
    }
    for (size_t i = 0; i < now.count; i++) {
        const TopicSettingValue *setting = &now.items[i];
        const Property *wanted = properties_find(change->changes, setting->name);
        const char *before = topic_setting_value(change->before, setting->name);
        if (wanted != NULL &&
            (setting->is_default != (wanted->value == NULL) ||
             (wanted->value != NULL && before != NULL && strcmp(setting->value, before) == 0 &&
              strcmp(setting->value, wanted->value) != 0))) {
            return true;
        }
    }
    return false;
}

static void await_change(Stream *stream, const Change *change) {
    Arena arena = {0};
    MetadataResponse cluster = {0};
    Error ignored;
    if (!stream_traits(stream)->replicates ||
        request_brokers(stream, &arena, &cluster, &ignored) != STATUS_OK) {
        cluster.broker_count = 0;
    }
    int64_t deadline_us = clock_steady_us() + PATIENCE_US;
    for (size_t b = 0; b < cluster.broker_count && clock_steady_us() < deadline_us;) {
        Arena scratch = {0};
        int32_t node_id = cluster.brokers[b].node_id;
        if (change->changes.count > 0 ? lacks_settings(stream, node_id, change, &scratch)
                                      : lacks_partitions(stream, node_id, change, &scratch)) {
            clock_sleep_us(PAUSE_US);
        } else {
            b++;
        }
        arena_free(&scratch);
    }
    arena_free(&arena);
}

void spread_await_partitions(Stream *stream, const char *topic, int32_t least_count) {
    await_change(stream, &(Change){.topic = topic, .least_partitions = least_count});
}

void spread_await_deletion(Stream *stream, const char *topic) {
    await_change(stream, &(Change){.topic = topic});
}

void spread_await_settings(Stream *stream, const char *topic, Properties changes,
                           TopicSettingValues before) {
    await_change(stream, &(Change){topic, 1, changes, before});
}
