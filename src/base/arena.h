/* Memory with one lifetime: a request's, a job's or a result's. A zeroed Arena is ready. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
    size_t allocated_bytes;
} Arena;

/* Releases everything; the arena can be used again. */
void arena_free(Arena *arena);
NEVER_NULL void *arena_zeroed(Arena *arena, size_t count, size_t item_bytes);
/* As memory_grow, with added items zeroed. */
NEVER_NULL void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed,
                            size_t item_bytes);
/* A NUL-terminated copy. */
NEVER_NULL char *arena_copy(Arena *arena, Slice text);
/* A copy of `text`, or NULL for NULL. */
char *arena_string(Arena *arena, const char *text);
NEVER_NULL PRINTF_LIKE(2) char *arena_format(Arena *arena, const char *format, ...);
