/* The file seam. Every operation names its file in errors and passes a fault point, with the
 * path as subject: file.open, file.read, file.write, file.sync, file.truncate, file.rename,
 * file.remove, file.mkdir, file.list. What is created is private to its owner, unless the call
 * names another audience. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Who may read what is created. Only its owner may ever write it. */
typedef enum { AUDIENCE_OWNER, AUDIENCE_GROUP } Audience;

/* Once, at start: the umask that the process came with then has no say in any mode. */
void file_set_umask(void);

/* A zeroed File is closed. */
typedef struct {
    int descriptor;
    char *path;
} File;

/* `flags` are those of open(2). */
MUST_CHECK Status file_open(File *file, const char *path, int flags, Error *error);
/* A new file in TMPDIR that has no name, and so goes when it is closed. */
MUST_CHECK Status file_open_temporary(File *file, Error *error);
void file_close(File *file);
static inline bool file_is_open(const File *file) {
    return file->path != NULL;
}

/* Reads exactly `size` bytes. A file that ends sooner is STATUS_CORRUPT. */
MUST_CHECK Status file_read_at(const File *file, uint64_t position, void *into, size_t size,
                               Error *error);
/* A failed write may have written some of the bytes. */
MUST_CHECK Status file_write_at(const File *file, uint64_t position, Slice bytes, Error *error);
MUST_CHECK Status file_sync(const File *file, Error *error);
MUST_CHECK Status file_truncate(const File *file, uint64_t size_bytes, Error *error);
MUST_CHECK Status file_size(const File *file, uint64_t *size_bytes, Error *error);

/* Appends the whole file to `into`, or gives STATUS_LIMIT. */
MUST_CHECK Status file_read_all(const char *path, size_t max_bytes, Buffer *into, Error *error);
MUST_CHECK Status file_rename(const char *from, const char *to, Error *error);
/* Removes a file or an empty directory. */
MUST_CHECK Status file_remove(const char *path, Error *error);

/* A file that appears whole and durable, or not at all. It is written under a temporary name
 * ending in ".tmp" beside its final one. */
typedef struct {
    File file;
    char *final_path;
    uint64_t size_bytes;
} DurableFile;

typedef enum { DURABLE_REPLACE, DURABLE_CREATE_ONLY /* or STATUS_EXISTS */ } DurableMode;

MUST_CHECK Status durable_file_begin(DurableFile *durable, const char *path, Error *error);
MUST_CHECK Status durable_file_begin_for(Audience audience, DurableFile *durable, const char *path,
                                         Error *error);
MUST_CHECK Status durable_file_append(DurableFile *durable, Slice bytes, Error *error);
/* Syncs the file, gives it its name and syncs the directory. Releases `durable` either way. */
MUST_CHECK Status durable_file_commit(DurableFile *durable, DurableMode mode, Error *error);
void durable_file_abandon(DurableFile *durable);
MUST_CHECK Status durable_file_write(const char *path, Slice bytes, DurableMode mode, Error *error);

/* Creates `path` and its missing parents, durably. */
MUST_CHECK Status directory_create(const char *path, Error *error);
MUST_CHECK Status directory_create_for(Audience audience, const char *path, Error *error);
MUST_CHECK Status directory_sync(const char *path, Error *error);

typedef struct {
    const char **names; /* in byte order, without "." and ".." */
    size_t count;
} DirectoryListing;

MUST_CHECK Status directory_list(const char *path, Arena *arena, DirectoryListing *listing,
                                 Error *error);
/* Removes `path` and all below it. Links are removed, never followed. */
MUST_CHECK Status directory_remove_tree(const char *path, Error *error);

typedef struct {
    uint64_t free_bytes; /* that this user may take */
    uint64_t total_bytes;
} DiskSpace;

/* Of the file system that holds `path`. At the fault point file.space, `full` leaves none free. */
MUST_CHECK Status directory_space(const char *path, DiskSpace *space, Error *error);

/* For tests that simulate a power cut: `observer` is told of each file or directory that is about
 * to be synced, on the thread that syncs it. NULL removes it. */
typedef void SyncObserver(const File *file);
void file_observe_syncs(SyncObserver *observer);
