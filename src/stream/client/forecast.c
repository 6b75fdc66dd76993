#include "stream/client/forecast.h"

#include "base/clock.h"
#include "stream/client/forecast_walk.h"
#include "stream/client/segment_list.h"

enum { GUESSED_RECORD_BYTES = 1024 };

typedef struct {
    const ForecastSubject *subject;
    const RetentionPartition *partition;
    RetentionLimits limits;
    int64_t hold_offset;
    int64_t now_ms;
    BatchWalk walk;
    Forecast *forecast;
} Forecaster;

static bool has_known_size(const RetentionPartition *partition) {
    return partition->size_bytes > 0 && !partition->has_estimated_size;
}

static bool is_surely_within(const RetentionPartition *partition, int64_t size_bytes) {
    return has_known_size(partition) && partition->size_bytes <= size_bytes;
}

static void take_segment(Forecaster *forecaster, const SegmentFacts *segment) {
    Forecast *forecast = forecaster->forecast;
    forecast->due = (LogHead){segment->next_offset, forecast->due.size_bytes + segment->size_bytes,
                              MAX_OF(forecast->due.max_timestamp_ms, segment->max_timestamp_ms)};
    if (segment->next_offset <= forecaster->hold_offset) {
        forecast->unheld = forecast->due;
    }
}

static bool is_due(const Forecaster *forecaster, const SegmentFacts *segment) {
    return retention_takes(forecaster->limits, segment->remaining_bytes, segment->age_ms);
}

/* STATUS_END once a segment stays, or none is left. */
static Status take_listed_segments(Forecaster *forecaster, Arena *arena, Error *error) {
    SegmentListing listing;
    if (stream_list_segments(forecaster->walk.stream, forecaster->subject->topic,
                             forecaster->partition->index, forecaster->forecast->due.next_offset,
                             arena, &listing, error) != STATUS_OK) {
        return error->status;
    }
    size_t taken = 0;
    while (taken < listing.count && is_due(forecaster, &listing.items[taken])) {
        take_segment(forecaster, &listing.items[taken++]);
    }
    return taken > 0 && taken == listing.count ? STATUS_OK : STATUS_END;
}

static Status forecast_by_listing(Forecaster *forecaster, Error *error) {
    Status status = STATUS_OK;
    while (status == STATUS_OK) {
        Arena scratch = {0};
        status = take_listed_segments(forecaster, &scratch, error);
        arena_free(&scratch);
    }
    return status == STATUS_END ? STATUS_OK : status;
}

/* Each batch only makes its segment larger and younger, so the walk ends at the first that saves
 * it. STATUS_LIMIT if that is too far in. */
static Status forecast_by_reading(Forecaster *forecaster, Error *error) {
    const RetentionPartition *partition = forecaster->partition;
    int64_t scan_bytes = forecaster->subject->scan_bytes;
    int64_t limit_bytes = forecaster->limits.size_bytes;
    if (limit_bytes >= 0 &&
        (!has_known_size(partition) || partition->size_bytes - limit_bytes > scan_bytes)) {
        return STATUS_LIMIT;
    }
    BatchWalk *walk = &forecaster->walk;
    batch_walk_seek(walk, partition->start_offset, partition->end_offset);
    SegmentFacts segment = {.remaining_bytes = partition->size_bytes, .max_timestamp_ms = -1};
    Status status;
    while ((status = batch_walk_next(walk, error)) == STATUS_OK) {
        segment.next_offset = walk->batch.next_offset;
        segment.size_bytes += (int64_t)walk->batch.size_bytes;
        segment.remaining_bytes -= (int64_t)walk->batch.size_bytes;
        segment.max_timestamp_ms = MAX_OF(segment.max_timestamp_ms, walk->batch.max_timestamp_ms);
        segment.age_ms = forecaster->now_ms - segment.max_timestamp_ms;
        if (!is_due(forecaster, &segment)) {
            return STATUS_OK;
        }
        if (partition->size_bytes - segment.remaining_bytes > scan_bytes) {
            return STATUS_LIMIT;
        }
        if (walk->ends_segment) {
            /* Without timestamps Kafka goes by the file's time, which cannot be seen. */
            forecaster->forecast->is_upper_bound |= segment.max_timestamp_ms < 0;
            take_segment(forecaster, &segment);
            segment.size_bytes = 0;
            segment.max_timestamp_ms = -1;
        }
    }
    return status == STATUS_END ? STATUS_OK : status;
}

