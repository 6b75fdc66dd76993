#include "stream/log/segment.h"

#include <endian.h>
#include <inttypes.h>

#include "base/checksum.h"

enum { WINDOW_BYTES = 8 << 10 };

typedef struct {
    uint64_t offset;
    uint64_t max_timestamp_before_ms;
    uint32_t position;
    uint32_t crc;
} StoredEntry;

_Static_assert(sizeof(StoredEntry) == INDEX_ENTRY_BYTES, "an entry has no padding");

static uint32_t crc_of(const StoredEntry *stored) {
    return htole32(checksum_crc32c(slice_of(stored, offsetof(StoredEntry, crc))));
}

Segment segment_empty(int64_t base_offset) {
    return (Segment){
        .base_offset = base_offset, .next_offset = base_offset, .max_timestamp_ms = INT64_MIN};
}

void segment_add(Segment *segment, const BatchHeader *batch, int64_t arrival_ms, Buffer *entries) {
    if (segment->size_bytes - segment->indexed_position >= INDEX_INTERVAL_BYTES) {
        StoredEntry stored = {
            .offset = htole64((uint64_t)batch->base_offset),
            .max_timestamp_before_ms = htole64((uint64_t)segment->max_timestamp_ms),
            .position = htole32((uint32_t)segment->size_bytes),
        };
        stored.crc = crc_of(&stored);
        buffer_append(entries, &stored, sizeof stored);
        segment->index_count++;
        segment->indexed_position = segment->size_bytes;
    }
    if (segment->size_bytes == 0) {
        segment->first_arrival_ms = arrival_ms;
    }
    segment->last_arrival_ms = MAX_OF(segment->last_arrival_ms, arrival_ms);
    segment->max_timestamp_ms = MAX_OF(segment->max_timestamp_ms, batch->max_timestamp_ms);
    segment->next_offset = batch->next_offset;
    segment->size_bytes += (int64_t)batch->size_bytes;
}

static bool read_entry(const File *index, int64_t number, IndexEntry *entry) {
    StoredEntry stored;
    Error ignored;
    if (file_read_at(index, (uint64_t)number * sizeof stored, &stored, sizeof stored, &ignored) !=
            STATUS_OK ||
        stored.crc != crc_of(&stored)) {
        return false;
    }
    *entry =
        (IndexEntry){(int64_t)le64toh(stored.offset),
                     (int64_t)le64toh(stored.max_timestamp_before_ms), le32toh(stored.position)};
    return true;
}

static bool leads_to(IndexEntry entry, IndexKey key, int64_t target) {
    if (key == INDEX_BY_TIME) {
        return entry.max_timestamp_before_ms < target;
    }
    return (key == INDEX_BY_OFFSET ? entry.offset : entry.position) <= target;
}

bool segment_search_index(const Segment *segment, const File *index, IndexKey key, int64_t target,
                          IndexEntry *entry) {
    *entry = (IndexEntry){.offset = segment->base_offset};
    bool is_intact = true;
    for (int64_t low = 0, high = segment->index_count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        IndexEntry probe;
        bool is_valid = read_entry(index, middle, &probe);
        is_intact &= is_valid;
        if (is_valid && leads_to(probe, key, target)) {
            *entry = probe;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return is_intact;
}

Status segment_rebuild_index(const Segment *segment, const File *file, const File *index,
                             Error *error) {
    Segment rebuilt = segment_empty(segment->base_offset);
    SegmentWalk walk =
        segment_walk_start(file, (IndexEntry){.offset = segment->base_offset}, segment->size_bytes);
    Buffer entries = {0};
    Status status;
    while ((status = segment_walk_next(&walk, error)) == STATUS_OK) {
        segment_add(&rebuilt, &walk.header, 0, &entries);
    }
    if (status == STATUS_END) {
        status = file_write_at(index, 0, buffer_slice(&entries), error);
    }
    buffer_free(&entries);
    segment_walk_free(&walk);
    return status;
}

Status segment_damaged(const File *file, int64_t position, Error *error) {
    error->status = STATUS_CORRUPT;
    return error_prefix(error, "%s is damaged at byte %" PRId64, file->path, position);
}

Status segment_check_offset(const BatchHeader *batch, int64_t expected_offset, Error *error) {
    if (batch->base_offset != expected_offset) {
        return error_set(error, STATUS_CORRUPT,
                         "a batch starts at offset %" PRId64 " instead of %" PRId64,
                         batch->base_offset, expected_offset);
    }
    return STATUS_OK;
}

SegmentWalk segment_walk_start(const File *file, IndexEntry from, int64_t end_position) {
    return (SegmentWalk){.file = file,
                         .end_position = end_position,
                         .position = from.position,
                         .header.next_offset = from.offset};
}

void segment_walk_free(SegmentWalk *walk) {
    buffer_free(&walk->window);
}

/* Up to `wanted_bytes` from the current position; fewer only at the end. */
static Status view(SegmentWalk *walk, size_t wanted_bytes, Slice *bytes, Error *error) {
    size_t left = (size_t)(walk->end_position - walk->position);
    size_t size = MIN_OF(wanted_bytes, left);
    if ((size_t)(walk->position - walk->window_position) + size > walk->window.size) {
        size_t read_bytes = MIN_OF(MAX_OF(size, (size_t)WINDOW_BYTES), left);
        walk->window.size = 0;
        if (file_read_at(walk->file, (uint64_t)walk->position,
                         buffer_reserve(&walk->window, read_bytes), read_bytes,
                         error) != STATUS_OK) {
            return error->status;
        }
        walk->window.size = read_bytes;
        walk->window_position = walk->position;
    }
    *bytes = slice_of(walk->window.data + (walk->position - walk->window_position), size);
    return STATUS_OK;
}

Status segment_walk_next(SegmentWalk *walk, Error *error) {
    walk->position += (int64_t)walk->header.size_bytes;
    walk->next_offset = walk->header.next_offset;
    if (walk->position >= walk->end_position) {
        return STATUS_END;
    }
    Slice bytes = {0};
    if (view(walk, RECORD_BATCH_HEADER_BYTES, &bytes, error) != STATUS_OK) {
        return error->status;
    }
    if (record_batch_header(bytes, &walk->header, error) != STATUS_OK) {
        /* Zeroes read as an old format, which a segment never holds. */
        error_set(error, STATUS_CORRUPT, "no whole batch header starts there");
    } else if ((int64_t)walk->header.size_bytes > walk->end_position - walk->position) {
        error_set(error, STATUS_CORRUPT, "a batch of %zu bytes is cut short",
                  walk->header.size_bytes);
    } else if (segment_check_offset(&walk->header, walk->next_offset, error) == STATUS_OK) {
        return STATUS_OK;
    }
    return segment_damaged(walk->file, walk->position, error);
}

Status segment_walk_load(SegmentWalk *walk, Slice *batch, Error *error) {
    if (view(walk, walk->header.size_bytes, batch, error) != STATUS_OK) {
        return error->status;
    }
    if (record_batch_check(*batch, &walk->header, error) != STATUS_OK) {
        return segment_damaged(walk->file, walk->position, error);
    }
    return STATUS_OK;
}

Status segment_walk_verify(SegmentWalk *walk, Error *error) {
    Status status;
    Slice batch;
    while ((status = segment_walk_next(walk, error)) == STATUS_OK &&
           (status = segment_walk_load(walk, &batch, error)) == STATUS_OK) {
    }
    return status == STATUS_END ? STATUS_OK : status;
}
