/* The strings of one column, each known by a code. Equal strings share a code while that pays,
 * which keeps buffers small and hands Parquet its dictionary. A zeroed pool is ready. */
#pragma once

#include "base/buffer.h"

enum { STRING_POOL_MAX_SHARED = 1 << 16 };

typedef struct {
    Buffer bytes;
    uint32_t *offsets; /* string `code` is bytes[offsets[code] .. offsets[code + 1]) */
    size_t offsets_capacity;
    uint32_t count;
    struct StringSlot *slots;
    uint32_t slot_count;
    bool may_repeat;     /* two codes may stand for equal strings */
    bool must_be_unique; /* set for index attributes: shares past STRING_POOL_MAX_SHARED too */
} StringPool;

void string_pool_free(StringPool *pool);
/* Empties the pool and keeps its memory. */
void string_pool_clear(StringPool *pool);
/* The code of an equal string if the pool is still sharing and has one, else a new code. */
uint32_t string_pool_intern(StringPool *pool, Slice text);
/* The same for each of up to 64 texts whose bit is set in `chosen`, into the same place of `codes`.
 */
void string_pool_intern_many(StringPool *pool, const Slice *texts, uint64_t chosen,
                             uint32_t *codes);
/* Always a new code. */
uint32_t string_pool_append(StringPool *pool, Slice text);
size_t string_pool_memory_bytes(const StringPool *pool);

static inline Slice string_pool_get(const StringPool *pool, uint32_t code) {
    return slice_of(pool->bytes.data + pool->offsets[code],
                    pool->offsets[code + 1] - pool->offsets[code]);
}
