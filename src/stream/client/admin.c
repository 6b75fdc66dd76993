#include "stream/client/admin.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/logging.h"
#include "config/topic_name.h"
#include "stream/client/request.h"
#include "stream/client/segment_sizes.h"
#include "stream/client/spread.h"

Status stream_check_reachable(Stream *stream, Error *error) {
    Arena scratch = {0};
    Status status = request_brokers(stream, &scratch, &(MetadataResponse){0}, error);
    arena_free(&scratch);
    return status;
}

Status stream_list_topics(Stream *stream, Arena *arena, TopicSummaries *topics, Error *error) {
    MetadataResponse response;
    if (request_send(stream, (StreamCall){API_METADATA, ANY_NODE, &(MetadataRequest){0}, &response},
                     arena, error) != STATUS_OK) {
        return error->status;
    }
    TopicSummary *items = arena_zeroed(arena, response.topic_count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < response.topic_count; i++) {
        const MetadataTopic *topic = &response.topics[i];
        if (!topic->is_internal && topic->name != NULL && topic->partition_count > 0) {
            items[count++] = (TopicSummary){topic->name, (int32_t)topic->partition_count,
                                            (int32_t)topic->partitions[0].replica_count};
        }
    }
    qsort(items, count, sizeof *items, compare_by_leading_name);
    *topics = (TopicSummaries){items, count};
    return STATUS_OK;
}

/* ", name=value" for each. */
static const char *settings_text(Properties settings, Arena *arena) {
    Buffer text = {0};
    for (size_t i = 0; i < settings.count; i++) {
        const Property *setting = &settings.items[i];
        buffer_append_format(&text, ", %s=%s", setting->name,
                             setting->value != NULL ? setting->value : "(default)");
    }
    const char *copy = arena_string(arena, buffer_string(&text));
    buffer_free(&text);
    return copy;
}

Status stream_create_topic(Stream *stream, const NewTopic *topic, Error *error) {
    if (topic_name_check_writable(topic->name, error) != STATUS_OK) {
        return error->status;
    }
    Arena scratch = {0};
    Properties settings =
        stream_traits(stream)->fits_segments
            ? topic->settings
            : segment_sizes_add(topic->settings, (TopicSettingValues){0}, &scratch);
    CreatableTopic wanted = {
        .name = topic->name,
        .partition_count = topic->partition_count == 0 ? -1 : topic->partition_count,
        .replication_factor =
            (int16_t)(topic->replica_count == 0 ? -1 : MIN_OF(topic->replica_count, INT16_MAX)),
        .configs = arena_zeroed(&scratch, settings.count, sizeof(ConfigValue)),
        .config_count = settings.count,
    };
    for (size_t i = 0; i < settings.count; i++) {
        wanted.configs[i] = (ConfigValue){settings.items[i].name, settings.items[i].value};
    }
    CreateTopicsRequest request = {.topics = &wanted,
                                   .topic_count = 1,
                                   .timeout_ms = REQUEST_TIMEOUT_MS,
                                   .validate_only = topic->only_checks};
    CreateTopicsResponse response;
    bool is_done =
        request_send(stream, (StreamCall){API_CREATE_TOPICS, ANY_NODE, &request, &response},
                     &scratch, error) == STATUS_OK &&
        request_expect_one(response.topic_count, error) == STATUS_OK &&
        request_outcome(response.topics[0].error_code, response.topics[0].error_message, "topic",
                        topic->name, error) == STATUS_OK;
    if (is_done && !topic->only_checks) {
        logging_audit("topic", "created topic \"%s\", partitions=%d%s", topic->name,
                      response.topics[0].partition_count, settings_text(settings, &scratch));
    }
    if (!topic->only_checks && (is_done || error->status == STATUS_EXISTS)) {
        spread_await_partitions(stream, topic->name, 1);
    }
    arena_free(&scratch);
    return is_done ? STATUS_OK : error->status;
}

Status stream_delete_topic(Stream *stream, const char *topic, Error *error) {
    Arena scratch = {0};
    DeleteTopicsRequest request = {
        .names = &topic, .name_count = 1, .timeout_ms = REQUEST_TIMEOUT_MS};
    DeleteTopicsResponse response;
    bool is_done =
        request_send(stream, (StreamCall){API_DELETE_TOPICS, ANY_NODE, &request, &response},
                     &scratch, error) == STATUS_OK &&
        request_expect_one(response.topic_count, error) == STATUS_OK &&
        request_outcome(response.topics[0].error_code, response.topics[0].error_message, "topic",
                        topic, error) == STATUS_OK;
    if (is_done) {
        logging_audit("topic", "deleted topic \"%s\"", topic);
        spread_await_deletion(stream, topic);
    }
    arena_free(&scratch);
    return is_done ? STATUS_OK : error->status;
}

Status stream_grow_topic(Stream *stream, const char *topic, int32_t partition_count,
                         AdminIntent intent, Error *error) {
    Arena scratch = {0};
    TopicGrowth growth = {.name = topic, .partition_count = partition_count};
    CreatePartitionsRequest request = {.topics = &growth,
                                       .topic_count = 1,
                                       .validate_only = intent == ADMIN_CHECK_ONLY,
                                       .timeout_ms = REQUEST_TIMEOUT_MS};
    CreatePartitionsResponse response;
    bool is_done =
        request_send(stream, (StreamCall){API_CREATE_PARTITIONS, ANY_NODE, &request, &response},
                     &scratch, error) == STATUS_OK &&
        request_expect_one(response.topic_count, error) == STATUS_OK &&
        request_outcome(response.topics[0].error_code, response.topics[0].error_message, "topic",
                        topic, error) == STATUS_OK;
    if (is_done && intent == ADMIN_APPLY) {
        logging_audit("topic", "altered topic \"%s\", partitions=%d", topic, partition_count);
        spread_await_partitions(stream, topic, partition_count);
    }
    arena_free(&scratch);
    return is_done ? STATUS_OK : error->status;
}

