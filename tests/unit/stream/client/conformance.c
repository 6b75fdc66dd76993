#include "stream/client/conformance.h"

#include "stream/client/events_topic.h"
#include "stream/client/groups.h"
#include "stream/client/membership.h"
#include "stream/client/request.h"

static Error error;
static Arena arena;

static Stream *open_stream(const StreamOptions *options) {
    Stream *stream;
    assert_ok(stream_open(options, &stream, &error));
    return stream;
}

static void every_codec_is_read_from_inside_a_batch(void **state) {
    Stream *streams[] = {open_stream(*state), open_stream(*state)};
    const char *codecs[] = {"none", "gzip", "snappy", "lz4", "zstd"};
    create_topic(streams[1], 3, NULL, NULL);
    for (int c = 0; c < (int)COUNT_OF(codecs); c++) {
        StreamProducer *producer = open_producer(streams[c % 2], "compression.type", codecs[c]);
        send_numbers(producer, c * 4500, (c + 1) * 4500, 3, 8);
        finish_producing(producer, 4500);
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
    StreamProducer *producer = open_producer(stream, "linger.ms", "60000");
    Slice empty = slice_of_string("");
    RecordHeader headers[] = {{slice_of_string("a"), {0}}, {slice_of_string("a"), empty}};
    assert_ok(stream_producer_send(producer, &(OutgoingRecord){.key = empty}, &error));
    assert_ok(stream_producer_send(
        producer, &(OutgoingRecord){.value = empty, .headers = headers, .header_count = 2},
        &error));
    finish_producing(producer, 2);

    StreamReader *reader = open_reader(stream, (int64_t[]){0});
    StreamChunk chunk;
    assert_ok(stream_reader_next(reader, PATIENCE_US, &chunk, &error));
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
        assert_fails(stream_reader_next(readers[s], PATIENCE_US, &chunk, &error), STATUS_CONFLICT,
                     "deleted");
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
    finish_producing(producer, 1001);
    stream_close(stream);
}

static void a_gapless_producer_leaves_an_unbroken_beginning(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, NULL, NULL);
    StreamProducer *producer;
    ProducerOptions careless = {
        .topic = "events", .settings = {&(Property){"acks", "1"}, 1}, .is_gapless = true};
    assert_fails(stream_producer_open(stream, &careless, &producer, &error), STATUS_USAGE,
                 "rule out idempotence");

    /* The broker refuses the one large record, and would take those after it. */
    producer = open_producer(stream, "batch.num.messages", "1");
    Properties small = {&(Property){"max.message.bytes", "1000"}, 1};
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

static void records_that_have_left_show_as_an_exact_gap(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 1, NULL, NULL);
    produce_numbers(stream, 100, 1, 1);
    MetadataTopic topic;
    assert_ok(request_topic_metadata(stream, "events", &arena, &topic, &error));
    DeleteRecordsRequest request = {
        &(DeleteRecordsTopic){"events", &(DeleteRecordsPartition){0, 42}, 1}, 1,
        REQUEST_TIMEOUT_MS};
    StreamCall call = {API_DELETE_RECORDS, topic.partitions[0].leader_id, &request,
                       &(DeleteRecordsResponse){0}};
    assert_ok(request_send(stream, call, &arena, &error));

    StreamReader *reader = open_reader(stream, (int64_t[]){5});
    StreamChunk chunk;
    assert_ok(stream_reader_next(reader, PATIENCE_US, &chunk, &error));
    assert_true(chunk.is_gap && chunk.first_offset == 5 && chunk.next_offset == 42);
    assert_int_equal(expect_numbers(reader, (int64_t[]){42}, 1, 58), 58);
    stream_reader_close(reader);
    stream_close(stream);
}

static const char *setting_of(Stream *stream, const char *name) {
    TopicSettingValues settings;
    assert_ok(stream_describe_topic(stream, "events", &arena, &settings, &error));
    return topic_setting_value(settings, name);
}

static void a_change_shows_at_once_and_a_check_changes_nothing(void **state) {
    Stream *stream = open_stream(*state);
    TopicState topic;
    NewTopic events = {.name = "events", .only_checks = true};
    assert_ok(stream_create_topic(stream, &events, &error));
    assert_fails(stream_topic_state(stream, "events", &arena, &topic, &error), STATUS_NOT_FOUND,
                 "does not exist");
    create_topic(stream, 2, "max.message.bytes", "5000");
    assert_fails(stream_create_topic(stream, &events, &error), STATUS_EXISTS, "already exists");

    Properties change = {&(Property){"retention.bytes", "123456789"}, 1};
    assert_ok(stream_alter_topic(stream, "events", change, ADMIN_CHECK_ONLY, &error));
    assert_ok(stream_grow_topic(stream, "events", 5, ADMIN_CHECK_ONLY, &error));
    assert_string_equal(setting_of(stream, "retention.bytes"), "-1");
    assert_int_equal(state_of(stream).partition_count, 2);

    assert_ok(stream_alter_topic(stream, "events", change, ADMIN_APPLY, &error));
    assert_ok(stream_grow_topic(stream, "events", 5, ADMIN_APPLY, &error));
    assert_string_equal(setting_of(stream, "retention.bytes"), "123456789");
    assert_string_equal(setting_of(stream, "max.message.bytes"), "5000");
    assert_int_equal(state_of(stream).partition_count, 5);
    assert_int_equal(stream_grow_topic(stream, "events", 3, ADMIN_APPLY, &error), STATUS_USAGE);

    assert_ok(stream_delete_topic(stream, "events", &error));
    assert_fails(stream_delete_topic(stream, "events", &error), STATUS_NOT_FOUND, "does not exist");
    stream_close(stream);
}

