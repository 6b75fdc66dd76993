#include <stdlib.h>

#include "app/service/log_reader.h"
#include "app/service/log_spool.h"
#include "base/fault.h"
#include "support/testing.h"

enum { LINE_COUNT = 12000, LINE_BYTES = 1000 };

typedef struct {
    long counts[LOG_LEVEL_COUNT];
    long dropped;
} Seen;

static Status count_line(void *context, const LogLine *line, Error *error) {
    (void)error;
    Seen *seen = context;
    seen->counts[line->entry.level]++;
    if (strstr(line->entry.message, "were dropped") != NULL) {
        seen->dropped += strtol(line->entry.message, NULL, 10);
    }
    return STATUS_OK;
}

static void a_flood_while_storage_is_down_is_bounded_and_counted(void **state) {
    Arena arena = {0};
    Settings settings = {.storage = arena_format(&arena, "%s/archive", (char *)*state),
                         .catalog = arena_format(&arena, "%s/catalog.db", (char *)*state)};
    fault_configure("store.put@_logs=error:1+");
    log_spool_start(&settings, "test");
    for (int i = 0; i < LINE_COUNT; i++) {
        logging_write(LOG_LEVEL_INFO, "archiver", "%*d", LINE_BYTES, i);
    }
    logging_audit("topic", "deleted something");
    fault_configure("");
    log_spool_stop(NULL);

    Error error;
    Seen seen = {0};
    LogReader reader = {.filter = {.until_us = INT64_MAX, .max_level = LOG_LEVEL_ERROR},
                        .visit = count_line,
                        .context = &seen};
    assert_ok(store_open(settings.storage, &reader.store, &error));
    assert_ok(log_reader_read(&reader, &error));
    assert_int_equal(seen.counts[LOG_LEVEL_AUDIT], 1);
    assert_in_range(seen.counts[LOG_LEVEL_INFO], 1, 4 * MIB / LINE_BYTES);
    assert_int_equal(seen.counts[LOG_LEVEL_INFO] + seen.dropped, LINE_COUNT);
    log_reader_free(&reader);
    store_close(reader.store);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_flood_while_storage_is_down_is_bounded_and_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
