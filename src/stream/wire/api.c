#include "stream/wire/api.h"

#include <endian.h>

#include "stream/wire/segment_facts.h"

enum { NEVER = INT16_MAX };

static const Api apis[] = {
    {"Produce", API_PRODUCE, 3, 9, 9, &produce_request_layout, &produce_response_layout},
    {"Fetch", API_FETCH, 4, 12, 12, &fetch_request_layout, &fetch_response_layout},
    {"ListOffsets", API_LIST_OFFSETS, 1, 7, 6, &list_offsets_request_layout,
     &list_offsets_response_layout},
    {"Metadata", API_METADATA, 0, 12, 9, &metadata_request_layout, &metadata_response_layout},
    {"OffsetCommit", API_OFFSET_COMMIT, 2, 8, 8, &offset_commit_request_layout,
     &offset_commit_response_layout},
    {"OffsetFetch", API_OFFSET_FETCH, 1, 7, 6, &offset_fetch_request_layout,
     &offset_fetch_response_layout},
    {"FindCoordinator", API_FIND_COORDINATOR, 0, 4, 3, &find_coordinator_request_layout,
     &find_coordinator_response_layout},
    {"JoinGroup", API_JOIN_GROUP, 0, 7, 6, &join_group_request_layout, &join_group_response_layout},
    {"Heartbeat", API_HEARTBEAT, 0, 4, 4, &heartbeat_request_layout, &heartbeat_response_layout},
    {"LeaveGroup", API_LEAVE_GROUP, 0, 4, 4, &leave_group_request_layout,
     &leave_group_response_layout},
    {"SyncGroup", API_SYNC_GROUP, 0, 5, 4, &sync_group_request_layout, &sync_group_response_layout},
    {"DescribeGroups", API_DESCRIBE_GROUPS, 0, 5, 5, &describe_groups_request_layout,
     &describe_groups_response_layout},
    {"ListGroups", API_LIST_GROUPS, 0, 5, 3, &list_groups_request_layout,
     &list_groups_response_layout},
    {"SaslHandshake", API_SASL_HANDSHAKE, 0, 1, NEVER, &sasl_handshake_request_layout,
     &sasl_handshake_response_layout},
    {"ApiVersions", API_API_VERSIONS, 0, 4, 3, &api_versions_request_layout,
     &api_versions_response_layout},
    {"CreateTopics", API_CREATE_TOPICS, 2, 7, 5, &create_topics_request_layout,
     &create_topics_response_layout},
    {"DeleteTopics", API_DELETE_TOPICS, 1, 5, 4, &delete_topics_request_layout,
     &delete_topics_response_layout},
    {"DeleteRecords", API_DELETE_RECORDS, 0, 2, 2, &delete_records_request_layout,
     &delete_records_response_layout},
    {"InitProducerId", API_INIT_PRODUCER_ID, 0, 4, 2, &init_producer_id_request_layout,
     &init_producer_id_response_layout},
    {"OffsetForLeaderEpoch", API_OFFSET_FOR_LEADER_EPOCH, 2, 4, 4,
     &offset_for_leader_epoch_request_layout, &offset_for_leader_epoch_response_layout},
    {"DescribeConfigs", API_DESCRIBE_CONFIGS, 1, 4, 4, &describe_configs_request_layout,
     &describe_configs_response_layout},
    {"AlterConfigs", API_ALTER_CONFIGS, 0, 2, 2, &alter_configs_request_layout,
     &alter_configs_response_layout},
    {"DescribeLogDirs", API_DESCRIBE_LOG_DIRS, 1, 4, 2, &describe_log_dirs_request_layout,
     &describe_log_dirs_response_layout},
    {"SaslAuthenticate", API_SASL_AUTHENTICATE, 0, 2, 2, &sasl_authenticate_request_layout,
     &sasl_authenticate_response_layout},
    {"CreatePartitions", API_CREATE_PARTITIONS, 0, 3, 2, &create_partitions_request_layout,
     &create_partitions_response_layout},
    {"DeleteGroups", API_DELETE_GROUPS, 0, 2, 2, &delete_groups_request_layout,
     &delete_groups_response_layout},
    {"IncrementalAlterConfigs", API_INCREMENTAL_ALTER_CONFIGS, 0, 1, 1,
     &incremental_alter_configs_request_layout, &alter_configs_response_layout},
    {"ListPartitionReassignments", API_LIST_PARTITION_REASSIGNMENTS, 0, 0, 0,
     &list_partition_reassignments_request_layout, &list_partition_reassignments_response_layout},
    {"OffsetDelete", API_OFFSET_DELETE, 0, 0, NEVER, &offset_delete_request_layout,
     &offset_delete_response_layout},
    {"DescribeCluster", API_DESCRIBE_CLUSTER, 0, 1, 0, &describe_cluster_request_layout,
     &describe_cluster_response_layout},
    {"Yield", API_YIELD, 0, 0, 0, &yield_request_layout, &yield_response_layout},
    {"DescribeRetention", API_DESCRIBE_RETENTION, 0, 0, 0, &describe_retention_request_layout,
     &describe_retention_response_layout},
    {"CountConnections", API_COUNT_CONNECTIONS, 0, 0, 0, &count_connections_request_layout,
     &count_connections_response_layout},
    {"ListSegments", API_LIST_SEGMENTS, 0, 0, 0, &list_segments_request_layout,
     &segment_listing_layout},
};

