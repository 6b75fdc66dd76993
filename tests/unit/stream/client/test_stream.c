/* The seam on the embedded driver. Two streams on one directory behave as two processes do, since
 * each has its own locks. */
#include <stdio.h>

#include "stream/client/conformance.h"
#include "stream/client/consumer.h"
#include "stream/client/driver.h"
#include "stream/client/events_topic.h"

static Error error;
static Arena arena;

static int tear_down(void **state) {
    arena_free(&arena);
    events_topic_forget();
    return scratch_tear_down(state);
}
#define stream_test(test) cmocka_unit_test_setup_teardown(test, scratch_set_up, tear_down)

static Stream *open_stream(const char *directory) {
    Stream *stream;
    assert_ok(stream_open(&(StreamOptions){.data_directory = directory}, &stream, &error));
    return stream;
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
    finish_producing(producer, 20000);
    assert_int_equal(seen + expect_numbers(reader, offsets, 2, 20000 - seen), 20000);
    expect_nothing(reader);
    stream_reader_close(reader);
    stream_close(stream);
    stream_close(other);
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

    Properties small = {&(Property){"retention.bytes", "1000"}, 1};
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
        Property change;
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
        assert_ok(stream_alter_topic(stream, "events", (Properties){&steps[i].change, 1},
                                     ADMIN_APPLY, &error));
        assert_string_equal(own_value(stream, "segment.bytes"), steps[i].segment_bytes);
        assert_string_equal(own_value(stream, "segment.ms"), steps[i].segment_ms);
    }
    stream_close(stream);
}

static StreamOptions in_scratch;

static int options_set_up(void **state) {
    int failure = scratch_set_up(state);
    in_scratch.data_directory = *state;
    *state = &in_scratch;
    return failure;
}

static int options_tear_down(void **state) {
    *state = (void *)in_scratch.data_directory;
    return scratch_tear_down(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        stream_test(a_reader_and_a_producer_outlast_each_kind_of_hand_over),
        stream_test(a_member_goes_on_when_the_new_owner_does_not_know_its_group),
        stream_test(segments_are_sized_for_a_broker_that_does_not_do_it),
        stream_test(a_hold_asks_for_a_flush_and_its_release_shows_as_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           stream_conformance_run("embedded", options_set_up, options_tear_down);
}
