#include "table/store/conformance.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/fault.h"
#include "table/store/store.h"

static Error error;

static Store *open_store(void **state) {
    Store *store = NULL;
    assert_ok(store_open(*state, &store, &error));
    return store;
}

static void put(Store *store, const char *path, const char *text) {
    assert_ok(store_put(store, path, slice_of_string(text), &error));
}

static void assert_holds(Store *store, const char *path, const char *text) {
    Buffer bytes = {0};
    assert_ok(store_get(store, path, MIB, &bytes, &error));
    assert_string_equal(buffer_string(&bytes), text);
    buffer_free(&bytes);
}

static void assert_absent(Store *store, const char *path) {
    Buffer bytes = {0};
    assert_fails(store_get(store, path, MIB, &bytes, &error), STATUS_NOT_FOUND, path);
    buffer_free(&bytes);
}

typedef struct {
    size_t count;
    size_t stop_at;
    uint64_t size_bytes;
} Tally;

static Status tally_entry(void *context, const StoreEntry *entry, Error *unused) {
    (void)unused;
    Tally *tally = context;
    assert_memory_equal(entry->path, "p/", 2);
    assert_in_range(entry->modified_us, clock_wall_us() - US_PER_HOUR,
                    clock_wall_us() + US_PER_HOUR);
    tally->size_bytes += entry->size_bytes;
    return ++tally->count == tally->stop_at ? STATUS_END : STATUS_OK;
}

static Tally tally_of(Store *store, const char *prefix, size_t stop_at) {
    Tally tally = {.stop_at = stop_at};
    assert_ok(store_list(store, prefix, tally_entry, &tally, &error));
    return tally;
}

static void an_object_appears_whole_or_not_at_all(void **state) {
    Store *store = open_store(state);
    StoreUpload *upload = NULL;
    assert_ok(store_upload_begin(store, "p/t/a", &upload, &error));
    assert_ok(store_upload_append(upload, slice_of_string("one "), &error));
    assert_ok(store_upload_append(upload, slice_of_string("two"), &error));
    assert_absent(store, "p/t/a");
    assert_ok(store_upload_finish(upload, &error));
    assert_holds(store, "p/t/a", "one two");

    assert_ok(store_upload_begin(store, "p/t/b", &upload, &error));
    assert_ok(store_upload_append(upload, slice_of_string("never"), &error));
    store_upload_abandon(upload);
    assert_int_equal(tally_of(store, "p", 0).count, 1);
    store_close(store);
}

static void an_object_is_never_replaced(void **state) {
    Store *store = open_store(state);
    StoreUpload *slower = NULL;
    assert_ok(store_upload_begin(store, "p/a", &slower, &error));
    put(store, "p/a", "");
    assert_ok(store_upload_append(slower, slice_of_string("second"), &error));
    assert_fails(store_upload_finish(slower, &error), STATUS_EXISTS, "p/a");
    assert_holds(store, "p/a", "");
    store_close(store);
}

static void reads_are_exact_and_bounded(void **state) {
    Store *store = open_store(state);
    put(store, "p/a", "0123456789");
    StoreObject *object = NULL;
    char text[4] = {0};
    assert_ok(store_object_open(store, "p/a", &object, &error));
    assert_ok(store_object_read(object, 7, text, 3, &error));
    assert_string_equal(text, "789");
    assert_fails(store_object_read(object, 8, text, 3, &error), STATUS_CORRUPT, "p/a");
    store_object_close(object);
    Buffer bytes = {0};
    assert_fails(store_get(store, "p/a", 9, &bytes, &error), STATUS_LIMIT, "p/a");
    buffer_free(&bytes);
    store_close(store);
}

static void a_prefix_is_a_folder(void **state) {
    Store *store = open_store(state);
    put(store, "p/events/x/a", "1");
    put(store, "p/events/b", "22");
    put(store, "p/events_2/c", "4444");
    assert_int_equal(tally_of(store, "p/events", 0).size_bytes, 3);
    assert_int_equal(tally_of(store, "", 0).size_bytes, 7);
    assert_int_equal(tally_of(store, "p/event", 0).count, 0);
    assert_int_equal(tally_of(store, "p", 2).count, 2);
    store_close(store);
}

static void deleting_can_be_repeated(void **state) {
    Store *store = open_store(state);
    put(store, "p/x/a", "1");
    put(store, "p/x/b", "2");
    assert_ok(store_delete(store, "p/x/a", &error));
    assert_ok(store_delete(store, "p/x/a", &error));
    assert_absent(store, "p/x/a");
    assert_holds(store, "p/x/b", "2");
    assert_ok(store_delete(store, "p/x/b", &error));
    put(store, "p/x/a", "again");
    store_close(store);
}

