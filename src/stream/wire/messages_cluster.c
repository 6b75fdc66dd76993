#include "stream/wire/messages_cluster.h"

/* clang-format off */
const WireLayout api_versions_request_layout = WIRE_LAYOUT(ApiVersionsRequest,
    WIRE_FIELD(ApiVersionsRequest, software_name, .since = 3),
    WIRE_FIELD(ApiVersionsRequest, software_version, .since = 3));

static const WireLayout api_range_layout = WIRE_LAYOUT(ApiRange,
    WIRE_FIELD(ApiRange, key),
    WIRE_FIELD(ApiRange, min_version),
    WIRE_FIELD(ApiRange, max_version));

const WireLayout api_versions_response_layout = WIRE_LAYOUT(ApiVersionsResponse,
    WIRE_FIELD(ApiVersionsResponse, error_code),
    WIRE_LIST(ApiVersionsResponse, apis, api_count, api_range_layout),
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1));

static const WireLayout metadata_query_layout = WIRE_LAYOUT(MetadataQuery,
    WIRE_FIELD(MetadataQuery, id, .since = 10),
    WIRE_FIELD(MetadataQuery, name, .nullable = true, .nullable_since = 10));

const WireLayout metadata_request_layout = WIRE_LAYOUT(MetadataRequest,
    WIRE_LIST(MetadataRequest, topics, topic_count, metadata_query_layout, .nullable = true,
              .nullable_since = 1),
    WIRE_FIELD(MetadataRequest, allow_auto_creation, .since = 4, .fallback = 1),
    WIRE_UNUSED(include_cluster_operations, WIRE_BOOL, .since = 8, .before = 11),
    WIRE_UNUSED(include_topic_operations, WIRE_BOOL, .since = 8));

static const WireLayout metadata_broker_layout = WIRE_LAYOUT(MetadataBroker,
    WIRE_FIELD(MetadataBroker, node_id),
    WIRE_FIELD(MetadataBroker, host),
    WIRE_FIELD(MetadataBroker, port),
    WIRE_UNUSED(rack, WIRE_STRING, .since = 1, .nullable = true));

static const WireLayout metadata_partition_layout = WIRE_LAYOUT(MetadataPartition,
    WIRE_FIELD(MetadataPartition, error_code),
    WIRE_FIELD(MetadataPartition, index),
    WIRE_FIELD(MetadataPartition, leader_id),
    WIRE_FIELD(MetadataPartition, leader_epoch, .since = 7, .fallback = -1),
    WIRE_LIST(MetadataPartition, replicas, replica_count, wire_int32_layout),
    WIRE_LIST(MetadataPartition, in_sync_replicas, in_sync_replica_count, wire_int32_layout),
    WIRE_UNUSED(offline_replicas, WIRE_ARRAY, .items = &wire_int32_layout, .since = 5));

static const WireLayout metadata_topic_layout = WIRE_LAYOUT(MetadataTopic,
    WIRE_FIELD(MetadataTopic, error_code),
    WIRE_FIELD(MetadataTopic, name, .nullable = true, .nullable_since = 12),
    WIRE_FIELD(MetadataTopic, id, .since = 10),
    WIRE_FIELD(MetadataTopic, is_internal, .since = 1),
    WIRE_LIST(MetadataTopic, partitions, partition_count, metadata_partition_layout),
    WIRE_UNUSED(authorized_operations, WIRE_INT32, .since = 8, .fallback = INT32_MIN));

const WireLayout metadata_response_layout = WIRE_LAYOUT(MetadataResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 3),
    WIRE_LIST(MetadataResponse, brokers, broker_count, metadata_broker_layout),
    WIRE_FIELD(MetadataResponse, cluster_id, .since = 2, .nullable = true),
    WIRE_FIELD(MetadataResponse, controller_id, .since = 1, .fallback = -1),
    WIRE_LIST(MetadataResponse, topics, topic_count, metadata_topic_layout),
    WIRE_UNUSED(authorized_operations, WIRE_INT32, .since = 8, .before = 11,
                .fallback = INT32_MIN));

const WireLayout describe_cluster_request_layout = WIRE_LAYOUT(DescribeClusterRequest,
    WIRE_UNUSED(include_operations, WIRE_BOOL),
    WIRE_FIELD(DescribeClusterRequest, endpoint_type, .since = 1, .fallback = 1));

static const WireLayout cluster_broker_layout = WIRE_LAYOUT(ClusterBroker,
    WIRE_FIELD(ClusterBroker, node_id),
    WIRE_FIELD(ClusterBroker, host),
    WIRE_FIELD(ClusterBroker, port),
    WIRE_UNUSED(rack, WIRE_STRING, .nullable = true));

const WireLayout describe_cluster_response_layout = WIRE_LAYOUT(DescribeClusterResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_FIELD(DescribeClusterResponse, error_code),
    WIRE_FIELD(DescribeClusterResponse, error_message, .nullable = true),
    WIRE_UNUSED(endpoint_type, WIRE_INT8, .since = 1, .fallback = 1),
    WIRE_FIELD(DescribeClusterResponse, cluster_id),
    WIRE_FIELD(DescribeClusterResponse, controller_id),
    WIRE_LIST(DescribeClusterResponse, brokers, broker_count, cluster_broker_layout),
    WIRE_UNUSED(authorized_operations, WIRE_INT32, .fallback = INT32_MIN));

