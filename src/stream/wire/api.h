/* Kafka's requests and responses as frames: a 4-byte size, a header and a message. The messages of
 * an API named X are the structs XRequest and XResponse. */
#pragma once

#include "stream/wire/error_code.h"
#include "stream/wire/messages_cluster.h"
#include "stream/wire/messages_data.h"
#include "stream/wire/messages_group.h"
#include "stream/wire/messages_sasl.h"
#include "stream/wire/messages_topic.h"

typedef enum {
    API_PRODUCE = 0,
    API_FETCH = 1,
    API_LIST_OFFSETS = 2,
    API_METADATA = 3,
    API_OFFSET_COMMIT = 8,
    API_OFFSET_FETCH = 9,
    API_FIND_COORDINATOR = 10,
    API_JOIN_GROUP = 11,
    API_HEARTBEAT = 12,
    API_LEAVE_GROUP = 13,
    API_SYNC_GROUP = 14,
    API_DESCRIBE_GROUPS = 15,
    API_LIST_GROUPS = 16,
    API_SASL_HANDSHAKE = 17,
    API_API_VERSIONS = 18,
    API_CREATE_TOPICS = 19,
    API_DELETE_TOPICS = 20,
    API_DELETE_RECORDS = 21,
    API_INIT_PRODUCER_ID = 22,
    API_OFFSET_FOR_LEADER_EPOCH = 23,
    API_DESCRIBE_CONFIGS = 32,
    API_ALTER_CONFIGS = 33,
    API_DESCRIBE_LOG_DIRS = 35,
    API_SASL_AUTHENTICATE = 36,
    API_CREATE_PARTITIONS = 37,
    API_DELETE_GROUPS = 42,
    API_INCREMENTAL_ALTER_CONFIGS = 44,
    API_LIST_PARTITION_REASSIGNMENTS = 46,
    API_OFFSET_DELETE = 47,
    API_DESCRIBE_CLUSTER = 60,
    /* Varve's own, on the private socket only. */
    API_YIELD = 32000,
    API_DESCRIBE_RETENTION = 32001,
    API_COUNT_CONNECTIONS = 32002,
    API_LIST_SEGMENTS = 32003,
} ApiKey;

typedef struct {
    const char *name;
    ApiKey key;
    int16_t min_version; /* the versions that the layouts describe */
    int16_t max_version;
    int16_t flexible_since;
    const WireLayout *request;
    const WireLayout *response;
} Api;

/* NULL for a key that is not listed above. */
const Api *api_find(int key);

typedef struct {
    int16_t api_key;
    int16_t version;
    int32_t correlation_id;
    const char *client_id; /* may be NULL */
} RequestHeader;

enum {
    FRAME_PREFIX_BYTES = 4,
    REQUEST_MAX_ITEMS = 100000, /* over all of a message's arrays */
    RESPONSE_MAX_ITEMS = 2000000,
};

/* The size that a frame's prefix gives for the rest of it. */
uint32_t frame_size(const uint8_t prefix[FRAME_PREFIX_BYTES]);

/* These append a whole frame. The header's API and version must be one that api_find describes. */
void api_encode_request(Buffer *out, const RequestHeader *header, const void *request);
void api_encode_response(Buffer *out, const RequestHeader *header, const void *response);

/* These take a frame without its prefix, which must outlive the message: bytes and records point
 * into it. A malformed one is STATUS_INVALID. */

/* STATUS_UNSUPPORTED, with the header filled, for an unknown API or version. */
MUST_CHECK Status api_decode_request(Slice frame, Arena *arena, RequestHeader *header,
                                     void **request, Error *error);
/* `header` is that of the request which this should answer. */
MUST_CHECK Status api_decode_response(Slice frame, const RequestHeader *header, Arena *arena,
                                      void *response, Error *error);
