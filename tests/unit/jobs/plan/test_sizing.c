/* The formulae, held against the embedded log itself. Time is simulated, in steps so long that the
 * machine's speed does not show. */
#include <ftw.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "jobs/plan/traffic.h"
#include "jobs/plan/wording.h"
#include "stream/log/rig.h"

enum { CASES = 16, MAX_PARTITIONS = 3, BATCH_OVERHEAD_BYTES = 72 };
#define TOLERANCE 0.15

static const char *watched_directory;
static int64_t counted_bytes, peak_bytes;

static int count_file(const char *path, const struct stat *facts, int kind) {
    (void)path;
    counted_bytes += kind == FTW_F ? facts->st_size : 0;
    return 0;
}

/* Every batch is synced before anything goes again, so every peak is seen here. */
static void measure_disk(const File *file) {
    (void)file;
    counted_bytes = 0;
    assert_int_equal(ftw(watched_directory, count_file, 4), 0);
    peak_bytes = MAX_OF(peak_bytes, counted_bytes);
}

typedef struct {
    SizingInput input;
    size_t batch_bytes; /* on average */
    int64_t step_us;    /* between one partition's batches */
} Load;

static int64_t between(Random *random, int64_t least, int64_t most) {
    return least + (int64_t)random_below(random, (size_t)(most - least + 1));
}

/* Every fourth has the default segments and batch limit, which need a larger topic. */
static Load random_load(Random *random, size_t number) {
    bool has_defaults = number % 4 == 0;
    SizingInput input = {
        .habits = embedded_log_habits,
        .partitions = has_defaults ? 1 : (int32_t)between(random, 1, MAX_PARTITIONS),
        .replicas = 1,
        .retention_bytes =
            has_defaults ? between(random, 9000000, 14000000) : between(random, 200000, 900000),
    };
    Load load = {.batch_bytes = (size_t)(input.retention_bytes / between(random, 50, 90)),
                 .step_us = between(random, 1, 30) * US_PER_MINUTE};
    if (!has_defaults) {
        input.segment_bytes = input.retention_bytes / between(random, 3, 12);
        input.max_batch_bytes = 2 * (int64_t)load.batch_bytes;
    }
    double rate = (double)load.batch_bytes * US_PER_SECOND / (double)load.step_us;
    double fill_ms = 1000 * (double)input.retention_bytes / rate;
    int64_t percent = number % 3 == 1 ? between(random, 40, 75) : between(random, 200, 900);
    input.retention_ms = (int64_t)(fill_ms * (double)percent / 100);
    input.bytes_per_second = rate * input.partitions;
    load.input = input;
    return load;
}

static Properties settings_of(const SizingInput *input, Arena *arena) {
    static const char *const names[] = {"retention.bytes", "retention.ms", "segment.bytes",
                                        "max.message.bytes"};
    const int64_t values[] = {input->retention_bytes, input->retention_ms, input->segment_bytes,
                              input->max_batch_bytes};
    Property *items = arena_zeroed(arena, COUNT_OF(names), sizeof *items);
    size_t count = 0;
    for (; count < COUNT_OF(names) && values[count] > 0; count++) {
        items[count] =
            (Property){names[count], arena_format(arena, "%lld", (long long)values[count])};
    }
    return (Properties){items, count};
}

static Traffic measured_traffic(Rig *rig, const SizingInput *input) {
    RetentionPartition partitions[MAX_PARTITIONS];
    for (int32_t p = 0; p < input->partitions; p++) {
        PartitionFacts facts = rig_facts(rig, p);
        partitions[p] = (RetentionPartition){.start_offset = facts.start_offset,
                                             .end_offset = facts.end_offset,
                                             .size_bytes = (int64_t)facts.size_bytes,
                                             .oldest_arrival_ms = facts.oldest_arrival_ms};
    }
    DescribeRetentionResponse topic = {.partitions = partitions,
                                       .partition_count = (size_t)input->partitions};
    return traffic_estimate(&topic, input->retention_bytes, (ExpectedTraffic){0},
                            clock_wall_us() / US_PER_MS);
}

