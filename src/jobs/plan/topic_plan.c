#include "jobs/plan/topic_plan.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "jobs/plan/setting_numbers.h"
#include "jobs/plan/traffic.h"
#include "stream/client/segment_sizes.h"

#define MS_PER_MINUTE INT64_C(60000)
#define MS_PER_HOUR (60 * MS_PER_MINUTE)
#define WEEK_HOURS INT64_C(168)

/* A topic's settings as they will be: the changes, then what it has, then the broker's. */
typedef struct {
    Properties changes;
    const LiveTopic *live;
} Layers;

/* NULL where it falls to the broker. Without `with_defaults`, only what someone has chosen. */
static const char *layered_text(const Layers *layers, const char *name, bool with_defaults) {
    const Property *change = properties_find(layers->changes, name);
    if (change != NULL) {
        return change->value;
    }
    TopicSettingValues live = layers->live->settings;
    for (size_t i = 0; i < live.count; i++) {
        if (strcmp(live.items[i].name, name) == 0 && (with_defaults || !live.items[i].is_default)) {
            return live.items[i].value;
        }
    }
    return NULL;
}

static int64_t layered_number(const Layers *layers, const char *name, const char *broker_name,
                              int64_t otherwise) {
    return number_or(layered_text(layers, name, true),
                     setting_number(layers->live->broker, broker_name, otherwise));
}

static int64_t default_retention_ms(TopicSettingValues broker) {
    int64_t minutes =
        setting_number(broker, "log.retention.minutes",
                       setting_number(broker, "log.retention.hours", WEEK_HOURS) * 60);
    return minutes * MS_PER_MINUTE;
}

/* As `apply` has it: what the file leaves out goes back to its default, except compaction. Someone
 * else's topic is as it is, and the file only describes it while it cannot be seen. */
static Properties file_changes(const Plan *plan, const TopicPlan *topic, const LiveTopic *live,
                               Arena *arena) {
    if (topic->definition == NULL || (topic->is_live && !topic->is_managed)) {
        return (Properties){0};
    }
    const PropertyList *wanted = &topic->definition->kafka;
    Property *items = arena_zeroed(arena, wanted->count + live->settings.count + 1, sizeof *items);
    for (size_t i = 0; i < wanted->count; i++) {
        items[i] = wanted->items[i];
    }
    Properties changes = {items, wanted->count};
    for (size_t i = 0; i < live->settings.count; i++) {
        const TopicSettingValue *setting = &live->settings.items[i];
        if (!setting->is_default && properties_get(wanted, setting->name) == NULL &&
            strcmp(setting->name, "cleanup.policy") != 0) {
            items[changes.count++] = (Property){setting->name, NULL};
        }
    }
    return plan->habits.fits_segments || !topic->is_managed
               ? changes
               : segment_sizes_add(changes, live->settings, arena);
}

static void read_limits(const Layers *layers, TopicPlan *topic) {
    SizingInput *input = &topic->input;
    TopicSettingValues broker = layers->live->broker;
    const char *policy = layered_text(layers, "cleanup.policy", true);
    bool deletes = policy == NULL || strstr(policy, "delete") != NULL;
    topic->only_compacts = !deletes;
    int64_t limit_bytes = layered_number(layers, "retention.bytes", "log.retention.bytes", -1);
    int64_t limit_ms =
        layered_number(layers, "retention.ms", "log.retention.ms", default_retention_ms(broker));
    input->retention_bytes = deletes && limit_bytes >= 0 ? limit_bytes : SIZING_NONE;
    input->retention_ms = deletes && limit_ms >= 0 ? limit_ms : SIZING_NONE;
    topic->has_chosen_time = layered_text(layers, "retention.ms", false) != NULL;
    input->max_batch_bytes = layered_number(layers, "max.message.bytes", "message.max.bytes", 0);
    if (input->habits.fits_segments) {
        input->segment_bytes = number_or(layered_text(layers, "segment.bytes", false), 0);
        input->segment_ms = number_or(layered_text(layers, "segment.ms", false), 0);
    } else {
        input->segment_bytes =
            layered_number(layers, "segment.bytes", "log.segment.bytes", (int64_t)GIB);
        input->segment_ms =
            layered_number(layers, "segment.ms", "log.roll.ms",
                           setting_number(broker, "log.roll.hours", WEEK_HOURS) * MS_PER_HOUR);
    }
    if (!input->habits.checks_size_on_write) {
        input->habits.delete_delay_ms = number_or(
            layered_text(layers, "file.delete.delay.ms", true), input->habits.delete_delay_ms);
    }
}

