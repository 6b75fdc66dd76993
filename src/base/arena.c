#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct ArenaBlock {
    ArenaBlock *older;
    size_t used_bytes;
    size_t capacity_bytes;
    alignas(max_align_t) uint8_t bytes[];
};

void arena_free(Arena *arena) {
    while (arena->newest != NULL) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->allocated_bytes = 0;
}

static ArenaBlock *add_block(Arena *arena, size_t needed_bytes) {
    size_t usual_bytes = MIN_OF(MAX_OF(arena->allocated_bytes, 2 * KIB), 64 * KIB);
    size_t capacity_bytes = MAX_OF(needed_bytes, usual_bytes);
    ArenaBlock *block = memory_zeroed(1, sizeof *block + capacity_bytes);
    block->older = arena->newest;
    block->capacity_bytes = capacity_bytes;
    arena->newest = block;
    arena->allocated_bytes += capacity_bytes;
    return block;
}

void *arena_zeroed(Arena *arena, size_t count, size_t item_bytes) {
    size_t size = 0;
    ASSERT(!__builtin_mul_overflow(count, item_bytes, &size) && size < SIZE_MAX / 2);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    ArenaBlock *block = arena->newest;
    if (block == NULL || block->capacity_bytes - block->used_bytes < size) {
        block = add_block(arena, size);
    }
    void *allocation = block->bytes + block->used_bytes;
    block->used_bytes += size;
    return allocation;
}

void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (items != NULL && needed <= *capacity) {
        return items;
    }
    size_t larger = MAX_OF(MAX_OF(needed, *capacity * 2), 4);
    void *grown = arena_zeroed(arena, larger, item_bytes);
    if (items != NULL) {
        memcpy(grown, items, *capacity * item_bytes);
    }
    *capacity = larger;
    return grown;
}

char *arena_copy(Arena *arena, Slice text) {
    char *copy = arena_zeroed(arena, text.size + 1, 1);
    if (text.size > 0) {
        memcpy(copy, text.data, text.size);
    }
    return copy;
}

char *arena_string(Arena *arena, const char *text) {
    return text == NULL ? NULL : arena_copy(arena, slice_of_string(text));
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    ASSERT(size >= 0);
    char *text = arena_zeroed(arena, (size_t)size + 1, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return text;
}
