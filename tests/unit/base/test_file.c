#include "base/fault.h"
#include "base/file.h"
#include "support/testing.h"

static void a_durable_file_is_old_or_new_whichever_operation_fails(void **state) {
    static const char *const points[] = {"file.open", "file.write", "file.sync", "file.rename"};
    Arena arena = {0};
    Error error;
    const char *path = arena_format(&arena, "%s/file", (const char *)*state);
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        bool has_fired = true;
        for (int hit = 1; has_fired; hit++) {
            assert_ok(durable_file_write(path, slice_of_string("old"), DURABLE_REPLACE, &error));
            fault_configure(arena_format(&arena, "%s=full:%d", points[i], hit));
            Status status =
                durable_file_write(path, slice_of_string("newer"), DURABLE_REPLACE, &error);
            has_fired = fault_has_fired();
            fault_configure("");
            assert_true(has_fired || hit > 1);
            assert_int_equal(status, has_fired ? STATUS_NO_SPACE : STATUS_OK);
            Buffer content = {0};
            assert_ok(file_read_all(path, 100, &content, &error));
            assert_true(slice_is(buffer_slice(&content), "newer") ||
                        (has_fired && slice_is(buffer_slice(&content), "old")));
            buffer_free(&content);
            DirectoryListing listing;
            assert_ok(directory_list(*state, &arena, &listing, &error));
            assert_int_equal(listing.count, 1);
        }
    }
    assert_fails(durable_file_write(path, slice_of_string("x"), DURABLE_CREATE_ONLY, &error),
                 STATUS_EXISTS, path);
    assert_fails(directory_create(arena_format(&arena, "%s/below", path), &error), STATUS_IO,
                 "is not a directory");
    arena_free(&arena);
}

static void a_directory_whose_name_could_not_be_synced_is_not_left(void **state) {
    Arena arena = {0};
    Error error;
    DirectoryListing listing;
    fault_configure("file.sync=error");
    assert_fails(directory_create(arena_format(&arena, "%s/new", (char *)*state), &error),
                 STATUS_IO, "cannot sync");
    assert_ok(directory_list(*state, &arena, &listing, &error));
    assert_int_equal(listing.count, 0);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_durable_file_is_old_or_new_whichever_operation_fails),
        scratch_test(a_directory_whose_name_could_not_be_synced_is_not_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
