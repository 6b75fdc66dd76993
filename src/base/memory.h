/* Allocation that never returns NULL. Every use of memory is bounded, so running out is fatal,
 * and crash recovery is the one way back. Release with free(). */
#pragma once

#include <stddef.h>

#include "base/status.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* For what another allocator returned. */
NEVER_NULL void *memory_checked(void *allocation);
NEVER_NULL void *memory_zeroed(size_t count, size_t item_bytes);
/* Like realloc: `items` may be NULL, and added bytes are not initialised. */
NEVER_NULL void *memory_resize(void *items, size_t count, size_t item_bytes);
/* Returns `items` with room for `needed` of them, doubling `*capacity` when it must grow. */
NEVER_NULL void *memory_grow(void *items, size_t *capacity, size_t needed, size_t item_bytes);

NEVER_NULL char *string_copy(const char *text);
NEVER_NULL PRINTF_LIKE(1) char *string_format(const char *format, ...);
