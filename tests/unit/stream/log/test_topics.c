#include "base/clock.h"
#include "base/file.h"
#include "stream/log/rig.h"

static const char *described(Rig *rig, const char *name) {
    SettingDescriptions all =
        topic_settings_describe(log_topic_settings(rig->topic, &rig->arena), 1, &rig->arena);
    for (size_t i = 0; i < all.count; i++) {
        if (strcmp(all.items[i].name, name) == 0) {
            return all.items[i].value;
        }
    }
    return "";
}

static void refuses_bad_topics(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 2, NO_SETTINGS);
    char longest[TOPIC_NAME_MAX_BYTES + 2] = {0};
    memset(longest, 'x', TOPIC_NAME_MAX_BYTES + 1);
    const char *names[] = {"", ".", "..", "a/b", "a b", "é", longest};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(log_create_topic(rig.log, names[i], 1, NO_SETTINGS, LOG_APPLY, &error),
                     STATUS_INVALID, "topic name");
    }
    assert_fails(log_create_topic(rig.log, "t", 1, NO_SETTINGS, LOG_APPLY, &error), STATUS_EXISTS,
                 "\"t\"");
    assert_fails(log_create_topic(rig.log, "u", 0, NO_SETTINGS, LOG_APPLY, &error), STATUS_LIMIT,
                 "0 partitions");
    assert_fails(log_add_partitions(rig.log, "t", 2, LOG_APPLY, &error), STATUS_LIMIT, "from 3");
    assert_fails(log_delete_topic(rig.log, "u", &error), STATUS_NOT_FOUND, "\"u\"");
    const Property settings[] = {{"cleanup.policy", "compact"},
                                 {"cleanup.policy", "delete,compact"},
                                 {"retention.byte", "1"},
                                 {"retention.ms", "1h"},
                                 {"retention.ms", ""},
                                 {"retention.ms", "-2"},
                                 {"retention.hours", "9223372036854775807"},
                                 {"max.message.bytes", "67108865"},
                                 {"min.insync.replicas", "0"},
                                 {"retention.hold.groups", "\xff"}};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        assert_fails(log_create_topic(rig.log, "u", 1, SETTINGS(settings[i]), LOG_APPLY, &error),
                     STATUS_USAGE, settings[i].name);
    }
    assert_ok(log_create_topic(rig.log, "u", 1, NO_SETTINGS, LOG_CHECK_ONLY, &error));
    assert_ok(log_create_topic(rig.log, longest + 1, 1, NO_SETTINGS, LOG_APPLY, &error));
    rig_restart(&rig);
    TopicNames topics = log_topic_names(rig.log, &rig.arena);
    assert_int_equal(topics.count, 2);
    assert_string_equal(topics.names[1], longest + 1);
    rig_free(&rig);
}

static void changes_survive_a_restart(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"retention.hours", "4"}, {"segment.ms", "5"}));
    Uuid incarnation = log_topic_incarnation(rig.topic);
    Uuid identity = log_identity(rig.log);
    assert_ok(log_add_partitions(rig.log, "t", 3, LOG_APPLY, &error));
    assert_ok(log_alter_topic(rig.log, "t",
                              SETTINGS({"retention.bytes", "200000000"}, {"segment.ms", NULL}),
                              LOG_KEEP_OTHER_SETTINGS, LOG_APPLY, &error));
    assert_int_equal(rig_send(&rig, (Sending){.partition = 2}).outcome, APPEND_OK);
    rig_restart(&rig);
    assert_true(uuid_equal(incarnation, log_topic_incarnation(rig.topic)) &&
                uuid_equal(identity, log_identity(rig.log)));
    assert_int_equal(rig_check(&rig, 2).end_offset, 1);
    assert_string_equal(described(&rig, "retention.ms"), "14400000");
    assert_string_equal(described(&rig, "segment.ms"), "1440000");
    assert_string_equal(described(&rig, "segment.bytes"), "20000000");
    assert_ok(log_alter_topic(rig.log, "t", SETTINGS({"retention.bytes", "5"}),
                              LOG_RESET_OTHER_SETTINGS, LOG_APPLY, &error));
    assert_string_equal(described(&rig, "retention.ms"), "604800000");
    assert_string_equal(described(&rig, "segment.bytes"), "1048576");
    assert_int_equal(topic_segment_bytes_for(INT64_MAX), GIB);
    rig_free(&rig);
}

