#include "jobs/maintain/deletion.h"

static Status delete_range(Deletion deletion, const char *const *paths, size_t first, size_t count,
                           Error *error) {
    bool is_deleted[STORE_MAX_DELETES];
    Status status = deletion.deleter == NULL
                        ? STATUS_OK
                        : deletion.deleter(deletion.store, paths + first, count, is_deleted, error);
    for (size_t i = 0; i < count && deletion.note != NULL; i++) {
        if (status != STATUS_OK && !is_deleted[i]) {
            continue;
        }
        Error failure = {0};
        Status noted = deletion.note(deletion.context, first + i, &failure);
        if (noted != STATUS_OK) {
            *error = failure;
            return error->status = noted;
        }
    }
    return status;
}

Status deletion_run(Deletion deletion, const char *const *paths, size_t count, Error *error) {
    size_t step = store_traits(deletion.store).deletes_per_request;
    for (size_t done = 0; done < count; done += step) {
        Status status = deletion.go_on(deletion.context, error);
        if (status == STATUS_OK) {
            status = delete_range(deletion, paths, done, MIN_OF(count - done, step), error);
        }
        if (status != STATUS_OK) {
            return status;
        }
    }
    return STATUS_OK;
}
