#include "base/map.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "base/memory.h"

struct MapEntry {
    uint64_t hash;
    uint8_t *key;
    size_t key_size;
    void *value; /* NULL marks a free entry */
};

void map_free(Map *map) {
    for (size_t i = 0; i < map->capacity; i++) {
        free(map->entries[i].key);
    }
    free(map->entries);
    *map = (Map){0};
}

static MapEntry *probe(const Map *map, Slice key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (entry->value == NULL ||
            (entry->hash == hash && slice_equal(slice_of(entry->key, entry->key_size), key))) {
            return entry;
        }
    }
}

static void place(Map *map, MapEntry entry) {
    *probe(map, slice_of(entry.key, entry.key_size), entry.hash) = entry;
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = MAX_OF(old.capacity * 2, 8);
    map->entries = memory_zeroed(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].value != NULL) {
            place(map, old.entries[i]);
        }
    }
    free(old.entries);
}

void *map_get(const Map *map, Slice key) {
    return map->count == 0 ? NULL : probe(map, key, checksum_xxh3(key))->value;
}

void map_put(Map *map, Slice key, void *value) {
    ASSERT(value != NULL);
    if (map->count * 2 >= map->capacity) {
        grow(map);
    }
    uint64_t hash = checksum_xxh3(key);
    MapEntry *entry = probe(map, key, hash);
    if (entry->value == NULL) {
        *entry =
            (MapEntry){.hash = hash, .key = memory_resize(NULL, key.size, 1), .key_size = key.size};
        if (key.size > 0) {
            memcpy(entry->key, key.data, key.size);
        }
        map->count++;
    }
    entry->value = value;
}

void *map_remove(Map *map, Slice key) {
    MapEntry *entry = map->count == 0 ? NULL : probe(map, key, checksum_xxh3(key));
    if (entry == NULL || entry->value == NULL) {
        return NULL;
    }
    void *value = entry->value;
    free(entry->key);
    *entry = (MapEntry){0};
    map->count--;
    /* The entries behind the hole may have probed past it, so they are placed again. */
    for (size_t i = (size_t)(entry - map->entries) + 1;; i++) {
        MapEntry *follower = &map->entries[i & (map->capacity - 1)];
        if (follower->value == NULL) {
            return value;
        }
        MapEntry moved = *follower;
        *follower = (MapEntry){0};
        place(map, moved);
    }
}

void *map_next(const Map *map, size_t *cursor) {
    while (*cursor < map->capacity) {
        void *value = map->entries[(*cursor)++].value;
        if (value != NULL) {
            return value;
        }
    }
    return NULL;
}