static void read_counts(const Settings *settings, const Layers *layers, TopicPlan *topic) {
    const LiveTopic *live = layers->live;
    bool follows_file = topic->definition != NULL && (topic->is_managed || !topic->is_live);
    int32_t partitions = follows_file ? topic->definition->partitions : 0;
    int32_t replicas = follows_file ? topic->definition->replication_factor : 0;
    BrokerSettings defaults = {.default_partitions = 1, .min_insync_replicas = 1};
    if (!settings->uses_kafka) {
        defaults = settings->broker;
    }
    if (topic->is_live) {
        partitions = MAX_OF(partitions, live->summary->partition_count);
        replicas = live->summary->replica_count;
    }
    if (partitions == 0) {
        partitions =
            (int32_t)setting_number(live->broker, "num.partitions", defaults.default_partitions);
    }
    if (replicas == 0) {
        replicas = (int32_t)setting_number(live->broker, "default.replication.factor", 1);
        topic->has_assumed_replicas = settings->uses_kafka && live->broker.count == 0;
    }
    topic->input.partitions = MAX_OF(partitions, 1);
    topic->input.replicas = MAX_OF(replicas, 1);
    topic->min_insync_replicas = (int32_t)layered_number(
        layers, "min.insync.replicas", "min.insync.replicas", defaults.min_insync_replicas);
}

static void read_holders(const Plan *plan, const Layers *layers, TopicPlan *topic, Arena *arena) {
    Buffer text = {0};
    for (size_t i = 0; i < plan->table_count; i++) {
        const TableDefinition *table = plan->tables[i].definition;
        if (strcmp(table->topic, topic->name) == 0) {
            buffer_append_format(&text, "%stable %s", text.size > 0 ? ", " : "", table->name);
        }
    }
    const char *groups = layered_text(layers, "retention.hold.groups", true);
    while (groups != NULL && *(groups += strspn(groups, ", ")) != '\0') {
        size_t size = strcspn(groups, ",");
        buffer_append_format(&text, "%sgroup %.*s", text.size > 0 ? ", " : "", (int)size, groups);
        groups += size;
    }
    topic->holders = text.size > 0 ? arena_copy(arena, buffer_slice(&text)) : NULL;
    topic->hold_bytes = number_or(layered_text(layers, "retention.hold.bytes", true), SIZING_NONE);
    buffer_free(&text);
}

static void read_traffic(const LiveTopic *live, TopicPlan *topic) {
    ExpectedTraffic expected =
        topic->definition != NULL ? topic->definition->expect : (ExpectedTraffic){0};
    topic->consumers = expected.consumers;
    topic->traffic =
        traffic_estimate(&live->retention, setting_number(live->settings, "retention.bytes", -1),
                         expected, clock_wall_us() / US_PER_MS);
    /* With more partitions the keys fall anew. */
    if (live->retention.partition_count != (size_t)topic->input.partitions) {
        topic->traffic.busiest_share = 0;
    }
    for (size_t p = 0; p < live->retention.partition_count; p++) {
        topic->size_bytes += MAX_OF(live->retention.partitions[p].size_bytes, 0);
        topic->held_bytes += live->retention.partitions[p].held_bytes;
    }
}

TopicPlan topic_plan_make(const Plan *plan, const char *name, const LiveTopic *live, Arena *arena) {
    const TopicDefinition *definition = settings_find_topic(plan->settings, name);
    TopicPlan topic = {
        .name = name,
        .definition = definition,
        .is_managed = definition == NULL || definition->is_managed,
        .is_live = live->summary != NULL,
        .input.habits = plan->habits,
        .hold_bytes = SIZING_NONE,
    };
    Layers layers = {file_changes(plan, &topic, live, arena), live};
    topic.is_known = topic.is_managed || topic.is_live ||
                     layered_text(&layers, "retention.bytes", true) != NULL ||
                     layered_text(&layers, "retention.ms", true) != NULL;
    read_counts(plan->settings, &layers, &topic);
    read_limits(&layers, &topic);
    read_traffic(live, &topic);
    if (plan->habits.can_hold) {
        read_holders(plan, &layers, &topic, arena);
    }
    if (!topic.is_known) {
        topic.input.retention_bytes = topic.input.retention_ms = SIZING_NONE;
    }
    return topic;
}
