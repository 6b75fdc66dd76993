#include "stream/client/events_topic.h"

#include <stdlib.h>

static Error error;
static Arena arena;

void events_topic_forget(void) {
    arena_free(&arena);
}

void create_topic(Stream *stream, int32_t partition_count, const char *name, const char *value) {
    Property settings[] = {{"retention.ms", "-1"}, {name, value}};
    NewTopic topic = {"events", partition_count, 0, {settings, 1 + (name != NULL)}, false};
    assert_ok(stream_create_topic(stream, &topic, &error));
}

StreamProducer *open_producer(Stream *stream, const char *name, const char *value) {
    StreamProducer *producer;
    ProducerOptions options = {.topic = "events",
                               .settings = {&(Property){name, value}, name != NULL},
                               .is_gapless = true};
    assert_ok(stream_producer_open(stream, &options, &producer, &error));
    return producer;
}

void send_numbers(StreamProducer *producer, int first, int end, int32_t partition_count,
                  int width) {
    for (int n = first; n < end; n++) {
        OutgoingRecord record = {.value = slice_of_string(arena_format(&arena, "%*d", width, n)),
                                 .timestamp_ms = (n + 1) * INT64_C(1000),
                                 .has_partition = true,
                                 .partition = n % partition_count};
        assert_ok(stream_producer_send(producer, &record, &error));
    }
}

void finish_producing(StreamProducer *producer, int64_t count) {
    ProducerTotals totals;
    assert_ok(stream_producer_flush(producer, &totals, &error));
    assert_int_equal(totals.acknowledged, count);
    assert_int_equal(totals.failed + totals.unconfirmed, 0);
    stream_producer_close(producer);
}

void produce_numbers(Stream *stream, int count, int32_t partition_count, int width) {
    StreamProducer *producer = open_producer(stream, "batch.size", "100000");
    send_numbers(producer, 0, count, partition_count, width);
    finish_producing(producer, count);
}

TopicState state_of(Stream *stream) {
    TopicState topic;
    assert_ok(stream_topic_state(stream, "events", &arena, &topic, &error));
    return topic;
}

StreamReader *open_reader(Stream *stream, const int64_t *offsets) {
    TopicState topic = state_of(stream);
    StreamReader *reader;
    assert_ok(stream_reader_open(stream, &topic, offsets, &reader, &error));
    return reader;
}

int expect_numbers(StreamReader *reader, int64_t *offsets, int32_t partition_count, int count) {
    int seen = 0;
    while (seen < count) {
        StreamChunk chunk;
        assert_ok(stream_reader_next(reader, PATIENCE_US, &chunk, &error));
        assert_false(chunk.is_gap);
        assert_int_equal(chunk.first_offset, offsets[chunk.partition]);
        for (size_t i = 0; i < chunk.record_count; i++, seen++) {
            const Record *record = &chunk.records[i];
            assert_int_equal(record->offset, offsets[chunk.partition]++);
            assert_int_equal(strtol(arena_copy(&arena, record->value), NULL, 10),
                             record->offset * partition_count + chunk.partition);
        }
        assert_int_equal(chunk.next_offset, offsets[chunk.partition]);
    }
    return seen;
}

void expect_nothing(StreamReader *reader) {
    StreamChunk chunk;
    assert_int_equal(stream_reader_next(reader, 0, &chunk, &error), STATUS_END);
}
