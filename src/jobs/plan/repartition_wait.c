#include "jobs/plan/repartition_wait.h"

#include "base/clock.h"
#include "base/units.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/setting_numbers.h"
#include "jobs/plan/topic_readers.h"
#include "stream/client/forecast.h"

/* Twice the time in which clients by default learn of new partitions. A topic with few keys may
 * never use them all. */
#define SPREAD_PATIENCE_US (10 * US_PER_MINUTE)

static const RetentionPartition *find_invisible(const TopicState *topic,
                                                const DescribeRetentionResponse *retention) {
    for (size_t p = 0; p < retention->partition_count; p++) {
        if (!partition_is_visible(topic, &retention->partitions[p])) {
            return &retention->partitions[p];
        }
    }
    return NULL;
}

static bool is_empty(const DescribeRetentionResponse *retention) {
    for (size_t p = 0; p < retention->partition_count; p++) {
        if (retention->partitions[p].end_offset > retention->partitions[p].start_offset) {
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

/* Those that lose nothing by a hold are left out, unless what they hold can stop the producers. */
static const TopicReader *find_slowest(TopicReaders readers, int32_t partition, bool with_holders) {
    const TopicReader *slowest = NULL;
    for (size_t i = 0; i < readers.count; i++) {
        const TopicReader *reader = &readers.items[i];
        if ((with_holders || !reader->holds) &&
            (slowest == NULL || reader->offsets[partition] < slowest->offsets[partition])) {
            slowest = reader;
        }
    }
    return slowest;
}

/* Being past the segments that would go at once is not enough, since the next record to arrive may
 * take another. All that a reader has left must fit in the new limit. */
static Status wait_for_reader(Stream *stream, const ForecastSubject *subject,
                              const TopicReader *reader, int64_t limit_bytes, Arena *arena,
                              const char **waits_for, Error *error) {
    const RetentionPartition *partition = subject->partition;
    if (reader == NULL) {
        return STATUS_OK;
    }
    int64_t offset = MAX_OF(reader->offsets[partition->index], partition->start_offset);
    bool fits = false;
    Status status = stream_tail_fits(stream, subject, offset, limit_bytes, &fits, error);
    if (status == STATUS_OK && !fits) {
        *waits_for = arena_format(
            arena, "%s %s to catch up (it is %s records behind in partition %d)", reader->kind,
            reader->name, units_count_text(partition->end_offset - offset).text, partition->index);
    }
    return status;
}

Status repartition_find_wait(const LiveState *live, const Repartition *repartition,
                             const TopicState *topic, TopicSettingValues settings, Arena *arena,
                             const char **waits_for, Error *error) {
    *waits_for = NULL;
    /* The readers come first, so that under load they seem further behind than they are. */
    TopicReaders readers;
    DescribeRetentionResponse retention;
    if (topic_readers_find(live, NULL, topic,
                           topic_setting_value(settings, "retention.hold.groups"), arena, &readers,
                           error) != STATUS_OK ||
        stream_describe_retention(live->stream, topic->name, arena, &retention, error) !=
            STATUS_OK) {
        return error->status;
    }
    const RetentionPartition *invisible = find_invisible(topic, &retention);
    if (invisible != NULL) {
        *waits_for = arena_format(arena, "partition %d to be back (%s)", invisible->index,
                                  invisible->problem);
    }
    if (invisible != NULL || is_empty(&retention)) {
        return STATUS_OK;
    }
    bool with_holders = setting_number(settings, "retention.hold.bytes", -1) >= 0;
    int32_t count = MIN_OF(topic->partition_count, (int32_t)retention.partition_count);
    const char *reader = NULL;
    for (int32_t p = 0; p < count && reader == NULL; p++) {
        ForecastSubject subject = {topic->name, &retention.partitions[p],
                                   live_scan_bytes(live, retention.partition_count)};
        if (wait_for_reader(live->stream, &subject, find_slowest(readers, p, with_holders),
                            repartition->new_limit_bytes, arena, &reader, error) != STATUS_OK) {
            return error->status;
        }
    }
    /* New partitions are just what makes the topic's groups rebalance. */
    if (reader == NULL && readers.hidden_group != NULL) {
        reader = arena_format(arena, "group %s to end its rebalance and show what it reads",
                              readers.hidden_group);
    }
    const char *spread = wait_for_spread(repartition, topic, arena);
    if (spread != NULL && reader != NULL) {
        *waits_for = arena_format(arena, "%s and for %s", spread, reader);
    } else {
        *waits_for = spread != NULL ? spread : reader;
    }
    return STATUS_OK;
}
