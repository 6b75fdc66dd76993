/* Owned, growing bytes. A zeroed Buffer is empty and ready. */
#pragma once

#include "base/memory.h"
#include "base/slice.h"

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

void buffer_free(Buffer *buffer);
void buffer_grow(Buffer *buffer, size_t extra_bytes);

/* Returns room for `extra_bytes` past the end; the caller adds what it wrote to `size`. */
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t extra_bytes) {
    if (UNLIKELY(buffer->data == NULL || buffer->capacity - buffer->size < extra_bytes)) {
        buffer_grow(buffer, extra_bytes);
    }
    return buffer->data + buffer->size;
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size) {
    uint8_t *end = buffer_reserve(buffer, size);
    if (size > 0) {
        memcpy(end, data, size);
    }
    buffer->size += size;
}

static inline void buffer_append_slice(Buffer *buffer, Slice slice) {
    buffer_append(buffer, slice.data, slice.size);
}

static inline void buffer_append_string(Buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_byte(Buffer *buffer, uint8_t byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline Slice buffer_slice(const Buffer *buffer) {
    return slice_of(buffer->data, buffer->size);
}

PRINTF_LIKE(2) void buffer_append_format(Buffer *buffer, const char *format, ...);
/* The contents as a C string, valid until the next change. */
const char *buffer_string(Buffer *buffer);
