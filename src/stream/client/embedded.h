/* The driver for the embedded log. */
#pragma once

#include "stream/client/ownership.h"

typedef struct {
    Stream base;
    Ownership *ownership;
} EmbeddedStream;

static inline Ownership *embedded_ownership(Stream *stream) {
    return ((EmbeddedStream *)stream)->ownership;
}

StreamReader *embedded_reader_open(Stream *stream, const TopicState *topic, const int64_t *offsets);
MUST_CHECK Status embedded_reader_next(StreamReader *base, int64_t timeout_us, StreamChunk *chunk,
                                       Error *error);
bool embedded_reader_should_flush(StreamReader *base);
void embedded_reader_close(StreamReader *base);
