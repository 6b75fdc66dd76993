/* What the libFuzzer targets share. Beside surviving, each asserts what its parser promises. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "base/slice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the bytes before the next `separator`, or all, off `rest`. */
static inline Slice take_until(Slice *rest, uint8_t separator) {
    const uint8_t *end = rest->size > 0 ? memchr(rest->data, separator, rest->size) : NULL;
    Slice taken = end != NULL ? slice_between(rest->data, end) : *rest;
    size_t skipped = taken.size + (end != NULL);
    *rest = slice_of(rest->data + skipped, rest->size - skipped);
    return taken;
}

/* A block of exactly that size, so that a read past its end is caught. */
static inline uint8_t *exact_copy(Slice bytes) {
    return memcpy(memory_zeroed(MAX_OF(bytes.size, 1), 1), bytes.data, bytes.size);
}

/* Up to the first zero byte. */
static inline char *text_copy(Slice bytes) {
    return memcpy(memory_zeroed(bytes.size + 1, 1), bytes.data, bytes.size);
}
