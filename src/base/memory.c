#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *memory_checked(void *allocation) {
    if (allocation == NULL) {
        (void)fputs("varve: out of memory\n", stderr);
        abort();
    }
    return allocation;
}

void *memory_zeroed(size_t count, size_t item_bytes) {
    return memory_checked(calloc(MAX_OF(count, 1), item_bytes));
}

void *memory_resize(void *items, size_t count, size_t item_bytes) {
    return memory_checked(reallocarray(items, MAX_OF(count, 1), item_bytes));
}

void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes) {
    if (items != NULL && needed <= *capacity) {
        return items;
    }
    *capacity = MAX_OF(MAX_OF(needed, *capacity * 2), 4);
    return memory_resize(items, *capacity, item_bytes);
}

char *string_copy(const char *text) {
    return memory_checked(strdup(text));
}

char *string_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_checked(size < 0 ? NULL : text);
}
