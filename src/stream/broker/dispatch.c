#include "stream/broker/dispatch.h"

#include "stream/broker/handlers.h"
#include "stream/broker/login.h"

typedef enum {
    BY_ITSELF,
    ON_LOOP,
    ON_READER, /* may wait for a disk */
    ON_ADMIN,  /* may wait for a disk, and runs after the changes that came before it */
} Placement;

typedef struct {
    ApiKey key;
    Placement placement;
    RequestStep *handle;
} Handler;

/* An administrative answer can be far larger than its request: a message or a list of settings for
 * each name. That is counted beforehand, since many such requests may be queued. */
enum { ADMIN_GROWTH = 128, ADMIN_MAX_BYTES = 64 << 20 };

static RequestStep answer_api_versions;

static const Handler handlers[] = {
    {API_PRODUCE, BY_ITSELF, start_produce},
    {API_FETCH, BY_ITSELF, start_fetch},
    {API_LIST_OFFSETS, ON_READER, answer_list_offsets},
    {API_METADATA, BY_ITSELF, start_metadata},
    {API_OFFSET_COMMIT, BY_ITSELF, start_offset_commit},
    {API_OFFSET_FETCH, ON_LOOP, answer_offset_fetch},
    {API_FIND_COORDINATOR, ON_LOOP, answer_find_coordinator},
    {API_JOIN_GROUP, BY_ITSELF, start_join_group},
    {API_HEARTBEAT, ON_LOOP, answer_heartbeat},
    {API_LEAVE_GROUP, ON_LOOP, answer_leave_group},
    {API_SYNC_GROUP, BY_ITSELF, start_sync_group},
    {API_DESCRIBE_GROUPS, ON_LOOP, answer_describe_groups},
    {API_LIST_GROUPS, ON_LOOP, answer_list_groups},
    {API_SASL_HANDSHAKE, BY_ITSELF, start_sasl_handshake},
    {API_API_VERSIONS, ON_LOOP, answer_api_versions},
    {API_CREATE_TOPICS, ON_ADMIN, answer_create_topics},
    {API_DELETE_TOPICS, ON_ADMIN, answer_delete_topics},
    {API_DELETE_RECORDS, ON_ADMIN, answer_delete_records},
    {API_INIT_PRODUCER_ID, ON_READER, answer_init_producer_id},
    {API_OFFSET_FOR_LEADER_EPOCH, ON_LOOP, answer_offset_for_leader_epoch},
    {API_DESCRIBE_CONFIGS, ON_LOOP, answer_describe_configs},
    {API_ALTER_CONFIGS, ON_ADMIN, answer_alter_configs},
    {API_DESCRIBE_LOG_DIRS, ON_ADMIN, answer_describe_log_dirs},
    {API_SASL_AUTHENTICATE, BY_ITSELF, start_sasl_authenticate},
    {API_CREATE_PARTITIONS, ON_ADMIN, answer_create_partitions},
    {API_DELETE_GROUPS, BY_ITSELF, start_delete_groups},
    {API_INCREMENTAL_ALTER_CONFIGS, ON_ADMIN, answer_incremental_alter_configs},
    {API_LIST_PARTITION_REASSIGNMENTS, ON_LOOP, answer_list_partition_reassignments},
    {API_OFFSET_DELETE, BY_ITSELF, start_offset_delete},
    {API_DESCRIBE_CLUSTER, ON_LOOP, answer_describe_cluster},
    {API_YIELD, ON_LOOP, answer_yield},
    {API_DESCRIBE_RETENTION, ON_ADMIN, answer_describe_retention},
    {API_COUNT_CONNECTIONS, ON_LOOP, answer_count_connections},
    {API_LIST_SEGMENTS, ON_ADMIN, answer_list_segments},
};

static bool is_offered(int key, const Peer *peer) {
    return key < API_YIELD || peer->is_local;
}

static void answer_api_versions(Request *request) {
    ApiVersionsResponse *response = request->response;
    response->apis = request_array(request, COUNT_OF(handlers), sizeof *response->apis);
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        const Api *api = api_find((int)handlers[i].key);
        ApiRange range = {(int16_t)api->key, api->min_version, api->max_version};
        /* librdkafka before 2.11.1 compresses only if Produce v0 is on offer, though it never sends
         * it. */
        if (api->key == API_PRODUCE) {
            range.min_version = 0;
        }
        if (is_offered(range.key, request->peer)) {
            response->apis[response->api_count++] = range;
        }
    }
}

/* In version 0, which every client can read, so that it asks again in one that is served. */
static void answer_newer_api_versions(Request *request) {
    const Api *api = api_find(API_API_VERSIONS);
    ApiRange range = {API_API_VERSIONS, api->min_version, api->max_version};
    ApiVersionsResponse *response = request_array(request, 1, sizeof *response);
    *response = (ApiVersionsResponse){KAFKA_UNSUPPORTED_VERSION, &range, 1};
    request->header.version = 0;
    request->response = response;
    request_answer(request);
}

void dispatch_decode(Request *request) {
    Login *login = request->peer->login;
    if (login_expects_token(login)) {
        request->header.api_key = API_SASL_AUTHENTICATE;
        request->is_bare_token = true;
        return;
    }
    /* By the key alone, so that the other messages are not even decoded for a stranger. */
    const char *objection = login_objection(login, request->frame[0] << 8 | request->frame[1]);
    if (objection != NULL) {
        request_refuse(request, objection);
        return;
    }
    Error error;
    Status status =
        api_decode_request(slice_of(request->frame, request->frame_bytes), &request->arena,
                           &request->header, &request->message, &error);
    if (status == STATUS_UNSUPPORTED && request->header.api_key == API_API_VERSIONS) {
        answer_newer_api_versions(request);
    } else if (status != STATUS_OK) {
        request_refuse(request, error.message);
    } else if (!is_offered(request->header.api_key, request->peer)) {
        request_refuse(request, "Varve's own requests are served on its private socket only");
    } else {
        request->response =
            request_array(request, 1, api_find(request->header.api_key)->response->size_bytes);
        request_charge(request);
    }
}

void dispatch_start(Request *request) {
    const Handler *handler = handlers;
    while ((int)handler->key != request->header.api_key) {
        handler++;
        ASSERT(handler < handlers + COUNT_OF(handlers));
    }
    switch (handler->placement) {
    case BY_ITSELF:
        handler->handle(request);
        break;
    case ON_LOOP:
        handler->handle(request);
        request_answer(request);
        break;
    case ON_READER:
        request_offload(request, log_submit, handler->handle, request_answer);
        break;
    case ON_ADMIN:
        request->expected_bytes = MIN_OF(request->frame_bytes * ADMIN_GROWTH, ADMIN_MAX_BYTES);
        request_charge(request);
        request_offload(request, log_submit_admin, handler->handle, request_answer);
        break;
    }
}
