/* The messages of classic consumer groups. */
#pragma once

#include "stream/wire/messages_common.h"

enum { COORDINATOR_GROUP = 0, COORDINATOR_TRANSACTION = 1 };

typedef struct {
    const char *key; /* before version 4 */
    int8_t key_type;
    const char **keys; /* from version 4 */
    size_t key_count;
} FindCoordinatorRequest;

typedef struct {
    const char *key;
    int32_t node_id;
    const char *host;
    int32_t port;
    int16_t error_code;
    const char *error_message;
} FoundCoordinator;

typedef struct {
    int16_t error_code;
    const char *error_message;
    int32_t node_id;
    const char *host;
    int32_t port;
    FoundCoordinator *coordinators; /* from version 4, in place of the others */
    size_t coordinator_count;
} FindCoordinatorResponse;

typedef struct {
    const char *name;
    Slice metadata;
} GroupProtocol;

typedef struct {
    const char *group_id;
    int32_t session_timeout_ms;
    int32_t rebalance_timeout_ms;
    const char *member_id;
    const char *instance_id;
    const char *protocol_type;
    GroupProtocol *protocols;
    size_t protocol_count;
} JoinGroupRequest;

typedef struct {
    const char *member_id;
    const char *instance_id;
    Slice metadata;
} JoinedMember;

typedef struct {
    int16_t error_code;
    int32_t generation;
    const char *protocol_type;
    const char *protocol_name;
    const char *leader_id;
    const char *member_id;
    JoinedMember *members; /* for the leader only */
    size_t member_count;
} JoinGroupResponse;

typedef struct {
    const char *member_id;
    Slice assignment;
} MemberAssignment;

typedef struct {
    const char *group_id;
    int32_t generation;
    const char *member_id;
    const char *instance_id;
    const char *protocol_type;
    const char *protocol_name;
    MemberAssignment *assignments;
    size_t assignment_count;
} SyncGroupRequest;

typedef struct {
    int16_t error_code;
    const char *protocol_type;
    const char *protocol_name;
    Slice assignment;
} SyncGroupResponse;

typedef struct {
    const char *group_id;
    int32_t generation;
    const char *member_id;
    const char *instance_id;
} HeartbeatRequest;

typedef struct {
    int16_t error_code;
} HeartbeatResponse;

typedef struct {
    const char *member_id;
    const char *instance_id;
} LeavingMember;

typedef struct {
    const char *group_id;
    const char *member_id; /* before version 3 */
    LeavingMember *members;
    size_t member_count;
} LeaveGroupRequest;

typedef struct {
    const char *member_id;
    const char *instance_id;
    int16_t error_code;
} LeftMember;

typedef struct {
    int16_t error_code;
    LeftMember *members;
    size_t member_count;
} LeaveGroupResponse;

typedef struct {
    int32_t index;
    int64_t offset;
    int32_t leader_epoch;
    const char *metadata;
} CommitPartition;

typedef struct {
    const char *name;
    CommitPartition *partitions;
    size_t partition_count;
} CommitTopic;

typedef struct {
    const char *group_id;
    int32_t generation; /* -1 from outside the group */
    const char *member_id;
    const char *instance_id;
    CommitTopic *topics;
    size_t topic_count;
} OffsetCommitRequest;

typedef struct {
    TopicResults *topics;
    size_t topic_count;
} OffsetCommitResponse;

typedef struct {
    const char *group_id;
    TopicPartitions *topics; /* NULL for all */
    size_t topic_count;
} OffsetFetchRequest;

typedef struct {
    int32_t index;
    int64_t offset; /* -1 for none */
    int32_t leader_epoch;
    const char *metadata;
    int16_t error_code;
} CommittedPartition;

typedef struct {
    const char *name;
    CommittedPartition *partitions;
    size_t partition_count;
} CommittedTopic;

typedef struct {
    CommittedTopic *topics;
    size_t topic_count;
    int16_t error_code;
} OffsetFetchResponse;

typedef struct {
    const char *group_id;
    TopicPartitions *topics;
    size_t topic_count;
} OffsetDeleteRequest;

typedef struct {
    int16_t error_code;
    TopicResults *topics;
    size_t topic_count;
} OffsetDeleteResponse;

typedef struct {
    const char **group_ids;
    size_t group_id_count;
} DescribeGroupsRequest;

typedef struct {
    const char *member_id;
    const char *instance_id;
    const char *client_id;
    const char *client_host;
    Slice metadata;
    Slice assignment;
} DescribedMember;

typedef struct {
    int16_t error_code;
    const char *group_id;
    const char *state; /* "Dead" if there is no such group */
    const char *protocol_type;
    const char *protocol_name;
    DescribedMember *members;
    size_t member_count;
} DescribedGroup;

typedef struct {
    DescribedGroup *groups;
    size_t group_count;
} DescribeGroupsResponse;

typedef struct {
    const char **states; /* empty for all */
    size_t state_count;
    const char **types; /* empty for all */
    size_t type_count;
} ListGroupsRequest;

typedef struct {
    const char *group_id;
    const char *protocol_type;
    const char *state;
    const char *type;
} ListedGroup;

typedef struct {
    int16_t error_code;
    ListedGroup *groups;
    size_t group_count;
} ListGroupsResponse;

typedef struct {
    const char **group_ids;
    size_t group_id_count;
} DeleteGroupsRequest;

typedef struct {
    const char *group_id;
    int16_t error_code;
} DeletedGroup;

typedef struct {
    DeletedGroup *groups;
    size_t group_count;
} DeleteGroupsResponse;

/* How the metadata and the assignment of a "consumer" member begin, in every version. Read them
 * with wire_read at version 0. */
typedef struct {
    int16_t version;
    const char **topics;
    size_t topic_count;
} ConsumerSubscription;

typedef struct {
    int16_t version;
    TopicPartitions *topics;
    size_t topic_count;
} ConsumerAssignment;

extern const WireLayout find_coordinator_request_layout, find_coordinator_response_layout,
    join_group_request_layout, join_group_response_layout, sync_group_request_layout,
    sync_group_response_layout, heartbeat_request_layout, heartbeat_response_layout,
    leave_group_request_layout, leave_group_response_layout, offset_commit_request_layout,
    offset_commit_response_layout, offset_fetch_request_layout, offset_fetch_response_layout,
    offset_delete_request_layout, offset_delete_response_layout, describe_groups_request_layout,
    describe_groups_response_layout, list_groups_request_layout, list_groups_response_layout,
    delete_groups_request_layout, delete_groups_response_layout, consumer_subscription_layout,
    consumer_assignment_layout;
