/* The table in recovery.h, a test to a row. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/fault.h"
#include "base/file.h"
#include "stream/log/rig.h"

#define FIRST "0/00000000000000000000.log"
#define SECOND "0/00000000000000000010.log"
#define THIRD "0/00000000000000000020.log"

/* Segments of ten batches. The checkpoint is at 15, and the log crashed at `end_offset`. */
static void crash_at(Rig *rig, const char *directory, int64_t end_offset) {
    rig_start(rig, directory, 2, SETTINGS({"segment.bytes", "1700"}));
    rig_fill(rig, 15);
    log_maintain(rig->log);
    if (end_offset > 15) {
        rig_fill(rig, end_offset - 15);
    }
    fault_configure("file.open@checkpoint=error");
    rig_close(rig);
    fault_configure("");
}

static void overwrite(Rig *rig, const char *name, uint64_t position, Slice bytes) {
    Error error;
    File file;
    assert_ok(file_open(&file, rig_path(rig, name), O_WRONLY | O_CREAT, &error));
    assert_ok(file_write_at(&file, position, bytes, &error));
    file_close(&file);
}

static void cut(Rig *rig, const char *name, uint64_t size_bytes) {
    Error error;
    File file;
    assert_ok(file_open(&file, rig_path(rig, name), O_WRONLY, &error));
    assert_ok(file_truncate(&file, size_bytes, &error));
    file_close(&file);
}

static Slice contents(Rig *rig, const char *path) {
    Error error;
    Buffer bytes = {0};
    assert_ok(file_read_all(path, MIB, &bytes, &error));
    Slice copy = slice_of(arena_copy(&rig->arena, buffer_slice(&bytes)), bytes.size);
    buffer_free(&bytes);
    return copy;
}

/* All the bytes of partition 0's segments and of what was set aside. */
static size_t kept_bytes(Rig *rig) {
    Error error;
    DirectoryListing listing;
    const char *directory = rig_path(rig, "0");
    assert_ok(directory_list(directory, &rig->arena, &listing, &error));
    size_t total = 0;
    for (size_t i = 0; i < listing.count; i++) {
        total +=
            contents(rig, arena_format(&rig->arena, "%s/%s", directory, listing.names[i])).size;
    }
    return total;
}

static void expect_running(Rig *rig, int64_t end_offset, size_t torn_count) {
    size_t before = kept_bytes(rig);
    rig_open(rig);
    assert_int_equal(kept_bytes(rig), before);
    assert_int_equal(rig_check(rig, 0).end_offset, end_offset);
    rig_fill(rig, 12);
    rig_restart(rig);
    assert_int_equal(rig_check(rig, 0).end_offset, end_offset + 12);
    assert_int_equal(rig_count_files(rig, ".torn"), torn_count);
    rig_free(rig);
}

static void expect_stopped(Rig *rig, const char *message) {
    Error error;
    size_t before = kept_bytes(rig);
    for (int round = 0; round < 2; round++) {
        rig_open(rig);
        assert_ok(log_alter_topic(rig->log, "t", SETTINGS({"retention.bytes", "0"}),
                                  LOG_KEEP_OTHER_SETTINGS, LOG_APPLY, &error));
        log_maintain(rig->log);
        LogOffsets offsets;
        assert_fails(log_offsets(rig->topic, 0, &offsets, &error), STATUS_CORRUPT, message);
        assert_int_equal(rig_send(rig, (Sending){0}).outcome, APPEND_STORAGE_ERROR);
        assert_non_null(strstr(rig_facts(rig, 0).problem, message));
        rig_close(rig);
    }
    assert_int_equal(kept_bytes(rig), before);
}

static void a_missing_segment_stops_only_its_partition(void **state) {
    Error error;
    Rig rig;
    crash_at(&rig, *state, 18);
    assert_ok(file_remove(rig_path(&rig, FIRST), &error));
    expect_stopped(&rig, FIRST " is missing");
    rig_open(&rig);
    assert_int_equal(rig_send(&rig, (Sending){.partition = 1}).outcome, APPEND_OK);
    rig_free(&rig);
}

static void a_short_segment_stops_its_partition(void **state) {
    Rig rig;
    crash_at(&rig, *state, 15);
    cut(&rig, SECOND, 680);
    expect_stopped(&rig, SECOND " is damaged at byte 680");
    rig_free(&rig);
}

