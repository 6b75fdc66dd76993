#include "stream/wire/messages_topic.h"

/* clang-format off */
static const WireLayout config_value_layout = WIRE_LAYOUT(ConfigValue,
    WIRE_FIELD(ConfigValue, name),
    WIRE_FIELD(ConfigValue, value, .nullable = true));

static const WireLayout replica_assignment_layout = WIRE_LAYOUT(ReplicaAssignment,
    WIRE_FIELD(ReplicaAssignment, partition),
    WIRE_LIST(ReplicaAssignment, brokers, broker_count, wire_int32_layout));

static const WireLayout creatable_topic_layout = WIRE_LAYOUT(CreatableTopic,
    WIRE_FIELD(CreatableTopic, name),
    WIRE_FIELD(CreatableTopic, partition_count),
    WIRE_FIELD(CreatableTopic, replication_factor),
    WIRE_LIST(CreatableTopic, assignments, assignment_count, replica_assignment_layout),
    WIRE_LIST(CreatableTopic, configs, config_count, config_value_layout));

const WireLayout create_topics_request_layout = WIRE_LAYOUT(CreateTopicsRequest,
    WIRE_LIST(CreateTopicsRequest, topics, topic_count, creatable_topic_layout),
    WIRE_FIELD(CreateTopicsRequest, timeout_ms),
    WIRE_FIELD(CreateTopicsRequest, validate_only));

static const WireLayout created_config_layout = WIRE_LAYOUT(CreatedConfig,
    WIRE_FIELD(CreatedConfig, name),
    WIRE_FIELD(CreatedConfig, value, .nullable = true),
    WIRE_FIELD(CreatedConfig, is_read_only),
    WIRE_FIELD(CreatedConfig, source),
    WIRE_UNUSED(is_sensitive, WIRE_BOOL));

static const WireLayout created_topic_layout = WIRE_LAYOUT(CreatedTopic,
    WIRE_FIELD(CreatedTopic, name),
    WIRE_FIELD(CreatedTopic, id, .since = 7),
    WIRE_FIELD(CreatedTopic, error_code),
    WIRE_FIELD(CreatedTopic, error_message, .nullable = true),
    WIRE_FIELD(CreatedTopic, partition_count, .since = 5, .fallback = -1),
    WIRE_FIELD(CreatedTopic, replication_factor, .since = 5, .fallback = -1),
    WIRE_LIST(CreatedTopic, configs, config_count, created_config_layout, .since = 5,
              .nullable = true));

const WireLayout create_topics_response_layout = WIRE_LAYOUT(CreateTopicsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(CreateTopicsResponse, topics, topic_count, created_topic_layout));

const WireLayout delete_topics_request_layout = WIRE_LAYOUT(DeleteTopicsRequest,
    WIRE_LIST(DeleteTopicsRequest, names, name_count, wire_string_layout),
    WIRE_FIELD(DeleteTopicsRequest, timeout_ms));

static const WireLayout deleted_topic_layout = WIRE_LAYOUT(DeletedTopic,
    WIRE_FIELD(DeletedTopic, name),
    WIRE_FIELD(DeletedTopic, error_code),
    WIRE_FIELD(DeletedTopic, error_message, .since = 5, .nullable = true));

const WireLayout delete_topics_response_layout = WIRE_LAYOUT(DeleteTopicsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(DeleteTopicsResponse, topics, topic_count, deleted_topic_layout));

static const WireLayout new_partition_layout = WIRE_LAYOUT(NewPartition,
    WIRE_LIST(NewPartition, brokers, broker_count, wire_int32_layout));

static const WireLayout topic_growth_layout = WIRE_LAYOUT(TopicGrowth,
    WIRE_FIELD(TopicGrowth, name),
    WIRE_FIELD(TopicGrowth, partition_count),
    WIRE_LIST(TopicGrowth, assignments, assignment_count, new_partition_layout, .nullable = true));

const WireLayout create_partitions_request_layout = WIRE_LAYOUT(CreatePartitionsRequest,
    WIRE_LIST(CreatePartitionsRequest, topics, topic_count, topic_growth_layout),
    WIRE_FIELD(CreatePartitionsRequest, timeout_ms),
    WIRE_FIELD(CreatePartitionsRequest, validate_only));

static const WireLayout grown_topic_layout = WIRE_LAYOUT(GrownTopic,
    WIRE_FIELD(GrownTopic, name),
    WIRE_FIELD(GrownTopic, error_code),
    WIRE_FIELD(GrownTopic, error_message, .nullable = true));

