/* The seam on the embedded driver. Two streams on one directory behave as two processes do, since
 * each has its own locks. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "stream/client/admin.h"
#include "stream/client/consumer.h"
#include "stream/client/driver.h"
#include "stream/client/producer.h"
#include "support/testing.h"

#define PATIENCE_US (60 * US_PER_SECOND)

static Error error;
static Arena arena;

static int tear_down(void **state) {
    arena_free(&arena);
    return scratch_tear_down(state);
}
#define stream_test(test) cmocka_unit_test_setup_teardown(test, scratch_set_up, tear_down)

static Stream *open_stream(const char *directory) {
    Stream *stream;
    assert_ok(stream_open(&(StreamOptions){.data_directory = directory}, &stream, &error));
    return stream;
}

static void create_topic(Stream *stream, int32_t partition_count, const char *name,
                         const char *value) {
    NewTopic topic = {
        "events", partition_count, 0, {&(StreamSetting){name, value}, name != NULL}, false};
    assert_ok(stream_create_topic(stream, &topic, &error));
}

static StreamProducer *open_producer(Stream *stream, const char *name, const char *value) {
    StreamProducer *producer;
    ProducerOptions options = {
        "events", {&(StreamSetting){name, value}, name != NULL}, true, NULL, NULL};
    assert_ok(stream_producer_open(stream, &options, &producer, &error));
    return producer;
}

/* Record `n` goes to partition n % partition_count, and is stamped n + 1 seconds. */
static void send_numbers(StreamProducer *producer, int first, int end, int32_t partition_count,
                         int width) {
    for (int n = first; n < end; n++) {
        OutgoingRecord record = {.value = slice_of_string(arena_format(&arena, "%*d", width, n)),
                                 .timestamp_ms = (n + 1) * INT64_C(1000),
                                 .has_partition = true,
                                 .partition = n % partition_count};
        assert_ok(stream_producer_send(producer, &record, &error));
    }
}

static void finish(StreamProducer *producer, int64_t count) {
    ProducerTotals totals;
    assert_ok(stream_producer_flush(producer, &totals, &error));
    assert_int_equal(totals.acknowledged, count);
    assert_int_equal(totals.failed + totals.unconfirmed, 0);
    stream_producer_close(producer);
}

static void produce_numbers(Stream *stream, int count, int32_t partition_count, int width) {
    StreamProducer *producer = open_producer(stream, "batch.size", "100000");
    send_numbers(producer, 0, count, partition_count, width);
    finish(producer, count);
}

static TopicState state_of(Stream *stream) {
    TopicState topic;
    assert_ok(stream_topic_state(stream, "events", &arena, &topic, &error));
    return topic;
}

static StreamReader *open_reader(Stream *stream, const int64_t *offsets) {
    TopicState topic = state_of(stream);
    StreamReader *reader;
    assert_ok(stream_reader_open(stream, &topic, offsets, &reader, &error));
    return reader;
}

