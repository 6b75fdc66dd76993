#include "stream/client/stream.h"

#include "stream/client/driver.h"

Status stream_open(const StreamOptions *options, Stream **stream, Error *error) {
    return embedded_stream_open(options, stream, error);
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

Status stream_reader_next(StreamReader *reader, int64_t timeout_us, StreamChunk *chunk,
                          Error *error) {
    return reader->stream->driver->reader_next(reader, timeout_us, chunk, error);
}

bool stream_reader_should_flush(StreamReader *reader) {
    return reader->stream->driver->reader_should_flush(reader);
}

void stream_reader_close(StreamReader *reader) {
    if (reader != NULL) {
        reader->stream->driver->reader_close(reader);
    }
}

const StreamSetting *stream_settings_find(StreamSettings settings, const char *name) {
    for (size_t i = settings.count; i-- > 0;) {
        if (strcmp(settings.items[i].name, name) == 0) {
            return &settings.items[i];
        }
    }
    return NULL;
}
