#include "stream/client/chunker.h"

#include <inttypes.h>
#include <stdlib.h>

/* Bounds the memory that a batch of tiny records takes, and keeps their views in the cache. */
enum { CHUNK_MAX_RECORDS = 1024 };

void chunker_free(Chunker *chunker) {
    buffer_free(&chunker->expanded);
    free(chunker->records);
}

Status chunker_keep_whole(Slice *batches, int64_t *next_offset, Error *error) {
    size_t whole_bytes = 0;
    while (batches->size - whole_bytes >= RECORD_BATCH_HEADER_BYTES) {
        Slice rest = slice_of(batches->data + whole_bytes, batches->size - whole_bytes);
        BatchHeader header;
        if (record_batch_header(rest, &header, error) != STATUS_OK) {
            return error->status;
        }
        if (header.size_bytes > rest.size) {
            break;
        }
        if (record_batch_check(rest, &header, error) != STATUS_OK) {
            return error->status;
        }
        whole_bytes += header.size_bytes;
        *next_offset = MAX_OF(*next_offset, header.next_offset);
    }
    batches->size = whole_bytes;
    return STATUS_OK;
}

void chunker_start(Chunker *chunker, int32_t partition, int64_t offset, Slice batches) {
    if (chunker->records == NULL) {
        chunker->records = memory_zeroed(CHUNK_MAX_RECORDS, sizeof(Record));
    }
    chunker->partition = partition;
    chunker->next_offset = offset;
    chunker->batches = batches;
    chunker->is_in_batch = false;
    chunker_leave_out(chunker, NULL, 0);
}

static int compare_beginnings(const void *a, const void *b) {
    int64_t first = ((const AbortedTransaction *)a)->first_offset;
    int64_t second = ((const AbortedTransaction *)b)->first_offset;
    return (first > second) - (first < second);
}

void chunker_leave_out(Chunker *chunker, AbortedTransaction *aborted, size_t count) {
    if (count > 1) {
        qsort(aborted, count, sizeof *aborted, compare_beginnings);
    }
    chunker->aborted = aborted;
    chunker->aborted_count = count;
    chunker->aborted_under_way = 0;
    chunker->aborted_begun = 0;
}

/* Whether the batch is a marker, or part of an aborted transaction. That runs from its first offset
 * to its producer's next marker; compaction may have emptied the marker of an earlier one. */
static bool is_left_out(Chunker *chunker, const BatchHeader *header) {
    if (LIKELY(!header->is_transactional)) {
        return header->is_control;
    }
    AbortedTransaction *aborted = chunker->aborted;
    while (chunker->aborted_begun < chunker->aborted_count &&
           aborted[chunker->aborted_begun].first_offset < header->next_offset) {
        aborted[chunker->aborted_under_way++] = aborted[chunker->aborted_begun++];
    }
    bool is_aborted = false;
    for (size_t i = chunker->aborted_under_way; i-- > 0;) {
        if (aborted[i].producer_id == header->producer_id) {
            is_aborted = true;
            if (header->is_control && header->record_count > 0) {
                aborted[i] = aborted[--chunker->aborted_under_way];
            }
        }
    }
    return is_aborted || header->is_control;
}

static bool is_expanded(const Chunker *chunker) {
    return chunker->cursor.header.compression != COMPRESSION_NONE;
}

/* STATUS_END if there is none, or if it or this chunk's records are expanded ones. */
static Status begin_batch(Chunker *chunker, StreamChunk *chunk, Error *error) {
    Slice batches = chunker->batches;
    BatchHeader header;
    if (batches.size == 0) {
        return STATUS_END;
    }
    if (record_batch_header(batches, &header, error) != STATUS_OK) {
        return error->status;
    }
    if (chunk->record_count > 0 &&
        (header.compression != COMPRESSION_NONE || is_expanded(chunker))) {
        return STATUS_END;
    }
    ASSERT(header.size_bytes <= batches.size);
    chunker->batches = slice_of(batches.data + header.size_bytes, batches.size - header.size_bytes);
    if (is_left_out(chunker, &header) || header.record_count == 0) {
        chunk->next_offset = MAX_OF(chunk->next_offset, header.next_offset);
        return STATUS_OK;
    }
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
    chunk->bytes_end =
        is_expanded(chunker) ? chunker->cursor.end : chunker->batches.data + chunker->batches.size;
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
