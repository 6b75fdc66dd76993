/* Cuts the power before every sync of a random run, and opens what each cut leaves. */
#include "base/file.h"
#include "stream/log/rig.h"
#include "support/power_cut.h"

enum { STEPS = 22, MOST_CUTS = 1000, BURST = 3, RECORDS_PER_BATCH = 2 };

typedef struct {
    bool must_exist;
    bool may_exist;
    int64_t producer_id; /* the last given out */
    LogOffsets shown;    /* to readers, or by an acknowledgement */
    int64_t most_start;  /* that the step under way went on to reach */
} Promise;

typedef struct {
    Rig rig;
    const char *scratch;
    Random random;
    Random luck;
    Promise now;
    Promise cuts[MOST_CUTS];
    size_t cut_count;
} Run;

static const char *image_path(Run *run, size_t cut) {
    return arena_format(&run->rig.arena, "%s/cut-%zu", run->scratch, cut);
}

static void cut_power(void *context) {
    Run *run = context;
    ASSERT(run->cut_count < MOST_CUTS);
    Promise promise = run->now;
    Error error;
    LogOffsets offsets;
    if (run->rig.topic != NULL && log_offsets(run->rig.topic, 0, &offsets, &error) == STATUS_OK) {
        promise.shown = (LogOffsets){offsets.start_offset,
                                     MAX_OF(offsets.end_offset, promise.shown.end_offset)};
    }
    power_cut_image(image_path(run, run->cut_count),
                    random_below(&run->luck, 3) == 0 ? NULL : &run->luck);
    run->cuts[run->cut_count++] = promise;
}

static Sending batch_at(int64_t offset) {
    return (Sending){.tag = offset,
                     .record_count = RECORDS_PER_BATCH,
                     .producer_id = 1,
                     .sequence = (int32_t)offset};
}

/* The last of a burst waits for the sync, so that the log is still when the next step begins. */
static void send_burst(Run *run) {
    Flight flights[BURST];
    int64_t offset = run->now.shown.end_offset;
    for (int i = 0; i < BURST; i++, offset += RECORDS_PER_BATCH) {
        Sending sending = batch_at(offset);
        sending.skips_sync = i < BURST - 1 && random_below(&run->random, 2) == 0;
        rig_launch(&run->rig, &flights[i], sending);
    }
    for (int i = 0; i < BURST; i++) {
        assert_int_equal(rig_await(&flights[i]).outcome, APPEND_OK);
    }
    run->now.shown.end_offset = offset;
}

static void take_step(Run *run) {
    Error error;
    size_t first_cut = run->cut_count;
    size_t choice = random_below(&run->random, 10);
    int64_t number;
    if (choice < 6) {
        send_burst(run);
    } else if (choice < 7) {
        log_maintain(run->rig.log);
    } else if (choice < 8) {
        log_topic_release(run->rig.topic);
        run->rig.topic = NULL;
        rig_restart(&run->rig);
        assert_ok(log_new_producer_id(run->rig.log, &number, &error));
        run->now.producer_id = number;
    } else {
        int64_t offset = run->now.shown.end_offset - (int64_t)random_below(&run->random, 4);
        assert_ok(log_delete_records(run->rig.topic, 0, MAX_OF(offset, 0), &number, &error));
    }
    run->now.most_start = run->now.shown.start_offset = rig_offsets(&run->rig, 0).start_offset;
    for (size_t i = first_cut; i < run->cut_count; i++) {
        run->cuts[i].most_start = run->now.most_start;
    }
}

static void check_cut(const char *image, Promise promise) {
    Error error;
    Rig rig;
    rig_init(&rig, image);
    rig_open(&rig);
    assert_true(rig.topic != NULL ? promise.may_exist : !promise.must_exist);
    if (promise.producer_id >= 0) {
        int64_t id;
        assert_ok(log_new_producer_id(rig.log, &id, &error));
        assert_true(id > promise.producer_id);
    }
    if (rig.topic != NULL) {
        LogOffsets offsets = rig_check(&rig, 0);
        assert_true(offsets.end_offset >= promise.shown.end_offset);
        assert_in_range(offsets.start_offset, promise.shown.start_offset, promise.most_start);
        /* The producer repeats its last batch, and goes on. */
        for (int64_t offset = MAX_OF(promise.shown.end_offset - RECORDS_PER_BATCH, 0);
             offset <= offsets.end_offset; offset += RECORDS_PER_BATCH) {
            assert_int_equal(rig_send(&rig, batch_at(offset)).base_offset, offset);
        }
        assert_int_equal(rig_check(&rig, 0).end_offset, offsets.end_offset + RECORDS_PER_BATCH);
    }
    rig_free(&rig);
}

static void nothing_acknowledged_or_shown_is_lost(void **state) {
    Error error;
    static Run run;
    run = (Run){.scratch = *state,
                .random = random_seeded(5),
                .now = {.may_exist = true, .producer_id = -1}};
    run.luck.state = random_next(&run.random);
    Arena arena = {0};
    const char *root = arena_format(&arena, "%s/live", run.scratch);
    assert_ok(directory_create(root, &error));
    power_cut_follow(root, cut_power, &run);
    rig_start(&run.rig, root, 1, SETTINGS({"segment.bytes", "1200"}, {"retention.bytes", "1500"}));
    run.now.must_exist = true;
    for (int i = 0; i < STEPS; i++) {
        take_step(&run);
    }
    cut_power(&run);
    run.now.must_exist = false;
    assert_ok(log_delete_topic(run.rig.log, "t", &error));
    run.now.may_exist = false;
    cut_power(&run);
    power_cut_stop();
    for (size_t i = 0; i < run.cut_count; i++) {
        check_cut(image_path(&run, i), run.cuts[i]);
    }
    rig_free(&run.rig);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(nothing_acknowledged_or_shown_is_lost)};
    rig_prefer_memory();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
