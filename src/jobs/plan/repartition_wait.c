#include "jobs/plan/repartition_wait.h"

#include "base/clock.h"
#include "base/units.h"
#include "jobs/plan/topic_readers.h"
#include "stream/client/forecast.h"

/* Twice the time in which clients by default learn of new partitions. A topic with few keys may
 * never use them all. */
#define SPREAD_PATIENCE_US (10 * US_PER_MINUTE)

static bool is_empty(const TopicState *topic) {
    for (int32_t p = 0; p < topic->partition_count; p++) {
        const PartitionRange *range = &topic->partitions[p];
        if (range->is_stopped || range->end_offset > range->start_offset) {
            return false;
        }
    }
    return true;
}

static const char *wait_for_spread(const Repartition *repartition, const TopicState *topic,
                                   Arena *arena) {
    int32_t added = repartition->new_partitions - repartition->old_partitions;
    int32_t used = 0;
    for (int32_t p = repartition->old_partitions;
         p < MIN_OF(topic->partition_count, repartition->new_partitions); p++) {
        used += topic->partitions[p].end_offset > 0;
    }
    bool is_late = clock_wall_us() - repartition->started_us > SPREAD_PATIENCE_US;
    return used == added || (used > 0 && is_late)
               ? NULL
               : arena_format(arena, "traffic to reach the new partitions (%d of %d have records)",
                              used, added);
}

static const TopicReader *find_slowest(TopicReaders readers, int32_t partition) {
    const TopicReader *slowest = NULL;
    for (size_t i = 0; i < readers.count; i++) {
        const TopicReader *reader = &readers.items[i];
        if (!reader->holds &&
            (slowest == NULL || reader->offsets[partition] < slowest->offsets[partition])) {
            slowest = reader;
        }
    }
    return slowest;
}

/* Being past the segments that would go at once is not enough, since the next record to arrive may
 * take another. All that a reader has left must fit in the new limit. */
static Status wait_for_readers(const LiveState *live, const Repartition *repartition,
                               const TopicState *topic, TopicReaders readers, Arena *arena,
                               const char **waits_for, Error *error) {
    DescribeRetentionResponse retention;
    if (stream_describe_retention(live->stream, topic->name, arena, &retention, error) !=
        STATUS_OK) {
        return error->status;
    }
    for (int32_t p = 0; p < topic->partition_count && (size_t)p < retention.partition_count; p++) {
        const RetentionPartition *partition = &retention.partitions[p];
        const TopicReader *slowest = find_slowest(readers, p);
        ForecastSubject subject = {topic->name, partition,
                                   live_scan_bytes(live, retention.partition_count)};
        bool fits = true;
        if (slowest != NULL &&
            stream_tail_fits(live->stream, &subject, slowest->offsets[p],
                             repartition->new_limit_bytes, &fits, error) != STATUS_OK) {
            return error->status;
        }
        if (!fits) {
            int64_t lag =
                partition->end_offset - MAX_OF(slowest->offsets[p], partition->start_offset);
            *waits_for =
                arena_format(arena, "%s %s to catch up (it is %s records behind in partition %d)",
                             slowest->kind, slowest->name, units_count_text(lag).text, p);
            break;
        }
    }
    return STATUS_OK;
}

Status repartition_find_wait(const LiveState *live, const Repartition *repartition,
                             const TopicState *topic, const char *hold_groups, Arena *arena,
                             const char **waits_for, Error *error) {
    *waits_for = NULL;
    if (is_empty(topic)) {
        return STATUS_OK;
    }
    TopicReaders readers;
    const char *reader = NULL;
    if (topic_readers_find(live, NULL, topic, hold_groups, arena, &readers, error) != STATUS_OK ||
        wait_for_readers(live, repartition, topic, readers, arena, &reader, error) != STATUS_OK) {
        return error->status;
    }
    const char *spread = wait_for_spread(repartition, topic, arena);
    if (spread != NULL && reader != NULL) {
        *waits_for = arena_format(arena, "%s and for %s", spread, reader);
    } else {
        *waits_for = spread != NULL ? spread : reader;
    }
    return STATUS_OK;
}
