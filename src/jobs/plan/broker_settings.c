#include "jobs/plan/broker_settings.h"

#include <stdlib.h>

#include "stream/client/request.h"

Status broker_settings_read(Stream *stream, Arena *arena, TopicSettingValues *settings,
                            Error *error) {
    MetadataResponse cluster;
    MetadataRequest no_topics = {.topics = &(MetadataQuery){.name = NULL}};
    if (request_send(stream, (StreamCall){API_METADATA, ANY_NODE, &no_topics, &cluster}, arena,
                     error) != STATUS_OK) {
        return error->status;
    }
    if (cluster.broker_count == 0) {
        return error_set(error, STATUS_UNAVAILABLE, "the cluster names no broker");
    }
    int32_t node_id = cluster.brokers[0].node_id;
    ConfigQuery query = {.type = RESOURCE_BROKER, .name = arena_format(arena, "%d", node_id)};
    DescribeConfigsRequest request = {.resources = &query, .resource_count = 1};
    DescribeConfigsResponse response;
    if (request_send(stream, (StreamCall){API_DESCRIBE_CONFIGS, node_id, &request, &response},
                     arena, error) != STATUS_OK ||
        request_expect_one(response.resource_count, error) != STATUS_OK) {
        return error->status;
    }
    const DescribedResource *resource = &response.resources[0];
    TopicSettingValue *items = arena_zeroed(arena, resource->config_count, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < resource->config_count; i++) {
        const DescribedConfig *config = &resource->configs[i];
        if (config->value != NULL) {
            items[count++] = (TopicSettingValue){.name = config->name, .value = config->value};
        }
    }
    qsort(items, count, sizeof *items, compare_by_leading_name);
    *settings = (TopicSettingValues){items, count};
    return request_outcome(resource->error_code, resource->error_message, "broker", query.name,
                           error);
}
