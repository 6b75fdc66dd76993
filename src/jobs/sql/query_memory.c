#include "jobs/sql/query_memory.h"

#include <stdatomic.h>

#define LARGE_BYTES ((int64_t)(256 * KIB))

static sqlite3_mem_methods usual;
static _Atomic int64_t used_bytes;
static _Thread_local const SqlHost *bounded_host;
static _Atomic int64_t large_block_count;

bool query_memory_has_large_blocks(void) {
    return bounded_host != NULL && large_block_count > 0;
}

void query_memory_bound(const SqlHost *host) {
    bounded_host = host;
}

static bool has_room(int64_t extra_bytes) {
    if (bounded_host == NULL || extra_bytes <= 0) {
        return true;
    }
    return used_bytes + extra_bytes <= SQL_MAX_MEMORY_BYTES &&
           (extra_bytes < LARGE_BYTES || !bounded_host->should_stop(bounded_host->context));
}

static void *counted(void *allocation, int64_t freed_bytes) {
    if (allocation != NULL) {
        int64_t size_bytes = usual.xSize(allocation);
        used_bytes += size_bytes - freed_bytes;
        if ((size_bytes >= LARGE_BYTES) != (freed_bytes >= LARGE_BYTES)) {
            large_block_count += size_bytes >= LARGE_BYTES ? 1 : -1;
        }
    }
    return allocation;
}

static void *allocate(int size_bytes) {
    return has_room(size_bytes) ? counted(usual.xMalloc(size_bytes), 0) : NULL;
}

static void *resize(void *allocation, int size_bytes) {
    int64_t before_bytes = usual.xSize(allocation);
    return has_room(size_bytes - before_bytes)
               ? counted(usual.xRealloc(allocation, size_bytes), before_bytes)
               : NULL;
}

static void release(void *allocation) {
    int64_t size_bytes = usual.xSize(allocation);
    used_bytes -= size_bytes;
    if (size_bytes >= LARGE_BYTES) {
        large_block_count--;
    }
    usual.xFree(allocation);
}

/* SQLite takes an allocator only before its first use. */
__attribute__((constructor)) static void install(void) {
    ASSERT(sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual) == SQLITE_OK);
    sqlite3_mem_methods own = usual;
    own.xMalloc = allocate;
    own.xRealloc = resize;
    own.xFree = release;
    ASSERT(sqlite3_config(SQLITE_CONFIG_MALLOC, &own) == SQLITE_OK);
    /* Its own count would take a lock for each allocation, which all threads share. */
    ASSERT(sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) == SQLITE_OK);
}
