#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "support/testing.h"

static void a_map_agrees_with_an_array(void **state) {
    (void)state;
    enum { KEYS = 300 };
    int values[KEYS];
    bool is_in[KEYS] = {0};
    Map map = {0};
    Random random = random_seeded(7);
    for (int step = 0; step < 20000; step++) {
        size_t key = random_below(&random, KEYS);
        Slice bytes = slice_of(&key, key == 0 ? 0 : sizeof key);
        assert_ptr_equal(map_get(&map, bytes), is_in[key] ? &values[key] : NULL);
        bool puts = random_below(&random, 2);
        if (puts) {
            map_put(&map, bytes, &values[key]);
        } else {
            assert_ptr_equal(map_remove(&map, bytes), is_in[key] ? &values[key] : NULL);
        }
        is_in[key] = puts;
    }
    size_t cursor = 0;
    for (int *value = map_next(&map, &cursor); value != NULL; value = map_next(&map, &cursor)) {
        assert_true(is_in[value - values]);
        is_in[value - values] = false;
    }
    assert_null(memchr(is_in, true, sizeof is_in));
    map_free(&map);
}

static void buffers_and_arenas_keep_their_contents_as_they_grow(void **state) {
    (void)state;
    Arena arena = {0};
    Buffer buffer = {0};
    size_t *numbers = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < 5000; i++) {
        numbers = arena_grow(&arena, numbers, &capacity, i + 1, sizeof *numbers);
        assert_int_equal(numbers[i], 0);
        numbers[i] = i;
    }
    assert_int_equal(numbers[1234], 1234);
    buffer_append_string(&buffer, "n=");
    buffer_append_format(&buffer, "%0300zu", numbers[4999]);
    assert_string_equal(buffer_string(&buffer), arena_format(&arena, "n=%0300d", 4999));
    buffer_free(&buffer);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(buffers_and_arenas_keep_their_contents_as_they_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
