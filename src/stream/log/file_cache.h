/* Open segment and index files, shared by threads. The least recently used are closed, so that the
 * number of partitions does not decide the number of descriptors. */
#pragma once

#include "base/file.h"

typedef struct FileCache FileCache;
typedef struct CachedFile CachedFile;

FileCache *file_cache_new(size_t max_open);
void file_cache_free(FileCache *cache);

/* Opens for reading and writing, with any `extra_flags` of open(2). A file in use is never closed.
 */
MUST_CHECK Status file_cache_acquire(FileCache *cache, const char *path, int extra_flags,
                                     CachedFile **cached, Error *error);
/* Another use of a file that is in use. */
CachedFile *file_cache_retain(CachedFile *cached);
/* Takes NULL too. */
void file_cache_release(CachedFile *cached);
const File *file_cache_file(const CachedFile *cached);

/* Call after removing or renaming the file at `path`, or with `forget_below` a whole directory. */
void file_cache_forget(FileCache *cache, const char *path);
void file_cache_forget_below(FileCache *cache, const char *directory);
bool file_cache_is_forgotten(const CachedFile *cached);

/* Whether half of the descriptors are in use. */
bool file_cache_is_busy(FileCache *cache);
