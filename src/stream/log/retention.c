#include "stream/log/retention.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/logging.h"
#include "stream/log/checkpoint.h"
#include "stream/log/holds.h"
#include "stream/log/retention_pass.h"
#include "stream/log/sync.h"

typedef struct {
    bool is_anything_due;
    int64_t start_offset; /* once all that is due and not held has gone */
    int64_t held_bytes;
    bool waits_for_table;
} Plan;

bool retention_takes(RetentionLimits limits, int64_t remaining_bytes, int64_t age_ms) {
    return (limits.size_bytes >= 0 && remaining_bytes >= limits.size_bytes) ||
           (limits.age_ms >= 0 && age_ms > limits.age_ms);
}

static bool is_due(const TopicSettings *settings, const Segment *oldest, int64_t size_bytes,
                   int64_t now_ms) {
    return retention_takes((RetentionLimits){settings->retention_bytes, settings->retention_ms},
                           size_bytes - oldest->size_bytes, now_ms - oldest->last_arrival_ms);
}

static const Incoming nothing_incoming = {0};

/* Needs the topic's lock. A damaged partition keeps its bytes. */
static Plan make_plan(const Partition *partition, Incoming incoming) {
    Plan plan = {.start_offset = partition->start_offset};
    if (partition->topic->is_deleted ||
        (partition->stop != NULL && partition->stop->status == STATUS_CORRUPT)) {
        return plan;
    }
    PartitionHolds holds = holds_of(partition);
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    int64_t size_bytes = partition->size_bytes + incoming.size_bytes;
    /* A stopped partition's last segment may have a tail that recovery has yet to take in. */
    size_t kept_count = partition->stop != NULL || incoming.joins_last_segment ? 1 : 0;
    for (size_t i = 0; i + kept_count < partition->segment_count; i++) {
        const Segment *segment = &partition->segments[i];
        if (!is_due(&partition->topic->settings, segment, size_bytes, now_ms)) {
            break;
        }
        size_bytes -= segment->size_bytes;
        plan.is_anything_due = true;
        if (segment->next_offset <= holds_lowest(holds).offset) {
            plan.start_offset = segment->next_offset;
        } else {
            plan.held_bytes += segment->size_bytes;
            plan.waits_for_table |= segment->next_offset <= holds.group.offset;
        }
    }
    return plan;
}

/* Needs the topic's lock. */
static void note_held(Partition *partition, const Plan *plan) {
    LogTopic *topic = partition->topic;
    bool has_shrunk = plan->held_bytes < partition->held_bytes;
    partition->held_bytes = plan->held_bytes;
    partition->waits_for_table = plan->waits_for_table;
    if (partition->held_bytes > (topic->most_held == NULL ? 0 : topic->most_held->held_bytes)) {
        topic->most_held = partition;
    } else if (partition == topic->most_held && has_shrunk) {
        for (int32_t i = 0; i < topic->partition_count; i++) {
            if (topic->partitions[i]->held_bytes > topic->most_held->held_bytes) {
                topic->most_held = topic->partitions[i];
            }
        }
    }
}

/* The sequences in the segments that go must outlive them, so the checkpoint comes first. If it
 * cannot be written the disk may be full, and then deleting matters more. */
static Status delete_below(Partition *partition, int64_t offset, Error *error) {
    if (offset > partition->checkpointed_offset) {
        checkpoint_write(partition->topic);
    }
    return partition_move_start(partition, offset, error);
}

/* For the writer, with holds that were just collected. */
static void apply_plan(Partition *partition, Incoming incoming) {
    LogTopic *topic = partition->topic;
    pthread_mutex_lock(&topic->mutex);
    Plan plan = make_plan(partition, incoming);
    note_held(partition, &plan);
    pthread_mutex_unlock(&topic->mutex);
    Error error;
    if (plan.start_offset > partition->start_offset &&
        delete_below(partition, plan.start_offset, &error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, &error);
    }
}

