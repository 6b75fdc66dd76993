/* The messages that create, change and delete topics. */
#pragma once

#include "stream/wire/messages_common.h"

typedef struct {
    const char *name;
    const char *value;
} ConfigValue;

typedef struct {
    int32_t partition;
    int32_t *brokers;
    size_t broker_count;
} ReplicaAssignment;

typedef struct {
    const char *name;
    int32_t partition_count;    /* -1 for the default */
    int16_t replication_factor; /* -1 for the default */
    ReplicaAssignment *assignments;
    size_t assignment_count;
    ConfigValue *configs;
    size_t config_count;
} CreatableTopic;

typedef struct {
    CreatableTopic *topics;
    size_t topic_count;
    int32_t timeout_ms;
    bool validate_only;
} CreateTopicsRequest;

enum { CONFIG_SOURCE_TOPIC = 1, CONFIG_SOURCE_STATIC_BROKER = 4, CONFIG_SOURCE_DEFAULT = 5 };

typedef struct {
    const char *name;
    const char *value;
    bool is_read_only;
    int8_t source;
} CreatedConfig;

typedef struct {
    const char *name;
    Uuid id;
    int16_t error_code;
    const char *error_message;
    int32_t partition_count;
    int16_t replication_factor;
    CreatedConfig *configs;
    size_t config_count;
} CreatedTopic;

typedef struct {
    CreatedTopic *topics;
    size_t topic_count;
} CreateTopicsResponse;

typedef struct {
    const char **names;
    size_t name_count;
    int32_t timeout_ms;
} DeleteTopicsRequest;

typedef struct {
    const char *name;
    int16_t error_code;
    const char *error_message;
} DeletedTopic;

typedef struct {
    DeletedTopic *topics;
    size_t topic_count;
} DeleteTopicsResponse;

typedef struct {
    int32_t *brokers;
    size_t broker_count;
} NewPartition;

typedef struct {
    const char *name;
    int32_t partition_count; /* the new total */
    NewPartition *assignments;
    size_t assignment_count;
} TopicGrowth;

typedef struct {
    TopicGrowth *topics;
    size_t topic_count;
    int32_t timeout_ms;
    bool validate_only;
} CreatePartitionsRequest;

typedef struct {
    const char *name;
    int16_t error_code;
    const char *error_message;
} GrownTopic;

typedef struct {
    GrownTopic *topics;
    size_t topic_count;
} CreatePartitionsResponse;

enum { RESOURCE_TOPIC = 2, RESOURCE_BROKER = 4, RESOURCE_BROKER_LOGGER = 8 };

typedef struct {
    int8_t type;
    const char *name;
    const char **keys; /* NULL for all */
    size_t key_count;
} ConfigQuery;

typedef struct {
    ConfigQuery *resources;
    size_t resource_count;
    bool include_synonyms;
} DescribeConfigsRequest;

typedef struct {
    const char *name;
    const char *value;
    int8_t source;
} ConfigSynonym;

typedef struct {
    const char *name;
    const char *value;
    bool is_read_only;
    int8_t source;
    ConfigSynonym *synonyms;
    size_t synonym_count;
    int8_t type;
} DescribedConfig;

typedef struct {
    int16_t error_code;
    const char *error_message;
    int8_t type;
    const char *name;
    DescribedConfig *configs;
    size_t config_count;
} DescribedResource;

typedef struct {
    DescribedResource *resources;
    size_t resource_count;
} DescribeConfigsResponse;

/* Replaces all of a resource's settings: those not named go back to their defaults. */
typedef struct {
    int8_t type;
    const char *name;
    ConfigValue *configs;
    size_t config_count;
} ConfigReplacement;

typedef struct {
    ConfigReplacement *resources;
    size_t resource_count;
    bool validate_only;
} AlterConfigsRequest;

enum { CONFIG_SET, CONFIG_DELETE, CONFIG_APPEND, CONFIG_SUBTRACT };

typedef struct {
    const char *name;
    int8_t operation;
    const char *value;
} ConfigEdit;

typedef struct {
    int8_t type;
    const char *name;
    ConfigEdit *edits;
    size_t edit_count;
} ConfigEdits;

typedef struct {
    ConfigEdits *resources;
    size_t resource_count;
    bool validate_only;
} IncrementalAlterConfigsRequest;

typedef struct {
    int16_t error_code;
    const char *error_message;
    int8_t type;
    const char *name;
} AlteredResource;

/* Also the answer to IncrementalAlterConfigs. */
typedef struct {
    AlteredResource *resources;
    size_t resource_count;
} AlterConfigsResponse;

extern const WireLayout create_topics_request_layout, create_topics_response_layout,
    delete_topics_request_layout, delete_topics_response_layout, create_partitions_request_layout,
    create_partitions_response_layout, describe_configs_request_layout,
    describe_configs_response_layout, alter_configs_request_layout,
    incremental_alter_configs_request_layout, alter_configs_response_layout;
