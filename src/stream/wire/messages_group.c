#include "stream/wire/messages_group.h"

/* clang-format off */
const WireLayout find_coordinator_request_layout = WIRE_LAYOUT(FindCoordinatorRequest,
    WIRE_FIELD(FindCoordinatorRequest, key, .before = 4),
    WIRE_FIELD(FindCoordinatorRequest, key_type, .since = 1),
    WIRE_LIST(FindCoordinatorRequest, keys, key_count, wire_string_layout, .since = 4));

static const WireLayout found_coordinator_layout = WIRE_LAYOUT(FoundCoordinator,
    WIRE_FIELD(FoundCoordinator, key),
    WIRE_FIELD(FoundCoordinator, node_id),
    WIRE_FIELD(FoundCoordinator, host),
    WIRE_FIELD(FoundCoordinator, port),
    WIRE_FIELD(FoundCoordinator, error_code),
    WIRE_FIELD(FoundCoordinator, error_message, .nullable = true));

const WireLayout find_coordinator_response_layout = WIRE_LAYOUT(FindCoordinatorResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_FIELD(FindCoordinatorResponse, error_code, .before = 4),
    WIRE_FIELD(FindCoordinatorResponse, error_message, .since = 1, .before = 4, .nullable = true),
    WIRE_FIELD(FindCoordinatorResponse, node_id, .before = 4),
    WIRE_FIELD(FindCoordinatorResponse, host, .before = 4),
    WIRE_FIELD(FindCoordinatorResponse, port, .before = 4),
    WIRE_LIST(FindCoordinatorResponse, coordinators, coordinator_count, found_coordinator_layout,
              .since = 4));

static const WireLayout group_protocol_layout = WIRE_LAYOUT(GroupProtocol,
    WIRE_FIELD(GroupProtocol, name),
    WIRE_FIELD(GroupProtocol, metadata));

const WireLayout join_group_request_layout = WIRE_LAYOUT(JoinGroupRequest,
    WIRE_FIELD(JoinGroupRequest, group_id),
    WIRE_FIELD(JoinGroupRequest, session_timeout_ms),
    WIRE_FIELD(JoinGroupRequest, rebalance_timeout_ms, .since = 1, .fallback = -1),
    WIRE_FIELD(JoinGroupRequest, member_id),
    WIRE_FIELD(JoinGroupRequest, instance_id, .since = 5, .nullable = true),
    WIRE_FIELD(JoinGroupRequest, protocol_type),
    WIRE_LIST(JoinGroupRequest, protocols, protocol_count, group_protocol_layout));

static const WireLayout joined_member_layout = WIRE_LAYOUT(JoinedMember,
    WIRE_FIELD(JoinedMember, member_id),
    WIRE_FIELD(JoinedMember, instance_id, .since = 5, .nullable = true),
    WIRE_FIELD(JoinedMember, metadata));

const WireLayout join_group_response_layout = WIRE_LAYOUT(JoinGroupResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 2),
    WIRE_FIELD(JoinGroupResponse, error_code),
    WIRE_FIELD(JoinGroupResponse, generation),
    WIRE_FIELD(JoinGroupResponse, protocol_type, .since = 7, .nullable = true),
    WIRE_FIELD(JoinGroupResponse, protocol_name, .nullable = true, .nullable_since = 7),
    WIRE_FIELD(JoinGroupResponse, leader_id),
    WIRE_FIELD(JoinGroupResponse, member_id),
    WIRE_LIST(JoinGroupResponse, members, member_count, joined_member_layout));

static const WireLayout member_assignment_layout = WIRE_LAYOUT(MemberAssignment,
    WIRE_FIELD(MemberAssignment, member_id),
    WIRE_FIELD(MemberAssignment, assignment));

const WireLayout sync_group_request_layout = WIRE_LAYOUT(SyncGroupRequest,
    WIRE_FIELD(SyncGroupRequest, group_id),
    WIRE_FIELD(SyncGroupRequest, generation),
    WIRE_FIELD(SyncGroupRequest, member_id),
    WIRE_FIELD(SyncGroupRequest, instance_id, .since = 3, .nullable = true),
    WIRE_FIELD(SyncGroupRequest, protocol_type, .since = 5, .nullable = true),
    WIRE_FIELD(SyncGroupRequest, protocol_name, .since = 5, .nullable = true),
    WIRE_LIST(SyncGroupRequest, assignments, assignment_count, member_assignment_layout));

