/* A handler for each API. An `answer_` one fills in the response and returns, on the thread that
 * dispatch.c names. A `start_` one begins on the loop and finishes the request in its own time. */
#pragma once

#include "stream/broker/request.h"

/* produce.c and fetch.c */
RequestStep start_produce, answer_init_producer_id, start_fetch;
/* partitions.c */
RequestStep answer_list_offsets, answer_offset_for_leader_epoch, answer_delete_records,
    answer_describe_log_dirs, answer_describe_retention, answer_list_segments;
/* cluster.c */
RequestStep start_metadata, answer_describe_cluster, answer_find_coordinator,
    answer_list_partition_reassignments, answer_yield;
/* connection.c */
RequestStep answer_count_connections;
/* login.c */
RequestStep start_sasl_handshake, start_sasl_authenticate;
/* topics.c */
RequestStep answer_create_topics, answer_delete_topics, answer_create_partitions;
/* configs.c */
RequestStep answer_describe_configs, answer_alter_configs, answer_incremental_alter_configs;
/* group_members.c */
RequestStep start_join_group, start_sync_group, answer_heartbeat, answer_leave_group;
/* group_offsets.c */
RequestStep start_offset_commit, answer_offset_fetch, start_offset_delete;
/* group_admin.c */
RequestStep answer_describe_groups, answer_list_groups, start_delete_groups;
