#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/uuid.h"

enum { FILE_MODE = 0600, DIRECTORY_MODE = 0700 };

static mode_t mode_for(Audience audience, mode_t private_mode) {
    return audience == AUDIENCE_GROUP ? private_mode | (private_mode >> 3 & (S_IRGRP | S_IXGRP))
                                      : private_mode;
}

/* True, with errno set, where a test has asked this operation to fail. */
static bool injected(const char *point, const char *path) {
    int code = fault_point(point, path);
    if (code != 0) {
        errno = code;
    }
    return code != 0;
}

void file_set_umask(void) {
    umask(S_IWGRP | S_IRWXO);
}

static _Atomic(SyncObserver *) sync_observer;

void file_observe_syncs(SyncObserver *observer) {
    sync_observer = observer;
}

static Status sync_with(int (*call)(int), const File *file, Error *error) {
    bool fails = injected("file.sync", file->path);
    SyncObserver *observer = sync_observer;
    if (!fails && observer != NULL) {
        observer(file);
    }
    if (fails || call(file->descriptor) != 0) {
        return error_from_errno(error, errno, "cannot sync %s", file->path);
    }
    return STATUS_OK;
}

static char *parent_of(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') {
        size--;
    }
    while (size > 0 && path[size - 1] != '/') {
        size--;
    }
    return size == 0 ? string_copy(".") : string_format("%.*s", (int)MAX_OF(size - 1, 1), path);
}

static Status sync_parent(const char *path, Error *error) {
    char *parent = parent_of(path);
    Status status = directory_sync(parent, error);
    free(parent);
    return status;
}

static Status open_for(Audience audience, File *file, const char *path, int flags, Error *error) {
    *file = (File){0};
    int descriptor = injected("file.open", path)
                         ? -1
                         : open(path, flags | O_CLOEXEC, mode_for(audience, FILE_MODE));
    if (descriptor < 0) {
        return error_from_errno(error, errno, "cannot open %s", path);
    }
    *file = (File){.descriptor = descriptor, .path = string_copy(path)};
    return STATUS_OK;
}

Status file_open(File *file, const char *path, int flags, Error *error) {
    return open_for(AUDIENCE_OWNER, file, path, flags, error);
}

Status file_open_temporary(File *file, Error *error) {
    const char *directory = getenv("TMPDIR");
    char *path = string_format("%s/varve-XXXXXX", directory != NULL ? directory : "/tmp");
    *file = (File){.descriptor = mkostemp(path, O_CLOEXEC), .path = path};
    if (file->descriptor < 0) {
        error_from_errno(error, errno, "cannot create %s", path);
        free(path);
        *file = (File){0};
        return error->status;
    }
    Status status = file_remove(path, error);
    if (status != STATUS_OK) {
        file_close(file);
    }
    return status;
}

void file_close(File *file) {
    if (file_is_open(file)) {
        close(file->descriptor);
    }
    free(file->path);
    *file = (File){0};
}

Status file_read_at(const File *file, uint64_t position, void *into, size_t size, Error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = injected("file.read", file->path)
                            ? -1
                            : pread(file->descriptor, (uint8_t *)into + done, size - done,
                                    (off_t)(position + done));
        if (count == 0) {
            return error_set(error, STATUS_CORRUPT, "%s ends before byte %" PRIu64, file->path,
                             position + size);
        }
        if (count < 0 && errno != EINTR) {
            return error_from_errno(error, errno, "cannot read %s", file->path);
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    return STATUS_OK;
}

Status file_write_at(const File *file, uint64_t position, Slice bytes, Error *error) {
    /* An injected failure writes half first, as a full disk would. */
    int injected_code = fault_point("file.write", file->path);
    size_t size = injected_code != 0 ? bytes.size / 2 : bytes.size;
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file->descriptor, bytes.data + done, size - done, (off_t)(position + done));
        if (count < 0 && errno != EINTR) {
            return error_from_errno(error, errno, "cannot write %s", file->path);
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    if (injected_code != 0) {
        return error_from_errno(error, injected_code, "cannot write %s", file->path);
    }
    return STATUS_OK;
}

Status file_sync(const File *file, Error *error) {
    return sync_with(fdatasync, file, error);
}

Status file_truncate(const File *file, uint64_t size_bytes, Error *error) {
    if (injected("file.truncate", file->path) ||
        ftruncate(file->descriptor, (off_t)size_bytes) != 0) {
        return error_from_errno(error, errno, "cannot truncate %s", file->path);
    }
    return STATUS_OK;
}

Status file_size(const File *file, uint64_t *size_bytes, Error *error) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0) {
        return error_from_errno(error, errno, "cannot measure %s", file->path);
    }
    *size_bytes = (uint64_t)facts.st_size;
    return STATUS_OK;
}

