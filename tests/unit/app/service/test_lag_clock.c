#include "app/service/lag_clock.h"
#include "support/testing.h"

static int64_t read_at(LagClock *clock, int64_t now_us, int64_t end, int64_t position) {
    PartitionRange partitions[] = {{.end_offset = 5}, {.end_offset = end}};
    TopicState topic = {.partitions = partitions, .partition_count = 2};
    return lag_clock_read(clock, &topic, (int64_t[]){5, position}, now_us);
}

static void the_wait_is_that_of_the_oldest_unarchived_record(void **state) {
    (void)state;
    LagClock clock = {0};
    assert_int_equal(read_at(&clock, 100, 0, 0), 0);
    assert_int_equal(read_at(&clock, 200, 10, 0), 0);
    assert_int_equal(read_at(&clock, 300, 20, 9), 100);
    assert_int_equal(read_at(&clock, 450, 30, 10), 150);
    assert_int_equal(read_at(&clock, 500, 30, 30), 0);
    lag_clock_free(&clock);
}

static void a_long_backlog_is_overstated_by_half_at_most(void **state) {
    (void)state;
    for (int64_t behind = 10; behind < 20000; behind *= 3) {
        LagClock clock = {0};
        for (int64_t now = 1; now < 3 * behind; now++) {
            int64_t position = MAX_OF(now - behind - 1, 0);
            int64_t truth = now - position - 1;
            assert_in_range(read_at(&clock, now, now, position), truth, truth + truth / 2);
        }
        lag_clock_free(&clock);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wait_is_that_of_the_oldest_unarchived_record),
        cmocka_unit_test(a_long_backlog_is_overstated_by_half_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
