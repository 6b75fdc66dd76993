#include "jobs/plan/traffic.h"

#include <math.h>

#include "base/map.h"
#include "stream/client/groups.h"

/* Less history than this is a burst, and says less than `expect:` does. */
#define TRUSTED_SECONDS 5.0
#define SUSTAINED_SECONDS 600.0
#define SHORTEST_SECONDS 1.0
/* Those of the archiver, which is not what a topic is partitioned for. */
#define OWN_GROUP_PREFIX "varve."

bool traffic_may_be_burst(const Traffic *traffic) {
    return traffic->source == FIGURES_MEASURED && traffic->measured_seconds < SUSTAINED_SECONDS;
}

static double age_seconds(const RetentionPartition *partition, int64_t now_ms) {
    return partition->oldest_arrival_ms < 0
               ? 0
               : ((double)now_ms - (double)partition->oldest_arrival_ms) / 1000;
}

/* A partition that its size limit has cut short tells of its own stretch of time. Any other has all
 * that came since the topic's oldest record, however new or quiet it is. */
static Traffic measure(const DescribeRetentionResponse *topic, int64_t retention_bytes,
                       int64_t now_ms) {
    Traffic traffic = {0};
    for (size_t p = 0; p < topic->partition_count; p++) {
        traffic.measured_seconds =
            fmax(traffic.measured_seconds, age_seconds(&topic->partitions[p], now_ms));
    }
    double busiest = 0;
    double size_bytes = 0;
    double records = 0;
    for (size_t p = 0; p < topic->partition_count; p++) {
        const RetentionPartition *partition = &topic->partitions[p];
        if (partition->oldest_arrival_ms < 0 || partition->size_bytes <= 0) {
            continue;
        }
        bool is_cut_short = retention_bytes >= 0 && partition->size_bytes >= retention_bytes;
        double seconds = is_cut_short ? age_seconds(partition, now_ms) : traffic.measured_seconds;
        double rate = (double)partition->size_bytes / fmax(seconds, SHORTEST_SECONDS);
        traffic.bytes_per_second += rate;
        busiest = fmax(busiest, rate);
        size_bytes += (double)partition->size_bytes;
        records += (double)(partition->end_offset - partition->start_offset);
    }
    if (records > 0) {
        traffic.source = FIGURES_MEASURED;
        traffic.record_bytes = size_bytes / records;
        traffic.busiest_share = busiest / traffic.bytes_per_second;
    }
    return traffic;
}

Traffic traffic_estimate(const DescribeRetentionResponse *partitions, int64_t retention_bytes,
                         ExpectedTraffic expected, int64_t now_ms) {
    Traffic measured = measure(partitions, retention_bytes, now_ms);
    if (measured.source == FIGURES_MEASURED &&
        (measured.measured_seconds >= TRUSTED_SECONDS || expected.bytes_per_second == 0)) {
        return measured;
    }
    return (Traffic){
        .source = expected.bytes_per_second > 0 ? FIGURES_EXPECTED : FIGURES_UNKNOWN,
        .bytes_per_second = (double)expected.bytes_per_second,
        .record_bytes = (double)expected.record_bytes,
    };
}

/* Of the partitions of `topic`, or with NULL of any. */
static size_t count_readers(const GroupState *group, const char *topic) {
    Map members = {0};
    for (size_t i = 0; i < group->partition_count; i++) {
        const GroupPartition *partition = &group->partitions[i];
        if (partition->member != NULL && (topic == NULL || strcmp(partition->topic, topic) == 0)) {
            map_put(&members, slice_of_string(partition->member), &members);
        }
    }
    size_t count = members.count;
    map_free(&members);
    return count;
}

/* A member that has no partition at all counts for each topic that its group reads. */
static void note_group(const char *name, const GroupState *group, TopicPlan *topics,
                       size_t topic_count) {
    size_t busy = count_readers(group, NULL);
    size_t idle = group->member_count > busy ? group->member_count - busy : 0;
    for (TopicPlan *topic = topics; busy > 0 && topic < topics + topic_count; topic++) {
        size_t readers = count_readers(group, topic->name);
        int32_t count = (int32_t)(readers + idle);
        if (readers > 0 && (topic->consumer_group == NULL || count > topic->consumers)) {
            topic->consumers = count;
            topic->consumer_group = name;
        }
    }
}

Status traffic_count_consumers(Stream *stream, TopicPlan *topics, size_t topic_count, Arena *arena,
                               Error *error) {
    GroupNames names;
    if (stream_list_groups(stream, arena, &names, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < names.count; i++) {
        if (strncmp(names.items[i], OWN_GROUP_PREFIX, strlen(OWN_GROUP_PREFIX)) == 0) {
            continue;
        }
        Arena scratch = {0};
        GroupState group;
        Status status = stream_describe_group(stream, names.items[i], &scratch, &group, error);
        if (status == STATUS_OK) {
            note_group(names.items[i], &group, topics, topic_count);
        }
        arena_free(&scratch);
        if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
            return status;
        }
    }
    return STATUS_OK;
}