/* Whole batches. Measuring stops once they are more than was asked about. */
typedef struct {
    int64_t first_offset;
    int64_t size_bytes;
    bool is_whole;
} Stretch;

static Status measure(BatchWalk *walk, int64_t offset, int64_t end_offset, int64_t most_bytes,
                      Stretch *stretch, Error *error) {
    *stretch = (Stretch){.first_offset = offset};
    batch_walk_seek(walk, offset, end_offset);
    Status status = STATUS_OK;
    while (stretch->size_bytes <= most_bytes &&
           (status = batch_walk_next(walk, error)) == STATUS_OK &&
           walk->batch.base_offset < end_offset) {
        stretch->first_offset = MIN_OF(stretch->first_offset, walk->batch.base_offset);
        stretch->size_bytes += (int64_t)walk->batch.size_bytes;
    }
    stretch->is_whole = stretch->size_bytes <= most_bytes && status != STATUS_LIMIT;
    return status == STATUS_END || status == STATUS_LIMIT ? STATUS_OK : status;
}

static double bytes_per_offset(const RetentionPartition *partition) {
    int64_t count = partition->end_offset - partition->start_offset;
    return count > 0 && partition->size_bytes > 0 ? (double)partition->size_bytes / (double)count
                                                  : GUESSED_RECORD_BYTES;
}

/* Steps back from the end for as long as the tail fits the size limit, which never touches it. */
static Status bound_by_size(Forecaster *forecaster, LogHead *head, Error *error) {
    const RetentionPartition *partition = forecaster->partition;
    int64_t room_bytes = MIN_OF(forecaster->limits.size_bytes, forecaster->subject->scan_bytes);
    int64_t offset = partition->end_offset;
    double step = (double)room_bytes / 2 / bytes_per_offset(partition);
    while (step >= 1 && offset > partition->start_offset) {
        Stretch stretch;
        int64_t from = offset - (int64_t)MIN_OF(step, (double)(offset - partition->start_offset));
        if (measure(&forecaster->walk, from, offset, room_bytes, &stretch, error) != STATUS_OK) {
            return error->status;
        }
        if (stretch.is_whole) {
            offset = MAX_OF(stretch.first_offset, partition->start_offset);
            room_bytes -= stretch.size_bytes;
        }
        step /= 2;
    }
    head->next_offset = offset;
    head->size_bytes = MAX_OF(partition->size_bytes - forecaster->limits.size_bytes, 0);
    return STATUS_OK;
}

/* No segment with a record that is young enough goes by age, nor any after it. */
static Status bound_by_age(Forecaster *forecaster, LogHead *head, Error *error) {
    const RetentionPartition *partition = forecaster->partition;
    BatchWalk *walk = &forecaster->walk;
    int64_t cutoff_ms = forecaster->now_ms - forecaster->limits.age_ms;
    int64_t offset = 0;
    if (stream_offset_at_time(walk->stream, walk->topic, partition->index, cutoff_ms, &offset,
                              error) != STATUS_OK) {
        return error->status;
    }
    /* That record may go by size with older ones after it, and the search stops at an open
     * transaction. */
    offset = MAX_OF(offset, head->next_offset);
    batch_walk_seek(walk, offset, partition->end_offset);
    if (batch_walk_next(walk, error) != STATUS_OK || walk->batch.max_timestamp_ms < cutoff_ms) {
        offset = partition->end_offset;
    }
    Stretch kept = {0};
    if (offset > head->next_offset) {
        if (measure(walk, offset, partition->end_offset, forecaster->subject->scan_bytes, &kept,
                    error) != STATUS_OK) {
            return error->status;
        }
        head->next_offset = offset;
        head->size_bytes = MAX_OF(head->size_bytes, partition->size_bytes - kept.size_bytes);
    }
    return STATUS_OK;
}

