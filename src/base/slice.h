/* A borrowed view of bytes. Where null differs from empty, null has `data == NULL`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Slice;

/* The two arguments of a "%.*s" conversion. */
#define SLICE_PRINTF(slice) (int)(slice).size, (const char *)(slice).data

static inline Slice slice_of(const void *data, size_t size) {
    return (Slice){data, size};
}

static inline Slice slice_of_string(const char *text) {
    return slice_of(text, strlen(text));
}

static inline Slice slice_between(const uint8_t *start, const uint8_t *end) {
    return slice_of(start, (size_t)(end - start));
}

static inline bool slice_equal(Slice a, Slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(Slice slice, const char *text) {
    return slice_equal(slice, slice_of_string(text));
}

/* Unsigned byte order, as Parquet and SQLite sort text. */
static inline int slice_compare(Slice a, Slice b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
