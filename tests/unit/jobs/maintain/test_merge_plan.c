/* Plays whole days against the planner, with parts that are only numbers. */
#include <stdlib.h>

#include "jobs/maintain/merge_plan.h"
#include "support/testing.h"

enum { FLUSHES_PER_DAY = 1440 };
#define TARGET_BYTES (256 * MIB)

typedef struct {
    PartRecord live[FLUSHES_PER_DAY];
    size_t count;
    size_t most_parts;
    int64_t most_merges;
    int64_t now_us;
    uint64_t percent_left; /* of the inputs' size, after a merge */
} Day;

static int by_time(const void *left, const void *right) {
    int64_t a = ((const PartRecord *)left)->part.min_time_us;
    int64_t b = ((const PartRecord *)right)->part.min_time_us;
    return (a > b) - (a < b);
}

static void add_part(Day *day, PartRecord record) {
    record.part.id = uuid_random();
    day->live[day->count++] = record;
    qsort(day->live, day->count, sizeof record, by_time);
    day->most_merges = MAX_OF(day->most_merges, record.merge_count);
    day->most_parts = MAX_OF(day->most_parts, day->count);
}

static void flush(Day *day, int64_t min_time_us, uint64_t size_bytes) {
    add_part(day, (PartRecord){.part = {.min_time_us = min_time_us, .data.size_bytes = size_bytes},
                               .arrived_us = day->now_us});
}

static void merge(Day *day, PartList inputs) {
    PartRecord merged = {.part.min_time_us = INT64_MAX};
    for (size_t i = 0; i < inputs.count; i++) {
        PartRecord *input = day->live;
        while (!uuid_equal(input->part.id, inputs.items[i].id)) {
            input++;
        }
        assert_true(input < day->live + day->count);
        merged.part.min_time_us = MIN_OF(merged.part.min_time_us, input->part.min_time_us);
        merged.part.data.size_bytes += input->part.data.size_bytes;
        merged.merge_count = MAX_OF(merged.merge_count, input->merge_count + 1);
        merged.arrived_us = MAX_OF(merged.arrived_us, input->arrived_us);
        *input = day->live[--day->count];
    }
    assert_true(inputs.count > 1 && merged.part.data.size_bytes <= TARGET_BYTES);
    merged.part.data.size_bytes = merged.part.data.size_bytes * day->percent_left / 100;
    add_part(day, merged);
}

static size_t merge_all(Day *day, bool is_finished) {
    Arena arena = {0};
    size_t total = 0;
    for (MergeGroups plan = {.count = 1}; plan.count > 0; total += plan.count) {
        plan = merge_plan_day((PartRecordList){day->live, day->count},
                              (MergeRules){TARGET_BYTES, 1024, is_finished}, &arena);
        for (size_t i = 0; i < plan.count; i++) {
            merge(day, plan.items[i]);
        }
    }
    arena_free(&arena);
    return total;
}

static bool is_quiet(const Day *day) {
    return merge_day_is_quiet((PartRecordList){day->live, day->count}, US_PER_MINUTE, day->now_us);
}

static Day *day_new(uint64_t percent_left) {
    Day *day = memory_zeroed(1, sizeof *day);
    day->percent_left = percent_left;
    return day;
}

static void a_row_is_rewritten_at_most_four_times_in_a_day_of_minutes(void **state) {
    (void)state;
    Random random = random_seeded(7);
    for (uint64_t mean_bytes = 4 * KIB; mean_bytes <= 4 * MIB; mean_bytes *= 4) {
        Day *day = day_new(85 + random_below(&random, 16));
        for (int minute = 0; minute < FLUSHES_PER_DAY; minute++, day->now_us += US_PER_MINUTE) {
            int64_t lateness_us = (int64_t)random_below(&random, 30) * US_PER_MINUTE;
            flush(day, day->now_us - lateness_us, 1 + random_below(&random, 2 * mean_bytes));
            merge_all(day, is_quiet(day));
        }
        merge_all(day, true);
        assert_in_range(day->most_merges, 2, 4);
        assert_true(mean_bytes > MIB || day->most_parts <= 3 * MERGE_FAN_IN);
        assert_true(mean_bytes > 64 * KIB || day->count == 1);
        for (size_t i = 1; i < day->count; i++) {
            assert_true(day->live[i - 1].part.data.size_bytes + day->live[i].part.data.size_bytes >
                        TARGET_BYTES);
        }
        assert_int_equal(merge_all(day, true) + merge_all(day, false), 0);
        free(day);
    }
}

static void a_trickle_of_late_rows_does_not_rewrite_a_past_day_for_each(void **state) {
    (void)state;
    Day *day = day_new(100);
    flush(day, 0, 100 * MIB);
    for (int minute = 0; minute < FLUSHES_PER_DAY; minute++, day->now_us += US_PER_MINUTE) {
        if (minute % 15 == 0) {
            flush(day, 1, KIB);
        }
        merge_all(day, is_quiet(day));
    }
    assert_in_range(day->most_merges, 1, 4);
    day->now_us += US_PER_DAY;
    merge_all(day, is_quiet(day));
    assert_int_equal(day->count, 1);
    free(day);
}

static void a_full_part_is_passed_over_and_inputs_are_limited(void **state) {
    (void)state;
    Day *day = day_new(100);
    for (int64_t i = 0; i < 6; i++) {
        flush(day, i, i == 1 ? TARGET_BYTES : KIB);
    }
    Arena arena = {0};
    MergeGroups plan = merge_plan_day((PartRecordList){day->live, day->count},
                                      (MergeRules){TARGET_BYTES, 3, true}, &arena);
    assert_true(plan.count == 2 && plan.items[0].count == 3 && plan.items[1].count == 2);
    arena_free(&arena);
    free(day);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_is_rewritten_at_most_four_times_in_a_day_of_minutes),
        cmocka_unit_test(a_trickle_of_late_rows_does_not_rewrite_a_past_day_for_each),
        cmocka_unit_test(a_full_part_is_passed_over_and_inputs_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
