#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fault.h"
#include "base/file.h"
#include "stream/log/producers.h"
#include "stream/log/rig.h"

static sem_t sync_began;
static sem_t sync_may_end;
static atomic_int sync_count;
static atomic_int announcement_count;
static const File *stalled_file;

static void stall_first_sync(const File *file) {
    if (sync_count++ == 0) {
        stalled_file = file;
        sem_post(&sync_began);
        sem_wait(&sync_may_end);
    }
}

static void stall_next_sync(void) {
    sem_init(&sync_began, 0, 0);
    sem_init(&sync_may_end, 0, 0);
    sync_count = 0;
    file_observe_syncs(stall_first_sync);
}

static void count_announcement(void *context, const LogTopic *topic, int32_t partition) {
    (void)context;
    (void)topic;
    announcement_count += partition == 0;
}

static void nothing_shows_before_the_sync_and_one_sync_serves_many(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 1);
    stall_next_sync();
    log_set_listener(rig.log, count_announcement, NULL);
    uint64_t version = log_topic_version(rig.topic);

    Flight first;
    rig_launch(&rig, &first, (Sending){.tag = 1});
    sem_wait(&sync_began);
    Flight flights[20];
    for (int i = 0; i < 20; i++) {
        rig_launch(&rig, &flights[i], (Sending){.tag = 2 + i});
    }
    assert_int_equal(rig_check(&rig, 0).end_offset, 1);
    assert_false(log_topic_wait(rig.topic, version, 1000));
    assert_int_not_equal(sem_trywait(&first.is_done), 0);

    sem_post(&sync_may_end);
    assert_true(log_topic_wait(rig.topic, version, US_PER_HOUR));
    assert_int_equal(rig_await(&first).base_offset, 1);
    for (int i = 0; i < 20; i++) {
        assert_int_equal(rig_await(&flights[i]).base_offset, 2 + i);
    }
    file_observe_syncs(NULL);
    assert_int_equal(sync_count, 2);
    assert_int_equal(announcement_count, 2);
    assert_int_equal(rig_check(&rig, 0).end_offset, 22);
    rig_free(&rig);
}

static Sending unsynced_at(int32_t offset) {
    return (Sending){.tag = offset, .skips_sync = true, .producer_id = 1, .sequence = offset};
}

static void await_end(Rig *rig, int64_t offset) {
    for (uint64_t version = log_topic_version(rig->topic); rig_offsets(rig, 0).end_offset < offset;
         version = log_topic_version(rig->topic)) {
        log_topic_wait(rig->topic, version, US_PER_HOUR);
    }
}

static void writing_goes_on_during_a_sync_that_nobody_waits_for(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 1);
    stall_next_sync();
    assert_int_equal(rig_send(&rig, unsynced_at(1)).base_offset, 1);
    sem_wait(&sync_began);
    assert_int_equal(rig_send(&rig, unsynced_at(1)).base_offset, 1);
    for (int32_t offset = 2; offset < 20; offset++) {
        assert_int_equal(rig_send(&rig, unsynced_at(offset)).base_offset, offset);
    }
    assert_int_equal(rig_check(&rig, 0).end_offset, 1);

    sem_post(&sync_may_end);
    await_end(&rig, 20);
    file_observe_syncs(NULL);
    assert_int_equal(sync_count, 2);
    assert_int_equal(rig_check(&rig, 0).end_offset, 20);
    rig_free(&rig);
}

static void a_failed_sync_is_not_covered_by_the_next(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 1);
    fault_configure("file.sync@.log=error");
    assert_int_equal(rig_send(&rig, unsynced_at(1)).outcome, APPEND_OK);
    Sending awaited = unsynced_at(2);
    awaited.skips_sync = false;
    assert_int_not_equal(rig_send(&rig, awaited).outcome, APPEND_OK);
    assert_int_equal(rig_check(&rig, 0).end_offset, 1);
    log_maintain(rig.log);
    assert_int_equal(rig_send(&rig, awaited).base_offset, 2);
    assert_int_equal(rig_check(&rig, 0).end_offset, 3);
    rig_free(&rig);
}

/* Returns with offset 1 in a stalled sync, and offset 2 written behind it. */
static void start_with_stalled_sync(Rig *rig, const char *directory, Properties settings) {
    rig_start(rig, directory, 1, settings);
    rig_fill(rig, 1);
    stall_next_sync();
    assert_int_equal(rig_send(rig, unsynced_at(1)).outcome, APPEND_OK);
    sem_wait(&sync_began);
    assert_int_equal(rig_send(rig, unsynced_at(2)).outcome, APPEND_OK);
}

