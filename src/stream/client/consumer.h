/* Reading a topic as a command does: from a position, alone or as a member of a group, up to the
 * present end or for ever. */
#pragma once

#include "stream/client/stream.h"

typedef enum { POSITION_OFFSET, POSITION_TIME } PositionKind;

/* A place in every partition of a topic. Zeroed, it is the earliest. */
typedef struct {
    PositionKind kind;
    int64_t value; /* an offset, brought within each partition's range; or milliseconds */
} StreamPosition;

/* An offset for each partition of `topic`. */
MUST_CHECK Status stream_resolve_position(Stream *stream, const TopicState *topic,
                                          StreamPosition position, int64_t *offsets, Error *error);

typedef struct {
    const char *topic;
    StreamPosition from; /* in a group, only for partitions that it has no offset for */
    const char *group;   /* or NULL */
    bool follows;        /* past the present end, and into partitions that are added */
    /* Makes the records given out so far safe. It is called before each commit and each wait. */
    Status (*settle)(void *context, Error *error);
    void *context;
} ConsumerOptions;

typedef struct StreamConsumer StreamConsumer;

/* The strings in `options` must outlive the consumer. */
MUST_CHECK Status stream_consumer_open(Stream *stream, const ConsumerOptions *options,
                                       StreamConsumer **consumer, Error *error);
/* At most `max_records`, in a chunk that is valid until the next call. It has none if nothing came
 * for a moment. STATUS_END at the end, unless the consumer follows. */
MUST_CHECK Status stream_consumer_next(StreamConsumer *consumer, size_t max_records,
                                       StreamChunk *chunk, Error *error);
/* Settles, and commits all that was given out if there is a group. */
MUST_CHECK Status stream_consumer_commit(StreamConsumer *consumer, Error *error);
/* Commits nothing. */
void stream_consumer_close(StreamConsumer *consumer);