static void a_bad_crc_before_the_checkpoint_stops_its_partition_until_restored(void **state) {
    Rig rig;
    crash_at(&rig, *state, 18);
    Slice backup = contents(&rig, rig_path(&rig, SECOND));
    overwrite(&rig, SECOND, 3 * RIG_BATCH_BYTES + 100, slice_of_string("x"));
    rig_open(&rig);
    assert_non_null(strstr(rig_facts(&rig, 0).problem, SECOND " is damaged at byte 510"));
    rig_close(&rig);
    overwrite(&rig, SECOND, 0, backup);
    expect_running(&rig, 18, 0);
}

static void earlier_damage_is_found_when_read(void **state) {
    Error error;
    Rig rig;
    crash_at(&rig, *state, 15);
    overwrite(&rig, FIRST, 3 * RIG_BATCH_BYTES + 100, slice_of_string("x"));
    rig_open(&rig);
    Buffer bytes = {0};
    LogRange range;
    LogRead read = {.max_bytes = MIB};
    assert_ok(log_read(rig.topic, &read, &bytes, &error));
    assert_ok(log_locate(rig.topic, &read, &range, &error));
    assert_true(bytes.size == 510 && range.size_bytes == 510);
    log_range_release(&range);
    read.offset = 3;
    assert_fails(log_read(rig.topic, &read, &bytes, &error), STATUS_CORRUPT,
                 FIRST " is damaged at byte 510");
    assert_fails(log_locate(rig.topic, &read, &range, &error), STATUS_CORRUPT,
                 FIRST " is damaged at byte 510");
    log_maintain(rig.log);
    assert_int_equal(rig_send(&rig, (Sending){0}).outcome, APPEND_STORAGE_ERROR);
    buffer_free(&bytes);
    rig_free(&rig);
}

static void intact_batches_after_the_checkpoint_are_kept(void **state) {
    Rig rig;
    crash_at(&rig, *state, 33);
    expect_running(&rig, 33, 0);
}

static void half_a_batch_is_set_aside(void **state) {
    Rig rig;
    crash_at(&rig, *state, 18);
    cut(&rig, SECOND, 7 * RIG_BATCH_BYTES + 90);
    expect_running(&rig, 17, 1);
}

static void zeroes_after_the_end_are_set_aside(void **state) {
    Rig rig;
    crash_at(&rig, *state, 15);
    cut(&rig, SECOND, 4096);
    expect_running(&rig, 15, 1);
}

static void a_segment_after_a_bad_tail_is_set_aside_too(void **state) {
    Rig rig;
    crash_at(&rig, *state, 25);
    overwrite(&rig, SECOND, 6 * RIG_BATCH_BYTES + 7, slice_of_string("x")); /* its base offset */
    expect_running(&rig, 16, 2);
}

static void an_empty_segment_is_removed(void **state) {
    Rig rig;
    crash_at(&rig, *state, 21);
    cut(&rig, THIRD, 0);
    rig_open(&rig);
    assert_int_equal(rig_count_files(&rig, ".log"), 2);
    rig_close(&rig);
    expect_running(&rig, 20, 0);
}

static void an_interrupted_deletion_is_finished(void **state) {
    Rig rig;
    crash_at(&rig, *state, 25);
    overwrite(&rig, "0/00000000000000000003.start", 0, (Slice){0});
    overwrite(&rig, "0/00000000000000000022.start", 0, (Slice){0});
    rig_open(&rig);
    LogOffsets offsets = rig_check(&rig, 0);
    assert_true(offsets.start_offset == 22 && offsets.end_offset == 25);
    assert_int_equal(rig_count_files(&rig, "."), 2);
    rig_free(&rig);
}

static void an_io_error_is_tried_again(void **state) {
    Error error;
    Rig rig;
    crash_at(&rig, *state, 18);
    fault_configure("file.read@.log=error");
    rig_open(&rig);
    LogOffsets offsets;
    assert_fails(log_offsets(rig.topic, 0, &offsets, &error), STATUS_UNAVAILABLE, "cannot read");
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).end_offset, 18);
    assert_int_equal(rig_count_files(&rig, ".torn"), 0);
    rig_free(&rig);
}

static void a_damaged_checkpoint_stops_its_topic_until_removed(void **state) {
    Error error;
    Rig rig;
    crash_at(&rig, *state, 18);
    overwrite(&rig, "checkpoint", 12, slice_of_string("x"));
    rig_open(&rig);
    assert_non_null(strstr(rig_facts(&rig, 1).problem, "checkpoint does not match its CRC"));
    rig_close(&rig);
    assert_ok(file_remove(rig_path(&rig, "checkpoint"), &error));
    expect_running(&rig, 18, 0);
}