/* Of the batch that has `offset`; the present time if that cannot be read. */
static BatchHeader peek(Forecaster *forecaster, int64_t offset) {
    Error error;
    batch_walk_seek(&forecaster->walk, offset, offset + 1);
    return batch_walk_next(&forecaster->walk, &error) == STATUS_OK
               ? forecaster->walk.batch
               : (BatchHeader){.max_timestamp_ms = forecaster->now_ms, .has_append_time = true};
}

static Status forecast_by_bounds(Forecaster *forecaster, Error *error) {
    const RetentionPartition *partition = forecaster->partition;
    RetentionLimits limits = forecaster->limits;
    LogHead head = {.next_offset = partition->start_offset};
    bool is_over = limits.size_bytes >= 0 && !is_surely_within(partition, limits.size_bytes);
    if ((is_over && bound_by_size(forecaster, &head, error) != STATUS_OK) ||
        (limits.age_ms >= 0 && bound_by_age(forecaster, &head, error) != STATUS_OK)) {
        return error->status;
    }
    if (head.next_offset > partition->start_offset) {
        head.max_timestamp_ms = peek(forecaster, head.next_offset - 1).max_timestamp_ms;
    }
    *forecaster->forecast = (Forecast){.due = head, .unheld = head, .is_upper_bound = true};
    return STATUS_OK;
}

Status stream_forecast_retention(Stream *stream, const ForecastSubject *subject,
                                 RetentionLimits limits, int64_t hold_offset, Forecast *forecast,
                                 Error *error) {
    const RetentionPartition *partition = subject->partition;
    LogHead nothing = {.next_offset = partition->start_offset, .max_timestamp_ms = -1};
    *forecast = (Forecast){.due = nothing, .unheld = nothing};
    Forecaster forecaster = {.subject = subject,
                             .partition = partition,
                             .limits = limits,
                             .hold_offset = hold_offset,
                             .now_ms = clock_wall_us() / US_PER_MS,
                             .forecast = forecast};
    if (partition->end_offset == partition->start_offset) {
        return STATUS_OK;
    }
    Status status =
        batch_walk_open(&forecaster.walk, stream, subject->topic, partition->index, error);
    if (status == STATUS_OK && stream_traits(stream)->lists_segments) {
        status = forecast_by_listing(&forecaster, error);
    } else if (status == STATUS_OK) {
        status = forecast_by_reading(&forecaster, error);
        status = status == STATUS_LIMIT ? forecast_by_bounds(&forecaster, error) : status;
    }
    if (status == STATUS_OK && forecast->unheld.next_offset > partition->start_offset) {
        BatchHeader first = peek(&forecaster, partition->start_offset);
        forecast->first_timestamp_ms =
            MIN_OF(first.has_append_time ? first.max_timestamp_ms : first.base_timestamp_ms,
                   forecast->unheld.max_timestamp_ms);
    }
    batch_walk_free(&forecaster.walk);
    return status;
}

Status stream_tail_fits(Stream *stream, const ForecastSubject *subject, int64_t offset,
                        int64_t size_bytes, bool *fits, Error *error) {
    const RetentionPartition *partition = subject->partition;
    int64_t most_bytes = MIN_OF(size_bytes, subject->scan_bytes);
    offset = MAX_OF(offset, partition->start_offset);
    *fits = offset >= partition->end_offset || is_surely_within(partition, size_bytes);
    /* This is asked again and again, so a tail that is clearly too long is not read. */
    double likely_bytes = (double)(partition->end_offset - offset) * bytes_per_offset(partition);
    if (*fits || likely_bytes > 2 * (double)most_bytes) {
        return STATUS_OK;
    }
    BatchWalk walk;
    Stretch tail = {0};
    Status status = batch_walk_open(&walk, stream, subject->topic, partition->index, error);
    if (status == STATUS_OK) {
        status = measure(&walk, offset, partition->end_offset, most_bytes, &tail, error);
    }
    batch_walk_free(&walk);
    *fits = status == STATUS_OK && tail.is_whole;
    return status;
}