const WireLayout create_partitions_response_layout = WIRE_LAYOUT(CreatePartitionsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(CreatePartitionsResponse, topics, topic_count, grown_topic_layout));

static const WireLayout config_query_layout = WIRE_LAYOUT(ConfigQuery,
    WIRE_FIELD(ConfigQuery, type),
    WIRE_FIELD(ConfigQuery, name),
    WIRE_LIST(ConfigQuery, keys, key_count, wire_string_layout, .nullable = true));

const WireLayout describe_configs_request_layout = WIRE_LAYOUT(DescribeConfigsRequest,
    WIRE_LIST(DescribeConfigsRequest, resources, resource_count, config_query_layout),
    WIRE_FIELD(DescribeConfigsRequest, include_synonyms),
    WIRE_UNUSED(include_documentation, WIRE_BOOL, .since = 3));

static const WireLayout config_synonym_layout = WIRE_LAYOUT(ConfigSynonym,
    WIRE_FIELD(ConfigSynonym, name),
    WIRE_FIELD(ConfigSynonym, value, .nullable = true),
    WIRE_FIELD(ConfigSynonym, source));

static const WireLayout described_config_layout = WIRE_LAYOUT(DescribedConfig,
    WIRE_FIELD(DescribedConfig, name),
    WIRE_FIELD(DescribedConfig, value, .nullable = true),
    WIRE_FIELD(DescribedConfig, is_read_only),
    WIRE_FIELD(DescribedConfig, source),
    WIRE_UNUSED(is_sensitive, WIRE_BOOL),
    WIRE_LIST(DescribedConfig, synonyms, synonym_count, config_synonym_layout),
    WIRE_FIELD(DescribedConfig, type, .since = 3),
    WIRE_UNUSED(documentation, WIRE_STRING, .since = 3, .nullable = true));

static const WireLayout described_resource_layout = WIRE_LAYOUT(DescribedResource,
    WIRE_FIELD(DescribedResource, error_code),
    WIRE_FIELD(DescribedResource, error_message, .nullable = true),
    WIRE_FIELD(DescribedResource, type),
    WIRE_FIELD(DescribedResource, name),
    WIRE_LIST(DescribedResource, configs, config_count, described_config_layout));

const WireLayout describe_configs_response_layout = WIRE_LAYOUT(DescribeConfigsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(DescribeConfigsResponse, resources, resource_count, described_resource_layout));

static const WireLayout config_replacement_layout = WIRE_LAYOUT(ConfigReplacement,
    WIRE_FIELD(ConfigReplacement, type),
    WIRE_FIELD(ConfigReplacement, name),
    WIRE_LIST(ConfigReplacement, configs, config_count, config_value_layout));

const WireLayout alter_configs_request_layout = WIRE_LAYOUT(AlterConfigsRequest,
    WIRE_LIST(AlterConfigsRequest, resources, resource_count, config_replacement_layout),
    WIRE_FIELD(AlterConfigsRequest, validate_only));

static const WireLayout config_edit_layout = WIRE_LAYOUT(ConfigEdit,
    WIRE_FIELD(ConfigEdit, name),
    WIRE_FIELD(ConfigEdit, operation),
    WIRE_FIELD(ConfigEdit, value, .nullable = true));

static const WireLayout config_edits_layout = WIRE_LAYOUT(ConfigEdits,
    WIRE_FIELD(ConfigEdits, type),
    WIRE_FIELD(ConfigEdits, name),
    WIRE_LIST(ConfigEdits, edits, edit_count, config_edit_layout));

const WireLayout incremental_alter_configs_request_layout = WIRE_LAYOUT(
    IncrementalAlterConfigsRequest,
    WIRE_LIST(IncrementalAlterConfigsRequest, resources, resource_count, config_edits_layout),
    WIRE_FIELD(IncrementalAlterConfigsRequest, validate_only));

static const WireLayout altered_resource_layout = WIRE_LAYOUT(AlteredResource,
    WIRE_FIELD(AlteredResource, error_code),
    WIRE_FIELD(AlteredResource, error_message, .nullable = true),
    WIRE_FIELD(AlteredResource, type),
    WIRE_FIELD(AlteredResource, name));

const WireLayout alter_configs_response_layout = WIRE_LAYOUT(AlterConfigsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(AlterConfigsResponse, resources, resource_count, altered_resource_layout));
/* clang-format on */
