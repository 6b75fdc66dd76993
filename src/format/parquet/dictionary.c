#include "format/parquet/dictionary.h"

#include <stdlib.h>

#include "base/memory.h"
#include "format/parquet/encodings.h"
#include "format/parquet/vectorized.h"

/* A sparse table makes nearly every probe hit at once, which the processor then predicts. */
enum { MIN_SLOT_BITS = 10, MAX_SLOT_BITS = 18, SLOTS_PER_ENTRY = 32 };

/* Only values made to collide come near this. They get no dictionary, rather than a slow one. */
enum { MAX_PROBES = 100 };
/* Sorted columns are mostly runs, and a block that is one takes a single look-up. */
enum { BLOCK_VALUES = 128 };

void dictionary_free(Dictionary *dictionary) {
    free(dictionary->entries);
    free(dictionary->slots);
    *dictionary = (Dictionary){0};
}

void dictionary_clear(Dictionary *dictionary) {
    dictionary->count = 0;
    dictionary->slot_bits = 0;
}

static inline size_t home_slot(uint64_t value, unsigned slot_bits) {
    return (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - slot_bits);
}

static uint16_t *find_slot(const Dictionary *dictionary, uint64_t value) {
    size_t mask = ((size_t)1 << dictionary->slot_bits) - 1;
    for (size_t i = home_slot(value, dictionary->slot_bits);; i++) {
        uint16_t *slot = &dictionary->slots[i & mask];
        if (*slot == 0 || dictionary->entries[*slot - 1] == value) {
            return slot;
        }
    }
}

static void grow_slots(Dictionary *dictionary) {
    dictionary->slot_bits = MAX_OF(dictionary->slot_bits + 2, MIN_SLOT_BITS);
    free(dictionary->slots);
    dictionary->slots = memory_zeroed((size_t)1 << dictionary->slot_bits, sizeof(uint16_t));
    for (size_t i = 0; i < dictionary->count; i++) {
        *find_slot(dictionary, dictionary->entries[i]) = (uint16_t)(i + 1);
    }
}

/* Returns the index + 1, or 0 if there is no room. */
static uint16_t find_or_add(Dictionary *dictionary, uint64_t value) {
    uint16_t *slot = find_slot(dictionary, value);
    size_t probes = ((size_t)(slot - dictionary->slots) - home_slot(value, dictionary->slot_bits)) &
                    (((size_t)1 << dictionary->slot_bits) - 1);
    if (probes > MAX_PROBES) {
        return 0;
    }
    if (*slot != 0 || dictionary->count == DICTIONARY_MAX_ENTRIES) {
        return *slot;
    }
    dictionary->entries = memory_grow(dictionary->entries, &dictionary->capacity,
                                      dictionary->count + 1, sizeof value);
    dictionary->entries[dictionary->count++] = value;
    *slot = (uint16_t)dictionary->count;
    if (dictionary->slot_bits < MAX_SLOT_BITS &&
        dictionary->count * SLOTS_PER_ENTRY >> dictionary->slot_bits != 0) {
        grow_slots(dictionary);
    }
    return (uint16_t)dictionary->count;
}

/* Indexes values until one is not in its home slot, and returns how many. */
static inline size_t index_known(const Dictionary *dictionary, const uint64_t *values, size_t count,
                                 uint16_t *indexes) {
    const uint16_t *slots = dictionary->slots;
    const uint64_t *entries = dictionary->entries;
    unsigned slot_bits = dictionary->slot_bits;
    for (size_t i = 0; i < count; i++) {
        size_t found = slots[home_slot(values[i], slot_bits)];
        if (UNLIKELY(found == 0 || entries[found - 1] != values[i])) {
            return i;
        }
        indexes[i] = (uint16_t)(found - 1);
    }
    return count;
}

VECTORIZED static bool are_all_equal(const uint64_t *values, size_t count) {
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        differences |= values[i] ^ values[0];
    }
    return differences == 0;
}

static bool index_block(Dictionary *dictionary, const uint64_t *values, size_t count,
                        uint16_t *indexes) {
    bool is_run = values[0] == values[count - 1] && are_all_equal(values, count);
    for (size_t done = 0; done < count;) {
        uint16_t found = find_or_add(dictionary, values[done]);
        if (found == 0) {
            return false;
        }
        if (is_run) {
            rle_expand_run(indexes, (uint16_t)(found - 1), count);
            break;
        }
        indexes[done++] = (uint16_t)(found - 1);
        done += index_known(dictionary, values + done, count - done, indexes + done);
    }
    return true;
}

bool dictionary_index(Dictionary *dictionary, const uint64_t *values, size_t count,
                      uint16_t *indexes) {
    if (dictionary->slot_bits == 0) {
        grow_slots(dictionary);
    }
    for (size_t done = 0; done < count; done += BLOCK_VALUES) {
        if (!index_block(dictionary, values + done, MIN_OF(count - done, BLOCK_VALUES),
                         indexes + done)) {
            return false;
        }
    }
    return true;
}
