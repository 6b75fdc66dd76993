#include "table/part/part_files.h"

#include "base/checksum.h"

const char *part_file_path(const Part *part, const char *name, Arena *arena) {
    return arena_format(arena, "%s/%s", part->path, name);
}

Status part_file_put(Store *store, const char *path, Slice bytes, FileFacts *facts, Error *error) {
    *facts = (FileFacts){bytes.size, checksum_xxh3(bytes)};
    return store_put(store, path, bytes, error);
}

typedef struct {
    StoreUpload *upload;
    Hasher *hasher;
    uint64_t size_bytes;
} HashedUpload;

static Status append_hashed(void *context, Slice bytes, Error *error) {
    HashedUpload *file = context;
    hasher_add(file->hasher, bytes);
    file->size_bytes += bytes.size;
    return store_upload_append(file->upload, bytes, error);
}

Status part_file_write_parquet(Store *store, ParquetFilePlan plan, FileFacts *facts,
                               uint64_t *footer_checksum, Error *error) {
    HashedUpload file = {0};
    if (store_upload_begin(store, plan.path, &file.upload, error) != STATUS_OK) {
        return error->status;
    }
    file.hasher = hasher_new();
    ParquetWriter *writer = parquet_writer_new(plan.schema, (ParquetSink){append_hashed, &file});
    Status status = plan.produce(plan.context, writer, error);
    if (status == STATUS_OK) {
        status = parquet_writer_finish(writer, footer_checksum, error);
    }
    parquet_writer_free(writer);
    *facts = (FileFacts){file.size_bytes, hasher_digest(file.hasher)};
    hasher_free(file.hasher);
    if (status != STATUS_OK) {
        store_upload_abandon(file.upload);
        return status;
    }
    return store_upload_finish(file.upload, error);
}