static void assert_near(double actual, double predicted, const char *what) {
    if (fabs(actual - predicted) > TOLERANCE * predicted) {
        fail_msg("%s: %.0f, where %.0f was predicted", what, actual, predicted);
    }
}

static void run_load(const char *directory, Random *random, const Load *load) {
    const SizingInput *input = &load->input;
    Sizing sizing = sizing_compute(input);
    Arena arena = {0};
    Rig rig;
    rig_start(&rig, directory, input->partitions, settings_of(input, &arena));
    watched_directory = arena_format(&arena, "%s/topics", directory);
    peak_bytes = 0;
    file_observe_syncs(measure_disk);
    double youngest = INFINITY;
    double oldest = 0;
    int64_t start_us = clock_wall_us();
    double step_seconds = (double)load->step_us / US_PER_SECOND;
    for (int64_t step = 0; (double)step * step_seconds < 2 * sizing.oldest_seconds; step++) {
        clock_shift(MAX_OF(start_us + step * load->step_us - clock_wall_us(), 0));
        log_apply_retention(rig.topic);
        for (int32_t p = 0; p < input->partitions; p++) {
            size_t size = load->batch_bytes * (size_t)between(random, 70, 130) / 100;
            Sending sending = {.partition = p, .value_bytes = size - BATCH_OVERHEAD_BYTES};
            assert_int_equal(rig_send(&rig, sending).error.status, STATUS_OK);
            PartitionFacts facts = rig_facts(&rig, p);
            double age =
                (double)(clock_wall_us() - facts.oldest_arrival_ms * US_PER_MS) / US_PER_SECOND;
            youngest = facts.start_offset > 0 ? fmin(youngest, age) : youngest;
            oldest = fmax(oldest, age);
        }
    }
    file_observe_syncs(NULL);

    assert_in_range(peak_bytes, 0, sizing.max_bytes);
    bool is_by_bytes = sizing.limited_by == LIMITED_BY_BYTES;
    assert_near((double)peak_bytes, (double)(is_by_bytes ? sizing.max_bytes : sizing.full_bytes),
                "the peak");
    assert_near(youngest, sizing.retention_seconds, "the shortest stay");
    assert_near(oldest, sizing.oldest_seconds, "the oldest record's age");
    assert_near(measured_traffic(&rig, input).bytes_per_second, input->bytes_per_second,
                "the rate");
    rig_free(&rig);
    arena_free(&arena);
}

static void test_the_plan_is_true_for_random_settings_and_loads(void **state) {
    Random random = random_seeded(6);
    Arena arena = {0};
    for (size_t number = 0; number < CASES; number++) {
        Load load = random_load(&random, number);
        assert_int_equal(sizing_compute(&load.input).limited_by,
                         number % 3 == 1 ? LIMITED_BY_TIME : LIMITED_BY_BYTES);
        const char *directory = arena_format(&arena, "%s/%zu", (const char *)*state, number);
        run_load(directory, &random, &load);
        Error error;
        assert_ok(directory_remove_tree(directory, &error));
    }
    arena_free(&arena);
}

static void test_batches_larger_than_a_segment_stay_within_the_bound(void **state) {
    SizingInput input = {embedded_log_habits,     1, 1, 100000, 86400000, 2000,
                         .max_batch_bytes = 50000};
    Arena arena = {0};
    Rig rig;
    rig_start(&rig, *state, 1, settings_of(&input, &arena));
    watched_directory = arena_format(&arena, "%s/topics", (const char *)*state);
    peak_bytes = 0;
    file_observe_syncs(measure_disk);
    for (int i = 0; i < 8; i++) {
        assert_int_equal(rig_send(&rig, (Sending){.value_bytes = 49000}).error.status, STATUS_OK);
    }
    file_observe_syncs(NULL);
    int64_t max_bytes = sizing_compute(&input).max_bytes;
    assert_in_range(peak_bytes, max_bytes * 85 / 100, max_bytes);
    rig_free(&rig);
    arena_free(&arena);
}

