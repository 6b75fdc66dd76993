/* Whether a topic's differences can be carried out, in which steps, and what they delete. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "jobs/plan/change_steps.h"
#include "jobs/plan/repartition.h"
#include "jobs/plan/setting_numbers.h"
#include "jobs/plan/topic_deletion.h"

/* Writing the count alone would put the limit back up, and multiply the topic's disk. */
static const char *present_values(const TopicChange *topic, const Repartition *pending,
                                  Arena *arena) {
    int64_t limit_bytes = pending != NULL
                              ? pending->new_limit_bytes
                              : setting_number(topic->live_settings, "retention.bytes", -1);
    return limit_bytes < 0 ? arena_format(arena, "partitions: %d", topic->live_partitions)
                           : arena_format(arena, "partitions: %d and retention.bytes: %" PRId64,
                                          topic->live_partitions, limit_bytes);
}

static void refuse_counts(TopicChange *topic, const Repartition *pending, Arena *arena) {
    const TopicDefinition *definition = topic->definition;
    Error error;
    if (definition->partitions != 0 && definition->partitions < topic->live_partitions) {
        error_set(&error, STATUS_USAGE,
                  "topic \"%s\" has %d partitions, not %d, and partitions can only be added (%s)",
                  definition->name, topic->live_partitions, definition->partitions,
                  definition->origin);
        error_hint(&error, "write %s, or move to a new topic",
                   present_values(topic, pending, arena));
        change_refuse(&topic->change, &error, arena);
    }
    if (change_find_difference(&topic->change, "replication.factor") != NULL) {
        error_set(
            &error, STATUS_USAGE,
            "topic \"%s\" has replication.factor %d, not %d, and Varve moves no replicas (%s)",
            definition->name, topic->live_replicas, definition->replication_factor,
            definition->origin);
        error_hint(&error,
                   "write replication.factor: %d or, on a Kafka cluster, first change it with "
                   "kafka-reassign-partitions.sh",
                   topic->live_replicas);
        change_refuse(&topic->change, &error, arena);
    }
}