static void a_topic_created_again_starts_afresh(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig_fill(&rig, 3);
    Flight flights[50];
    for (size_t i = 0; i < COUNT_OF(flights); i++) {
        rig_launch(&rig, &flights[i], (Sending){0});
    }
    assert_ok(log_delete_topic(rig.log, "t", &error));
    for (size_t i = 0; i < COUNT_OF(flights); i++) {
        assert_in_range(rig_await(&flights[i]).outcome, APPEND_OK,
                        APPEND_UNKNOWN_TOPIC_OR_PARTITION);
    }
    assert_ok(log_create_topic(rig.log, "t", 1, NO_SETTINGS, LOG_APPLY, &error));
    LogOffsets offsets;
    assert_fails(log_offsets(rig.topic, 0, &offsets, &error), STATUS_NOT_FOUND, "\"t\"");
    assert_int_equal(rig_send(&rig, (Sending){0}).outcome, APPEND_UNKNOWN_TOPIC_OR_PARTITION);
    Uuid first = log_topic_incarnation(rig.topic);
    rig_restart(&rig);
    assert_false(uuid_equal(first, log_topic_incarnation(rig.topic)));
    assert_null(log_topic_acquire_by_incarnation(rig.log, first));
    rig_fill(&rig, 1);
    assert_int_equal(rig_check(&rig, 0).end_offset, 1);
    assert_int_equal(rig_count_files(&rig, ".log"), 1);
    rig_free(&rig);
}

static void producer_ids_are_never_repeated(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    int64_t previous = -1;
    for (int i = 0; i < 2500; i++) {
        int64_t id;
        assert_ok(log_new_producer_id(rig.log, &id, &error));
        assert_true(id > previous);
        previous = id;
        if (i % 1200 == 0) {
            rig_restart(&rig);
        }
    }
    rig_free(&rig);
}

static size_t count_descriptors(Rig *rig) {
    Error error;
    DirectoryListing listing;
    assert_ok(directory_list("/proc/self/fd", &rig->arena, &listing, &error));
    return listing.count;
}

static void many_partitions_share_few_descriptors(void **state) {
    enum { PARTITIONS = 2000, STRIDE = 50, MAX_OPEN = 8 };
    Error error;
    Rig rig;
    rig_start(&rig, *state, PARTITIONS, NO_SETTINGS);
    rig.options.max_open_files = MAX_OPEN;
    rig_restart(&rig);
    size_t before = count_descriptors(&rig);
    Flight flights[PARTITIONS / STRIDE];
    for (int32_t i = 0; i < PARTITIONS / STRIDE; i++) {
        rig_launch(&rig, &flights[i], (Sending){.partition = i * STRIDE});
    }
    for (size_t i = 0; i < COUNT_OF(flights); i++) {
        assert_int_equal(rig_await(&flights[i]).outcome, APPEND_OK);
    }
    rig_restart(&rig);
    for (int32_t i = 0; i < PARTITIONS; i++) {
        assert_int_equal(rig_check(&rig, i).end_offset, i % STRIDE == 0);
    }
    LogRange ranges[MAX_OPEN / 2 + 1];
    for (int32_t i = 0; i <= MAX_OPEN / 2; i++) {
        assert_int_equal(
            log_locate(rig.topic, &(LogRead){.partition = i * STRIDE}, &ranges[i], &error),
            i < MAX_OPEN / 2 ? STATUS_OK : STATUS_LIMIT);
    }
    assert_true(count_descriptors(&rig) <= before + MAX_OPEN);
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        log_range_release(&ranges[i]);
    }
    rig_free(&rig);
}

static void the_timer_writes_checkpoints(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, NO_SETTINGS);
    rig.options.is_maintained_by_caller = false;
    rig_restart(&rig);
    rig_fill(&rig, 1);
    Buffer bytes = {0};
    const char *path = rig_path(&rig, "checkpoint");
    for (int tries = 0; file_read_all(path, MIB, &bytes, &error) != STATUS_OK; tries++) {
        assert_true(tries < 3000);
        clock_sleep_us(20 * US_PER_MS);
    }
    buffer_free(&bytes);
    rig_free(&rig);
}

static sem_t change_began;
static sem_t change_may_end;

static Status collect_slowly(void *context, const LogTopic *topic, LogHolds *holds, Error *error) {
    (void)context, (void)topic, (void)holds, (void)error;
    sem_post(&change_began);
    sem_wait(&change_may_end);
    return STATUS_OK;
}

static void add_a_partition(void *log) {
    Error error;
    ASSERT(log_add_partitions(log, "t", 2, LOG_APPLY, &error) == STATUS_OK);
}

/* The broker asks for ids on the threads that serve every fetch. */
static void a_producer_id_does_not_wait_for_a_change_of_topics(void **state) {
    Error error;
    Log *log;
    int64_t id;
    sem_init(&change_began, 0, 0);
    sem_init(&change_may_end, 0, 0);
    LogOptions options = {.directory = *state,
                          .table_holds.collect = collect_slowly,
                          .is_maintained_by_caller = true};
    assert_ok(log_open(&options, &log, &error));
    assert_ok(log_create_topic(log, "t", 1, NO_SETTINGS, LOG_APPLY, &error));
    log_submit_admin(log, add_a_partition, log);
    sem_wait(&change_began);
    assert_ok(log_new_producer_id(log, &id, &error));
    sem_post(&change_may_end);
    log_close(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(refuses_bad_topics),
        scratch_test(changes_survive_a_restart),
        scratch_test(a_topic_created_again_starts_afresh),
        scratch_test(producer_ids_are_never_repeated),
        scratch_test(a_producer_id_does_not_wait_for_a_change_of_topics),
        scratch_test(many_partitions_share_few_descriptors),
        scratch_test(the_timer_writes_checkpoints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
