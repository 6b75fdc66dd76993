/* A hash map from byte strings, which it copies, to non-null pointers, which it does not own.
 * A zeroed Map is empty and ready. */
#pragma once

#include "base/slice.h"

typedef struct MapEntry MapEntry;

typedef struct {
    MapEntry *entries;
    size_t capacity;
    size_t count;
} Map;

void map_free(Map *map);
void *map_get(const Map *map, Slice key);
void map_put(Map *map, Slice key, void *value);
/* Returns the value that was there, or NULL. */
void *map_remove(Map *map, Slice key);
/* The next value in no particular order, or NULL. Start `*cursor` at 0, and do not change the
 * map meanwhile. */
void *map_next(const Map *map, size_t *cursor);