/* Reads at least `count` of the numbers, each in its place, and returns how many. */
static int expect_numbers(StreamReader *reader, int64_t *offsets, int32_t partition_count,
                          int count) {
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

static void expect_nothing(StreamReader *reader) {
    StreamChunk chunk;
    assert_int_equal(stream_reader_next(reader, 0, &chunk, &error), STATUS_END);
}

static void owner_and_guest_read_every_codec_from_inside_a_batch(void **state) {
    Stream *streams[] = {open_stream(*state), open_stream(*state)};
    const char *codecs[] = {"none", "gzip", "snappy", "lz4", "zstd"};
    create_topic(streams[1], 3, NULL, NULL);
    for (int c = 0; c < (int)COUNT_OF(codecs); c++) {
        StreamProducer *producer = open_producer(streams[c % 2], "compression.type", codecs[c]);
        send_numbers(producer, c * 4500, (c + 1) * 4500, 3, 8);
        finish(producer, 4500);
    }
    for (size_t s = 0; s < COUNT_OF(streams); s++) {
        int64_t offsets[] = {7, -1, 1600};
        StreamReader *reader = open_reader(streams[s], offsets);
        expect_numbers(reader, offsets, 3, 2 * 7500 - 7 - 1600);
        expect_nothing(reader);
        stream_reader_close(reader);
    }
    int64_t offset;
    assert_ok(stream_offset_at_time(streams[1], "events", 1, 30500, &offset, &error));
    assert_int_equal(offset, 10);
    assert_ok(stream_offset_at_time(streams[1], "events", 1, INT64_MAX, &offset, &error));
    assert_int_equal(offset, 7500);
    assert_fails(stream_offset_at_time(streams[1], "events", 3, 0, &offset, &error),
                 STATUS_NOT_FOUND, "only 3 partitions");
    stream_close(streams[1]);
    stream_close(streams[0]);
}

static void null_and_empty_stay_apart(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, NULL, NULL);
    StreamProducer *producer = open_producer(stream, NULL, NULL);
    Slice empty = slice_of_string("");
    RecordHeader headers[] = {{slice_of_string("a"), {0}}, {slice_of_string("a"), empty}};
    assert_ok(stream_producer_send(producer, &(OutgoingRecord){.key = empty}, &error));
    assert_ok(stream_producer_send(
        producer, &(OutgoingRecord){.value = empty, .headers = headers, .header_count = 2},
        &error));
    finish(producer, 2);

    StreamReader *reader = open_reader(stream, (int64_t[]){0});
    StreamChunk chunk;
    assert_ok(stream_reader_next(reader, 0, &chunk, &error));
    assert_int_equal(chunk.record_count, 2);
    assert_true(chunk.records[0].key.data != NULL && chunk.records[0].value.data == NULL);
    assert_true(chunk.records[1].key.data == NULL && chunk.records[1].value.data != NULL);
    Buffer json = {0};
    record_append_headers_json(&json, chunk.records[1].headers);
    assert_slice(buffer_slice(&json),
                 "[{\"key\":\"a\",\"value\":null},{\"key\":\"a\",\"value\":\"\"}]");
    buffer_free(&json);
    stream_reader_close(reader);
    stream_close(stream);
}

static void a_reader_and_a_producer_outlast_each_kind_of_hand_over(void **state) {
    const char *directory = arena_format(&arena, "%s/%0150d", (char *)*state, 0);
    StreamOptions serving = {.data_directory = directory, .listen = "127.0.0.1:0"};
    Stream *other = open_stream(directory);
    Stream *stream = open_stream(directory);
    create_topic(stream, 2, NULL, NULL);
    int64_t offsets[] = {0, 0};
    StreamReader *reader = open_reader(stream, offsets);
    StreamProducer *producer = open_producer(stream, "batch.num.messages", "100");
    int seen = 0;
    for (int round = 0; round < 4; round++) {
        send_numbers(producer, round * 5000, (round + 1) * 5000, 2, 8);
        seen += expect_numbers(reader, offsets, 2, 1);
        if (round % 2 == 0) {
            stream_close(other);
            continue;
        }
        Stream *second;
        assert_ok(stream_open(&serving, &other, &error));
        assert_fails(stream_open(&serving, &second, &error), STATUS_CONFLICT, "already running");
    }
    finish(producer, 20000);
    assert_int_equal(seen + expect_numbers(reader, offsets, 2, 20000 - seen), 20000);
    expect_nothing(reader);
    stream_reader_close(reader);
    stream_close(stream);
    stream_close(other);
}

static void another_incarnation_is_noticed(void **state) {
    Stream *streams[] = {open_stream(*state), open_stream(*state)};
    create_topic(streams[0], 1, NULL, NULL);
    StreamReader *readers[] = {open_reader(streams[0], (int64_t[]){0}),
                               open_reader(streams[1], (int64_t[]){0})};
    StreamProducer *producer = open_producer(streams[1], NULL, NULL);
    assert_ok(stream_delete_topic(streams[1], "events", &error));
    create_topic(streams[0], 1, NULL, NULL);
    send_numbers(producer, 0, 5, 1, 1);
    assert_fails(stream_producer_flush(producer, &(ProducerTotals){0}, &error), STATUS_CONFLICT,
                 "created again");
    stream_producer_close(producer);
    for (size_t s = COUNT_OF(streams); s-- > 0;) {
        StreamChunk chunk;
        assert_fails(stream_reader_next(readers[s], 0, &chunk, &error), STATUS_CONFLICT, "deleted");
        stream_reader_close(readers[s]);
        stream_close(streams[s]);
    }
}

