/* What a stream driver provides. Administration, producing and groups are built on top of it. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "stream/client/stream.h"
#include "stream/wire/api.h"

enum { ANY_NODE = -1 };

typedef struct {
    ApiKey key;
    int32_t node_id; /* from Metadata or FindCoordinator, or ANY_NODE */
    const void *request;
    void *response;
} StreamCall;

typedef struct {
    /* Whether the broker itself fits a topic's segments to its retention, as Kafka does not. */
    bool derives_segment_sizes;
    /* One request and its response, which is kept in `arena`. The driver picks the version, and
     * tries again for a while if the connection is lost. */
    Status (*call)(Stream *stream, StreamCall call, Arena *arena, Error *error);
    Status (*describe_retention)(Stream *stream, const char *topic, Arena *arena,
                                 DescribeRetentionResponse *retention, Error *error);
    /* Those that are open, or whose requests are still being carried out. */
    Status (*count_connections)(Stream *stream, const char *client_id, int32_t *count,
                                Error *error);
    /* Tells a librdkafka client how to reach the brokers. It may use the client's opaque. */
    void (*configure_client)(Stream *stream, rd_kafka_conf_t *conf);

    StreamReader *(*reader_open)(Stream *stream, const TopicState *topic, const int64_t *offsets);
    Status (*reader_next)(StreamReader *reader, int64_t timeout_us, StreamChunk *chunk,
                          Error *error);
    bool (*reader_should_flush)(StreamReader *reader);
    void (*reader_close)(StreamReader *reader);

    void (*close)(Stream *stream);
} StreamDriver;

/* A driver's own stream and reader begin with these. */
struct Stream {
    const StreamDriver *driver;
};

struct StreamReader {
    Stream *stream;
};

MUST_CHECK Status embedded_stream_open(const StreamOptions *options, Stream **stream, Error *error);