Status file_read_all(const char *path, size_t max_bytes, Buffer *into, Error *error) {
    File file;
    if (file_open(&file, path, O_RDONLY, error) != STATUS_OK) {
        return error->status;
    }
    /* Reads to the end rather than to a measured size, so that pipes work too. */
    Status status = STATUS_OK;
    size_t start = into->size;
    for (ssize_t count = 1; count != 0 && status == STATUS_OK;) {
        count = injected("file.read", path)
                    ? -1
                    : read(file.descriptor, buffer_reserve(into, 16 * KIB), 16 * KIB);
        into->size += count < 0 ? 0 : (size_t)count;
        if (count < 0 && errno != EINTR) {
            status = error_from_errno(error, errno, "cannot read %s", path);
        } else if (into->size - start > max_bytes) {
            status = error_set(error, STATUS_LIMIT, "%s is larger than %zu bytes", path, max_bytes);
        }
    }
    file_close(&file);
    return status;
}

Status file_rename(const char *from, const char *to, Error *error) {
    if (injected("file.rename", to) || rename(from, to) != 0) {
        return error_from_errno(error, errno, "cannot rename %s to %s", from, to);
    }
    return STATUS_OK;
}

Status file_remove(const char *path, Error *error) {
    if (injected("file.remove", path) || remove(path) != 0) {
        return error_from_errno(error, errno, "cannot remove %s", path);
    }
    return STATUS_OK;
}

Status durable_file_begin_for(Audience audience, DurableFile *durable, const char *path,
                              Error *error) {
    *durable = (DurableFile){0};
    char *temporary = string_format("%s.%.8s.tmp", path, uuid_text(uuid_random()).text);
    Status status =
        open_for(audience, &durable->file, temporary, O_WRONLY | O_CREAT | O_EXCL, error);
    free(temporary);
    if (status == STATUS_OK) {
        durable->final_path = string_copy(path);
    }
    return status;
}

Status durable_file_begin(DurableFile *durable, const char *path, Error *error) {
    return durable_file_begin_for(AUDIENCE_OWNER, durable, path, error);
}

Status durable_file_append(DurableFile *durable, Slice bytes, Error *error) {
    uint64_t position = durable->size_bytes;
    durable->size_bytes += bytes.size;
    return file_write_at(&durable->file, position, bytes, error);
}

static Status give_final_name(const DurableFile *durable, DurableMode mode, Error *error) {
    const char *from = durable->file.path;
    const char *to = durable->final_path;
    if (mode == DURABLE_REPLACE) {
        return file_rename(from, to, error);
    }
    /* Some network file systems have no RENAME_NOREPLACE; a link refuses to replace, too. */
    if (injected("file.rename", to) ||
        (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) != 0 &&
         (errno != EINVAL || link(from, to) != 0))) {
        return error_from_errno(error, errno, "cannot create %s", to);
    }
    return STATUS_OK;
}

Status durable_file_commit(DurableFile *durable, DurableMode mode, Error *error) {
    Status status = file_sync(&durable->file, error);
    if (status == STATUS_OK) {
        status = give_final_name(durable, mode, error);
    }
    if (status == STATUS_OK) {
        status = sync_parent(durable->final_path, error);
    }
    durable_file_abandon(durable);
    return status;
}