/* Without a stream, the broker is an embedded log that has yet to be made. */
static Status try_creation(Stream *stream, const TopicChange *topic, Error *error) {
    if (stream == NULL) {
        return topic->definition->replication_factor <= 1
                   ? STATUS_OK
                   : error_set(
                         error, STATUS_USAGE,
                         "topic \"%s\" cannot have %d replicas: the embedded log keeps one copy",
                         topic->change.name, topic->definition->replication_factor);
    }
    NewTopic trial = {.name = topic->change.name,
                      .partition_count = topic->definition->partitions,
                      .replica_count = topic->definition->replication_factor,
                      .settings = properties_of(&topic->definition->kafka),
                      .only_checks = true};
    Status status = stream_create_topic(stream, &trial, error);
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

static Status try_alteration(Stream *stream, const TopicChange *topic, Arena *arena, Error *error) {
    const char *name = topic->change.name;
    Properties edits = topic_edits(topic, arena);
    int32_t partitions = topic_wanted_partitions(topic);
    Status status = edits.count == 0
                        ? STATUS_OK
                        : stream_alter_topic(stream, name, edits, ADMIN_CHECK_ONLY, error);
    return status == STATUS_OK && partitions > topic->live_partitions
               ? stream_grow_topic(stream, name, partitions, ADMIN_CHECK_ONLY, error)
               : status;
}

static Status ask_broker(Stream *stream, TopicChange *topic, Arena *arena, Error *error) {
    Status status = topic->change.kind == CHANGE_CREATE
                        ? try_creation(stream, topic, error)
                        : try_alteration(stream, topic, arena, error);
    if (status == STATUS_OK || status == STATUS_UNAVAILABLE) {
        return status;
    }
    error_locate(error, "%s", topic->definition->origin);
    change_refuse(&topic->change, error, arena);
    return STATUS_OK;
}

static const char *value_of(const TopicChange *topic, const char *name, bool is_wanted) {
    const Difference *difference = change_find_difference(&topic->change, name);
    return is_wanted && difference != NULL ? difference->wanted
                                           : topic_setting_value(topic->live_settings, name);
}

static Keeping keeping_of(const TopicChange *topic, RetentionLimits defaults, bool is_wanted) {
    const char *policy = value_of(topic, "cleanup.policy", is_wanted);
    const char *tiering = value_of(topic, "remote.storage.enable", false);
    Keeping keeping = {
        .limits = {number_or(value_of(topic, "retention.bytes", is_wanted), defaults.size_bytes),
                   number_or(value_of(topic, "retention.ms", is_wanted), defaults.age_ms)},
        .hold_groups = value_of(topic, "retention.hold.groups", is_wanted),
        .hold_bytes = number_or(value_of(topic, "retention.hold.bytes", is_wanted), -1),
        .is_compacted = policy != NULL && strstr(policy, "compact") != NULL,
        .uncompacted_ms = number_or(value_of(topic, "min.compaction.lag.ms", is_wanted), 0),
        .tombstone_ms =
            number_or(value_of(topic, "delete.retention.ms", is_wanted), US_PER_DAY / US_PER_MS),
        .is_tiered = tiering != NULL && strcmp(tiering, "true") == 0,
    };
    if (policy != NULL && strstr(policy, "delete") == NULL) {
        keeping.limits = (RetentionLimits){-1, -1};
    }
    return keeping;
}

static bool is_reset(const TopicChange *topic, const char *name) {
    const Difference *difference = change_find_difference(&topic->change, name);
    return difference != NULL && difference->wanted == NULL;
}

static void note_growth(TopicChange *topic, int64_t present_bytes, int64_t wanted_bytes,
                        Arena *arena) {
    int32_t partitions = topic_wanted_partitions(topic);
    change_add_note(&topic->change, REPARTITION_WARNING, arena);
    if (topic->staging.is_staged || present_bytes < 0 || wanted_bytes < 0) {
        return;
    }
    int64_t total_bytes = repartition_total_bytes(present_bytes, topic->live_partitions);
    change_add_note(
        &topic->change,
        arena_format(arena,
                     "retention.bytes is for each partition, so the total grows from %s to %s; to "
                     "keep it as it is, write retention.bytes: %" PRId64,
                     units_size_text(total_bytes).text,
                     units_size_text(repartition_total_bytes(wanted_bytes, partitions)).text,
                     repartition_share_bytes(total_bytes, partitions)),
        arena);
}

/* A lower limit is staged if the count rises now, or rose in a repartition that is under way. */
static Status find_staging(const LiveState *live, TopicChange *topic, const Repartition *pending,
                           int64_t wanted_bytes, Arena *arena, Error *error) {
    Change *change = &topic->change;
    int32_t partitions = topic_wanted_partitions(topic);
    int64_t present_bytes = setting_number(topic->live_settings, "retention.bytes", -1);
    if (limit_is_lower(wanted_bytes, present_bytes) && !is_reset(topic, "retention.bytes") &&
        (partitions > topic->live_partitions || pending != NULL)) {
        RepartitionGoal goal = {change->name, partitions, wanted_bytes};
        RepartitionOutcome outcome;
        if (repartition_foresee(live, &goal, arena, &outcome, error) != STATUS_OK) {
            return error->status;
        }
        topic->staging =
            (Staging){outcome.step != REPARTITION_NONE,
                      outcome.step == REPARTITION_DONE ? NULL : outcome.state.waits_for};
        if (topic->staging.waits_for != NULL) {
            change_add_note(change, repartition_waiting_text(&outcome, arena), arena);
        }
    }
    topic->ends_repartition = pending != NULL && !topic->staging.is_staged;
    if (topic->ends_repartition) {
        change->kind = CHANGE_ALTER;
        change_add_note(change,
                        arena_format(arena,
                                     "this ends the repartition to %d partitions with "
                                     "retention.bytes %" PRId64 "; the file's values hold",
                                     pending->new_partitions, pending->new_limit_bytes),
                        arena);
    }
    if (partitions > topic->live_partitions) {
        note_growth(topic, present_bytes, wanted_bytes, arena);
    }
    return STATUS_OK;
}

static Status find_defaults(Stream *stream, const TopicChange *topic, RetentionLimits *defaults,
                            Error *error) {
    *defaults = (RetentionLimits){-1, -1};
    return is_reset(topic, "retention.bytes") || is_reset(topic, "retention.ms")
               ? stream_default_limits(stream, topic->change.name, defaults, error)
               : STATUS_OK;
}

/* It may delete nothing today, and then everything that nobody meant to give up. */
static void note_lower_default(TopicChange *topic, const char *name, int64_t present,
                               int64_t wanted, Arena *arena) {
    if (is_reset(topic, name) && limit_is_lower(wanted, present)) {
        topic->keeps_less_by_default = true;
        change_add_note(
            &topic->change,
            arena_format(arena,
                         "the file leaves out %s, and its default, %s, keeps less; to "
                         "keep as much as now, write %s: %" PRId64,
                         name, setting_text(name, arena_format(arena, "%" PRId64, wanted), arena),
                         name, present),
            arena);
    }
}

/* The wait protects only readers that can be seen, so what it ends in is told beforehand. The
 * change does not depend on that, and is not stopped if it cannot be told. */
static void note_later_deletion(const LiveState *live, const Settings *settings, Keeping present,
                                Keeping wanted, Change *change, Arena *arena) {
    Change later = {.name = change->name};
    Error error;
    if (topic_deletion_find(live, settings, present, wanted, arena, &later, &error) == STATUS_OK &&
        later.deletion.records > 0) {
        change_add_note(change,
                        arena_format(arena, "as the topic is now, the final limits delete %s",
                                     deletion_text(&later.deletion, "records", arena)),
                        arena);
    }
}

Status topic_find_effects(const LiveState *live, const Settings *settings, Arena *arena,
                          TopicChange *topic, Error *error) {
    Change *change = &topic->change;
    if (change->kind == CHANGE_CREATE) {
        return ask_broker(live->stream, topic, arena, error);
    }
    const Repartition *pending = NULL;
    if (live->catalog != NULL && catalog_find_repartition(live->catalog, change->name, arena,
                                                          &pending, error) != STATUS_OK) {
        return error->status;
    }
    refuse_counts(topic, pending, arena);
    RetentionLimits defaults;
    if ((change->refusal == NULL && ask_broker(live->stream, topic, arena, error) != STATUS_OK) ||
        find_defaults(live->stream, topic, &defaults, error) != STATUS_OK) {
        return error->status;
    }
    Keeping present = keeping_of(topic, defaults, false);
    Keeping wanted = keeping_of(topic, defaults, true);
    note_lower_default(topic, "retention.bytes", present.limits.size_bytes,
                       wanted.limits.size_bytes, arena);
    note_lower_default(topic, "retention.ms", present.limits.age_ms, wanted.limits.age_ms, arena);
    int64_t wanted_bytes = number_or(value_of(topic, "retention.bytes", true), defaults.size_bytes);
    if (change->refusal == NULL &&
        find_staging(live, topic, pending, wanted_bytes, arena, error) != STATUS_OK) {
        return error->status;
    }
    if (topic->staging.waits_for != NULL && wanted.limits.size_bytes >= 0) {
        note_later_deletion(live, settings, present, wanted, change, arena);
        wanted.limits.size_bytes = setting_number(topic->live_settings, "retention.bytes", -1);
    }
    return topic_deletion_find(live, settings, present, wanted, arena, change, error);
}

Status changes_foresee_edits(const LiveState *live, const char *name, TopicSettingValues present,
                             Properties edits, Arena *arena, Change *change, Error *error) {
    TopicChange topic = {.change.name = name, .live_settings = present};
    for (size_t i = 0; i < edits.count; i++) {
        const Property *edit = &edits.items[i];
        change_add_difference(
            &topic.change,
            (Difference){edit->name, topic_setting_value(present, edit->name), edit->value}, arena);
    }
    *change = topic.change;
    RetentionLimits defaults;
    return find_defaults(live->stream, &topic, &defaults, error) == STATUS_OK
               ? topic_deletion_find(live, NULL, keeping_of(&topic, defaults, false),
                                     keeping_of(&topic, defaults, true), arena, change, error)
               : error->status;
}