typedef struct {
    int32_t correlation_id;
} ResponseHeader;

/* clang-format off */
static const WireLayout request_header_layout = WIRE_LAYOUT(RequestHeader,
    WIRE_FIELD(RequestHeader, api_key),
    WIRE_FIELD(RequestHeader, version),
    WIRE_FIELD(RequestHeader, correlation_id),
    WIRE_FIELD(RequestHeader, client_id, .nullable = true));

static const WireLayout response_header_layout = WIRE_LAYOUT(ResponseHeader,
    WIRE_FIELD(ResponseHeader, correlation_id));
/* clang-format on */

const Api *api_find(int key) {
    for (size_t i = 0; i < COUNT_OF(apis); i++) {
        if ((int)apis[i].key == key) {
            return &apis[i];
        }
    }
    return NULL;
}

static bool is_described(const Api *api, int16_t version) {
    return api != NULL && version >= api->min_version && version <= api->max_version;
}

static WireVersion message_version(const Api *api, int16_t version) {
    ASSERT(is_described(api, version));
    return (WireVersion){version, version >= api->flexible_since};
}

/* A client must be able to read the answer to ApiVersions before it knows what the broker speaks.
 */
static WireVersion response_header_version(const Api *api, WireVersion version) {
    return (WireVersion){.is_flexible = version.is_flexible && api->key != API_API_VERSIONS};
}

uint32_t frame_size(const uint8_t prefix[FRAME_PREFIX_BYTES]) {
    uint32_t size;
    memcpy(&size, prefix, sizeof size);
    return be32toh(size);
}

static size_t frame_begin(Buffer *out) {
    buffer_append(out, (uint8_t[FRAME_PREFIX_BYTES]){0}, FRAME_PREFIX_BYTES);
    return out->size;
}

static void frame_end(Buffer *out, size_t start, size_t spliced_bytes) {
    uint32_t size = htobe32((uint32_t)(out->size - start + spliced_bytes));
    memcpy(out->data + start - FRAME_PREFIX_BYTES, &size, sizeof size);
}

void api_encode_request(Buffer *out, const RequestHeader *header, const void *request) {
    const Api *api = api_find(header->api_key);
    WireVersion version = message_version(api, header->version);
    size_t start = frame_begin(out);
    /* The client id keeps its classic length even in a flexible header. */
    wire_write(out, &request_header_layout, (WireVersion){0}, header);
    if (version.is_flexible) {
        buffer_append_byte(out, 0);
    }
    frame_end(out, start, wire_write(out, api->request, version, request));
}

void api_encode_response(Buffer *out, const RequestHeader *header, const void *response) {
    const Api *api = api_find(header->api_key);
    WireVersion version = message_version(api, header->version);
    size_t start = frame_begin(out);
    wire_write(out, &response_header_layout, response_header_version(api, version),
               &(ResponseHeader){header->correlation_id});
    frame_end(out, start, wire_write(out, api->response, version, response));
}

static Status check_reader(const WireReader *reader, const Api *api, int16_t version,
                           const char *kind, Error *error) {
    if (reader->problem == NULL) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_INVALID, "malformed %s v%d %s: %s %s", api->name, version, kind,
                     reader->field, reader->problem);
}

Status api_decode_request(Slice frame, Arena *arena, RequestHeader *header, void **request,
                          Error *error) {
    WireReader reader = {.rest = frame, .arena = arena, .items_left = REQUEST_MAX_ITEMS};
    wire_read(&reader, &request_header_layout, (WireVersion){0}, header);
    if (reader.problem != NULL) {
        return error_set(error, STATUS_INVALID, "malformed request header: %s %s", reader.field,
                         reader.problem);
    }
    const Api *api = api_find(header->api_key);
    if (api == NULL) {
        return error_set(error, STATUS_UNSUPPORTED, "API key %d is not served", header->api_key);
    }
    if (!is_described(api, header->version)) {
        return error_set(error, STATUS_UNSUPPORTED, "%s v%d is not served, only v%d to v%d",
                         api->name, header->version, api->min_version, api->max_version);
    }
    WireVersion version = message_version(api, header->version);
    if (version.is_flexible) {
        wire_skip_tags(&reader);
    }
    *request = arena_zeroed(arena, 1, api->request->size_bytes);
    wire_read(&reader, api->request, version, *request);
    return check_reader(&reader, api, header->version, "request", error);
}

Status api_decode_response(Slice frame, const RequestHeader *header, Arena *arena, void *response,
                           Error *error) {
    const Api *api = api_find(header->api_key);
    WireVersion version = message_version(api, header->version);
    WireReader reader = {.rest = frame, .arena = arena, .items_left = RESPONSE_MAX_ITEMS};
    ResponseHeader answered;
    wire_read(&reader, &response_header_layout, response_header_version(api, version), &answered);
    if (reader.problem == NULL && answered.correlation_id != header->correlation_id) {
        return error_set(error, STATUS_INVALID, "the response to %s request %d is numbered %d",
                         api->name, header->correlation_id, answered.correlation_id);
    }
    wire_read(&reader, api->response, version, response);
    return check_reader(&reader, api, header->version, "response", error);
}
