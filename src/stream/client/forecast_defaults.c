/* A broker lists, with each setting, the values that it hides, the nearest first. */
#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/forecast.h"
#include "stream/client/request.h"
#include "stream/log/topic_settings.h"

static int64_t ms_in_unit_of(const char *name) {
    if (strcmp(name, "log.retention.hours") == 0) {
        return US_PER_HOUR / US_PER_MS;
    }
    return strcmp(name, "log.retention.minutes") == 0 ? US_PER_MINUTE / US_PER_MS : 1;
}

static void read_default(const DescribedConfig *config, int64_t *value) {
    for (size_t i = 0; i < config->synonym_count; i++) {
        const ConfigSynonym *synonym = &config->synonyms[i];
        if (synonym->source != CONFIG_SOURCE_TOPIC && synonym->value != NULL) {
            int64_t number = strtoll(synonym->value, NULL, 10);
            if (number < 0 || __builtin_mul_overflow(number, ms_in_unit_of(synonym->name), value)) {
                *value = -1;
            }
            return;
        }
    }
}

Status stream_default_limits(Stream *stream, const char *topic, RetentionLimits *limits,
                             Error *error) {
    /* The log's own defaults are Kafka's. */
    TopicSettings usual;
    ASSERT(topic_settings_parse((Properties){0}, &usual, error) == STATUS_OK);
    *limits = (RetentionLimits){usual.retention_bytes, usual.retention_ms};
    Arena scratch = {0};
    DescribeConfigsRequest request = {.resources =
                                          &(ConfigQuery){.type = RESOURCE_TOPIC, .name = topic},
                                      .resource_count = 1,
                                      .include_synonyms = true};
    DescribeConfigsResponse response;
    bool is_described =
        request_send(stream, (StreamCall){API_DESCRIBE_CONFIGS, ANY_NODE, &request, &response},
                     &scratch, error) == STATUS_OK &&
        request_expect_one(response.resource_count, error) == STATUS_OK &&
        request_outcome(response.resources[0].error_code, response.resources[0].error_message,
                        "topic", topic, error) == STATUS_OK;
    for (size_t i = 0; is_described && i < response.resources[0].config_count; i++) {
        const DescribedConfig *config = &response.resources[0].configs[i];
        if (strcmp(config->name, "retention.bytes") == 0) {
            read_default(config, &limits->size_bytes);
        } else if (strcmp(config->name, "retention.ms") == 0) {
            read_default(config, &limits->age_ms);
        }
    }
    arena_free(&scratch);
    return is_described ? STATUS_OK : error->status;
}
