#include <fcntl.h>
#include <semaphore.h>

#include "base/fault.h"
#include "stream/broker/offset_store.h"
#include "support/testing.h"

typedef struct {
    Log *log;
    LogTopic *topic;
    OffsetStore *store;
    Arena arena;
    const char *path;
} Fixture;

static Fixture open_fixture(const char *directory) {
    Error error;
    Fixture fixture = {0};
    assert_ok(log_open(&(LogOptions){.directory = directory, .is_maintained_by_caller = true},
                       &fixture.log, &error));
    assert_ok(log_create_topic(fixture.log, "t", 1, (Properties){0}, LOG_APPLY, &error));
    fixture.topic = log_topic_acquire(fixture.log, slice_of_string("t"));
    fixture.path = arena_format(&fixture.arena, "%s/group-offsets", directory);
    assert_ok(offset_store_open(fixture.log, &fixture.store, &error));
    return fixture;
}

static Status reopen(Fixture *fixture, Error *error) {
    offset_store_close(fixture->store);
    fixture->store = NULL;
    return offset_store_open(fixture->log, &fixture->store, error);
}

static void close_fixture(Fixture *fixture) {
    offset_store_close(fixture->store);
    log_topic_release(fixture->topic);
    log_close(fixture->log);
    arena_free(&fixture->arena);
}

static void post(void *semaphore) {
    sem_post(semaphore);
}

static Status commit(Fixture *fixture, const char *group, int64_t offset, const char *metadata) {
    sem_t done;
    sem_init(&done, 0, 0);
    GroupOffset committed = {"t", log_topic_incarnation(fixture->topic), 0, offset, 0, metadata};
    OffsetChange change = {OFFSETS_COMMIT, group, "consumer", &committed, 1};
    OffsetWrite write = {.changes = &change, .change_count = 1, .done = post, .context = &done};
    offset_store_write(fixture->store, &write);
    sem_wait(&done);
    sem_destroy(&done);
    return write.status;
}

static int64_t committed(Fixture *fixture, const char *group) {
    GroupOffset found = {.offset = -1};
    offset_store_find(fixture->store, group, fixture->topic, 0, &fixture->arena, &found);
    return found.offset;
}

static uint64_t journal_bytes(const Fixture *fixture) {
    Error error;
    File file;
    uint64_t size_bytes;
    assert_ok(file_open(&file, fixture->path, O_RDONLY, &error));
    assert_ok(file_size(&file, &size_bytes, &error));
    file_close(&file);
    return size_bytes;
}

static void overwrite(const Fixture *fixture, uint64_t position, const char *bytes) {
    Error error;
    File file;
    assert_ok(file_open(&file, fixture->path, O_WRONLY, &error));
    assert_ok(file_write_at(&file, position, slice_of_string(bytes), &error));
    file_close(&file);
}

static void the_journal_stays_small_and_keeps_every_group(void **state) {
    Error error;
    Fixture fixture = open_fixture(*state);
    const char *metadata = arena_format(&fixture.arena, "%30000s", "");
    assert_int_equal(commit(&fixture, "quiet", 7, ""), STATUS_OK);
    for (int offset = 1; offset <= 80; offset++) {
        assert_int_equal(commit(&fixture, "busy", offset, metadata), STATUS_OK);
    }
    assert_true(journal_bytes(&fixture) < MIB + 100 * KIB);
    assert_ok(reopen(&fixture, &error));
    assert_int_equal(committed(&fixture, "quiet"), 7);
    assert_int_equal(committed(&fixture, "busy"), 80);
    assert_string_equal(offset_store_protocol_type(fixture.store, "quiet", &fixture.arena),
                        "consumer");
    close_fixture(&fixture);
}

static void a_failed_write_shows_nothing_and_the_next_one_works(void **state) {
    static const char *const points[] = {"open", "write", "sync", "rename"};
    Error error;
    Fixture fixture = open_fixture(*state);
    assert_int_equal(commit(&fixture, "other", 7, ""), STATUS_OK);
    for (int64_t i = 0; i < (int64_t)COUNT_OF(points); i++) {
        assert_int_equal(commit(&fixture, "g", i, ""), STATUS_OK);
        /* The first failure is in an append, and so the second in a rewrite. */
        fault_configure("file.sync@group-offsets=error");
        assert_int_equal(commit(&fixture, "g", 100, ""), STATUS_IO);
        fault_configure(arena_format(&fixture.arena, "file.%s@group-offsets=full", points[i]));
        assert_int_equal(commit(&fixture, "g", 101, ""), STATUS_NO_SPACE);
        assert_int_equal(committed(&fixture, "g"), i);
        assert_int_equal(commit(&fixture, "third", i, ""), STATUS_OK);
        assert_ok(reopen(&fixture, &error));
        assert_int_equal(committed(&fixture, "g"), i);
        assert_int_equal(committed(&fixture, "other"), 7);
    }
    close_fixture(&fixture);
}

static void a_bad_entry_is_set_aside(void **state) {
    Error error;
    Fixture fixture = open_fixture(*state);
    assert_int_equal(commit(&fixture, "g", 1, ""), STATUS_OK);
    assert_int_equal(commit(&fixture, "g", 2, ""), STATUS_OK);
    overwrite(&fixture, journal_bytes(&fixture) - 9, "X");
    assert_ok(reopen(&fixture, &error));
    assert_int_equal(committed(&fixture, "g"), 1);
    DirectoryListing listing;
    assert_ok(directory_list(*state, &fixture.arena, &listing, &error));
    assert_non_null(strstr(listing.names[1], "group-offsets.bad-"));
    assert_int_equal(commit(&fixture, "g", 3, ""), STATUS_OK);
    assert_ok(reopen(&fixture, &error));
    assert_int_equal(committed(&fixture, "g"), 3);
    close_fixture(&fixture);
}

static void a_newer_or_foreign_file_is_refused(void **state) {
    Error error;
    Fixture fixture = open_fixture(*state);
    assert_int_equal(commit(&fixture, "g", 1, ""), STATUS_OK);
    overwrite(&fixture, 11, "\2");
    assert_fails(reopen(&fixture, &error), STATUS_UNSUPPORTED, "format version 2");
    overwrite(&fixture, 0, "?");
    assert_fails(reopen(&fixture, &error), STATUS_CORRUPT, "group-offsets");
    close_fixture(&fixture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(the_journal_stays_small_and_keeps_every_group),
        scratch_test(a_failed_write_shows_nothing_and_the_next_one_works),
        scratch_test(a_bad_entry_is_set_aside),
        scratch_test(a_newer_or_foreign_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
