#include "stream/client/kafka_link.h"

#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/kafka_sasl.h"
#include "stream/client/request.h"

enum {
    TLS_ALERT = 0x15,              /* the first byte of one */
    TOPIC_IDS_SINCE = 10,          /* the version of Metadata */
    GREETING_MAX_BYTES = 64 << 10, /* anything longer is the start of another protocol's answer */
};

static Status blame(const KafkaLink *link, Error *error) {
    return error_prefix(error, "Kafka at %s:%d", link->address.host, link->address.port);
}

void kafka_link_close(KafkaLink *link) {
    if (link != NULL) {
        kafka_socket_close(&link->socket);
        free(link);
    }
}

Status kafka_link_send(KafkaLink *link, ApiKey key, const void *request, RequestHeader *sent,
                       Error *error) {
    ASSERT((int)key < LINK_API_COUNT);
    *sent =
        (RequestHeader){(int16_t)key, link->versions[key],
                        (int32_t)(link->request_count++ & INT32_MAX), link->settings->client_id};
    if (sent->version < 0) {
        error_set(error, STATUS_UNSUPPORTED, "it serves no version of %s that Varve knows",
                  api_find((int)key)->name);
        return blame(link, error);
    }
    Buffer frame = {0};
    api_encode_request(&frame, sent, request);
    Status status = kafka_socket_transfer(&link->socket, SOCKET_SEND, frame.data, frame.size,
                                          link->settings->silence_timeout_us, error);
    buffer_free(&frame);
    return status == STATUS_OK ? STATUS_OK : blame(link, error);
}

Status kafka_link_receive(KafkaLink *link, const RequestHeader *sent, Buffer *frame, Arena *arena,
                          void *response, Error *error) {
    bool is_greeting = sent->api_key == API_API_VERSIONS;
    int64_t patience_us =
        is_greeting ? link->settings->connect_timeout_us : link->settings->silence_timeout_us;
    int64_t began_us = clock_steady_us();
    int64_t work_us = request_is_for_controller(sent->api_key) ? REQUEST_TIMEOUT_MS * US_PER_MS : 0;
    uint8_t prefix[FRAME_PREFIX_BYTES];
    if (kafka_socket_transfer(&link->socket, SOCKET_RECEIVE, prefix, sizeof prefix,
                              patience_us + work_us, error) != STATUS_OK) {
        if (sent->correlation_id == 1 && link->settings->mechanism == MECHANISM_NONE &&
            clock_steady_us() - began_us < patience_us) {
            error_set(error, error->status,
                      "it closed the connection at the first request, as one does that wants SASL");
        }
        return blame(link, error);
    }
    size_t size = frame_size(prefix);
    if (is_greeting && size > GREETING_MAX_BYTES) {
        error_set(error, STATUS_UNAVAILABLE, "it answers in %s",
                  prefix[0] == TLS_ALERT ? "TLS" : "another protocol");
        return blame(link, error);
    }
    if (size > link->settings->response_max_bytes) {
        error_set(error, STATUS_LIMIT, "a response of %zu bytes is past receive.message.max.bytes",
                  size);
        return blame(link, error);
    }
    uint8_t *bytes = frame != NULL ? buffer_reserve(frame, size) : arena_zeroed(arena, size, 1);
    if (kafka_socket_transfer(&link->socket, SOCKET_RECEIVE, bytes, size, patience_us, error) !=
            STATUS_OK ||
        api_decode_response(slice_of(bytes, size), sent, arena, response, error) != STATUS_OK) {
        return blame(link, error);
    }
    return STATUS_OK;
}

Status kafka_link_call(KafkaLink *link, StreamCall call, Arena *arena, Error *error) {
    RequestHeader sent;
    if (kafka_link_send(link, call.key, call.request, &sent, error) != STATUS_OK) {
        return error->status;
    }
    return kafka_link_receive(link, &sent, NULL, arena, call.response, error);
}

/* It is asked in version 0, which every broker serves. */
static Status agree_on_versions(KafkaLink *link, Arena *scratch, Error *error) {
    ApiVersionsResponse served = {0};
    if (kafka_link_call(link,
                        (StreamCall){API_API_VERSIONS, ANY_NODE, &(ApiVersionsRequest){0}, &served},
                        scratch, error) != STATUS_OK) {
        return error->status;
    }
    memset(link->versions, -1, sizeof link->versions);
    for (size_t i = 0; i < served.api_count; i++) {
        const ApiRange *range = &served.apis[i];
        const Api *api = range->key < LINK_API_COUNT ? api_find(range->key) : NULL;
        if (api != NULL && range->min_version <= api->max_version &&
            range->max_version >= api->min_version) {
            link->versions[range->key] = (int16_t)MIN_OF(range->max_version, api->max_version);
        }
    }
    if (link->versions[API_METADATA] >= TOPIC_IDS_SINCE) {
        return STATUS_OK;
    }
    error_set(error, STATUS_UNSUPPORTED,
              "it gives no topic ids, by which Varve tells a topic from a re-created one");
    error_hint(error, "name a broker of Kafka 2.8 or later, and not a controller");
    return blame(link, error);
}

Status kafka_link_open(const KafkaSettings *settings, const BrokerAddress *address,
                       KafkaLink **link, Error *error) {
    KafkaLink *opened = memory_zeroed(1, sizeof *opened);
    *opened = (KafkaLink){.settings = settings, .address = *address};
    Arena scratch = {0};
    Status status = kafka_socket_open(settings, address, &opened->socket, error) == STATUS_OK
                        ? agree_on_versions(opened, &scratch, error)
                        : blame(opened, error);
    if (status == STATUS_OK && settings->mechanism != MECHANISM_NONE) {
        status = kafka_sasl_sign_in(opened, &scratch, error);
    }
    arena_free(&scratch);
    if (status != STATUS_OK) {
        kafka_link_close(opened);
        opened = NULL;
    }
    *link = opened;
    return status;
}
