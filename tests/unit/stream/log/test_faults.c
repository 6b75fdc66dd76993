/* Fails the first call of each file operation, then the second, and so on until none fires. A
 * client that retries must get through each time, with every record in the log once. */
#include <stdio.h>

#include "base/fault.h"
#include "stream/log/rig.h"

enum { BATCHES = 5, VALUE_BYTES = 9000, TRIES = 3 };

static void open_with_retries(Rig *rig) {
    Error error;
    for (int tries = 1; rig_try_open(rig, &error) != STATUS_OK; tries++) {
        assert_true(tries < TRIES);
    }
}

static void send_with_retries(Rig *rig, int32_t offset) {
    Sending sending = {
        .tag = offset, .value_bytes = VALUE_BYTES, .producer_id = 1, .sequence = offset};
    LogAppend append;
    for (int tries = 1; (append = rig_send(rig, sending)).outcome != APPEND_OK; tries++) {
        assert_true(append.outcome == APPEND_STORAGE_ERROR ||
                    append.outcome == APPEND_REQUEST_TIMED_OUT);
        assert_true(tries < TRIES);
        log_maintain(rig->log);
    }
    assert_int_equal(append.base_offset, offset);
}

/* Leaves a bad tail for the next start to set aside. */
static void tear_tail(Rig *rig) {
    const char *path =
        arena_format(&rig->arena, "%s/topics/t-%s/0/00000000000000000003.log",
                     rig->options.directory, uuid_text(log_topic_incarnation(rig->topic)).text);
    rig_close(rig);
    FILE *file = fopen(path, "a");
    assert_true(file != NULL && fputs("torn", file) >= 0 && fclose(file) == 0);
}

static void run_scenario(const char *directory) {
    Error error;
    Rig rig;
    rig_init(&rig, directory);
    open_with_retries(&rig);
    for (int tries = 1; log_create_topic(rig.log, "t", 1, SETTINGS({"segment.bytes", "30000"}),
                                         LOG_APPLY, &error) != STATUS_OK;
         tries++) {
        assert_true(tries < TRIES);
    }
    rig.topic = log_topic_acquire(rig.log, slice_of_string("t"));
    for (int32_t i = 0; i < BATCHES - 1; i++) {
        send_with_retries(&rig, i);
    }
    tear_tail(&rig);
    open_with_retries(&rig);
    send_with_retries(&rig, BATCHES - 1);
    int64_t start;
    for (int tries = 1; log_delete_records(rig.topic, 0, 3, &start, &error) != STATUS_OK; tries++) {
        assert_true(tries < TRIES);
    }
    rig_close(&rig);

    if (!fault_has_fired()) {
        fault_configure("");
    }
    rig_open(&rig);
    LogOffsets offsets = rig_check(&rig, 0);
    assert_true(offsets.start_offset == 3 && offsets.end_offset == BATCHES);
    assert_int_equal(rig_count_files(&rig, ".log"), 1);
    rig_free(&rig);
}

static void every_single_failure_is_survived(void **state) {
    const char *const rules[] = {"file.open=error",   "file.read=error",     "file.write=full",
                                 "file.sync=error",   "file.truncate=error", "file.rename=error",
                                 "file.remove=error", "file.mkdir=full",     "file.list=error"};
    Arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        int call = 0;
        do {
            fault_configure(arena_format(&arena, "%s:%d", rules[i], ++call));
            run_scenario(arena_format(&arena, "%s/%zu-%d", (char *)*state, i, call));
        } while (fault_has_fired());
        assert_true(call > 1);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(every_single_failure_is_survived)};
    rig_prefer_memory();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