static int working_descriptor;

static void mend_descriptor(const File *file) {
    dup2(working_descriptor, file->descriptor);
}

static void a_waiter_shares_the_failure_of_the_sync_before_its_own(void **state) {
    Rig rig;
    start_with_stalled_sync(&rig, *state, NO_SETTINGS);
    Flight awaited;
    rig_launch(&rig, &awaited, (Sending){.tag = 3});
    while (lseek(stalled_file->descriptor, 0, SEEK_END) < 4 * (off_t)RIG_BATCH_BYTES) {
        sched_yield();
    }
    /* The stalled sync fails, and any later one would succeed. */
    working_descriptor = dup(stalled_file->descriptor);
    int unsyncable = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(unsyncable, stalled_file->descriptor);
    file_observe_syncs(mend_descriptor);
    sem_post(&sync_may_end);
    assert_int_equal(rig_await(&awaited).outcome, APPEND_REQUEST_TIMED_OUT);
    file_observe_syncs(NULL);
    mend_descriptor(stalled_file);
    close(unsyncable);
    close(working_descriptor);
    assert_int_equal(rig_check(&rig, 0).end_offset, 1);
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).end_offset, 4);
    rig_free(&rig);
}

static void segments_roll_and_expire_around_a_sync(void **state) {
    Rig rig;
    start_with_stalled_sync(&rig, *state,
                            SETTINGS({"segment.bytes", "1024"}, {"retention.bytes", "1024"}));
    Flight flights[30];
    for (int32_t i = 0; i < (int32_t)COUNT_OF(flights); i++) {
        rig_launch(&rig, &flights[i], unsynced_at(3 + i));
    }
    sem_post(&sync_may_end);
    for (size_t i = 0; i < COUNT_OF(flights); i++) {
        assert_int_equal(rig_await(&flights[i]).base_offset, 3 + i);
    }
    rig_restart(&rig);
    file_observe_syncs(NULL);
    LogOffsets offsets = rig_check(&rig, 0);
    assert_true(offsets.start_offset > 3);
    assert_int_equal(offsets.end_offset, 3 + COUNT_OF(flights));
    rig_free(&rig);
}

static void delete_topic(void *log) {
    Error error;
    ASSERT(log_delete_topic(log, "t", &error) == STATUS_OK);
}

static void a_deletion_waits_for_the_sync_under_way(void **state) {
    Rig rig;
    start_with_stalled_sync(&rig, *state, NO_SETTINGS);
    log_submit_admin(rig.log, delete_topic, rig.log);
    Error error;
    for (LogOffsets offsets; log_offsets(rig.topic, 0, &offsets, &error) == STATUS_OK;) {
        sched_yield();
    }
    const char *segment = rig_path(&rig, "0/00000000000000000000.log");
    assert_int_equal(access(segment, F_OK), 0);
    sem_post(&sync_may_end);
    rig_restart(&rig);
    file_observe_syncs(NULL);
    assert_null(rig.topic);
    assert_int_not_equal(access(segment, F_OK), 0);
    rig_free(&rig);
}

/* Half of a failed write may hold whole batches, which a power cut could bring back. */
static void a_refusal_is_certain_only_once_the_write_is_durably_undone(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 1);
    fault_configure("file.write@.log=full,file.sync@.log=error");
    assert_int_equal(rig_send(&rig, unsynced_at(1)).outcome, APPEND_REQUEST_TIMED_OUT);
    rig_free(&rig);
}

static void a_failed_write_refuses_every_batch_in_it_and_their_repeats(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 1);
    stall_next_sync();
    Flight first;
    rig_launch(&rig, &first, (Sending){.tag = 1, .producer_id = 1, .sequence = 1});
    sem_wait(&sync_began);
    const int32_t offsets[] = {2, 3, 2, 4};
    Flight flights[COUNT_OF(offsets)];
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        rig_launch(&rig, &flights[i], unsynced_at(offsets[i]));
    }
    fault_configure("file.write@.log=full");
    sem_post(&sync_may_end);
    assert_int_equal(rig_await(&first).outcome, APPEND_OK);
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        assert_int_equal(rig_await(&flights[i]).outcome, APPEND_STORAGE_ERROR);
    }
    file_observe_syncs(NULL);
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).end_offset, 2);
    assert_int_equal(rig_send(&rig, unsynced_at(2)).base_offset, 2);
    rig_restart(&rig);
    assert_int_equal(rig_check(&rig, 0).end_offset, 3);
    rig_free(&rig);
}

