#include "stream/client/embedded.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "stream/broker/broker.h"

static Status call_owner(Stream *stream, StreamCall call, Arena *arena, Error *error) {
    return ownership_call(embedded_ownership(stream), call, arena, error);
}

static Status describe_retention(Stream *stream, const char *topic, Arena *arena,
                                 DescribeRetentionResponse *retention, Error *error) {
    DescribeRetentionRequest request = {topic};
    return call_owner(stream, (StreamCall){API_DESCRIBE_RETENTION, ANY_NODE, &request, retention},
                      arena, error);
}

/* A connection lasts until its last batch has been synced, or its partition has been stopped. The
 * recovery of a stopped one may still find that batch. */
static Status check_settled(Stream *stream, Settling *settling, Error *error) {
    Arena scratch = {0};
    CountConnectionsRequest request = {settling->producer_name};
    CountConnectionsResponse connections = {0};
    DescribeRetentionResponse retention = {0};
    Status status =
        call_owner(stream, (StreamCall){API_COUNT_CONNECTIONS, ANY_NODE, &request, &connections},
                   &scratch, error);
    if (status == STATUS_OK && connections.count > 0) {
        status = error_set(error, STATUS_CONFLICT,
                           "it is still connected, or the broker is still storing what it sent");
    }
    if (status == STATUS_OK) {
        status = stream_describe_retention(stream, settling->topic, &scratch, &retention, error);
    }
    size_t p = (size_t)settling->partition;
    if (status == STATUS_OK && p < retention.partition_count &&
        retention.partitions[p].problem[0] != '\0') {
        status = error_set(error, STATUS_CONFLICT, "%s", retention.partitions[p].problem);
    }
    arena_free(&scratch);
    return status;
}

static int open_client_socket(int domain, int type, int protocol, void *opaque) {
    (void)domain, (void)protocol, (void)opaque;
    return socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
}

/* Whatever address librdkafka wants, it gets the owner. It tries again after a refusal, and a
 * lasting cause shows in the next request that the caller makes. */
static int connect_client_socket(int socket, const struct sockaddr *address, int address_bytes,
                                 const char *name, void *opaque) {
    (void)address, (void)address_bytes, (void)name;
    Error error;
    return ownership_connect(opaque, socket, &error) == STATUS_OK ? 0 : ECONNREFUSED;
}

static void configure_client(Stream *stream, rd_kafka_conf_t *conf) {
    char address[32];
    (void)snprintf(address, sizeof address, "%s:%d", BROKER_LOCAL_HOST, BROKER_LOCAL_PORT);
    const Property settings[] = {
        {"bootstrap.servers", address},         {"security.protocol", "plaintext"},
        {"reconnect.backoff.ms", "5"},          {"reconnect.backoff.max.ms", "100"},
        {"enable.sparse.connections", "false"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        ASSERT(rd_kafka_conf_set(conf, settings[i].name, settings[i].value, NULL, 0) ==
               RD_KAFKA_CONF_OK);
    }
    rd_kafka_conf_set_opaque(conf, embedded_ownership(stream));
    rd_kafka_conf_set_socket_cb(conf, open_client_socket);
    rd_kafka_conf_set_connect_cb(conf, connect_client_socket);
}

static void close_stream(Stream *stream) {
    ownership_close(embedded_ownership(stream));
    free(stream);
}

static const StreamDriver embedded_driver = {
    .traits = {.holds_retention = true,
               .fits_segments = true,
               .lists_segments = true,
               .takes_batches = true},
    .call = call_owner,
    .describe_retention = describe_retention,
    .check_settled = check_settled,
    .configure_client = configure_client,
    .reader_open = embedded_reader_open,
    .reader_next = embedded_reader_next,
    .reader_should_flush = embedded_reader_should_flush,
    .reader_close = embedded_reader_close,
    .close = close_stream,
};

Status embedded_stream_open(const StreamOptions *options, Stream **stream, Error *error) {
    Ownership *ownership;
    if (ownership_open(options, &ownership, error) != STATUS_OK) {
        return error->status;
    }
    EmbeddedStream *embedded = memory_zeroed(1, sizeof *embedded);
    *embedded = (EmbeddedStream){{.driver = &embedded_driver}, ownership};
    *stream = &embedded->base;
    return STATUS_OK;
}