bool retention_is_near(Partition *partition, int64_t unsynced_bytes) {
    pthread_mutex_lock(&partition->topic->mutex);
    int64_t limit_bytes = partition->topic->settings.retention_bytes;
    bool is_near =
        limit_bytes >= 0 && partition->held_bytes == 0 && partition->segment_count > 0 &&
        partition->size_bytes + unsynced_bytes - partition->segments[0].size_bytes >= limit_bytes;
    pthread_mutex_unlock(&partition->topic->mutex);
    return is_near;
}

void retention_make_room(Partition *partition, Incoming incoming) {
    pthread_mutex_lock(&partition->topic->mutex);
    Plan plan = make_plan(partition, incoming);
    /* While a hold stands, asking again is left to the timer. */
    bool is_still_held = partition->held_bytes > 0 && plan.start_offset == partition->start_offset;
    if (is_still_held) {
        note_held(partition, &plan);
    }
    pthread_mutex_unlock(&partition->topic->mutex);
    if (plan.is_anything_due && !is_still_held) {
        holds_collect(partition->topic);
        apply_plan(partition, incoming);
    }
}

void retention_after_append(Partition *partition) {
    retention_make_room(partition, nothing_incoming);
}

static void apply_as_writer(Partition *partition) {
    sync_lock_writer(partition);
    apply_plan(partition, nothing_incoming);
    pthread_mutex_unlock(&partition->writer_mutex);
}

void log_apply_retention(LogTopic *topic) {
    int32_t count = topic->partition_count;
    holds_collect(topic);
    for (int32_t i = 0; i < count; i++) {
        apply_as_writer(topic_partition(topic, i));
    }
}

void retention_apply_if_due(LogTopic *topic) {
    bool has_collected = false;
    for (int32_t i = 0, count = topic->partition_count; i < count; i++) {
        Partition *partition = topic_partition(topic, i);
        pthread_mutex_lock(&topic->mutex);
        bool has_work =
            make_plan(partition, nothing_incoming).is_anything_due || partition->held_bytes > 0;
        pthread_mutex_unlock(&topic->mutex);
        if (!has_work) {
            continue;
        }
        if (!has_collected) {
            holds_collect(topic);
        }
        has_collected = true;
        apply_as_writer(partition);
    }
}

bool log_topic_waits_for_table(LogTopic *topic) {
    bool waits = false;
    pthread_mutex_lock(&topic->mutex);
    for (int32_t i = 0; i < topic->partition_count && !waits; i++) {
        waits = topic->partitions[i]->waits_for_table;
    }
    pthread_mutex_unlock(&topic->mutex);
    return waits;
}

/* Needs the topic's lock. */
static Status check_deletion(const Partition *partition, int64_t offset, Error *error) {
    if (partition_check_running(partition, error) != STATUS_OK) {
        return error->status;
    }
    Hold hold = holds_lowest(holds_of(partition));
    if (offset < 0 || offset > partition->end_offset) {
        error_set(error, STATUS_INVALID, "it ends at offset %" PRId64, partition->end_offset);
    } else if (offset > hold.offset && offset > partition->start_offset) {
        error_set(error, STATUS_CONFLICT, "%s holds it from offset %" PRId64,
                  hold.holder != NULL ? hold.holder : "a change of settings",
                  MAX_OF(hold.offset, partition->start_offset));
    } else {
        return STATUS_OK;
    }
    return error_prefix(error, "cannot delete partition %d of topic \"%s\" up to offset %" PRId64,
                        partition->index, partition->topic->name, offset);
}

Status log_delete_records(LogTopic *topic, int32_t partition, int64_t offset, int64_t *start_offset,
                          Error *error) {
    Partition *target;
    if (topic_find_partition(topic, partition, &target, error) != STATUS_OK) {
        return error->status;
    }
    sync_lock_writer(target);
    holds_collect(topic);
    offset = offset == -1 ? target->end_offset : offset;
    pthread_mutex_lock(&topic->mutex);
    Status status = check_deletion(target, offset, error);
    pthread_mutex_unlock(&topic->mutex);
    if (status == STATUS_OK && offset > target->start_offset) {
        status = delete_below(target, offset, error);
        apply_plan(target, nothing_incoming);
    }
    *start_offset = target->start_offset;
    pthread_mutex_unlock(&target->writer_mutex);
    return status;
}

