#include "format/columns/string_pool.h"

#include <stdlib.h>

#include "base/checksum.h"

void string_pool_free(StringPool *pool) {
    buffer_free(&pool->bytes);
    free(pool->offsets);
    free(pool->slots);
    *pool = (StringPool){0};
}

void string_pool_clear(StringPool *pool) {
    pool->bytes.size = 0;
    pool->count = 0;
    pool->may_repeat = false;
    if (pool->slots != NULL) {
        memset(pool->slots, 0, pool->slot_count * sizeof *pool->slots);
    }
}

static uint32_t add(StringPool *pool, Slice text) {
    ASSERT(text.size < UINT32_MAX - pool->bytes.size);
    pool->offsets = memory_grow(pool->offsets, &pool->offsets_capacity, (size_t)pool->count + 2,
                                sizeof *pool->offsets);
    pool->offsets[0] = 0;
    buffer_append_slice(&pool->bytes, text);
    pool->offsets[pool->count + 1] = (uint32_t)pool->bytes.size;
    return pool->count++;
}

uint32_t string_pool_append(StringPool *pool, Slice text) {
    pool->may_repeat = true;
    return add(pool, text);
}

static uint32_t *find_slot(const StringPool *pool, Slice text) {
    for (uint64_t i = checksum_xxh3(text);; i++) {
        uint32_t *slot = &pool->slots[i & (pool->slot_count - 1)];
        if (*slot == 0 || slice_equal(string_pool_get(pool, *slot - 1), text)) {
            return slot;
        }
    }
}

static void grow_slots(StringPool *pool) {
    free(pool->slots);
    pool->slot_count = MAX_OF(pool->slot_count * 2, 16);
    pool->slots = memory_zeroed(pool->slot_count, sizeof *pool->slots);
    for (uint32_t code = 0; code < pool->count; code++) {
        *find_slot(pool, string_pool_get(pool, code)) = code + 1;
    }
}

uint32_t string_pool_intern(StringPool *pool, Slice text) {
    if (pool->may_repeat || (pool->count >= STRING_POOL_MAX_SHARED && !pool->must_be_unique)) {
        return string_pool_append(pool, text);
    }
    if (pool->count * 2 >= pool->slot_count) {
        grow_slots(pool);
    }
    uint32_t *slot = find_slot(pool, text);
    if (*slot == 0) {
        *slot = add(pool, text) + 1;
    }
    return *slot - 1;
}

size_t string_pool_memory_bytes(const StringPool *pool) {
    /* Capacity that was never written is address space only. */
    return pool->bytes.size + ((size_t)pool->count + pool->slot_count) * sizeof(uint32_t);
}