static void test_the_curve_rises_to_the_figures_and_stays_within_them(void **state) {
    (void)state;
    const LogHabits *habits[] = {&embedded_log_habits, &kafka_log_habits};
    for (size_t i = 0; i < 4; i++) {
        SizingInput input = {*habits[i % 2],         3, 2, 2000000000, i < 2 ? 86400000 : 1800000,
                             .bytes_per_second = 2e6};
        Sizing sizing = sizing_compute(&input);
        SizingPoint points[500];
        sizing_curve(&input, 0, points, COUNT_OF(points));
        SizingPoint most = points[0];
        assert_int_equal(most.size_bytes, 0);
        for (size_t n = 0; n < COUNT_OF(points); n++) {
            most.size_bytes = MAX_OF(most.size_bytes, points[n].size_bytes);
            most.oldest_seconds = fmax(most.oldest_seconds, points[n].oldest_seconds);
            assert_true(points[n].oldest_seconds >=
                        fmin(points[n].seconds, sizing.retention_seconds));
        }
        assert_in_range(most.size_bytes, sizing.full_bytes * 85 / 100, sizing.full_bytes);
        assert_true(most.oldest_seconds <= sizing.oldest_seconds);
    }
}

static void test_huge_settings_stop_at_the_largest_number(void **state) {
    (void)state;
    SizingInput input = {kafka_log_habits, 10000,     100,
                         INT64_MAX,        INT64_MAX, .bytes_per_second = 9e18};
    assert_int_equal(sizing_compute(&input).max_bytes, INT64_MAX);
    assert_int_equal(sizing_compute(&input).bytes_for_time, INT64_MAX);
}

/* Just after going from one partition to three, the new ones hold a moment's traffic. */
static void test_new_partitions_do_not_inflate_the_rate(void **state) {
    (void)state;
    RetentionPartition partitions[] = {
        {.end_offset = 940, .size_bytes = 94000, .oldest_arrival_ms = 0},
        {.end_offset = 30, .size_bytes = 3000, .oldest_arrival_ms = 91000},
        {.end_offset = 30, .size_bytes = 3000, .oldest_arrival_ms = 91000}};
    DescribeRetentionResponse topic = {.partitions = partitions, .partition_count = 3};
    Traffic traffic = traffic_estimate(&topic, -1, (ExpectedTraffic){0}, 100000);
    assert_int_equal(llround(traffic.bytes_per_second), 1000);
}

static void test_figures_are_worded_for_people_and_for_the_file(void **state) {
    (void)state;
    static const struct {
        double seconds;
        const char *text;
    } durations[] = {{0.25, "0.25s"},  {9.99, "10s"},  {90, "90s"},
                     {119.8, "2m"},    {3221, "54m"},  {3599.9, "1h"},
                     {7800, "2h 10m"}, {86400, "24h"}, {604800, "7d"}};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        assert_string_equal(spoken_duration(durations[i].seconds).text, durations[i].text);
    }
    assert_string_equal(written_size(58000000000).text, "58GB");
    assert_string_equal(written_size(1400001).text, "1.5MB");
    assert_string_equal(written_size(999).text, "999");
}

int main(void) {
    rig_prefer_memory();
    const struct CMUnitTest tests[] = {
        scratch_test(test_the_plan_is_true_for_random_settings_and_loads),
        scratch_test(test_batches_larger_than_a_segment_stay_within_the_bound),
        cmocka_unit_test(test_the_curve_rises_to_the_figures_and_stays_within_them),
        cmocka_unit_test(test_huge_settings_stop_at_the_largest_number),
        cmocka_unit_test(test_new_partitions_do_not_inflate_the_rate),
        cmocka_unit_test(test_figures_are_worded_for_people_and_for_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
