/* Numbers a chunk's distinct values in the order they appear. A value is a number's bits or a
 * string's code in its pool, so no string is hashed again. A zeroed Dictionary is ready. */
#pragma once

#include "base/slice.h"

enum { DICTIONARY_MAX_ENTRIES = UINT16_MAX };

typedef struct {
    uint64_t *entries;
    size_t count;
    size_t capacity;
    uint16_t *slots; /* open addressing: index + 1, or 0 */
    unsigned slot_bits;
} Dictionary;

void dictionary_free(Dictionary *dictionary);
void dictionary_clear(Dictionary *dictionary);
/* Gives each value its index. False if the dictionary has no room. */
bool dictionary_index(Dictionary *dictionary, const uint64_t *values, size_t count,
                      uint16_t *indexes);