static void refusals_append_nothing(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"min.insync.replicas", "2"}));
    assert_int_equal(rig_send(&rig, (Sending){0}).outcome, APPEND_NOT_ENOUGH_REPLICAS);
    assert_int_equal(rig_send(&rig, (Sending){.skips_sync = true}).base_offset, 0);
    assert_ok(
        log_alter_topic(rig.log, "t", NO_SETTINGS, LOG_RESET_OTHER_SETTINGS, LOG_APPLY, &error));
    assert_int_equal(rig_send(&rig, (Sending){.partition = 1}).outcome,
                     APPEND_UNKNOWN_TOPIC_OR_PARTITION);
    assert_int_equal(rig_send(&rig, (Sending){.value_bytes = 2 * MIB}).outcome,
                     APPEND_MESSAGE_TOO_LARGE);
    Flight flight = {0};
    rig_launch_built(&rig, &flight, 0, true);
    assert_int_equal(rig_await(&flight).outcome, APPEND_CORRUPT_MESSAGE);
    assert_ok(log_alter_topic(rig.log, "t", SETTINGS({"max.message.bytes", "3000000"}),
                              LOG_KEEP_OTHER_SETTINGS, LOG_APPLY, &error));
    assert_int_equal(rig_send(&rig, (Sending){.tag = 1, .value_bytes = 2 * MIB}).base_offset, 1);
    rig.options.min_insync_replicas = 2;
    rig_restart(&rig);
    assert_int_equal(rig_send(&rig, (Sending){0}).outcome, APPEND_NOT_ENOUGH_REPLICAS);
    assert_int_equal(rig_check(&rig, 0).end_offset, 2);
    rig_free(&rig);
}

static LogAppend send_sequence(Rig *rig, int16_t epoch, int32_t sequence) {
    return rig_send(rig, (Sending){.tag = rig_offsets(rig, 0).end_offset,
                                   .record_count = 2,
                                   .producer_id = 9,
                                   .producer_epoch = epoch,
                                   .sequence = sequence});
}

static void sequences_survive_restarts_and_retention(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"retention.ms", "60000"}));
    for (int32_t i = 0; i < 6; i++) {
        assert_int_equal(send_sequence(&rig, 1, 2 * i).base_offset, 2 * i);
    }
    for (int round = 0; round < 3; round++) {
        assert_int_equal(send_sequence(&rig, 1, 2).base_offset, 2);
        assert_int_equal(send_sequence(&rig, 1, 10).base_offset, 10);
        assert_int_equal(send_sequence(&rig, 1, 0).outcome, APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER);
        assert_int_equal(send_sequence(&rig, 1, 14).outcome, APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER);
        assert_int_equal(send_sequence(&rig, 2, 12).outcome, APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER);
        assert_int_equal(send_sequence(&rig, 0, 12).outcome, APPEND_INVALID_PRODUCER_EPOCH);
        rig_close(&rig);
        if (round == 0) {
            assert_ok(file_remove(rig_path(&rig, "checkpoint"), &error));
        }
        rig_open(&rig);
        clock_shift(round * US_PER_HOUR);
        log_maintain(rig.log);
    }
    assert_int_equal(rig_offsets(&rig, 0).start_offset, 12);
    assert_int_equal(send_sequence(&rig, 2, 0).base_offset, 12);
    rig_free(&rig);
}

static void sequences_wrap(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    assert_int_equal(send_sequence(&rig, 0, INT32_MAX).base_offset, 0);
    assert_int_equal(send_sequence(&rig, 0, 1).base_offset, 2);
    rig_free(&rig);
}

static void a_refused_batch_is_not_overtaken(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    fault_configure("file.space=full");
    log_maintain(rig.log);
    assert_int_equal(send_sequence(&rig, 0, 0).outcome, APPEND_STORAGE_ERROR);
    assert_int_equal(send_sequence(&rig, 0, 2).outcome, APPEND_STORAGE_ERROR);
    log_maintain(rig.log);
    assert_int_equal(send_sequence(&rig, 0, 2).outcome, APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER);
    assert_int_equal(send_sequence(&rig, 0, 0).base_offset, 0);
    rig_free(&rig);
}

