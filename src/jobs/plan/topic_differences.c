/* The file states all of a managed topic's settings: one that it leaves out has its default. */
#include <stdlib.h>

#include "config/file_shape.h"
#include "jobs/plan/change_steps.h"
#include "stream/client/segment_sizes.h"

int32_t topic_wanted_partitions(const TopicChange *topic) {
    return MAX_OF(topic->live_partitions,
                  topic->definition != NULL ? topic->definition->partitions : 0);
}

static bool is_count(const char *name) {
    return strcmp(name, "partitions") == 0 || strcmp(name, "replication.factor") == 0;
}

Properties topic_edits(const TopicChange *topic, Arena *arena) {
    const DifferenceList *list = &topic->change.differences;
    Property *items = arena_zeroed(arena, list->count + 1, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const Difference *difference = &list->items[i];
        if (!is_count(difference->name) &&
            !(topic->staging.is_staged && strcmp(difference->name, "retention.bytes") == 0)) {
            items[count++] = (Property){difference->name, difference->wanted};
        }
    }
    return (Properties){items, count};
}

/* Kafka gives fractions and lists back in its own spelling. */
static bool is_same_value(const char *name, const char *live, const char *wanted) {
    if (strcmp(name, "min.cleanable.dirty.ratio") == 0) {
        return strtod(live, NULL) == strtod(wanted, NULL);
    }
    bool is_list = strcmp(name, "cleanup.policy") == 0;
    for (;; live++, wanted++) {
        live += is_list ? strspn(live, " ") : 0;
        wanted += is_list ? strspn(wanted, " ") : 0;
        if (*live != *wanted || *live == '\0') {
            return *live == *wanted;
        }
    }
}

static void compare_count(Change *change, const char *name, int32_t live, int32_t wanted,
                          Arena *arena) {
    if (wanted != 0 && wanted != live) {
        change_add_difference(change,
                              (Difference){name, live == 0 ? NULL : arena_format(arena, "%d", live),
                                           arena_format(arena, "%d", wanted)},
                              arena);
    }
}

static void compare_stated(const Stream *stream, TopicChange *topic, Arena *arena) {
    const PropertyList *stated = &topic->definition->kafka;
    for (size_t i = 0; i < stated->count; i++) {
        const Property *wanted = &stated->items[i];
        const char *live = topic_setting_value(topic->live_settings, wanted->name);
        if (stream != NULL && !stream_traits(stream)->holds_retention &&
            strncmp(wanted->name, "retention.hold.", strlen("retention.hold.")) == 0) {
            change_add_note(&topic->change,
                            arena_format(arena, "%s has no effect: this broker cannot hold records",
                                         wanted->name),
                            arena);
        } else if (live == NULL || !is_same_value(wanted->name, live, wanted->value)) {
            change_add_difference(&topic->change, (Difference){wanted->name, live, wanted->value},
                                  arena);
        }
    }
}

/* Whether Varve set it itself, to fit the segments to the limits. It then follows them. */
static bool is_fitted(const Stream *stream, const TopicChange *topic,
                      const TopicSettingValue *setting, Arena *arena) {
    if (stream_traits(stream)->fits_segments) {
        return false;
    }
    Properties reset = {&(Property){setting->name, NULL}, 1};
    const char *fitted = segment_sizes_add(reset, topic->live_settings, arena).items[0].value;
    return fitted != NULL && strcmp(fitted, setting->value) == 0;
}

static void compare_unstated(const Stream *stream, TopicChange *topic, Arena *arena) {
    for (size_t i = 0; i < topic->live_settings.count; i++) {
        const TopicSettingValue *setting = &topic->live_settings.items[i];
        const Shape *key = NULL;
        Error unknown;
        if (setting->is_default ||
            properties_get(&topic->definition->kafka, setting->name) != NULL ||
            shape_find_key(&(Shape){.keys = kafka_topic_keys}, setting->name, &key, &unknown) !=
                STATUS_OK ||
            is_fitted(stream, topic, setting, arena)) {
            continue;
        }
        /* Either policy deletes what the other keeps, and the broker's default may be either. */
        if (strcmp(setting->name, "cleanup.policy") != 0) {
            change_add_difference(&topic->change, (Difference){setting->name, setting->value, NULL},
                                  arena);
        } else if (strcmp(setting->value, "delete") != 0) {
            change_add_note(&topic->change,
                            arena_format(arena,
                                         "cleanup.policy stays %s until the file gives another",
                                         setting->value),
                            arena);
        }
    }
}

Status topic_compare(Stream *stream, const TopicSummary *summary, Arena *arena, TopicChange *topic,
                     Error *error) {
    const TopicDefinition *definition = topic->definition;
    Change *change = &topic->change;
    if (summary != NULL) {
        topic->live_partitions = summary->partition_count;
        topic->live_replicas = summary->replica_count;
    }
    if (definition != NULL && !definition->is_managed) {
        change->kind = CHANGE_LEAVE;
        return STATUS_OK;
    }
    change->kind = summary == NULL ? CHANGE_CREATE : CHANGE_NONE;
    if (definition == NULL) {
        return STATUS_OK;
    }
    if (summary != NULL && stream_describe_topic(stream, change->name, arena, &topic->live_settings,
                                                 error) != STATUS_OK) {
        return error->status;
    }
    compare_count(change, "partitions", topic->live_partitions, definition->partitions, arena);
    compare_count(change, "replication.factor", topic->live_replicas,
                  definition->replication_factor, arena);
    compare_stated(stream, topic, arena);
    compare_unstated(stream, topic, arena);
    return STATUS_OK;
}
