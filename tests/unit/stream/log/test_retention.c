#include <inttypes.h>

#include "base/clock.h"
#include "base/fault.h"
#include "stream/log/rig.h"

static void alter(Rig *rig, Properties changes) {
    Error error;
    assert_ok(log_alter_topic(rig->log, "t", changes, LOG_KEEP_OTHER_SETTINGS, LOG_APPLY, &error));
}

static void a_segment_goes_only_if_enough_remains(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"segment.bytes", "1700"}, {"retention.bytes", "4250"}));
    rig_fill(&rig, 34);
    assert_int_equal(rig_check(&rig, 0).start_offset, 0);
    rig_fill(&rig, 1);
    assert_int_equal(rig_check(&rig, 0).start_offset, 10);
    assert_int_equal(rig_facts(&rig, 0).limit, RETENTION_LIMIT_SIZE);
    alter(&rig, SETTINGS({"retention.bytes", "1"}));
    assert_int_equal(rig_check(&rig, 0).start_offset, 30);
    assert_int_equal(rig_count_files(&rig, "."), 2);
    rig_free(&rig);
}

static void age_goes_by_arrival_and_an_idle_topic_empties(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"retention.hours", "10"}, {"retention.bytes", "1000000"}));
    const int64_t timestamps[] = {clock_wall_us(), clock_wall_us() / US_PER_SECOND, -1};
    for (int64_t i = 0; i < 3; i++) {
        assert_int_equal(
            rig_send(&rig, (Sending){.tag = i, .timestamp_ms = timestamps[i]}).base_offset, i);
        clock_shift(2 * US_PER_HOUR);
    }
    PartitionFacts facts = rig_facts(&rig, 0);
    assert_true(facts.limit == RETENTION_LIMIT_TIME && facts.segment_count == 3);
    assert_int_equal((clock_wall_us() - facts.oldest_arrival_ms * US_PER_MS) / US_PER_HOUR, 6);
    clock_shift(US_PER_HOUR);
    for (int64_t i = 0; i <= 3; i++) {
        clock_shift(2 * US_PER_HOUR);
        rig_restart(&rig);
        log_maintain(rig.log);
        assert_int_equal(rig_check(&rig, 0).start_offset, i);
    }
    assert_int_equal(rig_count_files(&rig, ".log"), 0);
    rig_restart(&rig);
    assert_int_equal(rig_send(&rig, (Sending){.tag = 3}).base_offset, 3);
    rig_free(&rig);
}

static void nothing_lifts_a_hold(void **state) {
    Error error;
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"segment.bytes", "1700"}));
    rig_fill(&rig, 35);
    rig.table_offset = 15;
    alter(&rig, SETTINGS({"retention.bytes", "0"}, {"retention.hold.groups", "other, billing ,"}));
    PartitionFacts facts = rig_facts(&rig, 0);
    assert_string_equal(facts.holder, "group billing");
    assert_true(facts.start_offset == 0 && facts.held_bytes == facts.size_bytes);
    assert_false(log_topic_waits_for_table(rig.topic));

    rig.group_offset = 30;
    log_maintain(rig.log);
    facts = rig_facts(&rig, 0);
    assert_string_equal(facts.holder, "table events");
    assert_true(facts.start_offset == 10 && facts.hold_offset == 15);
    assert_true(log_topic_waits_for_table(rig.topic));
    int64_t start;
    assert_fails(log_delete_records(rig.topic, 0, 16, &start, &error), STATUS_CONFLICT,
                 "table events holds it from offset 15");
    assert_fails(log_delete_records(rig.topic, 0, 36, &start, &error), STATUS_INVALID,
                 "ends at offset 35");
    assert_ok(log_delete_records(rig.topic, 0, 15, &start, &error));

    rig.table_offset = INT64_MAX;
    rig.is_catalog_down = true;
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).start_offset, 15);
    rig.is_catalog_down = false;
    log_set_group_holds(rig.log, (GroupHoldSource){0});
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).start_offset, 15);
    rig_restart(&rig);
    log_maintain(rig.log);
    assert_int_equal(rig_check(&rig, 0).start_offset, 30);
    assert_false(log_topic_waits_for_table(rig.topic));
    rig_free(&rig);
}