static void no_path_leaves_the_root(void **state) {
    Store *store = open_store(state);
    const char *const paths[] = {"..", "../a", "p/../../a", "/a", "p//a", "p/./a", "p/"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        StoreObject *object = NULL;
        Buffer bytes = {0};
        assert_fails(store_put(store, paths[i], slice_of_string("x"), &error), STATUS_INVALID,
                     "inside");
        assert_fails(store_get(store, paths[i], MIB, &bytes, &error), STATUS_INVALID, "inside");
        assert_fails(store_object_open(store, paths[i], &object, &error), STATUS_INVALID, "inside");
        assert_fails(store_list(store, paths[i], tally_entry, NULL, &error), STATUS_INVALID,
                     "inside");
        assert_fails(store_delete(store, paths[i], &error), STATUS_INVALID, "inside");
    }
    store_close(store);
}

static void a_lost_reply_leaves_the_object(void **state) {
    Store *store = open_store(state);
    fault_configure("store.put@p/a=error,store.put.reply@p/b=error");
    assert_fails(store_put(store, "p/a", slice_of_string("1"), &error), STATUS_IO, "p/a");
    assert_fails(store_put(store, "p/b", slice_of_string("2"), &error), STATUS_IO, "p/b");
    assert_absent(store, "p/a");
    assert_holds(store, "p/b", "2");
    store_close(store);
}

static void a_replace_leaves_the_old_bytes_or_the_new(void **state) {
    Store *store = open_store(state);
    assert_ok(store_replace(store, "p/hint", slice_of_string("100"), &error));
    assert_ok(store_replace(store, "p/hint", slice_of_string("2"), &error));
    fault_configure("store.put=error");
    assert_fails(store_replace(store, "p/hint", slice_of_string("3"), &error), STATUS_IO, "p/hint");
    assert_holds(store, "p/hint", "2");
    store_close(store);
}

/* No stretch of it repeats, so bytes from the wrong place show. */
static Buffer patterned(size_t size_bytes, uint64_t seed) {
    Buffer bytes = {0};
    for (uint64_t word = seed; bytes.size < size_bytes;) {
        word = word * UINT64_C(6364136223846793005) + 1;
        buffer_append(&bytes, &word, MIN_OF(sizeof word, size_bytes - bytes.size));
    }
    return bytes;
}

static void assert_reads(StoreObject *object, const Buffer *bytes, size_t position, size_t size) {
    uint8_t *copy = memory_resize(NULL, size + 1, 1);
    assert_ok(store_object_read(object, position, copy, size, &error));
    assert_true(memcmp(copy, bytes->data + position, size) == 0);
    free(copy);
}

static void large_objects_are_the_same_however_they_are_read(void **state) {
    Store *store = open_store(state);
    const size_t sizes[] = {MIB, MIB + 1, 8 * MIB, 8 * MIB + 1, 41 * MIB + 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Buffer bytes = patterned(sizes[i], i);
        StoreUpload *upload = NULL;
        assert_ok(store_upload_begin(store, "p/a", &upload, &error));
        for (size_t done = 0; done < bytes.size; done += 3 * MIB / 2) {
            Slice piece = slice_of(bytes.data + done, MIN_OF(3 * MIB / 2, bytes.size - done));
            assert_ok(store_upload_append(upload, piece, &error));
        }
        assert_ok(store_upload_finish(upload, &error));
        StoreObject *object = NULL;
        assert_ok(store_object_open(store, "p/a", &object, &error));
        for (size_t jump = 1; jump < 30; jump++) {
            size_t position = jump * 7654321 % bytes.size;
            assert_reads(object, &bytes, position, MIN_OF(jump * 50001, bytes.size - position));
        }
        assert_reads(object, &bytes, 0, bytes.size);
        assert_reads(object, &bytes, bytes.size, 0);
        assert_fails(store_object_read(object, bytes.size, bytes.data, 1, &error), STATUS_CORRUPT,
                     "p/a");
        store_object_close(object);
        assert_ok(store_delete(store, "p/a", &error));
        buffer_free(&bytes);
    }
    store_close(store);
}

static void a_large_upload_that_loses_or_gives_up_leaves_nothing(void **state) {
    Store *store = open_store(state);
    Buffer bytes = patterned(9 * MIB, 0);
    put(store, "p/a", "first");
    assert_fails(store_put(store, "p/a", buffer_slice(&bytes), &error), STATUS_EXISTS, "p/a");
    assert_holds(store, "p/a", "first");
    StoreUpload *upload = NULL;
    assert_ok(store_upload_begin(store, "p/b", &upload, &error));
    assert_ok(store_upload_append(upload, buffer_slice(&bytes), &error));
    store_upload_abandon(upload);
    assert_int_equal(tally_of(store, "p", 0).count, 1);
    buffer_free(&bytes);
    store_close(store);
}