const WireLayout sync_group_response_layout = WIRE_LAYOUT(SyncGroupResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_FIELD(SyncGroupResponse, error_code),
    WIRE_FIELD(SyncGroupResponse, protocol_type, .since = 5, .nullable = true),
    WIRE_FIELD(SyncGroupResponse, protocol_name, .since = 5, .nullable = true),
    WIRE_FIELD(SyncGroupResponse, assignment));

const WireLayout heartbeat_request_layout = WIRE_LAYOUT(HeartbeatRequest,
    WIRE_FIELD(HeartbeatRequest, group_id),
    WIRE_FIELD(HeartbeatRequest, generation),
    WIRE_FIELD(HeartbeatRequest, member_id),
    WIRE_FIELD(HeartbeatRequest, instance_id, .since = 3, .nullable = true));

const WireLayout heartbeat_response_layout = WIRE_LAYOUT(HeartbeatResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_FIELD(HeartbeatResponse, error_code));

static const WireLayout leaving_member_layout = WIRE_LAYOUT(LeavingMember,
    WIRE_FIELD(LeavingMember, member_id),
    WIRE_FIELD(LeavingMember, instance_id, .nullable = true));

const WireLayout leave_group_request_layout = WIRE_LAYOUT(LeaveGroupRequest,
    WIRE_FIELD(LeaveGroupRequest, group_id),
    WIRE_FIELD(LeaveGroupRequest, member_id, .before = 3),
    WIRE_LIST(LeaveGroupRequest, members, member_count, leaving_member_layout, .since = 3));

static const WireLayout left_member_layout = WIRE_LAYOUT(LeftMember,
    WIRE_FIELD(LeftMember, member_id),
    WIRE_FIELD(LeftMember, instance_id, .nullable = true),
    WIRE_FIELD(LeftMember, error_code));

const WireLayout leave_group_response_layout = WIRE_LAYOUT(LeaveGroupResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_FIELD(LeaveGroupResponse, error_code),
    WIRE_LIST(LeaveGroupResponse, members, member_count, left_member_layout, .since = 3));

static const WireLayout commit_partition_layout = WIRE_LAYOUT(CommitPartition,
    WIRE_FIELD(CommitPartition, index),
    WIRE_FIELD(CommitPartition, offset),
    WIRE_FIELD(CommitPartition, leader_epoch, .since = 6, .fallback = -1),
    WIRE_FIELD(CommitPartition, metadata, .nullable = true));

static const WireLayout commit_topic_layout = WIRE_LAYOUT(CommitTopic,
    WIRE_FIELD(CommitTopic, name),
    WIRE_LIST(CommitTopic, partitions, partition_count, commit_partition_layout));

const WireLayout offset_commit_request_layout = WIRE_LAYOUT(OffsetCommitRequest,
    WIRE_FIELD(OffsetCommitRequest, group_id),
    WIRE_FIELD(OffsetCommitRequest, generation),
    WIRE_FIELD(OffsetCommitRequest, member_id),
    WIRE_FIELD(OffsetCommitRequest, instance_id, .since = 7, .nullable = true),
    WIRE_UNUSED(retention_ms, WIRE_INT64, .before = 5, .fallback = -1),
    WIRE_LIST(OffsetCommitRequest, topics, topic_count, commit_topic_layout));

const WireLayout offset_commit_response_layout = WIRE_LAYOUT(OffsetCommitResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 3),
    WIRE_LIST(OffsetCommitResponse, topics, topic_count, topic_results_layout));

const WireLayout offset_fetch_request_layout = WIRE_LAYOUT(OffsetFetchRequest,
    WIRE_FIELD(OffsetFetchRequest, group_id),
    WIRE_LIST(OffsetFetchRequest, topics, topic_count, topic_partitions_layout, .nullable = true,
              .nullable_since = 2),
    WIRE_UNUSED(require_stable, WIRE_BOOL, .since = 7));

static const WireLayout committed_partition_layout = WIRE_LAYOUT(CommittedPartition,
    WIRE_FIELD(CommittedPartition, index),
    WIRE_FIELD(CommittedPartition, offset),
    WIRE_FIELD(CommittedPartition, leader_epoch, .since = 5, .fallback = -1),
    WIRE_FIELD(CommittedPartition, metadata, .nullable = true),
    WIRE_FIELD(CommittedPartition, error_code));

static const WireLayout committed_topic_layout = WIRE_LAYOUT(CommittedTopic,
    WIRE_FIELD(CommittedTopic, name),
    WIRE_LIST(CommittedTopic, partitions, partition_count, committed_partition_layout));