static Status request_settings(Stream *stream, int32_t node_id, ConfigQuery query, Arena *arena,
                               TopicSettingValues *settings, Error *error) {
    DescribeConfigsRequest request = {.resources = &query, .resource_count = 1};
    DescribeConfigsResponse response;
    if (request_send(stream, (StreamCall){API_DESCRIBE_CONFIGS, node_id, &request, &response},
                     arena, error) != STATUS_OK ||
        request_expect_one(response.resource_count, error) != STATUS_OK) {
        return error->status;
    }
    const DescribedResource *resource = &response.resources[0];
    TopicSettingValue *items = arena_zeroed(arena, resource->config_count, sizeof *items);
    for (size_t i = 0; i < resource->config_count; i++) {
        const DescribedConfig *config = &resource->configs[i];
        items[i] = (TopicSettingValue){config->name, config->value != NULL ? config->value : "",
                                       config->source != CONFIG_SOURCE_TOPIC};
    }
    qsort(items, resource->config_count, sizeof *items, compare_by_leading_name);
    *settings = (TopicSettingValues){items, resource->config_count};
    return request_outcome(resource->error_code, resource->error_message,
                           query.type == RESOURCE_TOPIC ? "topic" : "broker", query.name, error);
}

Status request_topic_settings(Stream *stream, int32_t node_id, const char *topic, Arena *arena,
                              TopicSettingValues *settings, Error *error) {
    ConfigQuery query = {.type = RESOURCE_TOPIC, .name = topic};
    return request_settings(stream, node_id, query, arena, settings, error);
}

Status stream_describe_broker(Stream *stream, Arena *arena, TopicSettingValues *settings,
                              Error *error) {
    MetadataResponse cluster;
    if (request_brokers(stream, arena, &cluster, error) != STATUS_OK) {
        return error->status;
    }
    if (cluster.broker_count == 0) {
        return error_set(error, STATUS_UNAVAILABLE, "the cluster names no broker");
    }
    int32_t node_id = cluster.brokers[0].node_id;
    ConfigQuery query = {.type = RESOURCE_BROKER, .name = arena_format(arena, "%d", node_id)};
    return request_settings(stream, node_id, query, arena, settings, error);
}

Status stream_describe_topic(Stream *stream, const char *topic, Arena *arena,
                             TopicSettingValues *settings, Error *error) {
    return request_topic_settings(stream, ANY_NODE, topic, arena, settings, error);
}

const char *topic_setting_value(TopicSettingValues settings, const char *name) {
    if (settings.count == 0) {
        return NULL;
    }
    const TopicSettingValue *found =
        bsearch(&name, settings.items, settings.count, sizeof *found, compare_by_leading_name);
    return found != NULL ? found->value : NULL;
}

Status stream_alter_topic(Stream *stream, const char *topic, Properties changes, AdminIntent intent,
                          Error *error) {
    Arena scratch = {0};
    TopicSettingValues present = {0};
    if (!stream_traits(stream)->fits_segments) {
        if (stream_describe_topic(stream, topic, &scratch, &present, error) != STATUS_OK) {
            arena_free(&scratch);
            return error->status;
        }
        changes = segment_sizes_add(changes, present, &scratch);
    }
    ConfigEdits resource = {RESOURCE_TOPIC, topic,
                            arena_zeroed(&scratch, changes.count, sizeof(ConfigEdit)),
                            changes.count};
    for (size_t i = 0; i < changes.count; i++) {
        const Property *change = &changes.items[i];
        resource.edits[i] = (ConfigEdit){
            change->name, change->value != NULL ? CONFIG_SET : CONFIG_DELETE, change->value};
    }
    IncrementalAlterConfigsRequest request = {
        .resources = &resource, .resource_count = 1, .validate_only = intent == ADMIN_CHECK_ONLY};
    AlterConfigsResponse response;
    bool is_done =
        request_send(stream,
                     (StreamCall){API_INCREMENTAL_ALTER_CONFIGS, ANY_NODE, &request, &response},
                     &scratch, error) == STATUS_OK &&
        request_expect_one(response.resource_count, error) == STATUS_OK &&
        request_outcome(response.resources[0].error_code, response.resources[0].error_message,
                        "topic", topic, error) == STATUS_OK;
    if (is_done && intent == ADMIN_APPLY) {
        logging_audit("topic", "altered topic \"%s\"%s", topic, settings_text(changes, &scratch));
        spread_await_settings(stream, topic, changes, present);
    }
    arena_free(&scratch);
    return is_done ? STATUS_OK : error->status;
}

Status stream_describe_retention(Stream *stream, const char *topic, Arena *arena,
                                 DescribeRetentionResponse *retention, Error *error) {
    if (stream->driver->describe_retention(stream, topic, arena, retention, error) != STATUS_OK) {
        return error->status;
    }
    return request_outcome(retention->error_code, NULL, "topic", topic, error);
}

Status stream_check_settled(Stream *stream, Settling *settling, Error *error) {
    return stream->driver->check_settled(stream, settling, error);
}