static void nor_is_a_first_batch_that_a_setting_refused(void **state) {
    const Property refusals[] = {{"min.insync.replicas", "2"}, {"max.message.bytes", "100"}};
    Error error;
    Rig rig;
    rig_start(&rig, *state, (int32_t)COUNT_OF(refusals), NO_SETTINGS);
    for (int32_t p = 0; p < (int32_t)COUNT_OF(refusals); p++) {
        Sending first = {.partition = p, .producer_id = 1};
        Sending second = {.partition = p, .producer_id = 1, .sequence = 1, .tag = 1};
        assert_ok(log_alter_topic(rig.log, "t", (Properties){&refusals[p], 1},
                                  LOG_RESET_OTHER_SETTINGS, LOG_APPLY, &error));
        assert_int_not_equal(rig_send(&rig, first).outcome, APPEND_OK);
        assert_ok(log_alter_topic(rig.log, "t", NO_SETTINGS, LOG_RESET_OTHER_SETTINGS, LOG_APPLY,
                                  &error));
        assert_int_equal(rig_send(&rig, second).outcome, APPEND_OUT_OF_ORDER_SEQUENCE_NUMBER);
        assert_int_equal(rig_send(&rig, first).base_offset, 0);
        assert_int_equal(rig_send(&rig, second).base_offset, 1);
    }
    rig_free(&rig);
}

static void the_table_of_producers_is_bounded(void **state) {
    (void)state;
    ProducerTable table = {0};
    for (int64_t id = 0; id <= PRODUCERS_MAX; id++) {
        producers_put(&table, &(Producer){.id = id, .last_arrival_ms = id == 7 ? 1 : 2});
    }
    assert_int_equal(table.count, PRODUCERS_MAX);
    assert_null(producers_find(&table, 7));
    assert_non_null(producers_find(&table, 0));
    producers_put(&table, &(Producer){.id = 7, .last_arrival_ms = 3 + PRODUCER_EXPIRY_MS});
    assert_int_equal(table.count, 1);
    producers_free(&table);
}

static void a_failed_sync_stops_the_partition_until_it_is_recovered(void **state) {
    Rig rig;
    rig_start(&rig, *state, 2, NO_SETTINGS);
    rig_fill(&rig, 2);
    fault_configure("file.sync@/0/=error:1+");
    assert_int_equal(send_sequence(&rig, 0, 0).outcome, APPEND_REQUEST_TIMED_OUT);
    log_maintain(rig.log);
    fault_configure("");
    LogAppend refused = rig_send(&rig, (Sending){.tag = 2});
    assert_int_equal(refused.outcome, APPEND_STORAGE_ERROR);
    assert_non_null(strstr(refused.error.message, "cannot sync"));
    assert_int_equal(rig_check(&rig, 0).end_offset, 2);
    assert_int_equal(rig_send(&rig, (Sending){.partition = 1}).outcome, APPEND_OK);
    log_maintain(rig.log);
    assert_int_equal(send_sequence(&rig, 0, 0).base_offset, 2);
    assert_int_equal(rig_check(&rig, 0).end_offset, 4);
    rig_free(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(nothing_shows_before_the_sync_and_one_sync_serves_many),
        scratch_test(writing_goes_on_during_a_sync_that_nobody_waits_for),
        scratch_test(a_failed_sync_is_not_covered_by_the_next),
        scratch_test(a_waiter_shares_the_failure_of_the_sync_before_its_own),
        scratch_test(segments_roll_and_expire_around_a_sync),
        scratch_test(a_deletion_waits_for_the_sync_under_way),
        scratch_test(a_refusal_is_certain_only_once_the_write_is_durably_undone),
        scratch_test(a_failed_write_refuses_every_batch_in_it_and_their_repeats),
        scratch_test(refusals_append_nothing),
        scratch_test(sequences_survive_restarts_and_retention),
        scratch_test(sequences_wrap),
        scratch_test(a_refused_batch_is_not_overtaken),
        scratch_test(nor_is_a_first_batch_that_a_setting_refused),
        cmocka_unit_test(the_table_of_producers_is_bounded),
        scratch_test(a_failed_sync_stops_the_partition_until_it_is_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
