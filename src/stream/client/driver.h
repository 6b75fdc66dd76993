/* What a stream driver provides. Administration, producing and groups are built on top of it. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "stream/client/admin.h"
#include "stream/wire/api.h"

enum { ANY_NODE = -1 };

typedef struct {
    ApiKey key;
    int32_t node_id; /* from Metadata or FindCoordinator, or ANY_NODE */
    const void *request;
    void *response;
} StreamCall;

typedef struct {
    StreamTraits traits;
    /* One request and its response, which is kept in `arena`. The driver picks the version, and
     * tries again for a while if the connection is lost, unless the node's part may have passed to
     * another: that gives STATUS_UNAVAILABLE. */
    Status (*call)(Stream *stream, StreamCall call, Arena *arena, Error *error);
    Status (*describe_retention)(Stream *stream, const char *topic, Arena *arena,
                                 DescribeRetentionResponse *retention, Error *error);
    Status (*check_settled)(Stream *stream, Settling *settling, Error *error);
    /* May be NULL. Has the last word on a librdkafka client's settings, and may use its opaque. */
    void (*configure_client)(Stream *stream, rd_kafka_conf_t *conf);

    StreamReader *(*reader_open)(Stream *stream, const TopicState *topic, const int64_t *offsets);
    Status (*reader_next)(StreamReader *reader, int64_t timeout_us, StreamChunk *chunk,
                          Error *error);
    bool (*reader_should_flush)(StreamReader *reader);
    void (*reader_note_flush)(StreamReader *reader); /* may be NULL */
    void (*reader_close)(StreamReader *reader);

    void (*close)(Stream *stream);
} StreamDriver;

/* A driver's own stream and reader begin with these. */
struct Stream {
    const StreamDriver *driver;
    Properties client_settings; /* the user's, for every librdkafka client */
    /* How long a leader or a coordinator may take to be replaced. 0 until there has been one. */
    _Atomic int64_t failover_us;
};

struct StreamReader {
    Stream *stream;
    int32_t epoch; /* epochs.h */
};

/* STATUS_CONFLICT. */
Status reader_topic_is_gone(const char *topic, Error *error);

MUST_CHECK Status kafka_stream_open(const StreamOptions *options, Stream **stream, Error *error);
MUST_CHECK Status embedded_stream_open(const StreamOptions *options, Stream **stream, Error *error);