void durable_file_abandon(DurableFile *durable) {
    if (file_is_open(&durable->file)) {
        unlink(durable->file.path);
    }
    file_close(&durable->file);
    free(durable->final_path);
    *durable = (DurableFile){0};
}

Status durable_file_write(const char *path, Slice bytes, DurableMode mode, Error *error) {
    DurableFile durable;
    if (durable_file_begin(&durable, path, error) != STATUS_OK ||
        durable_file_append(&durable, bytes, error) != STATUS_OK) {
        durable_file_abandon(&durable);
        return error->status;
    }
    return durable_file_commit(&durable, mode, error);
}

Status directory_create_for(Audience audience, const char *path, Error *error) {
    struct stat facts;
    if (stat(path, &facts) == 0) {
        return S_ISDIR(facts.st_mode) ? STATUS_OK
                                      : error_set(error, STATUS_IO, "%s is not a directory", path);
    }
    char *parent = parent_of(path);
    Status status =
        strcmp(parent, path) == 0 ? STATUS_OK : directory_create_for(audience, parent, error);
    free(parent);
    if (status != STATUS_OK) {
        return status;
    }
    bool is_new =
        !injected("file.mkdir", path) && mkdir(path, mode_for(audience, DIRECTORY_MODE)) == 0;
    if (!is_new && errno != EEXIST) {
        return error_from_errno(error, errno, "cannot create directory %s", path);
    }
    status = sync_parent(path, error);
    /* The next attempt would find it, and take it for durable. */
    if (status != STATUS_OK && is_new) {
        rmdir(path);
    }
    return status;
}

Status directory_create(const char *path, Error *error) {
    return directory_create_for(AUDIENCE_OWNER, path, error);
}

Status directory_sync(const char *path, Error *error) {
    File directory;
    if (file_open(&directory, path, O_RDONLY | O_DIRECTORY, error) != STATUS_OK) {
        return error->status;
    }
    Status status = sync_with(fsync, &directory, error);
    file_close(&directory);
    return status;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

Status directory_list(const char *path, Arena *arena, DirectoryListing *listing, Error *error) {
    *listing = (DirectoryListing){0};
    DIR *directory = injected("file.list", path) ? NULL : opendir(path);
    if (directory == NULL) {
        return error_from_errno(error, errno, "cannot list %s", path);
    }
    size_t capacity = 0;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (entry == NULL) {
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) {
            continue;
        }
        listing->names = arena_grow(arena, listing->names, &capacity, listing->count + 1,
                                    sizeof *listing->names);
        listing->names[listing->count++] = arena_string(arena, entry->d_name);
    }
    int code = errno;
    closedir(directory);
    if (code != 0) {
        return error_from_errno(error, code, "cannot list %s", path);
    }
    if (listing->count > 1) {
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
    }
    return STATUS_OK;
}

Status directory_remove_tree(const char *path, Error *error) {
    struct stat facts;
    if (lstat(path, &facts) != 0) {
        return error_from_errno(error, errno, "cannot remove %s", path);
    }
    Arena arena = {0};
    DirectoryListing listing = {0};
    Status status =
        S_ISDIR(facts.st_mode) ? directory_list(path, &arena, &listing, error) : STATUS_OK;
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++) {
        status =
            directory_remove_tree(arena_format(&arena, "%s/%s", path, listing.names[i]), error);
    }
    arena_free(&arena);
    return status == STATUS_OK ? file_remove(path, error) : status;
}

Status directory_space(const char *path, DiskSpace *space, Error *error) {
    struct statvfs facts;
    int code = statvfs(path, &facts) != 0 ? errno : fault_point("file.space", path);
    if (code != 0 && code != ENOSPC) {
        return error_from_errno(error, code, "cannot measure the free space of %s", path);
    }
    *space = (DiskSpace){.free_bytes = code == 0 ? (uint64_t)facts.f_bavail * facts.f_frsize : 0,
                         .total_bytes = (uint64_t)facts.f_blocks * facts.f_frsize};
    return STATUS_OK;
}
