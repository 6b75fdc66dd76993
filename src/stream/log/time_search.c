/* Finding records by timestamp. Timestamps need not rise with offsets, so segments, index entries
 * and batches are each passed over by the largest timestamp in or before them. */
#include "stream/log/read.h"
#include "stream/log/segment_view.h"

typedef struct {
    Partition *partition;
    int64_t from_offset;
    int64_t least_ms;
    bool wants_largest; /* rather than the first of at least `least_ms` */
    bool has_found;
    TimedOffset found;
} Search;

static bool is_over(const Search *search) {
    return search->has_found && !search->wants_largest;
}

static bool would_take(const Search *search, int64_t timestamp_ms) {
    return timestamp_ms >= search->least_ms &&
           (!search->has_found || timestamp_ms > search->found.timestamp_ms);
}

static Status search_batch(Search *search, SegmentWalk *walk, Buffer *scratch, Error *error) {
    Slice batch;
    RecordCursor cursor;
    if (segment_walk_load(walk, &batch, error) != STATUS_OK ||
        record_cursor_open(&cursor, batch.data, &walk->header, scratch, error) != STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    Record record;
    while (!is_over(search) &&
           (status = record_cursor_next(&cursor, &record, error)) == STATUS_OK) {
        if (record.offset >= search->from_offset && would_take(search, record.timestamp_ms)) {
            search->found = (TimedOffset){record.offset, record.timestamp_ms};
            search->has_found = true;
        }
    }
    return status == STATUS_END ? STATUS_OK : status;
}

static Status search_view(Search *search, const SegmentView *view, Error *error) {
    SegmentWalk walk;
    if (search->from_offset > view->segment.base_offset) {
        walk = segment_view_walk(view, INDEX_BY_OFFSET, search->from_offset);
    } else {
        walk = segment_view_walk(view, INDEX_BY_TIME, search->least_ms);
    }
    Buffer scratch = {0};
    Status status = STATUS_OK;
    while (status == STATUS_OK && !is_over(search) &&
           (status = segment_walk_next(&walk, error)) == STATUS_OK) {
        if (walk.header.next_offset > search->from_offset &&
            would_take(search, walk.header.max_timestamp_ms)) {
            status = search_batch(search, &walk, &scratch, error);
        }
    }
    buffer_free(&scratch);
    segment_walk_free(&walk);
    return status;
}

/* The next segment that may hold a better record, or STATUS_END. */
static Status next_segment(Search *search, Segment *segment, Error *error) {
    const Partition *partition = search->partition;
    pthread_mutex_lock(&partition->topic->mutex);
    Status status =
        partition_check_readable(partition, error) == STATUS_OK ? STATUS_END : error->status;
    search->from_offset = MAX_OF(search->from_offset, partition->start_offset);
    /* A segment's largest timestamp counts only if none of its records has been deleted. */
    for (size_t i = 0; i < partition->segment_count && search->wants_largest; i++) {
        if (partition->segments[i].base_offset >= search->from_offset) {
            search->least_ms = MAX_OF(search->least_ms, partition->segments[i].max_timestamp_ms);
        }
    }
    for (size_t i = 0; i < partition->segment_count && status == STATUS_END; i++) {
        *segment = partition->segments[i];
        if (segment->next_offset > search->from_offset &&
            would_take(search, segment->max_timestamp_ms)) {
            status = STATUS_OK;
        }
    }
    pthread_mutex_unlock(&partition->topic->mutex);
    return status;
}

static Status run_search(LogTopic *topic, int32_t partition, Search search, TimedOffset *found,
                         Error *error) {
    if (topic_find_partition(topic, partition, &search.partition, error) != STATUS_OK) {
        return error->status;
    }
    Segment segment;
    Status status = STATUS_END;
    while (!is_over(&search) && (status = next_segment(&search, &segment, error)) == STATUS_OK) {
        SegmentView view;
        status = segment_view_open(&view, search.partition, segment, error);
        if (status == STATUS_OK) {
            status = search_view(&search, &view, error);
        }
        segment_view_close(&view);
        if (status != STATUS_OK && status != STATUS_END) {
            break;
        }
        search.from_offset = segment.next_offset;
    }
    if (status == STATUS_CORRUPT) {
        partition_stop(search.partition, error);
    }
    if (status != STATUS_OK && status != STATUS_END) {
        return status;
    }
    *found = search.found;
    return search.has_found ? STATUS_OK : STATUS_END;
}

Status log_find_time(LogTopic *topic, int32_t partition, int64_t timestamp_ms, TimedOffset *found,
                     Error *error) {
    return run_search(topic, partition, (Search){.least_ms = timestamp_ms}, found, error);
}

Status log_find_max_time(LogTopic *topic, int32_t partition, TimedOffset *found, Error *error) {
    return run_search(topic, partition, (Search){.wants_largest = true}, found, error);
}
