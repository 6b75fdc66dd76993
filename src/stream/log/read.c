#include "stream/log/read.h"

#include <fcntl.h>
#include <inttypes.h>

#include "stream/log/segment_view.h"

/* Whole batches of one segment. */
typedef struct {
    SegmentView view; /* not open if there are none */
    int64_t base_offset;
    int64_t position;
    int64_t end_position;
} Stretch;

/* Needs the topic's lock. */
static Status take_offsets(const Partition *partition, LogOffsets *offsets, Error *error) {
    *offsets = (LogOffsets){partition->start_offset, partition->end_offset};
    return partition_check_readable(partition, error);
}

Status log_offsets(LogTopic *topic, int32_t partition, LogOffsets *offsets, Error *error) {
    Partition *source;
    if (topic_find_partition(topic, partition, &source, error) != STATUS_OK) {
        return error->status;
    }
    pthread_mutex_lock(&topic->mutex);
    Status status = take_offsets(source, offsets, error);
    pthread_mutex_unlock(&topic->mutex);
    return status;
}

/* Needs the topic's lock. STATUS_END at the high watermark. */
static Status find_segment(const Partition *partition, LogRead *read, Segment *segment,
                           Error *error) {
    if (take_offsets(partition, &read->offsets, error) != STATUS_OK) {
        return error->status;
    }
    if (read->offset < partition->start_offset || read->offset > partition->end_offset) {
        return error_set(error, STATUS_INVALID,
                         "offset %" PRId64
                         " is outside partition %d of topic \"%s\", which runs from %" PRId64
                         " to %" PRId64,
                         read->offset, partition->index, partition->topic->name,
                         partition->start_offset, partition->end_offset);
    }
    if (read->offset == partition->end_offset) {
        return STATUS_END;
    }
    size_t low = 0;
    for (size_t high = partition->segment_count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (partition->segments[middle].next_offset <= read->offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *segment = partition->segments[low];
    return STATUS_OK;
}

static Status open_view(Partition *partition, LogRead *read, SegmentView *view, Error *error) {
    for (;;) {
        Segment segment;
        pthread_mutex_lock(&partition->topic->mutex);
        Status status = find_segment(partition, read, &segment, error);
        pthread_mutex_unlock(&partition->topic->mutex);
        if (status != STATUS_OK) {
            return status;
        }
        status = segment_view_open(view, partition, segment, error);
        if (status != STATUS_END) {
            return status;
        }
    }
}

/* The last boundary between batches that is at most `limit`. Damage on the way only ends the
 * stretch sooner: the read that starts there reports it. */
static int64_t last_boundary(const SegmentView *view, int64_t limit) {
    if (limit >= view->segment.size_bytes) {
        return view->segment.size_bytes;
    }
    SegmentWalk walk = segment_view_walk(view, INDEX_BY_POSITION, limit);
    Error ignored;
    while (segment_walk_next(&walk, &ignored) == STATUS_OK &&
           walk.position + (int64_t)walk.header.size_bytes <= limit) {
    }
    segment_walk_free(&walk);
    return walk.position;
}

/* STATUS_END if there is nothing to read. The caller closes the view in every case. */
static Status find_stretch(LogTopic *topic, LogRead *read, Stretch *stretch, Error *error) {
    *stretch = (Stretch){0};
    Partition *partition;
    if (topic_find_partition(topic, read->partition, &partition, error) != STATUS_OK) {
        return error->status;
    }
    stretch->view.partition = partition;
    Status status = open_view(partition, read, &stretch->view, error);
    if (status != STATUS_OK) {
        return status;
    }
    SegmentWalk walk = segment_view_walk(&stretch->view, INDEX_BY_OFFSET, read->offset);
    do {
        status = segment_walk_next(&walk, error);
    } while (status == STATUS_OK && walk.header.next_offset <= read->offset);
    segment_walk_free(&walk);
    if (status == STATUS_END) {
        error_set(error, STATUS_CORRUPT, "it ends before offset %" PRId64, read->offset);
        return segment_damaged(walk.file, walk.position, error);
    }
    if (status != STATUS_OK) {
        return status;
    }
    stretch->base_offset = walk.header.base_offset;
    stretch->position = walk.position;
    stretch->end_position = walk.position + (int64_t)walk.header.size_bytes;
    if (read->max_bytes > walk.header.size_bytes) {
        int64_t boundary =
            last_boundary(&stretch->view, walk.position + (int64_t)MIN_OF(read->max_bytes, GIB));
        stretch->end_position = MAX_OF(stretch->end_position, boundary);
    }
    return STATUS_OK;
}

static Status conclude(Stretch *stretch, Status status, const Error *error) {
    if (status == STATUS_CORRUPT) {
        partition_stop(stretch->view.partition, error);
    }
    segment_view_close(&stretch->view);
    return status == STATUS_END ? STATUS_OK : status;
}

/* Gives the intact batches before any damage, and fails only if there are none. */
static Status copy_stretch(const Stretch *stretch, Buffer *into, Error *error) {
    const File *file = file_cache_file(stretch->view.file);
    size_t size = (size_t)(stretch->end_position - stretch->position);
    uint8_t *bytes = buffer_reserve(into, size);
    if (file_read_at(file, (uint64_t)stretch->position, bytes, size, error) != STATUS_OK) {
        return error->status;
    }
    size_t intact = 0;
    int64_t offset = stretch->base_offset;
    BatchHeader header;
    while (intact < size &&
           record_batch_check(slice_of(bytes + intact, size - intact), &header, error) ==
               STATUS_OK &&
           segment_check_offset(&header, offset, error) == STATUS_OK) {
        intact += header.size_bytes;
        offset = header.next_offset;
    }
    into->size += intact;
    return intact > 0 ? STATUS_OK : segment_damaged(file, stretch->position, error);
}

Status log_read(LogTopic *topic, LogRead *read, Buffer *into, Error *error) {
    Stretch stretch;
    Status status = find_stretch(topic, read, &stretch, error);
    if (status == STATUS_OK) {
        status = copy_stretch(&stretch, into, error);
    }
    return conclude(&stretch, status, error);
}

/* Cuts the stretch short of any damage, and fails only if that leaves nothing. */
static Status verify_stretch(Stretch *stretch, Error *error) {
    IndexEntry first = {.offset = stretch->base_offset, .position = stretch->position};
    SegmentWalk walk =
        segment_walk_start(file_cache_file(stretch->view.file), first, stretch->end_position);
    Status status = segment_walk_verify(&walk, error);
    segment_walk_free(&walk);
    stretch->end_position = walk.position;
    return walk.position > stretch->position ? STATUS_OK : status;
}

Status log_locate(LogTopic *topic, LogRead *read, LogRange *range, Error *error) {
    *range = (LogRange){0};
    if (file_cache_is_busy(topic->log->files)) {
        return error_set(error, STATUS_LIMIT, "too many of the log's files are in use");
    }
    Stretch stretch;
    Status status = find_stretch(topic, read, &stretch, error);
    /* Not every consumer checks CRCs, so what has lain on disk since an earlier run is checked
     * here. */
    if (status == STATUS_OK && stretch.position < stretch.view.segment.inherited_bytes) {
        status = verify_stretch(&stretch, error);
    }
    if (status == STATUS_OK) {
        *range = (LogRange){
            .descriptor = file_cache_file(stretch.view.file)->descriptor,
            .position = (uint64_t)stretch.position,
            .size_bytes = (size_t)(stretch.end_position - stretch.position),
            .has_more = stretch.end_position < stretch.view.segment.size_bytes ||
                        stretch.view.segment.next_offset < read->offsets.end_offset,
            .file = stretch.view.file,
            .log = topic->log,
        };
        stretch.view.file = NULL;
        (void)readahead(range->descriptor, stretch.position, range->size_bytes);
    }
    return conclude(&stretch, status, error);
}

static void release_file(void *file) {
    file_cache_release(file);
}

void log_range_release(LogRange *range) {
    /* Closing a deleted segment frees its blocks, which an event loop should not wait for. */
    if (range->file != NULL && file_cache_is_forgotten(range->file)) {
        log_submit(range->log, release_file, range->file);
    } else {
        file_cache_release(range->file);
    }
    *range = (LogRange){0};
}
