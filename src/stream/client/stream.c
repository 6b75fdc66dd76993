#include "stream/client/stream.h"

#include "stream/client/driver.h"

Status stream_open(const StreamOptions *options, Stream **stream, Error *error) {
    return options->kafka.count > 0 ? kafka_stream_open(options, stream, error)
                                    : embedded_stream_open(options, stream, error);
}

const StreamTraits *stream_traits(const Stream *stream) {
    return &stream->driver->traits;
}

void stream_close(Stream *stream) {
    if (stream != NULL) {
        stream->driver->close(stream);
    }
}

Status stream_reader_open(Stream *stream, const TopicState *topic, const int64_t *offsets,
                          StreamReader **reader, Error *error) {
    if (topic->partition_count <= 0) {
        return error_set(error, STATUS_INVALID, "topic \"%s\" has no partitions", topic->name);
    }
    *reader = stream->driver->reader_open(stream, topic, offsets);
    return STATUS_OK;
}

Status stream_reader_open_partition(Stream *stream, const TopicState *topic, int32_t partition,
                                    int64_t offset, StreamReader **reader, Error *error) {
    Arena arena = {0};
    int64_t *offsets = arena_zeroed(&arena, (size_t)topic->partition_count, sizeof *offsets);
    for (int32_t p = 0; p < topic->partition_count; p++) {
        offsets[p] = p == partition ? offset : -1;
    }
    Status status = stream_reader_open(stream, topic, offsets, reader, error);
    arena_free(&arena);
    return status;
}

Status stream_reader_next(StreamReader *reader, int64_t timeout_us, StreamChunk *chunk,
                          Error *error) {
    return reader->stream->driver->reader_next(reader, timeout_us, chunk, error);
}

bool stream_reader_should_flush(StreamReader *reader) {
    return reader->stream->driver->reader_should_flush(reader);
}

void stream_reader_note_flush(StreamReader *reader) {
    if (reader->stream->driver->reader_note_flush != NULL) {
        reader->stream->driver->reader_note_flush(reader);
    }
}

Status reader_topic_is_gone(const char *topic, Error *error) {
    return error_set(error, STATUS_CONFLICT, "topic \"%s\" was deleted while it was being read",
                     topic);
}

void stream_reader_close(StreamReader *reader) {
    if (reader != NULL) {
        reader->stream->driver->reader_close(reader);
    }
}
