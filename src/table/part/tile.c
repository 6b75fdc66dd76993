#include "table/part/tile.h"

#include "base/memory.h"
#include "config/table_definition.h"
#include "format/parquet/vectorized.h"

/* Moves bit i to bit 2i. */
static uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 16) & UINT64_C(0x0000ffff0000ffff);
    bits = (bits | bits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    bits = (bits | bits << 2) & UINT64_C(0x3333333333333333);
    return (bits | bits << 1) & UINT64_C(0x5555555555555555);
}

/* floor((degrees - origin) / side), exactly. The estimate is a hair high, so it can only cross a
 * border upwards, and as borders are exact doubles one comparison mends it. */
static inline int32_t cell_of(double degrees, double origin, int32_t zoom) {
    double cells = (double)(1 << zoom);
    int32_t cell = (int32_t)((degrees - origin) * (cells * ((1 + 0x1p-48) / 360)));
    return cell - ((double)cell * 360 + origin * cells > degrees * cells);
}

static inline uint64_t column_bits(double lon, int32_t zoom) {
    return spread_bits((uint32_t)(cell_of(lon, -180, zoom) & ((1 << zoom) - 1)));
}

static inline uint64_t row_bits(double lat, int32_t zoom) {
    int32_t row = cell_of(lat, -90, zoom);
    return spread_bits((uint32_t)(row - ((lat == 90) & (zoom > 0)))) << 1;
}

int64_t tile_id(double lat, double lon, int32_t zoom) {
    return (int64_t)(UINT64_C(1) << (2 * zoom) | row_bits(lat, zoom) | column_bits(lon, zoom));
}

VECTORIZED __attribute__((flatten)) size_t tile_ids(const double *lats, const double *lons,
                                                    size_t count, int32_t zoom, int64_t *ids) {
    size_t valid = 0;
    while (valid < count && tile_is_position(lats[valid], lons[valid])) {
        valid++;
    }
    for (size_t i = 0; i < valid; i++) {
        ids[i] = tile_id(lats[i], lons[i], zoom);
    }
    return valid;
}

TileBox tile_box(int64_t id) {
    TileBox box = {.south = -90, .west = -180};
    double side = 360;
    for (int shift = 63 - __builtin_clzll((uint64_t)id) - 2; shift >= 0; shift -= 2) {
        side /= 2;
        box.west += side * (double)(id >> shift & 1);
        box.south += side * (double)(id >> (shift + 1) & 1);
    }
    box.north = MIN_OF(box.south + side, 90);
    box.east = box.west + side;
    return box;
}

/* Spreading keeps order, so rows and columns are compared in that form. */
static bool column_is_between(uint64_t column, double west, double east, int32_t zoom) {
    if (east == 180) {
        return column == 0 || (west < 180 && column >= column_bits(west, zoom));
    }
    return column >= column_bits(west, zoom) && column <= column_bits(east, zoom);
}

bool tile_touches_box(int64_t id, TileBox box) {
    int top_bit = id > 0 ? 63 - __builtin_clzll((uint64_t)id) : 1;
    int32_t zoom = top_bit / 2;
    double south = MAX_OF(box.south, -90);
    double north = MIN_OF(box.north, 90);
    double west = MAX_OF(box.west, -180);
    double east = MIN_OF(box.east, 180);
    if (top_bit % 2 != 0 || zoom > HERETILE_MAX_ZOOM || south > north ||
        !tile_is_position(south, west) || !tile_is_position(north, east)) {
        return false;
    }
    uint64_t bits = (uint64_t)id ^ UINT64_C(1) << top_bit;
    uint64_t row = bits & UINT64_C(0xaaaaaaaaaaaaaaaa);
    uint64_t column = bits ^ row;
    if (row < row_bits(south, zoom) || row > row_bits(north, zoom)) {
        return false;
    }
    if (west <= east) {
        return column_is_between(column, west, east, zoom);
    }
    return column_is_between(column, west, 180, zoom) ||
           column_is_between(column, -180, east, zoom);
}