static void producers_wait_past_the_hold_limit(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1,
              SETTINGS({"segment.bytes", "1700"}, {"retention.bytes", "1700"},
                       {"retention.hold.bytes", "2000"}));
    rig.table_offset = 0;
    for (int i = 0; i < 3; i++) {
        rig_fill(&rig, 10);
    }
    LogAppend refused = rig_send(&rig, (Sending){.tag = 30});
    assert_int_equal(refused.outcome, APPEND_STORAGE_ERROR);
    assert_non_null(strstr(refused.error.message, "retention.hold.bytes is 2000"));
    assert_int_equal(rig_check(&rig, 0).start_offset, 0);
    rig.table_offset = 10;
    log_maintain(rig.log);
    rig_fill(&rig, 1);
    rig_free(&rig);
}

static void one_partition_past_the_hold_limit_stops_the_whole_topic(void **state) {
    Rig rig;
    rig_start(&rig, *state, 3, SETTINGS({"segment.bytes", "1700"}, {"retention.bytes", "1700"}));
    rig.table_offset = 0;
    /* Partition 0 has the most held until the table moves on, and then partition 1 has. */
    for (int64_t tag = 0; tag < 2; tag++) {
        assert_int_equal(rig_send(&rig, (Sending){.tag = tag, .value_bytes = 9000}).outcome,
                         APPEND_OK);
    }
    for (int64_t tag = 0; tag < 40; tag++) {
        assert_int_equal(rig_send(&rig, (Sending){.partition = 1, .tag = tag}).outcome, APPEND_OK);
    }
    alter(&rig, SETTINGS({"retention.hold.bytes", "3000"}));
    LogAppend refused = rig_send(&rig, (Sending){.partition = 2});
    assert_int_equal(refused.outcome, APPEND_STORAGE_ERROR);
    assert_non_null(strstr(refused.error.message, "of partition 0"));
    rig.table_offset = 10;
    log_maintain(rig.log);
    assert_non_null(
        strstr(rig_send(&rig, (Sending){.partition = 2}).error.message, "of partition 1"));
    rig.table_offset = 20;
    log_maintain(rig.log);
    assert_int_equal(rig_send(&rig, (Sending){.partition = 2}).outcome, APPEND_OK);
    rig_free(&rig);
}

static void a_full_disk_refuses_producers_but_not_deletions(void **state) {
    Rig rig;
    rig_start(&rig, *state, 1, SETTINGS({"retention.hours", "1"}));
    rig_fill(&rig, 5);
    fault_configure("file.space=full:1+,file.write=full:1+");
    log_maintain(rig.log);
    assert_int_equal(rig_send(&rig, (Sending){.tag = 5}).outcome, APPEND_STORAGE_ERROR);
    assert_non_null(strstr(rig_facts(&rig, 0).problem, "nearly full"));
    assert_int_equal(rig_check(&rig, 0).end_offset, 5);
    clock_shift(2 * US_PER_HOUR);
    log_maintain(rig.log);
    assert_int_equal(rig_count_files(&rig, ".log"), 0);
    rig_restart(&rig);
    fault_configure("");
    log_maintain(rig.log);
    assert_int_equal(rig_send(&rig, (Sending){.tag = 5}).base_offset, 5);
    rig_free(&rig);
}

/* The model counts time in whole days, so that the time the test takes never matters. */
enum {
    MODEL_STEPS = 350,
    MODEL_SEGMENT_BYTES = 2000,
    MODEL_LARGEST_VALUE = 300,
    MS_PER_DAY = 86400000
};

typedef struct {
    int64_t next_offset;
    int64_t size_bytes;
    int64_t first_day;
    int64_t last_day;
} ModelSegment;

typedef struct {
    Rig rig;
    Random random;
    ModelSegment segments[MODEL_STEPS];
    size_t first;
    size_t count;
    int64_t start_offset;
    int64_t end_offset;
    int64_t size_bytes;
    int64_t day;
    int64_t retention_bytes;
    int64_t retention_days;
} Model;

static int64_t model_pick(Model *model, int64_t limit) {
    return (int64_t)random_below(&model->random, (size_t)limit);
}

static int64_t model_hold(const Model *model) {
    return MIN_OF(model->rig.table_offset, model->rig.group_offset);
}

static void model_retain(Model *model) {
    for (; model->first < model->count; model->first++) {
        const ModelSegment *oldest = &model->segments[model->first];
        bool is_due = model->size_bytes - oldest->size_bytes >= model->retention_bytes ||
                      model->day - oldest->last_day > model->retention_days;
        if (oldest->next_offset > model->start_offset &&
            (!is_due || oldest->next_offset > model_hold(model))) {
            return;
        }
        model->size_bytes -= oldest->size_bytes;
        model->start_offset = MAX_OF(model->start_offset, oldest->next_offset);
    }
}

