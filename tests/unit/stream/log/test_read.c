#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "stream/log/rig.h"

enum { BATCHES = 300, PER_BATCH = 4, RECORDS = BATCHES * PER_BATCH };

/* Timestamps drift upwards, but not in order. */
static void write_sample(Rig *rig, Random *random, int64_t *timestamps) {
    static uint8_t noise[400];
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (uint8_t)random_next(random);
    }
    Flight *flights = memory_zeroed(BATCHES, sizeof *flights);
    for (size_t i = 0; i < BATCHES; i++) {
        Record records[PER_BATCH];
        for (size_t j = 0; j < PER_BATCH; j++) {
            size_t offset = i * PER_BATCH + j;
            timestamps[offset] =
                offset == 1 ? 9000 : (int64_t)(offset + random_below(random, 200)) - 1;
            records[j] = (Record){.timestamp_ms = timestamps[offset],
                                  .value = slice_of(noise, random_below(random, sizeof noise))};
        }
        batch_build(&flights[i].batch, (BatchRecipe){.records = records,
                                                     .record_count = PER_BATCH,
                                                     .compression = (Compression)(i % 5)});
        rig_launch_built(rig, &flights[i], 0, true);
    }
    for (size_t i = 0; i < BATCHES; i++) {
        assert_int_equal(rig_await(&flights[i]).outcome, APPEND_OK);
    }
    free(flights);
}

static void check_times(Rig *rig, Random *random, const int64_t *timestamps, int64_t start) {
    Error error;
    TimedOffset found;
    for (int i = 0; i < 150; i++) {
        int64_t wanted = (int64_t)random_below(random, RECORDS + 300);
        int64_t offset = start;
        while (offset < RECORDS && timestamps[offset] < wanted) {
            offset++;
        }
        assert_int_equal(log_find_time(rig->topic, 0, wanted, &found, &error),
                         offset < RECORDS ? STATUS_OK : STATUS_END);
        assert_true(offset == RECORDS ||
                    (found.offset == offset && found.timestamp_ms == timestamps[offset]));
    }
    int64_t largest = start;
    for (int64_t offset = start; offset < RECORDS; offset++) {
        largest = timestamps[offset] > timestamps[largest] ? offset : largest;
    }
    assert_ok(log_find_max_time(rig->topic, 0, &found, &error));
    assert_int_equal(found.offset, largest);
}

static void seeks_by_time_to_the_exact_record(void **state) {
    Error error;
    Random random = random_seeded(2);
    int64_t timestamps[RECORDS];
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"segment.bytes", "70000"}));
    TimedOffset found;
    assert_fails(log_find_max_time(rig.topic, 0, &found, &error), STATUS_END, "");
    write_sample(&rig, &random, timestamps);
    const int64_t starts[] = {0, 2, 701, RECORDS - 1};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        int64_t start;
        assert_ok(log_delete_records(rig.topic, 0, starts[i], &start, &error));
        check_times(&rig, &random, timestamps, starts[i]);
        rig_restart(&rig);
    }
    rig_free(&rig);
}

static void check_stretch(Rig *rig, int64_t offset, size_t max_bytes, int64_t expected_batches) {
    Error error;
    Buffer bytes = {0};
    LogRead read = {.offset = offset, .max_bytes = max_bytes};
    assert_ok(log_read(rig->topic, &read, &bytes, &error));
    assert_int_equal(bytes.size, expected_batches * RIG_BATCH_BYTES);
    BatchHeader header;
    assert_ok(record_batch_check(buffer_slice(&bytes), &header, &error));
    assert_int_equal(header.base_offset, offset);
    LogRange range;
    assert_ok(log_locate(rig->topic, &read, &range, &error));
    assert_int_equal(range.size_bytes, bytes.size);
    uint8_t *copy = buffer_reserve(&bytes, bytes.size);
    assert_int_equal(pread(range.descriptor, copy, bytes.size, (off_t)range.position), bytes.size);
    assert_memory_equal(copy, bytes.data, bytes.size);
    log_range_release(&range);
    buffer_free(&bytes);
}

