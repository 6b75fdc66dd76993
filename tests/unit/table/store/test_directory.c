#include <unistd.h>

#include "base/fault.h"
#include "base/file.h"
#include "table/store/conformance.h"
#include "table/store/store.h"

static Error error;
static Arena arena;

static const char *inside(void **state, const char *name) {
    return arena_format(&arena, "%s/%s", (const char *)*state, name);
}

static Status count_entry(void *context, const StoreEntry *entry, Error *unused) {
    (void)entry;
    (void)unused;
    ++*(size_t *)context;
    return STATUS_OK;
}

static size_t object_count(Store *store) {
    size_t count = 0;
    assert_ok(store_list(store, "", count_entry, &count, &error));
    return count;
}

static void every_spelling_of_the_root_is_one_place(void **state) {
    Store *store = NULL;
    assert_ok(store_open(inside(state, "my root"), &store, &error));
    const char *expected = store_locate(store, "p/a", &arena);
    store_close(store);
    assert_int_equal(symlink("my root", inside(state, "link")), 0);
    const char *const spellings[] = {inside(state, "link"), inside(state, "my root/"),
                                     arena_format(&arena, "file://%s", inside(state, "my%20root"))};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_ok(store_open(spellings[i], &store, &error));
        assert_string_equal(store_locate(store, "p/a", &arena), expected);
        store_close(store);
    }
    assert_fails(store_open("file://relative", &store, &error), STATUS_USAGE, "local directory");
    assert_fails(store_open("tape://x", &store, &error), STATUS_UNSUPPORTED, "tape");
}

static void links_below_the_root_are_not_followed(void **state) {
    Store *store = NULL;
    assert_ok(store_open(inside(state, "root"), &store, &error));
    assert_ok(durable_file_write(inside(state, "outside"), slice_of_string("x"), DURABLE_REPLACE,
                                 &error));
    assert_int_equal(symlink("..", inside(state, "root/up")), 0);
    assert_int_equal(object_count(store), 0);
    assert_fails(store_delete(store, "up/outside", &error), STATUS_IO, "is a link");
    assert_fails(store_put(store, "up/new", slice_of_string("x"), &error), STATUS_IO, "is a link");
    assert_int_equal(access(inside(state, "outside"), F_OK), 0);
    store_close(store);
}

static void a_vanished_root_is_not_an_empty_one(void **state) {
    Store *store = NULL;
    assert_ok(store_open(inside(state, "root"), &store, &error));
    assert_int_equal(rmdir(inside(state, "root")), 0);
    assert_fails(store_list(store, "p", count_entry, NULL, &error), STATUS_IO, "cannot reach");
    assert_fails(store_put(store, "p/a", slice_of_string("x"), &error), STATUS_IO, "cannot reach");
    store_close(store);
}

static void a_failed_put_leaves_all_or_nothing(void **state) {
    Store *store = NULL;
    assert_ok(store_open(*state, &store, &error));
    const char *const points[] = {"file.mkdir", "file.open", "file.write", "file.sync",
                                  "file.rename"};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        bool fired = true;
        for (int hit = 1; fired; hit++) {
            fault_configure(arena_format(&arena, "%s=error:%d", points[i], hit));
            Status status = store_put(store, "p/t/a", slice_of_string("whole"), &error);
            fired = fault_has_fired();
            assert_int_equal(status, fired ? STATUS_IO : STATUS_OK);
            fault_configure("");
            Buffer bytes = {0};
            if (store_get(store, "p/t/a", KIB, &bytes, &error) == STATUS_OK) {
                assert_string_equal(buffer_string(&bytes), "whole");
            }
            buffer_free(&bytes);
            assert_ok(store_delete(store, "p/t/a", &error));
            assert_int_equal(object_count(store), 0);
        }
        assert_int_not_equal(access(inside(state, "p"), F_OK), 0);
    }
    store_close(store);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_spelling_of_the_root_is_one_place),
        scratch_test(links_below_the_root_are_not_followed),
        scratch_test(a_vanished_root_is_not_an_empty_one),
        scratch_test(a_failed_put_leaves_all_or_nothing),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL) +
                   store_conformance_run("directory", scratch_set_up, scratch_tear_down);
    arena_free(&arena);
    return failures;
}