const WireLayout describe_log_dirs_request_layout = WIRE_LAYOUT(DescribeLogDirsRequest,
    WIRE_LIST(DescribeLogDirsRequest, topics, topic_count, topic_partitions_layout,
              .nullable = true));

static const WireLayout log_dir_partition_layout = WIRE_LAYOUT(LogDirPartition,
    WIRE_FIELD(LogDirPartition, index),
    WIRE_FIELD(LogDirPartition, size_bytes),
    WIRE_UNUSED(offset_lag, WIRE_INT64),
    WIRE_UNUSED(is_future, WIRE_BOOL));

static const WireLayout log_dir_topic_layout = WIRE_LAYOUT(LogDirTopic,
    WIRE_FIELD(LogDirTopic, name),
    WIRE_LIST(LogDirTopic, partitions, partition_count, log_dir_partition_layout));

static const WireLayout log_dir_layout = WIRE_LAYOUT(LogDir,
    WIRE_FIELD(LogDir, error_code),
    WIRE_FIELD(LogDir, path),
    WIRE_LIST(LogDir, topics, topic_count, log_dir_topic_layout),
    WIRE_FIELD(LogDir, total_bytes, .since = 4, .fallback = -1),
    WIRE_FIELD(LogDir, usable_bytes, .since = 4, .fallback = -1));

const WireLayout describe_log_dirs_response_layout = WIRE_LAYOUT(DescribeLogDirsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_FIELD(DescribeLogDirsResponse, error_code, .since = 3),
    WIRE_LIST(DescribeLogDirsResponse, directories, directory_count, log_dir_layout));

const WireLayout list_partition_reassignments_request_layout = WIRE_LAYOUT(
    ListPartitionReassignmentsRequest,
    WIRE_FIELD(ListPartitionReassignmentsRequest, timeout_ms),
    WIRE_LIST(ListPartitionReassignmentsRequest, topics, topic_count, topic_partitions_layout,
              .nullable = true));

static const WireLayout reassignment_layout = WIRE_LAYOUT(Reassignment,
    WIRE_FIELD(Reassignment, index),
    WIRE_LIST(Reassignment, replicas, replica_count, wire_int32_layout),
    WIRE_LIST(Reassignment, adding_replicas, adding_replica_count, wire_int32_layout),
    WIRE_LIST(Reassignment, removing_replicas, removing_replica_count, wire_int32_layout));

static const WireLayout reassigned_topic_layout = WIRE_LAYOUT(ReassignedTopic,
    WIRE_FIELD(ReassignedTopic, name),
    WIRE_LIST(ReassignedTopic, partitions, partition_count, reassignment_layout));

const WireLayout list_partition_reassignments_response_layout = WIRE_LAYOUT(
    ListPartitionReassignmentsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_FIELD(ListPartitionReassignmentsResponse, error_code),
    WIRE_FIELD(ListPartitionReassignmentsResponse, error_message, .nullable = true),
    WIRE_LIST(ListPartitionReassignmentsResponse, topics, topic_count, reassigned_topic_layout));

const WireLayout yield_request_layout = WIRE_LAYOUT(YieldRequest,
    WIRE_FIELD(YieldRequest, process_id));

const WireLayout yield_response_layout = WIRE_LAYOUT(YieldResponse,
    WIRE_FIELD(YieldResponse, will_yield),
    WIRE_FIELD(YieldResponse, process_id));

const WireLayout describe_retention_request_layout = WIRE_LAYOUT(DescribeRetentionRequest,
    WIRE_FIELD(DescribeRetentionRequest, topic));

static const WireLayout retention_partition_layout = WIRE_LAYOUT(RetentionPartition,
    WIRE_FIELD(RetentionPartition, index),
    WIRE_FIELD(RetentionPartition, error_code),
    WIRE_FIELD(RetentionPartition, start_offset),
    WIRE_FIELD(RetentionPartition, end_offset),
    WIRE_FIELD(RetentionPartition, size_bytes),
    WIRE_FIELD(RetentionPartition, segment_count),
    WIRE_FIELD(RetentionPartition, oldest_arrival_ms),
    WIRE_FIELD(RetentionPartition, limit),
    WIRE_FIELD(RetentionPartition, holder),
    WIRE_FIELD(RetentionPartition, hold_offset),
    WIRE_FIELD(RetentionPartition, held_bytes),
    WIRE_FIELD(RetentionPartition, problem));

const WireLayout describe_retention_response_layout = WIRE_LAYOUT(DescribeRetentionResponse,
    WIRE_FIELD(DescribeRetentionResponse, error_code),
    WIRE_LIST(DescribeRetentionResponse, partitions, partition_count, retention_partition_layout));

const WireLayout count_connections_request_layout = WIRE_LAYOUT(CountConnectionsRequest,
    WIRE_FIELD(CountConnectionsRequest, client_id));

const WireLayout count_connections_response_layout = WIRE_LAYOUT(CountConnectionsResponse,
    WIRE_FIELD(CountConnectionsResponse, count));
/* clang-format on */