static void reads_whole_batches_whatever_became_of_the_index(void **state) {
    enum { COUNT = 800, PER_SEGMENT = 100000 / RIG_BATCH_BYTES };
    Error error;
    Random random = random_seeded(3);
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"segment.bytes", "100000"}));
    rig_fill(&rig, COUNT);
    const char *index = rig_path(&rig, "0/00000000000000000000.index");
    Buffer original = {0};
    assert_ok(file_read_all(index, MIB, &original, &error));
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 60; i++) {
            int64_t offset = (int64_t)random_below(&random, COUNT);
            size_t max_bytes = random_below(&random, i % 2 == 0 ? 400 : 60000);
            int64_t left = (offset < PER_SEGMENT ? PER_SEGMENT : COUNT) - offset;
            check_stretch(&rig, offset, max_bytes,
                          MAX_OF(1, MIN_OF(left, (int64_t)max_bytes / RIG_BATCH_BYTES)));
        }
        Buffer now = {0};
        assert_ok(file_read_all(index, MIB, &now, &error));
        assert_true(now.size > 0 && slice_equal(buffer_slice(&now), buffer_slice(&original)));
        rig_close(&rig);
        now.data[now.size / 2] ^= 1;
        assert_ok(round == 0
                      ? file_remove(index, &error)
                      : durable_file_write(index, buffer_slice(&now), DURABLE_REPLACE, &error));
        buffer_free(&now);
        rig_open(&rig);
    }
    buffer_free(&original);
    rig_free(&rig);
}

static void the_ends_of_a_partition(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 3);
    Buffer bytes = {0};
    LogRead read = {.offset = 4};
    assert_fails(log_read(rig.topic, &read, &bytes, &error), STATUS_INVALID, "from 0 to 3");
    assert_int_equal(read.offsets.end_offset, 3);
    assert_ok(log_read(rig.topic, &(LogRead){.offset = 3}, &bytes, &error));
    assert_int_equal(bytes.size, 0);

    LogRange range;
    int64_t start;
    assert_ok(log_locate(rig.topic, &(LogRead){0}, &range, &error));
    assert_ok(log_delete_records(rig.topic, 0, -1, &start, &error));
    assert_fails(log_read(rig.topic, &(LogRead){.offset = 2}, &bytes, &error), STATUS_INVALID,
                 "from 3 to 3");
    uint8_t kept[RIG_BATCH_BYTES];
    assert_int_equal(pread(range.descriptor, kept, sizeof kept, 0), sizeof kept);
    log_range_release(&range);
    rig_free(&rig);
}

static void reads_race_with_appends_and_retention(void **state) {
    enum { COUNT = 1500 };
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"segment.bytes", "1024"}, {"retention.bytes", "2000"}));
    rig.options.max_open_files = 2;
    rig_restart(&rig);
    Flight *flights = memory_zeroed(COUNT, sizeof *flights);
    Buffer bytes = {0};
    for (int64_t i = 0; i < COUNT; i++) {
        rig_launch(&rig, &flights[i], (Sending){.tag = i});
        LogRead read = {.offset = rig_offsets(&rig, 0).start_offset, .max_bytes = MIB};
        bytes.size = 0;
        Status status = log_read(rig.topic, &read, &bytes, &error);
        assert_int_equal(status,
                         read.offset < read.offsets.start_offset ? STATUS_INVALID : STATUS_OK);
        if (i % 100 == 0) {
            log_maintain(rig.log);
        }
    }
    for (int64_t i = 0; i < COUNT; i++) {
        assert_int_equal(rig_await(&flights[i]).base_offset, i);
    }
    assert_in_range(rig_facts(&rig, 0).size_bytes, 2000, 2000 + 1024);
    rig_check(&rig, 0);
    free(flights);
    buffer_free(&bytes);
    rig_free(&rig);
}

static void a_topic_can_use_arrival_times(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"message.timestamp.type", "LogAppendTime"}));
    int64_t before_ms = clock_wall_us() / US_PER_MS;
    LogAppend append = rig_send(&rig, (Sending){.record_count = 2, .timestamp_ms = 5});
    TimedOffset found;
    assert_ok(log_find_time(rig.topic, 0, before_ms, &found, &error));
    assert_true(found.offset == 0 && found.timestamp_ms == append.append_time_ms);
    rig_free(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(seeks_by_time_to_the_exact_record),
        scratch_test(reads_whole_batches_whatever_became_of_the_index),
        scratch_test(the_ends_of_a_partition),
        scratch_test(reads_race_with_appends_and_retention),
        scratch_test(a_topic_can_use_arrival_times),
    };
    rig_prefer_memory();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