static Status hold_at(void *context, const char *topic, Uuid incarnation, int32_t partition_count,
                      TableHold *hold, Error *unused) {
    (void)incarnation, (void)unused;
    assert_int_equal(partition_count, 1);
    hold->offset = *(_Atomic int64_t *)context;
    (void)snprintf(hold->table, sizeof hold->table, "%s", topic);
    return STATUS_OK;
}

static void a_hold_asks_for_a_flush_and_its_release_shows_as_a_gap(void **state) {
    _Atomic int64_t held_offset = 0;
    Stream *streams[2];
    StreamOptions options = {
        .data_directory = *state, .table_hold = hold_at, .table_hold_context = &held_offset};
    assert_ok(stream_open(&options, &streams[0], &error));
    streams[1] = open_stream(*state);
    create_topic(streams[0], 1, "segment.bytes", "1048576");
    produce_numbers(streams[0], 3000, 1, 1000);
    StreamReader *readers[] = {open_reader(streams[0], (int64_t[]){0}),
                               open_reader(streams[1], (int64_t[]){0})};
    assert_false(stream_reader_should_flush(readers[0]));

    StreamSettings small = {&(StreamSetting){"retention.bytes", "1000"}, 1};
    assert_ok(stream_alter_topic(streams[1], "events", small, ADMIN_APPLY, &error));
    assert_int_equal(state_of(streams[1]).partitions[0].start_offset, 0);
    assert_true(stream_reader_should_flush(readers[0]));
    assert_true(stream_reader_should_flush(readers[1]));

    held_offset = 3000;
    assert_ok(stream_alter_topic(streams[1], "events", small, ADMIN_APPLY, &error));
    assert_false(stream_reader_should_flush(readers[0]));
    for (size_t s = COUNT_OF(streams); s-- > 0;) {
        int64_t start_offset = state_of(streams[s]).partitions[0].start_offset;
        StreamChunk chunk;
        assert_ok(stream_reader_next(readers[s], 0, &chunk, &error));
        assert_true(chunk.is_gap && chunk.first_offset == 0 && chunk.next_offset == start_offset);
        expect_numbers(readers[s], &start_offset, 1, 1);
        stream_reader_close(readers[s]);
        stream_close(streams[s]);
    }
}

static void the_largest_record_passes_and_a_larger_one_stops_nothing(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, "max.message.bytes", "5000");
    StreamProducer *producer = open_producer(stream, NULL, NULL);
    OutgoingRecord record = {.value = slice_of(arena_zeroed(&arena, 5000, 1), 5000)};
    assert_fails(stream_producer_send(producer, &record, &error), STATUS_LIMIT, "too large");
    record.value.size = stream_producer_max_record_bytes(producer);
    assert_ok(stream_producer_send(producer, &record, &error));
    send_numbers(producer, 0, 1000, 1, 50);
    finish(producer, 1001);
    stream_close(stream);
}

static void a_gapless_producer_leaves_an_unbroken_beginning(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, NULL, NULL);
    StreamProducer *producer;
    ProducerOptions careless = {"events", {&(StreamSetting){"acks", "1"}, 1}, true, NULL, NULL};
    assert_fails(stream_producer_open(stream, &careless, &producer, &error), STATUS_USAGE,
                 "rule out idempotence");

    /* The broker refuses the one large record, and would take those after it. */
    producer = open_producer(stream, "batch.num.messages", "1");
    StreamSettings small = {&(StreamSetting){"max.message.bytes", "1000"}, 1};
    assert_ok(stream_alter_topic(stream, "events", small, ADMIN_APPLY, &error));
    int sent = 0;
    while (sent < 50 &&
           stream_producer_send(producer,
                                &(OutgoingRecord){.value = slice_of_string(arena_format(
                                                      &arena, "%*d", sent == 10 ? 2000 : 1, sent))},
                                &error) == STATUS_OK) {
        sent++;
    }
    ProducerTotals totals;
    assert_fails(stream_producer_flush(producer, &totals, &error), STATUS_IO, "too large");
    assert_int_equal(totals.acknowledged, 10);
    assert_int_equal(totals.last_offset, 9);
    assert_int_equal(totals.failed + totals.unconfirmed, sent - 10);
    stream_producer_close(producer);
    assert_int_equal(state_of(stream).partitions[0].end_offset, 10);
    stream_close(stream);
}