static void model_append(Model *model) {
    Flight flight;
    Sending sending = {.tag = model->end_offset,
                       .record_count = 1 + (int32_t)model_pick(model, 3),
                       .value_bytes = 8 + (size_t)model_pick(model, MODEL_LARGEST_VALUE),
                       .timestamp_ms = model_pick(model, INT64_MAX)};
    rig_launch(&model->rig, &flight, sending);
    LogAppend append = rig_await(&flight);
    assert_int_equal(append.base_offset, model->end_offset);
    int64_t size_bytes = (int64_t)append.batch.size;
    ModelSegment *last = model->first < model->count ? &model->segments[model->count - 1] : NULL;
    if (last == NULL || last->size_bytes + size_bytes > MODEL_SEGMENT_BYTES ||
        last->first_day < model->day) {
        last = &model->segments[model->count++];
        last->first_day = model->day;
    }
    model->end_offset += sending.record_count;
    model->size_bytes += size_bytes;
    *last = (ModelSegment){model->end_offset, last->size_bytes + size_bytes, last->first_day,
                           model->day};
}

static void model_alter(Model *model) {
    model->retention_bytes = model_pick(model, 12000);
    model->retention_days = model_pick(model, 4);
    Arena *arena = &model->rig.arena;
    alter(&model->rig,
          SETTINGS(
              {"retention.bytes", arena_format(arena, "%" PRId64, model->retention_bytes)},
              {"retention.ms", arena_format(arena, "%" PRId64,
                                            model->retention_days * MS_PER_DAY + MS_PER_DAY / 2)}));
}

static void model_delete_records(Model *model) {
    Error error;
    int64_t offset =
        model->start_offset + model_pick(model, model->end_offset - model->start_offset + 1);
    bool is_held = offset > model->start_offset && offset > model_hold(model);
    int64_t start;
    assert_int_equal(log_delete_records(model->rig.topic, 0, offset, &start, &error),
                     is_held ? STATUS_CONFLICT : STATUS_OK);
    model->start_offset = is_held ? model->start_offset : offset;
}

static void model_step(Model *model) {
    int64_t choice = model_pick(model, 100);
    if (choice < 72) {
        model_append(model);
    } else if (choice < 76) {
        model_alter(model);
    } else if (choice < 79) {
        model_delete_records(model);
    } else {
        int64_t offset =
            model_pick(model, 2) == 0
                ? INT64_MAX
                : model->end_offset - model_pick(model, MIN_OF(model->end_offset, 20) + 1);
        if (choice < 87) {
            model->rig.table_offset = offset;
        } else if (choice < 93) {
            model->rig.group_offset = offset;
        } else if (choice < 96) {
            rig_restart(&model->rig);
        } else {
            clock_shift(US_PER_DAY);
            model->day++;
        }
        log_maintain(model->rig.log);
    }
}

static void agrees_with_a_model(void **state) {
    Model model = {.random = random_seeded(4)};
    rig_start(&model.rig, *state, 1,
              SETTINGS({"segment.bytes", "2000"}, {"segment.ms", "43200000"},
                       {"retention.hold.groups", "billing"}));
    model.rig.group_offset = INT64_MAX;
    model_alter(&model);
    for (int step = 0; step < MODEL_STEPS; step++) {
        int64_t start_before = model.start_offset;
        model_step(&model);
        model_retain(&model);
        PartitionFacts facts = rig_facts(&model.rig, 0);
        assert_int_equal(rig_check(&model.rig, 0).start_offset, model.start_offset);
        assert_int_equal(facts.end_offset, model.end_offset);
        assert_int_equal(facts.size_bytes, model.size_bytes);
        assert_true(facts.start_offset <= MAX_OF(start_before, model_hold(&model)));
        assert_true((int64_t)(facts.size_bytes - facts.held_bytes) <
                    model.retention_bytes + MODEL_SEGMENT_BYTES);
        if (model.end_offset > 0) {
            assert_int_equal(rig_count_files(&model.rig, ".log"), model.count - model.first);
        }
    }
    rig_free(&model.rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_segment_goes_only_if_enough_remains),
        scratch_test(age_goes_by_arrival_and_an_idle_topic_empties),
        scratch_test(nothing_lifts_a_hold),
        scratch_test(producers_wait_past_the_hold_limit),
        scratch_test(one_partition_past_the_hold_limit_stops_the_whole_topic),
        scratch_test(a_full_disk_refuses_producers_but_not_deletions),
        scratch_test(agrees_with_a_model),
    };
    rig_prefer_memory();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
