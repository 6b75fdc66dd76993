/* The store as a directory. An object is a file, written under a temporary name, synced, renamed
 * without replacing, and its folder synced. Folders come and go with their objects. The root may be
 * reached through a link; below it no link is followed, so no path leads outside. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "table/store/driver.h"

/* A delete may remove an empty folder just as an upload has made it. */
enum { CREATE_ATTEMPTS = 8 };

/* The path of a file:// URL, whose host may only be this one. */
static Status decode_url(const char *url, Buffer *path, Error *error) {
    const char *text = url + strlen("file://");
    if (strncmp(text, "localhost/", strlen("localhost/")) == 0) {
        text += strlen("localhost");
    }
    if (*text != '/') {
        error_set(error, STATUS_USAGE, "%s is not the URL of a local directory", url);
        return error_hint(error, "write file:///absolute/path, or the plain path");
    }
    for (; *text != '\0'; text++) {
        int high = *text == '%' ? hex_digit_value((uint8_t)text[1]) : -1;
        int low = high >= 0 ? hex_digit_value((uint8_t)text[2]) : -1;
        if (low >= 0 && high + low > 0) {
            buffer_append_byte(path, (uint8_t)(high * 16 + low));
            text += 2;
        } else {
            buffer_append_byte(path, (uint8_t)*text);
        }
    }
    return STATUS_OK;
}

/* The state is the root's canonical path. */
static Status open_root(const char *location, bool may_create, void **state, Error *error) {
    Buffer path = {0};
    Status status = STATUS_OK;
    if (*location == '\0') {
        status = error_set(error, STATUS_USAGE, "the location is empty");
    } else if (strncmp(location, "file://", strlen("file://")) == 0) {
        status = decode_url(location, &path, error);
    } else {
        buffer_append_string(&path, location);
    }
    if (status == STATUS_OK && may_create) {
        status = directory_create(buffer_string(&path), error);
    }
    if (status == STATUS_OK) {
        *state = realpath(buffer_string(&path), NULL);
        if (*state == NULL) {
            status = error_from_errno(error, errno, "cannot resolve %s", location);
        }
    }
    buffer_free(&path);
    return status;
}

static const char *locate(const void *state, const char *path, Arena *arena) {
    return arena_format(arena, "%s%s%s", (const char *)state, *path == '\0' ? "" : "/", path);
}

/* Gives the absolute path, having checked that as much of it as exists is free of links. A root
 * that has gone, with its disk perhaps, must not pass for an empty one. */
static Status resolve(const char *root, const char *path, char **absolute, Error *error) {
    struct stat facts;
    *absolute = string_format("%s%s%s", root, *path == '\0' ? "" : "/", path);
    if (stat(root, &facts) != 0) {
        error_from_errno(error, errno, "cannot reach the storage at %s", root);
        return error->status = STATUS_IO;
    }
    for (char *end = *absolute + strlen(root); *end != '\0';) {
        end = strchrnul(end + 1, '/');
        char after = *end;
        *end = '\0';
        if (lstat(*absolute, &facts) == 0 && S_ISLNK(facts.st_mode)) {
            error_set(error, STATUS_IO,
                      "%s is a link, and links inside the storage are not followed", *absolute);
            return error_hint(error, "move what it points to into its place, or mount it there");
        }
        *end = after;
    }
    return STATUS_OK;
}

/* Varve makes a root private. Opening it to its group and making that group hereditary, as with
 * `chmod g+rxs`, is how its owner shares the archive. */
static Audience audience_of(const char *root) {
    static const mode_t shared = S_ISGID | S_IRGRP | S_IXGRP;
    struct stat facts;
    return stat(root, &facts) == 0 && (facts.st_mode & shared) == shared ? AUDIENCE_GROUP
                                                                         : AUDIENCE_OWNER;
}

static Status begin_in_new_folder(Audience audience, DurableFile *durable, char *absolute,
                                  Error *error) {
    char *slash = strrchr(absolute, '/');
    *slash = '\0';
    Status status = directory_create_for(audience, absolute, error);
    *slash = '/';
    return status == STATUS_OK ? durable_file_begin_for(audience, durable, absolute, error)
                               : status;
}

static Status upload_begin(void *state, const char *path, void **upload, Error *error) {
    DurableFile *durable = memory_zeroed(1, sizeof *durable);
    char *absolute = NULL;
    Status status = resolve(state, path, &absolute, error);
    if (status == STATUS_OK) {
        int attempts = 0;
        do {
            status = begin_in_new_folder(audience_of(state), durable, absolute, error);
        } while (status == STATUS_NOT_FOUND && ++attempts < CREATE_ATTEMPTS);
    }
    free(absolute);
    if (status != STATUS_OK) {
        free(durable);
        return status;
    }
    *upload = durable;
    return STATUS_OK;
}

static Status upload_append(void *upload, Slice bytes, Error *error) {
    return durable_file_append(upload, bytes, error);
}

static Status upload_finish(void *upload, Error *error) {
    Status status = durable_file_commit(upload, DURABLE_CREATE_ONLY, error);
    free(upload);
    return status;
}

static void upload_abandon(void *upload) {
    durable_file_abandon(upload);
    free(upload);
}

