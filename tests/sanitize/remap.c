/* ThreadSanitizer does not see mremap, and would take the accesses to one mapping for those to an
 * earlier one in the same place. This is enough of it for base/pages.c. */
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"

void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...) {
    ASSERT(flags == MREMAP_MAYMOVE);
    void *moved = mmap(NULL, new_len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (moved != MAP_FAILED) {
        memcpy(moved, addr, MIN_OF(old_len, new_len));
        munmap(addr, old_len);
    }
    return moved;
}
