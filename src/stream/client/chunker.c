#include "stream/client/chunker.h"

#include <inttypes.h>
#include <stdlib.h>

/* Bounds the memory that a batch of tiny records takes, and keeps their views in the cache. */
enum { CHUNK_MAX_RECORDS = 1024 };

void chunker_free(Chunker *chunker) {
    buffer_free(&chunker->expanded);
    free(chunker->records);
}

void chunker_start(Chunker *chunker, int32_t partition, int64_t offset, Slice batches) {
    if (chunker->records == NULL) {
        chunker->records = memory_zeroed(CHUNK_MAX_RECORDS, sizeof(Record));
    }
    chunker->partition = partition;
    chunker->next_offset = offset;
    chunker->batches = batches;
    chunker->is_in_batch = false;
}

/* STATUS_END if there is none, or if expanding it could overwrite records of this chunk. */
static Status begin_batch(Chunker *chunker, const StreamChunk *chunk, Error *error) {
    Slice batches = chunker->batches;
    BatchHeader header;
    if (batches.size == 0) {
        return STATUS_END;
    }
    if (record_batch_header(batches, &header, error) != STATUS_OK) {
        return error->status;
    }
    if (header.compression != COMPRESSION_NONE && chunk->record_count > 0) {
        return STATUS_END;
    }
    ASSERT(header.size_bytes <= batches.size);
    chunker->batches = slice_of(batches.data + header.size_bytes, batches.size - header.size_bytes);
    chunker->is_in_batch = true;
    return record_cursor_open(&chunker->cursor, batches.data, &header, &chunker->expanded, error);
}

/* STATUS_END if the chunk fills up before the batch ends. */
static Status take_records(Chunker *chunker, StreamChunk *chunk, Error *error) {
    size_t count = chunk->record_count;
    Status status = STATUS_OK;
    while (count < CHUNK_MAX_RECORDS &&
           (status = record_cursor_next(&chunker->cursor, &chunker->records[count], error)) ==
               STATUS_OK) {
        count += chunker->records[count].offset >= chunk->first_offset;
    }
    chunk->record_count = count;
    if (status == STATUS_OK) {
        chunk->next_offset = chunker->records[count - 1].offset + 1;
        return STATUS_END;
    }
    if (status != STATUS_END) {
        return status;
    }
    chunker->is_in_batch = false;
    chunk->next_offset = MAX_OF(chunk->next_offset, chunker->cursor.header.next_offset);
    return STATUS_OK;
}

Status chunker_next(Chunker *chunker, StreamChunk *chunk, Error *error) {
    *chunk = (StreamChunk){.partition = chunker->partition,
                           .first_offset = chunker->next_offset,
                           .next_offset = chunker->next_offset,
                           .records = chunker->records};
    Status status = STATUS_OK;
    while (status == STATUS_OK) {
        status = chunker->is_in_batch ? take_records(chunker, chunk, error)
                                      : begin_batch(chunker, chunk, error);
    }
    if (status != STATUS_END) {
        chunker->batches = (Slice){0};
        chunker->is_in_batch = false;
        return error_prefix(error, "partition %d after offset %" PRId64, chunk->partition,
                            chunk->next_offset);
    }
    chunker->next_offset = chunk->next_offset;
    return chunk->next_offset > chunk->first_offset ? STATUS_OK : STATUS_END;
}