static void unreadable_and_newer_formats_are_refused(void **state) {
    Error error;
    Rig rig;
    crash_at(&rig, *state, 15);
    uint8_t checkpoint[13] = "VARVECKP\x04";
    uint32_t crc = checksum_crc32c(slice_of(checkpoint, 9));
    for (int i = 0; i < 4; i++) {
        checkpoint[9 + i] = (uint8_t)(crc >> 8 * i);
    }
    cut(&rig, "checkpoint", 0);
    overwrite(&rig, "checkpoint", 0, slice_of(checkpoint, sizeof checkpoint));
    assert_fails(rig_try_open(&rig, &error), STATUS_UNSUPPORTED, "checkpoint format 2");
    const char *path = rig_path(&rig, "topic.json");
    assert_ok(
        durable_file_write(path, slice_of_string("{\"version\": 2}"), DURABLE_REPLACE, &error));
    assert_fails(rig_try_open(&rig, &error), STATUS_UNSUPPORTED, "topic.json has log format 2");
    assert_ok(
        durable_file_write(path, slice_of_string("{\"version\": 1}"), DURABLE_REPLACE, &error));
    assert_fails(rig_try_open(&rig, &error), STATUS_CORRUPT, "topic.json is damaged");
    assert_ok(file_remove(path, &error));
    assert_fails(rig_try_open(&rig, &error), STATUS_CORRUPT, "topic.json");
    assert_ok(file_remove(arena_format(&rig.arena, "%s/log.json", (char *)*state), &error));
    assert_fails(rig_try_open(&rig, &error), STATUS_CORRUPT, "log.json");
    assert_int_equal(kept_bytes(&rig), 15 * RIG_BATCH_BYTES);
    rig_free(&rig);
}

/* By the kernel's account of this process, so that no way of reading escapes it. */
static int64_t bytes_read(Rig *rig) {
    const char *text = (const char *)contents(rig, "/proc/self/io").data;
    return strtoll(text + strlen("rchar: "), NULL, 10);
}

enum { TAIL_BATCHES = 200 };

static int64_t bytes_read_after_crash(const char *directory, int64_t checkpointed_batches) {
    Rig rig;
    rig_start(&rig, directory, 1, SETTINGS({"segment.bytes", "170000"}));
    rig_fill(&rig, checkpointed_batches);
    log_maintain(rig.log);
    rig_fill(&rig, TAIL_BATCHES);
    fault_configure("file.open@checkpoint=error");
    rig_close(&rig);
    fault_configure("");
    int64_t before = bytes_read(&rig);
    rig_open(&rig);
    int64_t read = bytes_read(&rig) - before;
    assert_int_equal(rig_offsets(&rig, 0).end_offset, checkpointed_batches + TAIL_BATCHES);
    rig_free(&rig);
    return read;
}

static void a_restart_reads_as_little_of_ten_times_the_log(void **state) {
    Arena arena = {0};
    int64_t small = bytes_read_after_crash(arena_format(&arena, "%s/small", (char *)*state), 1500);
    int64_t large = bytes_read_after_crash(arena_format(&arena, "%s/large", (char *)*state), 15500);
    assert_in_range(small, TAIL_BATCHES * RIG_BATCH_BYTES, 2 * TAIL_BATCHES * RIG_BATCH_BYTES);
    /* The checkpoint has a few more bytes for each segment. */
    assert_in_range(large, small, small + 1000);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_missing_segment_stops_only_its_partition),
        scratch_test(a_short_segment_stops_its_partition),
        scratch_test(a_bad_crc_before_the_checkpoint_stops_its_partition_until_restored),
        scratch_test(earlier_damage_is_found_when_read),
        scratch_test(intact_batches_after_the_checkpoint_are_kept),
        scratch_test(half_a_batch_is_set_aside),
        scratch_test(zeroes_after_the_end_are_set_aside),
        scratch_test(a_segment_after_a_bad_tail_is_set_aside_too),
        scratch_test(an_empty_segment_is_removed),
        scratch_test(an_interrupted_deletion_is_finished),
        scratch_test(an_io_error_is_tried_again),
        scratch_test(a_damaged_checkpoint_stops_its_topic_until_removed),
        scratch_test(unreadable_and_newer_formats_are_refused),
        scratch_test(a_restart_reads_as_little_of_ten_times_the_log),
    };
    rig_prefer_memory();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