static void sizes_and_ranges_are_described(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 2, NULL, NULL);
    produce_numbers(stream, 100, 1, 1000);
    DescribeRetentionResponse retention;
    assert_ok(stream_describe_retention(stream, "events", &arena, &retention, &error));
    assert_int_equal(retention.partition_count, 2);
    assert_int_equal(retention.partitions[0].end_offset, 100);
    assert_in_range(retention.partitions[0].size_bytes, 100000, 110000);
    assert_int_equal(retention.partitions[1].size_bytes, 0);
    stream_close(stream);
}

static void a_group_keeps_its_offsets_until_it_is_deleted(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, 3, NULL, NULL);
    TopicState topic = state_of(stream);
    const char *name = arena_string(&arena, uuid_text(uuid_random()).text);
    assert_ok(stream_commit_offsets(stream, name, &topic, (int64_t[]){4, -1, 0}, &error));
    GroupState group;
    assert_ok(stream_describe_group(stream, name, &arena, &group, &error));
    assert_int_equal(group.partition_count, 2);
    assert_true(group.partitions[0].offset == 4 && group.partitions[1].partition == 2);
    assert_ok(stream_delete_group(stream, name, &error));
    assert_fails(stream_describe_group(stream, name, &arena, &group, &error), STATUS_NOT_FOUND,
                 "does not exist");
    stream_close(stream);
}

enum { SHARED_PARTITIONS = 4 };

static void await_even_shares(Membership **members, int count) {
    int64_t deadline_us = clock_steady_us() + PATIENCE_US;
    for (bool is_even = false; !is_even;) {
        assert_true(clock_steady_us() < deadline_us);
        int holders[SHARED_PARTITIONS] = {0};
        is_even = true;
        for (int m = 0; m < count; m++) {
            assert_ok(membership_poll(members[m], 10 * US_PER_MS, &(ShareChange){0}, &error));
            int held = 0;
            for (int32_t p = 0; p < SHARED_PARTITIONS; p++) {
                held += membership_has_partition(members[m], p);
                holders[p] += membership_has_partition(members[m], p);
                assert_true(holders[p] <= 1);
            }
            is_even &= held == SHARED_PARTITIONS / count;
        }
    }
}

static void members_share_partitions_and_take_over_from_one_that_leaves(void **state) {
    Stream *stream = open_stream(*state);
    create_topic(stream, SHARED_PARTITIONS, NULL, NULL);
    const char *name = arena_string(&arena, uuid_text(uuid_random()).text);
    Membership *members[2];
    for (int m = 0; m < 2; m++) {
        assert_ok(membership_join(stream, name, "events", &members[m], &error));
        await_even_shares(members, m + 1);
    }
    assert_fails(stream_delete_group(stream, name, &error), STATUS_CONFLICT, "active members");
    membership_leave(members[1]);
    await_even_shares(members, 1);
    membership_leave(members[0]);
    stream_close(stream);
}

static int forget_all(void **state) {
    (void)state;
    arena_free(&arena);
    events_topic_forget();
    return 0;
}

int stream_conformance_run(const char *driver, CMFixtureFunction set_up,
                           CMFixtureFunction tear_down) {
#define stream_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        stream_test(every_codec_is_read_from_inside_a_batch),
        stream_test(null_and_empty_stay_apart),
        stream_test(another_incarnation_is_noticed),
        stream_test(the_largest_record_passes_and_a_larger_one_stops_nothing),
        stream_test(a_gapless_producer_leaves_an_unbroken_beginning),
        stream_test(records_that_have_left_show_as_an_exact_gap),
        stream_test(a_change_shows_at_once_and_a_check_changes_nothing),
        stream_test(sizes_and_ranges_are_described),
        stream_test(a_group_keeps_its_offsets_until_it_is_deleted),
        stream_test(members_share_partitions_and_take_over_from_one_that_leaves),
    };
    return cmocka_run_group_tests_name(driver, tests, NULL, forget_all);
}