static void the_same_bytes_from_another_writer_are_not_ones_own(void **state) {
    Store *store = open_store(state);
    put(store, "p/a", "same");
    assert_fails(store_put(store, "p/a", slice_of_string("same"), &error), STATUS_EXISTS, "p/a");
    store_close(store);
}

static void an_empty_object_is_not_an_absent_one(void **state) {
    Store *store = open_store(state);
    StoreObject *object = NULL;
    char byte = 0;
    assert_fails(store_object_open(store, "p/a", &object, &error), STATUS_NOT_FOUND, "p/a");
    put(store, "p/a", "");
    assert_ok(store_object_open(store, "p/a", &object, &error));
    assert_fails(store_object_read(object, 0, &byte, 1, &error), STATUS_CORRUPT, "p/a");
    store_object_close(object);
    store_close(store);
}

static Status check_contents(void *store, const StoreEntry *entry, Error *unused) {
    (void)unused;
    assert_holds(store, entry->path, entry->path);
    return STATUS_OK;
}

static void any_name_is_listed_read_and_deleted(void **state) {
    Store *store = open_store(state);
    const char *const paths[] = {"p/a b+c", "p/k=v/100%25", "p/<&>\"'",
                                 "p/é?#@:", "p/tab\t",      "p/~*"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        put(store, paths[i], paths[i]);
    }
    assert_int_equal(tally_of(store, "p", 0).count, COUNT_OF(paths));
    assert_int_equal(tally_of(store, "p/k=v", 0).count, 1);
    assert_ok(store_list(store, "", check_contents, store, &error));
    assert_ok(store_delete_many(store, paths, COUNT_OF(paths), NULL, &error));
    assert_int_equal(tally_of(store, "", 0).count, 0);
    store_close(store);
}

static void deleting_many_says_which_are_gone(void **state) {
    Store *store = open_store(state);
    const char *const paths[] = {"p/a", "p/absent", "p/c"};
    bool is_deleted[COUNT_OF(paths)];
    put(store, "p/a", "1");
    put(store, "p/c", "3");
    fault_configure("store.delete@p/c=error");
    assert_fails(store_delete_many(store, paths, 3, is_deleted, &error), STATUS_IO, "p/c");
    assert_false(is_deleted[2]);
    assert_int_equal(tally_of(store, "p", 0).count, is_deleted[0] ? 1 : 2);
    assert_ok(store_delete_many(store, paths, 3, is_deleted, &error));
    assert_true(is_deleted[0] && is_deleted[1] && is_deleted[2]);
    assert_int_equal(tally_of(store, "p", 0).count, 0);
    store_close(store);
}

static void what_was_expected_is_not_read_after_it_changed(void **state) {
    Store *store = open_store(state);
    store_expect(store, "p/a");
    put(store, "p/a", "1");
    assert_holds(store, "p/a", "1");
    store_expect(store, "p/a");
    assert_ok(store_replace(store, "p/a", slice_of_string("2"), &error));
    assert_holds(store, "p/a", "2");
    store_expect(store, "p/a");
    assert_ok(store_delete(store, "p/a", &error));
    assert_absent(store, "p/a");
    store_expect(store, "p/never read");
    store_close(store);
}

int store_conformance_run(const char *driver, CMFixtureFunction set_up,
                          CMFixtureFunction tear_down) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_object_appears_whole_or_not_at_all, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_object_is_never_replaced, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_replace_leaves_the_old_bytes_or_the_new, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(reads_are_exact_and_bounded, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_prefix_is_a_folder, set_up, tear_down),
        cmocka_unit_test_setup_teardown(deleting_can_be_repeated, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_path_leaves_the_root, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_lost_reply_leaves_the_object, set_up, tear_down),
        cmocka_unit_test_setup_teardown(large_objects_are_the_same_however_they_are_read, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_large_upload_that_loses_or_gives_up_leaves_nothing,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_same_bytes_from_another_writer_are_not_ones_own, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_empty_object_is_not_an_absent_one, set_up, tear_down),
        cmocka_unit_test_setup_teardown(any_name_is_listed_read_and_deleted, set_up, tear_down),
        cmocka_unit_test_setup_teardown(deleting_many_says_which_are_gone, set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_was_expected_is_not_read_after_it_changed, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests_name(driver, tests, NULL, NULL);
}
