#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST_CAPACITY = 64 };

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

void buffer_grow(Buffer *buffer, size_t extra_bytes) {
    ASSERT(extra_bytes <= SIZE_MAX / 2 - buffer->size);
    size_t needed = MAX_OF(buffer->size + extra_bytes, SMALLEST_CAPACITY);
    buffer->data = memory_grow(buffer->data, &buffer->capacity, needed, 1);
}

void buffer_append_format(Buffer *buffer, const char *format, ...) {
    size_t wanted = SMALLEST_CAPACITY;
    for (;;) {
        char *end = (char *)buffer_reserve(buffer, wanted);
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        ASSERT(size >= 0);
        if ((size_t)size < room) {
            buffer->size += (size_t)size;
            return;
        }
        wanted = (size_t)size + 1;
    }
}

const char *buffer_string(Buffer *buffer) {
    *buffer_reserve(buffer, 1) = '\0';
    return (const char *)buffer->data;
}