const WireLayout offset_fetch_response_layout = WIRE_LAYOUT(OffsetFetchResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 3),
    WIRE_LIST(OffsetFetchResponse, topics, topic_count, committed_topic_layout),
    WIRE_FIELD(OffsetFetchResponse, error_code, .since = 2));

const WireLayout offset_delete_request_layout = WIRE_LAYOUT(OffsetDeleteRequest,
    WIRE_FIELD(OffsetDeleteRequest, group_id),
    WIRE_LIST(OffsetDeleteRequest, topics, topic_count, topic_partitions_layout));

const WireLayout offset_delete_response_layout = WIRE_LAYOUT(OffsetDeleteResponse,
    WIRE_FIELD(OffsetDeleteResponse, error_code),
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(OffsetDeleteResponse, topics, topic_count, topic_results_layout));

const WireLayout describe_groups_request_layout = WIRE_LAYOUT(DescribeGroupsRequest,
    WIRE_LIST(DescribeGroupsRequest, group_ids, group_id_count, wire_string_layout),
    WIRE_UNUSED(include_operations, WIRE_BOOL, .since = 3));

static const WireLayout described_member_layout = WIRE_LAYOUT(DescribedMember,
    WIRE_FIELD(DescribedMember, member_id),
    WIRE_FIELD(DescribedMember, instance_id, .since = 4, .nullable = true),
    WIRE_FIELD(DescribedMember, client_id),
    WIRE_FIELD(DescribedMember, client_host),
    WIRE_FIELD(DescribedMember, metadata),
    WIRE_FIELD(DescribedMember, assignment));

static const WireLayout described_group_layout = WIRE_LAYOUT(DescribedGroup,
    WIRE_FIELD(DescribedGroup, error_code),
    WIRE_FIELD(DescribedGroup, group_id),
    WIRE_FIELD(DescribedGroup, state),
    WIRE_FIELD(DescribedGroup, protocol_type),
    WIRE_FIELD(DescribedGroup, protocol_name),
    WIRE_LIST(DescribedGroup, members, member_count, described_member_layout),
    WIRE_UNUSED(authorized_operations, WIRE_INT32, .since = 3, .fallback = INT32_MIN));

const WireLayout describe_groups_response_layout = WIRE_LAYOUT(DescribeGroupsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_LIST(DescribeGroupsResponse, groups, group_count, described_group_layout));

const WireLayout list_groups_request_layout = WIRE_LAYOUT(ListGroupsRequest,
    WIRE_LIST(ListGroupsRequest, states, state_count, wire_string_layout, .since = 4),
    WIRE_LIST(ListGroupsRequest, types, type_count, wire_string_layout, .since = 5));

static const WireLayout listed_group_layout = WIRE_LAYOUT(ListedGroup,
    WIRE_FIELD(ListedGroup, group_id),
    WIRE_FIELD(ListedGroup, protocol_type),
    WIRE_FIELD(ListedGroup, state, .since = 4),
    WIRE_FIELD(ListedGroup, type, .since = 5));

const WireLayout list_groups_response_layout = WIRE_LAYOUT(ListGroupsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32, .since = 1),
    WIRE_FIELD(ListGroupsResponse, error_code),
    WIRE_LIST(ListGroupsResponse, groups, group_count, listed_group_layout));

const WireLayout delete_groups_request_layout = WIRE_LAYOUT(DeleteGroupsRequest,
    WIRE_LIST(DeleteGroupsRequest, group_ids, group_id_count, wire_string_layout));

static const WireLayout deleted_group_layout = WIRE_LAYOUT(DeletedGroup,
    WIRE_FIELD(DeletedGroup, group_id),
    WIRE_FIELD(DeletedGroup, error_code));

const WireLayout delete_groups_response_layout = WIRE_LAYOUT(DeleteGroupsResponse,
    WIRE_UNUSED(throttle_ms, WIRE_INT32),
    WIRE_LIST(DeleteGroupsResponse, groups, group_count, deleted_group_layout));

const WireLayout consumer_subscription_layout = WIRE_LAYOUT(ConsumerSubscription,
    WIRE_FIELD(ConsumerSubscription, version),
    WIRE_LIST(ConsumerSubscription, topics, topic_count, wire_string_layout));

const WireLayout consumer_assignment_layout = WIRE_LAYOUT(ConsumerAssignment,
    WIRE_FIELD(ConsumerAssignment, version),
    WIRE_LIST(ConsumerAssignment, topics, topic_count, topic_partitions_layout));
/* clang-format on */
