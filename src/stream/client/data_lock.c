#include "stream/client/data_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>

#define SOCKET_NAME "broker.sock"

/* A socket's path holds about a hundred bytes, so a longer one goes through the open directory. */
static struct sockaddr_un socket_address_in(const File *directory) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, directory->path);
    if (length < 0 || (size_t)length >= sizeof address.sun_path) {
        (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
                       directory->descriptor);
    }
    return address;
}

Status data_lock_open(DataLock *lock, const char *data_directory, Error *error) {
    *lock = (DataLock){0};
    if (directory_create(data_directory, error) != STATUS_OK ||
        file_open(&lock->directory, data_directory, O_RDONLY | O_DIRECTORY, error) != STATUS_OK) {
        return error->status;
    }
    lock->socket_address = socket_address_in(&lock->directory);
    char *path = string_format("%s/server.lock", data_directory);
    Status status = file_open(&lock->server_claim, path, O_RDWR | O_CREAT, error);
    free(path);
    if (status != STATUS_OK) {
        data_lock_close(lock);
    }
    return status;
}

void data_lock_close(DataLock *lock) {
    file_close(&lock->directory);
    file_close(&lock->server_claim);
}

/* The claim is an open-file-description lock because, unlike flock, that can be looked at without
 * being taken, which would turn away a server that starts at the same moment. */
Status data_lock_claim_server(DataLock *lock, Error *error) {
    struct flock claim = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(lock->server_claim.descriptor, F_OFD_SETLK, &claim) == 0) {
        return STATUS_OK;
    }
    if (errno != EAGAIN && errno != EACCES) {
        return error_from_errno(error, errno, "cannot lock %s", lock->server_claim.path);
    }
    error_set(error, STATUS_CONFLICT, "another `varve serve` is already running on %s",
              lock->directory.path);
    return error_hint(error, "stop that one first, or give this one its own --data-dir");
}

bool data_lock_has_other_server(const DataLock *lock) {
    struct flock claim = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(lock->server_claim.descriptor, F_OFD_GETLK, &claim) == 0 &&
           claim.l_type != F_UNLCK;
}

Status data_lock_take(DataLock *lock, Error *error) {
    if (flock(lock->directory.descriptor, LOCK_EX | LOCK_NB) == 0) {
        return STATUS_OK;
    }
    if (errno != EWOULDBLOCK) {
        return error_from_errno(error, errno, "cannot lock %s", lock->directory.path);
    }
    error_set(error, STATUS_UNAVAILABLE, "another process has the log in %s and does not answer",
              lock->directory.path);
    return error_hint(error, "resume or end any varve command that is suspended there");
}

void data_lock_give_up(DataLock *lock) {
    (void)flock(lock->directory.descriptor, LOCK_UN);
}