static Status replace(void *state, const char *path, Slice bytes, Error *error) {
    void *upload = NULL;
    Status status = upload_begin(state, path, &upload, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (upload_append(upload, bytes, error) != STATUS_OK) {
        upload_abandon(upload);
        return error->status;
    }
    status = durable_file_commit(upload, DURABLE_REPLACE, error);
    free(upload);
    return status;
}

static Status object_open(void *state, const char *path, void **object, Error *error) {
    File file = {0};
    char *absolute = NULL;
    Status status = resolve(state, path, &absolute, error);
    if (status == STATUS_OK) {
        status = file_open(&file, absolute, O_RDONLY | O_NOFOLLOW, error);
    }
    free(absolute);
    if (status == STATUS_OK) {
        *object = memcpy(memory_zeroed(1, sizeof file), &file, sizeof file);
    }
    return status;
}

static Status object_read(void *object, uint64_t position, void *into, size_t size, Error *error) {
    return file_read_at(object, position, into, size, error);
}

static void object_close(void *object) {
    file_close(object);
    free(object);
}

static Status get(void *state, const char *path, size_t max_bytes, Buffer *into, Error *error) {
    char *absolute = NULL;
    Status status = resolve(state, path, &absolute, error);
    if (status == STATUS_OK) {
        status = file_read_all(absolute, max_bytes, into, error);
    }
    free(absolute);
    return status;
}

typedef struct {
    size_t root_size;
    StoreVisitor visit;
    void *context;
} Walk;

static Status visit_entry(const Walk *walk, const char *absolute, const struct stat *facts,
                          Error *error) {
    bool is_folder = S_ISDIR(facts->st_mode);
    StoreEntry entry = {.path = absolute + walk->root_size + 1,
                        .size_bytes = is_folder ? 0 : (uint64_t)facts->st_size,
                        .modified_us =
                            facts->st_mtim.tv_sec * US_PER_SECOND + facts->st_mtim.tv_nsec / 1000,
                        .is_empty_folder = is_folder};
    return walk->visit(walk->context, &entry, error);
}

/* What is deleted meanwhile is passed over. The system's limit on a path bounds the recursion. */
static Status walk_folder(const Walk *walk, const char *folder, Error *error) {
    Arena arena = {0};
    DirectoryListing listing = {0};
    Status status = directory_list(folder, &arena, &listing, error);
    struct stat facts;
    if (status == STATUS_NOT_FOUND) {
        status = STATUS_OK;
    } else if (status == STATUS_OK && listing.count == 0 && folder[walk->root_size] != '\0' &&
               lstat(folder, &facts) == 0) {
        status = visit_entry(walk, folder, &facts, error);
    }
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++) {
        char *absolute = string_format("%s/%s", folder, listing.names[i]);
        if (lstat(absolute, &facts) != 0) {
            status = errno == ENOENT
                         ? STATUS_OK
                         : error_from_errno(error, errno, "cannot examine %s", absolute);
        } else if (S_ISDIR(facts.st_mode)) {
            status = walk_folder(walk, absolute, error);
        } else if (S_ISREG(facts.st_mode)) {
            status = visit_entry(walk, absolute, &facts, error);
        }
        free(absolute);
    }
    arena_free(&arena);
    return status;
}

static Status list(void *state, const char *prefix, StoreVisitor visit, void *context,
                   Error *error) {
    char *absolute = NULL;
    Status status = resolve(state, prefix, &absolute, error);
    if (status == STATUS_OK) {
        status = walk_folder(&(Walk){strlen(state), visit, context}, absolute, error);
    }
    free(absolute);
    return status;
}

static void remove_empty_parents(char *absolute, size_t root_size) {
    for (char *slash = strrchr(absolute, '/'); slash > absolute + root_size;
         slash = strrchr(absolute, '/')) {
        *slash = '\0';
        if (rmdir(absolute) != 0) {
            return;
        }
    }
}

/* Not synced: a file that a power cut brings back is an orphan, and is deleted again. */
static Status remove_object(void *state, const char *const *paths, size_t count, bool *is_deleted,
                            Error *error) {
    ASSERT(count == 1);
    char *absolute = NULL;
    Status status = resolve(state, paths[0], &absolute, error);
    if (status == STATUS_OK) {
        struct stat facts;
        bool is_folder = lstat(absolute, &facts) == 0 && S_ISDIR(facts.st_mode);
        if (!is_folder) {
            status = file_remove(absolute, error);
        } else if (rmdir(absolute) != 0 && errno != ENOTEMPTY) {
            status = error_from_errno(error, errno, "cannot remove %s", absolute);
        }
    }
    if (status == STATUS_OK || status == STATUS_NOT_FOUND) {
        status = STATUS_OK;
        *is_deleted = true;
        remove_empty_parents(absolute, strlen(state));
    }
    free(absolute);
    return status;
}

const StoreDriver store_directory_driver = {
    .traits = {.deletes_per_request = 1, .has_folders = true},
    .gone_hint = "mount its disk again",
    .open = open_root,
    .close = free,
    .locate = locate,
    .upload_begin = upload_begin,
    .upload_append = upload_append,
    .upload_finish = upload_finish,
    .upload_abandon = upload_abandon,
    .replace = replace,
    .object_open = object_open,
    .object_read = object_read,
    .object_close = object_close,
    .get = get,
    .list = list,
    .remove = remove_object,
};
