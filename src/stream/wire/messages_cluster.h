/* The messages that describe a cluster, and Varve's own two. */
#pragma once

#include "stream/wire/messages_common.h"

typedef struct {
    const char *software_name;
    const char *software_version;
} ApiVersionsRequest;

typedef struct {
    int16_t key;
    int16_t min_version;
    int16_t max_version;
} ApiRange;

typedef struct {
    int16_t error_code;
    ApiRange *apis;
    size_t api_count;
} ApiVersionsResponse;

typedef struct {
    Uuid id;
    const char *name; /* NULL to ask by id */
} MetadataQuery;

typedef struct {
    MetadataQuery *topics; /* NULL for all; in version 0, empty for all */
    size_t topic_count;
    bool allow_auto_creation;
} MetadataRequest;

typedef struct {
    int32_t node_id;
    const char *host;
    int32_t port;
} MetadataBroker;

typedef struct {
    int16_t error_code;
    int32_t index;
    int32_t leader_id;
    int32_t leader_epoch;
    int32_t *replicas;
    size_t replica_count;
    int32_t *in_sync_replicas;
    size_t in_sync_replica_count;
} MetadataPartition;

typedef struct {
    int16_t error_code;
    const char *name;
    Uuid id;
    bool is_internal;
    MetadataPartition *partitions;
    size_t partition_count;
} MetadataTopic;

typedef struct {
    MetadataBroker *brokers;
    size_t broker_count;
    const char *cluster_id;
    int32_t controller_id;
    MetadataTopic *topics;
    size_t topic_count;
} MetadataResponse;

enum { ENDPOINT_BROKERS = 1 };

typedef struct {
    int8_t endpoint_type;
} DescribeClusterRequest;

typedef struct {
    int32_t node_id;
    const char *host;
    int32_t port;
} ClusterBroker;

typedef struct {
    int16_t error_code;
    const char *error_message;
    const char *cluster_id;
    int32_t controller_id;
    ClusterBroker *brokers;
    size_t broker_count;
} DescribeClusterResponse;

typedef struct {
    TopicPartitions *topics; /* NULL for all */
    size_t topic_count;
} DescribeLogDirsRequest;

typedef struct {
    int32_t index;
    int64_t size_bytes;
} LogDirPartition;

typedef struct {
    const char *name;
    LogDirPartition *partitions;
    size_t partition_count;
} LogDirTopic;

typedef struct {
    int16_t error_code;
    const char *path;
    LogDirTopic *topics;
    size_t topic_count;
    int64_t total_bytes;
    int64_t usable_bytes;
} LogDir;

typedef struct {
    int16_t error_code;
    LogDir *directories;
    size_t directory_count;
} DescribeLogDirsResponse;

typedef struct {
    int32_t timeout_ms;
    TopicPartitions *topics;
    size_t topic_count;
} ListPartitionReassignmentsRequest;

typedef struct {
    int32_t index;
    int32_t *replicas;
    size_t replica_count;
    int32_t *adding_replicas;
    size_t adding_replica_count;
    int32_t *removing_replicas;
    size_t removing_replica_count;
} Reassignment;

typedef struct {
    const char *name;
    Reassignment *partitions;
    size_t partition_count;
} ReassignedTopic;

typedef struct {
    int16_t error_code;
    const char *error_message;
    ReassignedTopic *topics;
    size_t topic_count;
} ListPartitionReassignmentsResponse;

/* Varve's own: asks the owner of the log to give it up. */
typedef struct {
    int32_t process_id; /* of the one who asks */
} YieldRequest;

typedef struct {
    bool will_yield;    /* false from an owner that stays, such as another server */
    int32_t process_id; /* of the owner */
} YieldResponse;

/* Varve's own: what retention is doing to each partition of a topic. */
typedef struct {
    const char *topic;
} DescribeRetentionRequest;

typedef struct {
    int32_t index;
    int16_t error_code;
    int64_t start_offset;
    int64_t end_offset;
    int64_t size_bytes;
    int32_t segment_count;
    int64_t oldest_arrival_ms; /* -1 if it is empty */
    const char *limit;         /* the setting that is reached first; or empty */
    const char *holder;        /* the one furthest behind, such as "table events"; or empty */
    int64_t hold_offset;       /* the first that the holder needs; or -1 */
    int64_t held_bytes;        /* due for deletion, but held */
    const char *problem;       /* why producers are refused; or empty */
    bool has_estimated_size;   /* on Kafka only, so not on the wire */
} RetentionPartition;

typedef struct {
    int16_t error_code;
    RetentionPartition *partitions;
    size_t partition_count;
} DescribeRetentionResponse;

/* Varve's own: how many connections of one client are open, or have requests under way. */
typedef struct {
    const char *client_id;
} CountConnectionsRequest;

typedef struct {
    int32_t count;
} CountConnectionsResponse;

extern const WireLayout api_versions_request_layout, api_versions_response_layout,
    metadata_request_layout, metadata_response_layout, describe_cluster_request_layout,
    describe_cluster_response_layout, describe_log_dirs_request_layout,
    describe_log_dirs_response_layout, list_partition_reassignments_request_layout,
    list_partition_reassignments_response_layout, yield_request_layout, yield_response_layout,
    describe_retention_request_layout, describe_retention_response_layout,
    count_connections_request_layout, count_connections_response_layout;
