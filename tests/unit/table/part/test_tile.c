#include <math.h>

#include "base/memory.h"
#include "support/testing.h"
#include "table/part/tile.h"

static double random_between(Random *random, double low, double high) {
    return low + (high - low) * (double)(random_next(random) >> 11) * 0x1p-53;
}

static void ids_match_published_and_edge_vectors(void **state) {
    (void)state;
    static const struct {
        double lat, lon;
        int32_t zoom;
        int64_t id;
    } vectors[] = {
        {52.52, 13.405, 14, 377894444},
        {52.5146484375, 13.359375, 14, 377894440},
        {52.5167, 13.3833, 14, 377894441},
        {52.5167, 13.3833, 1, 5},
        {52.5167, 13.3833, 0, 1},
        {52.52, 3.405, 10, 1475171},
        {39.9042, 116.4074, 8, 95140},
        {50, 50, 3, 91},
        {53.94, 175.32, 13, 100000155},
        {53.94, 175.32, 12, 25000038},
        {0, 0, 14, 369098752},
        {0, -180, 14, 301989888},
        {0, 180, 14, 301989888},
        {90, 0, 14, 380283562},
        {90, 180, 14, 313174698},
        {-90, -180, 14, 268435456},
        {-33.8688, 151.2093, 12, 22835176},
        {37.7936, -122.4213, 5, 1179},
        {90, 180, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        assert_int_equal(tile_id(vectors[i].lat, vectors[i].lon, vectors[i].zoom), vectors[i].id);
    }
}

static void a_point_just_short_of_a_border_stays_in_its_tile(void **state) {
    (void)state;
    assert_int_equal(tile_id(-1e-300, -1e-300, 24), tile_id(-1e-6, -1e-6, 24));
    assert_int_equal(tile_id(nextafter(90, 0), nextafter(180, 0), 24),
                     tile_id(89.999999, 179.999999, 24));
    assert_false(tile_is_position(NAN, 0));
    assert_false(tile_is_position(0, 180.000001));
}

static void tiles_nest_and_touch_every_box_around_their_points(void **state) {
    (void)state;
    Random random = random_seeded(1);
    for (int i = 0; i < 20000; i++) {
        double lat = random_between(&random, -90, 90);
        double lon = random_between(&random, -180, 180);
        int32_t zoom = 1 + (int32_t)random_below(&random, 24);
        int64_t id = tile_id(lat, lon, zoom);
        assert_int_equal(id >> 2, tile_id(lat, lon, zoom - 1));
        TileBox box = {random_between(&random, -90, lat), random_between(&random, -180, lon),
                       random_between(&random, lat, 90), random_between(&random, lon, 180)};
        assert_true(tile_touches_box(id, box));
    }
}

static void boxes_leave_out_other_tiles_and_may_cross_the_antimeridian(void **state) {
    (void)state;
    TileBox berlin = {52.3, 13.0, 52.7, 13.8};
    assert_true(tile_touches_box(tile_id(52.52, 13.405, 10), berlin));
    assert_false(tile_touches_box(tile_id(52.52, 3.405, 10), berlin));
    assert_false(tile_touches_box(tile_id(48.1, 13.405, 10), berlin));
    TileBox fiji = {-20, 177, -15, -178};
    assert_true(tile_touches_box(tile_id(-17, 179, 10), fiji));
    assert_true(tile_touches_box(tile_id(-17, -179, 10), fiji));
    assert_false(tile_touches_box(tile_id(-17, 0, 10), fiji));
    assert_false(tile_touches_box(0, fiji));
    assert_false(tile_touches_box(8, fiji));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_match_published_and_edge_vectors),
        cmocka_unit_test(a_point_just_short_of_a_border_stays_in_its_tile),
        cmocka_unit_test(tiles_nest_and_touch_every_box_around_their_points),
        cmocka_unit_test(boxes_leave_out_other_tiles_and_may_cross_the_antimeridian),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
