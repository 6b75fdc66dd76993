#include "table/store/conformance.h"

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
    };
    return cmocka_run_group_tests_name(driver, tests, NULL, NULL);
}
