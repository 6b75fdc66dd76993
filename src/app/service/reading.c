#include "app/service/reading.h"

#include "stream/client/admin.h"
#include "stream/client/retention_limits.h"

static bool is_ours(const Settings *settings, const Health *health, const char *topic) {
    for (size_t i = 0; i < health->table_count; i++) {
        if (strcmp(health->tables[i].table->definition.topic, topic) == 0) {
            return true;
        }
    }
    return !settings->uses_kafka || settings_find_topic(settings, topic) != NULL;
}

static TopicReading sum_partitions(const char *name, const DescribeRetentionResponse *retention,
                                   int64_t now_us) {
    TopicReading topic = {.name = name, .partition_count = (int64_t)retention->partition_count};
    for (size_t i = 0; i < retention->partition_count; i++) {
        const RetentionPartition *partition = &retention->partitions[i];
        topic.end_offsets += partition->end_offset;
        topic.records += partition->end_offset - partition->start_offset;
        topic.size_bytes += MAX_OF(partition->size_bytes, 0);
        topic.held_bytes += partition->held_bytes;
        topic.refusing_partitions += partition->error_code != 0 || partition->problem[0] != '\0';
        if (partition->oldest_arrival_ms >= 0) {
            topic.oldest_age_us =
                MAX_OF(topic.oldest_age_us, now_us - partition->oldest_arrival_ms * US_PER_MS);
        }
    }
    return topic;
}

static bool has_partition_down(Stream *stream, const char *name,
                               const DescribeRetentionResponse *retention, Arena *arena) {
    TopicState topic = {0};
    Error error;
    bool is_down = stream_topic_survey(stream, name, arena, &topic, &error) != STATUS_OK;
    for (size_t i = 0; i < retention->partition_count; i++) {
        is_down |= retention->partitions[i].error_code != 0;
    }
    for (int32_t i = 0; i < topic.partition_count && !is_down; i++) {
        is_down = topic.partitions[i].is_stopped;
    }
    return is_down;
}

static Status read_topics(Workspace *workspace, Arena *arena, Reading *reading, Error *error) {
    Stream *stream = NULL;
    TopicSummaries all;
    if (workspace_upkeep_stream(workspace, &stream, error) != STATUS_OK ||
        stream_list_topics(stream, arena, &all, error) != STATUS_OK) {
        return error->status;
    }
    reading->topics = arena_zeroed(arena, all.count + 1, sizeof *reading->topics);
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.items[i].name;
        if (!is_ours(workspace_settings(workspace), &reading->health, name)) {
            continue;
        }
        DescribeRetentionResponse retention;
        Status status = stream_describe_retention(stream, name, arena, &retention, error);
        if (status == STATUS_OK) {
            TopicReading topic = sum_partitions(name, &retention, clock_wall_us());
            /* Prometheus takes a total that dips for a restart, and its return for a surge. */
            if (topic.refusing_partitions > 0 &&
                has_partition_down(stream, name, &retention, arena)) {
                topic.end_offsets = topic.records = topic.size_bytes = -1;
            }
            reading->topics[reading->topic_count++] = topic;
        } else if (status != STATUS_NOT_FOUND) {
            return status;
        }
    }
    return STATUS_OK;
}

static int64_t read_retention_left(Workspace *workspace, const TableHealth *table) {
    Stream *stream = NULL;
    int64_t left_us = 0;
    Error error;
    return table->lag > 0 && workspace_upkeep_stream(workspace, &stream, &error) == STATUS_OK &&
                   !stream_traits(stream)->holds_retention &&
                   stream_retention_left(stream, &table->topic, table->positions, &left_us,
                                         &error) == STATUS_OK &&
                   left_us != INT64_MAX
               ? left_us
               : -1;
}

Reading reading_take(Workspace *workspace, Arena *arena) {
    Reading reading = {.time_us = clock_wall_us()};
    /* The archiver meets the same errors, and logs them. */
    Error error;
    reading.is_catalog_up = health_gather(workspace, arena, &reading.health, &error) == STATUS_OK;
    if (!reading.is_catalog_up) {
        reading.health = (Health){0};
    }
    reading.lag_us = arena_zeroed(arena, reading.health.table_count + 1, sizeof *reading.lag_us);
    reading.retention_left_us =
        arena_zeroed(arena, reading.health.table_count + 1, sizeof *reading.retention_left_us);
    for (size_t i = 0; i < reading.health.table_count; i++) {
        reading.lag_us[i] = -1;
        reading.retention_left_us[i] = read_retention_left(workspace, &reading.health.tables[i]);
    }
    reading.is_stream_up = read_topics(workspace, arena, &reading, &error) == STATUS_OK;
    return reading;
}
