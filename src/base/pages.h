/* Large arrays straight from the kernel. They grow without a copy, take no memory until they are
 * written, and go back to the system when freed. Small ones come from the heap. */
#pragma once

#include "base/memory.h"

/* Added bytes are zero. `items` is NULL, or what this returned for `old_bytes`. */
NEVER_NULL void *pages_grow(void *items, size_t old_bytes, size_t new_bytes);
void pages_free(void *items, size_t size_bytes);
/* Has the kernel provide these bytes of it now, which costs far less than a fault for each page. */
void pages_prepare(void *items, size_t from_byte, size_t to_byte);
