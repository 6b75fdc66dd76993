#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LEAST_MAPPED_BYTES (128 * KIB)

static void *mapped(void *address) {
    return memory_checked(address == MAP_FAILED ? NULL : address);
}

void *pages_grow(void *items, size_t old_bytes, size_t new_bytes) {
    ASSERT(new_bytes >= old_bytes);
    if (new_bytes < LEAST_MAPPED_BYTES) {
        uint8_t *grown = memory_resize(items, new_bytes, 1);
        memset(grown + old_bytes, 0, new_bytes - old_bytes);
        return grown;
    }
    if (old_bytes >= LEAST_MAPPED_BYTES) {
        return mapped(mremap(items, old_bytes, new_bytes, MREMAP_MAYMOVE));
    }
    void *grown =
        mapped(mmap(NULL, new_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (old_bytes > 0) {
        memcpy(grown, items, old_bytes);
    }
    free(items);
    return grown;
}

void pages_free(void *items, size_t size_bytes) {
    if (size_bytes < LEAST_MAPPED_BYTES) {
        free(items);
    } else {
        munmap(items, size_bytes);
    }
}

void pages_prepare(void *items, size_t from_byte, size_t to_byte) {
    if (to_byte >= LEAST_MAPPED_BYTES) {
        size_t start = from_byte - from_byte % (size_t)getpagesize();
        /* Before Linux 5.14 this fails, and the pages come as they are touched. */
        (void)madvise((uint8_t *)items + start, to_byte - start, MADV_POPULATE_WRITE);
    }
}
