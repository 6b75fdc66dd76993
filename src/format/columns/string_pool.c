#include "format/columns/string_pool.h"

#include <stdlib.h>

#include "base/checksum.h"

enum { SHORT_BYTES = 12, SIZE_BITS = 4, LONG_SIZE = SHORT_BYTES + 1 };

/* Open addressing. A short string is all in its slot, so finding it touches nothing else; a long
 * one is there as its hash. */
typedef struct StringSlot {
    uint64_t head;
    uint32_t tail;
    uint32_t size : SIZE_BITS;       /* LONG_SIZE for every long string */
    uint32_t taken : 32 - SIZE_BITS; /* the code + 1, or 0 for a free slot */
} StringSlot;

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

static inline uint32_t load_four(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Loads that overlap cover a short string without a loop, and without reading past it. */
static inline StringSlot slot_for(Slice text) {
    const uint8_t *at = text.data;
    size_t size = text.size;
    StringSlot slot = {.size = MIN_OF(size, LONG_SIZE) & ((1U << SIZE_BITS) - 1)};
    if (size > SHORT_BYTES) {
        slot.head = checksum_xxh3(text);
    } else if (size >= 4) {
        slot.head = (uint64_t)load_four(at) << 32 | load_four(at + size - 4);
        slot.tail = load_four(at + size / 2 - 2);
    } else if (size > 0) {
        slot.tail = (uint32_t)(at[0] << 16 | at[size / 2] << 8 | at[size - 1]);
    }
    return slot;
}

static inline size_t home_of(const StringPool *pool, StringSlot slot) {
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = slot.head * multiplier;
    return (hash ^ hash >> 32 ^ slot.tail) * multiplier >> (__builtin_clzll(pool->slot_count) + 1);
}

static StringSlot *next_slot(const StringPool *pool, StringSlot *slot) {
    return slot + 1 < pool->slots + pool->slot_count ? slot + 1 : pool->slots;
}

/* Small tables are kept sparse, since each collision costs a mispredicted branch. */
static bool is_crowded(const StringPool *pool) {
    return (size_t)pool->count * (pool->count < 256    ? 16
                                  : pool->count < 8192 ? 4
                                                       : 2) >=
           pool->slot_count;
}

static void grow_slots(StringPool *pool) {
    StringSlot *old = pool->slots;
    uint32_t old_count = pool->slot_count;
    pool->slot_count = MAX_OF(old_count * 2, 16);
    pool->slots = memory_zeroed(pool->slot_count, sizeof *pool->slots);
    for (uint32_t i = 0; i < old_count; i++) {
        if (old[i].taken == 0) {
            continue;
        }
        StringSlot *slot = &pool->slots[home_of(pool, old[i])];
        while (slot->taken != 0) {
            slot = next_slot(pool, slot);
        }
        *slot = old[i];
    }
    free(old);
}

__attribute__((noinline)) static uint32_t add_in_slot(StringPool *pool, StringSlot *slot,
                                                      Slice text) {
    if (pool->count >= STRING_POOL_MAX_SHARED && !pool->must_be_unique) {
        return string_pool_append(pool, text);
    }
    uint32_t code = add(pool, text);
    *slot = slot_for(text);
    slot->taken = pool->count & (UINT32_MAX >> SIZE_BITS);
    ASSERT(slot->taken == pool->count);
    if (is_crowded(pool)) {
        grow_slots(pool);
    }
    return code;
}

static inline bool have_same_key(const StringSlot *a, const StringSlot *b) {
    return a->head == b->head && a->tail == b->tail && a->size == b->size;
}

uint32_t string_pool_intern(StringPool *pool, Slice text) {
    if (UNLIKELY(pool->may_repeat)) {
        return string_pool_append(pool, text);
    }
    if (UNLIKELY(pool->slots == NULL)) {
        grow_slots(pool);
    }
    StringSlot wanted = slot_for(text);
    StringSlot *slot = &pool->slots[home_of(pool, wanted)];
    for (; slot->taken != 0; slot = next_slot(pool, slot)) {
        uint32_t code = slot->taken - 1U;
        if (LIKELY(have_same_key(slot, &wanted)) &&
            (text.size <= SHORT_BYTES || slice_equal(string_pool_get(pool, code), text))) {
            return code;
        }
    }
    return add_in_slot(pool, slot, text);
}

/* Gives codes to the short texts that are in the pool, and returns the others. Asks for every slot
 * before it looks at any, since a large table is not in the cache. */
static uint64_t find_short_texts(StringPool pool, const Slice *texts, uint64_t chosen,
                                 uint32_t *codes) {
    StringSlot wanted[64];
    StringSlot *homes[64];
    uint64_t others = 0;
    for (uint64_t left = chosen; left != 0; left &= left - 1) {
        size_t i = (size_t)__builtin_ctzll(left);
        if (texts[i].size > SHORT_BYTES) {
            others |= UINT64_C(1) << i;
            continue;
        }
        wanted[i] = slot_for(texts[i]);
        homes[i] = &pool.slots[home_of(&pool, wanted[i])];
        __builtin_prefetch(homes[i]);
    }
    for (uint64_t left = chosen & ~others; left != 0; left &= left - 1) {
        size_t i = (size_t)__builtin_ctzll(left);
        StringSlot *slot = homes[i];
        while (UNLIKELY(!have_same_key(slot, &wanted[i])) && slot->taken != 0) {
            slot = next_slot(&pool, slot);
        }
        codes[i] = slot->taken - 1U;
        if (UNLIKELY(slot->taken == 0)) {
            others |= UINT64_C(1) << i;
        }
    }
    return others;
}

void string_pool_intern_many(StringPool *pool, const Slice *texts, uint64_t chosen,
                             uint32_t *codes) {
    if (pool->slots != NULL && !pool->may_repeat) {
        chosen = find_short_texts(*pool, texts, chosen, codes);
    }
    for (; chosen != 0; chosen &= chosen - 1) {
        int i = __builtin_ctzll(chosen);
        codes[i] = string_pool_intern(pool, texts[i]);
    }
}

size_t string_pool_memory_bytes(const StringPool *pool) {
    /* Capacity that was never written is address space only. */
    return pool->bytes.size + pool->count * sizeof *pool->offsets +
           pool->slot_count * sizeof *pool->slots;
}
