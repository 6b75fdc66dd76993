#include "stream/log/file_cache.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/map.h"

struct CachedFile {
    File file;
    FileCache *cache;
    size_t user_count;
    atomic_bool is_forgotten; /* not in the map, so closed by its last user */
    TAILQ_ENTRY(CachedFile) link;
};

typedef TAILQ_HEAD(FileList, CachedFile) FileList;

struct FileCache {
    pthread_mutex_t mutex;
    Map by_path;
    FileList idle; /* least recently used first */
    size_t in_use_count;
    size_t max_open;
    uint64_t forget_count;
};

FileCache *file_cache_new(size_t max_open) {
    FileCache *cache = memory_zeroed(1, sizeof *cache);
    pthread_mutex_init(&cache->mutex, NULL);
    TAILQ_INIT(&cache->idle);
    cache->max_open = max_open;
    return cache;
}

/* Closing a removed file frees its blocks, which is slow, so files are closed outside the lock. */
static void close_all(FileList *list) {
    for (CachedFile *cached = TAILQ_FIRST(list), *next; cached != NULL; cached = next) {
        next = TAILQ_NEXT(cached, link);
        file_close(&cached->file);
        free(cached);
    }
}

void file_cache_free(FileCache *cache) {
    ASSERT(cache->in_use_count == 0);
    close_all(&cache->idle);
    map_free(&cache->by_path);
    pthread_mutex_destroy(&cache->mutex);
    free(cache);
}

static void evict(FileCache *cache, CachedFile *cached, FileList *to_close) {
    map_remove(&cache->by_path, slice_of_string(cached->file.path));
    cached->is_forgotten = true;
    if (cached->user_count == 0) {
        TAILQ_REMOVE(&cache->idle, cached, link);
        TAILQ_INSERT_TAIL(to_close, cached, link);
    }
}

static void admit(FileCache *cache, CachedFile *cached, uint64_t forget_count) {
    Slice path = slice_of_string(cached->file.path);
    FileList to_close = TAILQ_HEAD_INITIALIZER(to_close);
    pthread_mutex_lock(&cache->mutex);
    cache->in_use_count++;
    /* While it was being opened it may have been removed, or opened by another thread. */
    if (forget_count != cache->forget_count || map_get(&cache->by_path, path) != NULL) {
        cached->is_forgotten = true;
    } else {
        map_put(&cache->by_path, path, cached);
    }
    while (cache->by_path.count > cache->max_open && !TAILQ_EMPTY(&cache->idle)) {
        evict(cache, TAILQ_FIRST(&cache->idle), &to_close);
    }
    pthread_mutex_unlock(&cache->mutex);
    close_all(&to_close);
}

Status file_cache_acquire(FileCache *cache, const char *path, int extra_flags, CachedFile **cached,
                          Error *error) {
    pthread_mutex_lock(&cache->mutex);
    uint64_t forget_count = cache->forget_count;
    *cached = map_get(&cache->by_path, slice_of_string(path));
    if (*cached != NULL && (*cached)->user_count++ == 0) {
        TAILQ_REMOVE(&cache->idle, *cached, link);
        cache->in_use_count++;
    }
    pthread_mutex_unlock(&cache->mutex);
    if (*cached != NULL) {
        return STATUS_OK;
    }
    File file;
    if (file_open(&file, path, O_RDWR | extra_flags, error) != STATUS_OK) {
        return error->status;
    }
    *cached = memory_zeroed(1, sizeof **cached);
    **cached = (CachedFile){.file = file, .cache = cache, .user_count = 1};
    admit(cache, *cached, forget_count);
    return STATUS_OK;
}

CachedFile *file_cache_retain(CachedFile *cached) {
    pthread_mutex_lock(&cached->cache->mutex);
    cached->user_count++;
    pthread_mutex_unlock(&cached->cache->mutex);
    return cached;
}

void file_cache_release(CachedFile *cached) {
    if (cached == NULL) {
        return;
    }
    FileCache *cache = cached->cache;
    FileList to_close = TAILQ_HEAD_INITIALIZER(to_close);
    pthread_mutex_lock(&cache->mutex);
    if (--cached->user_count == 0) {
        FileList *list = cached->is_forgotten ? &to_close : &cache->idle;
        TAILQ_INSERT_TAIL(list, cached, link);
        cache->in_use_count--;
    }
    pthread_mutex_unlock(&cache->mutex);
    close_all(&to_close);
}

const File *file_cache_file(const CachedFile *cached) {
    return &cached->file;
}

void file_cache_forget(FileCache *cache, const char *path) {
    FileList to_close = TAILQ_HEAD_INITIALIZER(to_close);
    pthread_mutex_lock(&cache->mutex);
    cache->forget_count++;
    CachedFile *cached = map_get(&cache->by_path, slice_of_string(path));
    if (cached != NULL) {
        evict(cache, cached, &to_close);
    }
    pthread_mutex_unlock(&cache->mutex);
    close_all(&to_close);
}

void file_cache_forget_below(FileCache *cache, const char *directory) {
    FileList to_close = TAILQ_HEAD_INITIALIZER(to_close);
    size_t size = strlen(directory);
    pthread_mutex_lock(&cache->mutex);
    cache->forget_count++;
    CachedFile **matches = memory_zeroed(cache->by_path.count + 1, sizeof *matches);
    size_t count = 0;
    size_t cursor = 0;
    for (CachedFile *cached; (cached = map_next(&cache->by_path, &cursor)) != NULL;) {
        if (strncmp(cached->file.path, directory, size) == 0 && cached->file.path[size] == '/') {
            matches[count++] = cached;
        }
    }
    for (size_t i = 0; i < count; i++) {
        evict(cache, matches[i], &to_close);
    }
    pthread_mutex_unlock(&cache->mutex);
    free(matches);
    close_all(&to_close);
}

bool file_cache_is_forgotten(const CachedFile *cached) {
    return cached->is_forgotten;
}

bool file_cache_is_busy(FileCache *cache) {
    pthread_mutex_lock(&cache->mutex);
    bool is_busy = cache->in_use_count >= cache->max_open / 2;
    pthread_mutex_unlock(&cache->mutex);
    return is_busy;
}