static RetentionLimit first_limit(const Partition *partition) {
    const TopicSettings *settings = &partition->topic->settings;
    if (settings->retention_bytes < 0) {
        return settings->retention_ms < 0 ? RETENTION_LIMIT_NONE : RETENTION_LIMIT_TIME;
    }
    if (settings->retention_ms < 0 || partition->size_bytes >= settings->retention_bytes) {
        return RETENTION_LIMIT_SIZE;
    }
    if (partition->segment_count == 0) {
        return RETENTION_LIMIT_TIME;
    }
    int64_t age_ms = clock_wall_us() / US_PER_MS - partition->segments[0].first_arrival_ms;
    double size_share = (double)partition->size_bytes / (double)settings->retention_bytes;
    return size_share * (double)settings->retention_ms > (double)age_ms ? RETENTION_LIMIT_SIZE
                                                                        : RETENTION_LIMIT_TIME;
}

Status log_partition_facts(LogTopic *topic, int32_t partition, PartitionFacts *facts,
                           Error *error) {
    Partition *target;
    if (topic_find_partition(topic, partition, &target, error) != STATUS_OK) {
        return error->status;
    }
    pthread_mutex_lock(&topic->mutex);
    Hold hold = holds_lowest(holds_of(target));
    *facts = (PartitionFacts){
        .start_offset = target->start_offset,
        .end_offset = target->end_offset,
        .size_bytes = (uint64_t)target->size_bytes,
        .segment_count = target->segment_count,
        .oldest_arrival_ms = target->segment_count == 0 ? -1 : target->segments[0].first_arrival_ms,
        .limit = first_limit(target),
        .hold_offset = hold.holder == NULL ? -1 : MAX_OF(hold.offset, target->start_offset),
        .held_bytes = (uint64_t)target->held_bytes,
    };
    (void)snprintf(facts->holder, sizeof facts->holder, "%s",
                   hold.holder == NULL ? "" : hold.holder);
    Error problem;
    if (partition_check_writable(target, &problem) != STATUS_OK) {
        (void)snprintf(facts->problem, sizeof facts->problem, "%s", problem.message);
    }
    pthread_mutex_unlock(&topic->mutex);
    return STATUS_OK;
}

Status log_list_segments(LogTopic *topic, int32_t partition, int64_t offset, Arena *arena,
                         SegmentListing *listing, Error *error) {
    Partition *target;
    if (topic_find_partition(topic, partition, &target, error) != STATUS_OK) {
        return error->status;
    }
    pthread_mutex_lock(&topic->mutex);
    int64_t now_ms = clock_wall_us() / US_PER_MS;
    int64_t remaining_bytes = target->size_bytes;
    size_t room = MIN_OF(target->segment_count, (size_t)SEGMENT_LISTING_MAX);
    *listing = (SegmentListing){.items = arena_zeroed(arena, room + 1, sizeof(SegmentFacts))};
    for (size_t i = 0; i < target->segment_count && listing->count < room; i++) {
        const Segment *segment = &target->segments[i];
        remaining_bytes -= segment->size_bytes;
        if (segment->next_offset > offset) {
            listing->items[listing->count++] =
                (SegmentFacts){.next_offset = segment->next_offset,
                               .size_bytes = segment->size_bytes,
                               .remaining_bytes = remaining_bytes,
                               .max_timestamp_ms = segment->max_timestamp_ms,
                               .age_ms = now_ms - segment->last_arrival_ms};
        }
    }
    pthread_mutex_unlock(&topic->mutex);
    return STATUS_OK;
}