static const StreamDriver *real_driver;
static Stream *leaving_owner;

static Status call_after_hand_over(Stream *stream, StreamCall call, Arena *into, Error *failure) {
    if (call.key == API_DESCRIBE_GROUPS) {
        stream_close(leaving_owner);
        leaving_owner = NULL;
    }
    return real_driver->call(stream, call, into, failure);
}

static Status settle_nothing(void *context, Error *unused) {
    (void)context, (void)unused;
    return STATUS_OK;
}

/* The owner leaves just as the member, given its share, asks for the group's offsets. */
static void a_member_goes_on_when_the_new_owner_does_not_know_its_group(void **state) {
    leaving_owner = open_stream(*state);
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, NULL, NULL);
    produce_numbers(stream, 5, 1, 1);
    real_driver = stream->driver;
    StreamDriver driver = *real_driver;
    driver.call = call_after_hand_over;
    stream->driver = &driver;

    StreamConsumer *consumer;
    ConsumerOptions options = {.topic = "events", .group = "g", .settle = settle_nothing};
    assert_ok(stream_consumer_open(stream, &options, &consumer, &error));
    size_t count = 0;
    Status status;
    for (StreamChunk chunk;
         (status = stream_consumer_next(consumer, 2, &chunk, &error)) == STATUS_OK;) {
        count += chunk.record_count;
    }
    assert_int_equal(status, STATUS_END);
    assert_int_equal(count, 5);
    assert_null(leaving_owner);
    stream_consumer_close(consumer);
    stream_close(stream);
}

static const char *own_value(Stream *stream, const char *name) {
    TopicSettingValues settings;
    assert_ok(stream_describe_topic(stream, "events", &arena, &settings, &error));
    for (size_t i = 0; i < settings.count; i++) {
        if (strcmp(settings.items[i].name, name) == 0 && !settings.items[i].is_default) {
            return settings.items[i].value;
        }
    }
    return "";
}

static void segments_are_sized_for_a_broker_that_does_not_do_it(void **state) {
    static const struct {
        StreamSetting change;
        const char *segment_bytes;
        const char *segment_ms;
    } steps[] = {
        {{"min.insync.replicas", "1"}, "20000000", ""},
        {{"retention.ms", "3600000"}, "20000000", "360000"},
        {{"retention.bytes", "100"}, "1048588", "360000"},
        {{"max.message.bytes", "5000000"}, "5000000", "360000"},
        {{"segment.bytes", "7000000"}, "7000000", "360000"},
        {{"retention.bytes", "900000000"}, "7000000", "360000"},
        {{"segment.bytes", NULL}, "90000000", "360000"},
        {{"retention.bytes", "-1"}, "", "360000"},
        {{"retention.ms", NULL}, "", ""},
    };
    Stream *stream = open_stream(*state);
    StreamDriver driver = *stream->driver;
    driver.traits.fits_segments = false;
    stream->driver = &driver;
    create_topic(stream, 1, "retention.bytes", "200000000");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        assert_ok(stream_alter_topic(stream, "events", (StreamSettings){&steps[i].change, 1},
                                     ADMIN_APPLY, &error));
        assert_string_equal(own_value(stream, "segment.bytes"), steps[i].segment_bytes);
        assert_string_equal(own_value(stream, "segment.ms"), steps[i].segment_ms);
    }
    stream_close(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        stream_test(owner_and_guest_read_every_codec_from_inside_a_batch),
        stream_test(null_and_empty_stay_apart),
        stream_test(a_reader_and_a_producer_outlast_each_kind_of_hand_over),
        stream_test(another_incarnation_is_noticed),
        stream_test(a_member_goes_on_when_the_new_owner_does_not_know_its_group),
        stream_test(segments_are_sized_for_a_broker_that_does_not_do_it),
        stream_test(a_hold_asks_for_a_flush_and_its_release_shows_as_a_gap),
        stream_test(the_largest_record_passes_and_a_larger_one_stops_nothing),
        stream_test(a_gapless_producer_leaves_an_unbroken_beginning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
