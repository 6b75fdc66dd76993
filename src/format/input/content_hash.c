#include "format/input/content_hash.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/thread.h"
#include "format/input/source.h"

struct ContentHashing {
    InputSource *source;
    pthread_t thread;
    atomic_bool is_abandoned;
    uint64_t hash;
    Status status;
    Error error;
};

static void *hash_content(void *argument) {
    ContentHashing *hashing = argument;
    Hasher *hasher = hasher_new();
    Buffer chunk = {0};
    Status status = STATUS_OK;
    while ((status == STATUS_OK || status == STATUS_UNAVAILABLE) && !hashing->is_abandoned) {
        chunk.size = 0;
        status = input_source_read(hashing->source, &chunk, &hashing->error);
        hasher_add(hasher, buffer_slice(&chunk));
    }
    hashing->hash = hasher_digest(hasher);
    hashing->status = status == STATUS_END || status == STATUS_CORRUPT ? STATUS_OK : status;
    buffer_free(&chunk);
    hasher_free(hasher);
    return NULL;
}

ContentHashing *content_hashing_start(int descriptor, const char *name) {
    ContentHashing *hashing = memory_zeroed(1, sizeof *hashing);
    hashing->source = input_source_new(descriptor, name);
    hashing->thread = thread_start("content-hash", hash_content, hashing);
    return hashing;
}

Status content_hashing_finish(ContentHashing *hashing, uint64_t *hash, Error *error) {
    pthread_join(hashing->thread, NULL);
    Status status = hashing->status;
    *hash = hashing->hash;
    if (status != STATUS_OK) {
        *error = hashing->error;
    }
    input_source_free(hashing->source);
    free(hashing);
    return status;
}

void content_hashing_abandon(ContentHashing *hashing) {
    hashing->is_abandoned = true;
    uint64_t unused;
    Error ignored;
    Status status = content_hashing_finish(hashing, &unused, &ignored);
    (void)status;
}
