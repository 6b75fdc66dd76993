#include "stream/log/segment_view.h"

#include <fcntl.h>
#include <stdlib.h>

Status segment_view_open(SegmentView *view, Partition *partition, Segment segment, Error *error) {
    *view = (SegmentView){.partition = partition, .segment = segment};
    Status status =
        partition_open_file(partition, segment.base_offset, SEGMENT_SUFFIX, 0, &view->file, error);
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    pthread_mutex_lock(&partition->topic->mutex);
    bool was_deleted =
        partition->topic->is_deleted || partition->start_offset >= segment.next_offset;
    pthread_mutex_unlock(&partition->topic->mutex);
    if (was_deleted) {
        return STATUS_END;
    }
    char *path = partition_path(partition, segment.base_offset, SEGMENT_SUFFIX);
    error_set(error, STATUS_CORRUPT, "%s is missing", path);
    free(path);
    return STATUS_CORRUPT;
}

void segment_view_close(SegmentView *view) {
    file_cache_release(view->file);
    view->file = NULL;
}

/* An index only saves time, so without one the walk starts at the segment's first batch. */
SegmentWalk segment_view_walk(const SegmentView *view, IndexKey key, int64_t target) {
    const Segment *segment = &view->segment;
    const File *file = file_cache_file(view->file);
    IndexEntry entry = {.offset = segment->base_offset};
    int flags = file_cache_is_forgotten(view->file) ? 0 : O_CREAT;
    CachedFile *cached = NULL;
    Error error;
    if (segment->index_count > 0 &&
        partition_open_file(view->partition, segment->base_offset, INDEX_SUFFIX, flags, &cached,
                            &error) == STATUS_OK) {
        const File *index = file_cache_file(cached);
        if (!segment_search_index(segment, index, key, target, &entry) &&
            segment_rebuild_index(segment, file, index, &error) == STATUS_OK) {
            segment_search_index(segment, index, key, target, &entry);
        }
    }
    file_cache_release(cached);
    return segment_walk_start(file, entry, segment->size_bytes);
}
