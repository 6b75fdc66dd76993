/* HEREtile ids: a quadtree over plain degrees, whose root is a 360-degree square with its
 * south-west corner at (-90, -180). An id is 4^zoom plus the interleaved row and column. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool tile_is_position(double lat, double lon) {
    return lat >= -90 && lat <= 90 && lon >= -180 && lon <= 180;
}

/* A tile has its south and west borders. Latitude 90 goes to the tile south of it, and longitude
 * 180 wraps to -180. The position must be valid, and `zoom` 0 to 24. */
int64_t tile_id(double lat, double lon, int32_t zoom);
/* The same for each of many, up to the first that is no position. Returns how many. */
size_t tile_ids(const double *lats, const double *lons, size_t count, int32_t zoom, int64_t *ids);

/* A box whose `west` is greater than its `east` crosses the antimeridian. */
typedef struct {
    double south;
    double west;
    double north;
    double east;
} TileBox;

/* The borders of a valid id's tile. */
TileBox tile_box(int64_t id);

/* Whether any position in the box, borders included, has this tile. False for what is no id. */
bool tile_touches_box(int64_t id, TileBox box);
