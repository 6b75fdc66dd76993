#include "stream/log/topic_settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "stream/wire/record_batch.h"

enum {
    MS_PER_HOUR = 3600000,
    WEEK_MS = 7 * 24 * MS_PER_HOUR,
    SEGMENTS_PER_RETENTION = 10,
    VALUE_MAX_BYTES = 4096
};

typedef struct {
    const char *name;
    SettingType type;
    const char *default_value; /* NULL: follows from something else */
    int64_t least;
    int64_t most;
} Definition;

/* Those that TopicSettings has no field for have no effect here. They are taken so that a topic
 * defined for Kafka can be created as it is. */
static const Definition DEFINITIONS[] = {
    {"cleanup.policy", SETTING_LIST, "delete", 0, 0},
    {"compression.type", SETTING_STRING, "producer", 0, 0},
    {"delete.retention.ms", SETTING_LONG, "86400000", 0, INT64_MAX},
    {"file.delete.delay.ms", SETTING_LONG, "0", 0, INT64_MAX},
    {"flush.messages", SETTING_LONG, "1", 1, INT64_MAX},
    {"flush.ms", SETTING_LONG, "0", 0, INT64_MAX},
    {"index.interval.bytes", SETTING_INT, "16384", 0, INT32_MAX},
    {"max.compaction.lag.ms", SETTING_LONG, "9223372036854775807", 1, INT64_MAX},
    {"max.message.bytes", SETTING_INT, "1048588", 0, RECORD_BATCH_MAX_BYTES},
    {"message.timestamp.type", SETTING_STRING, "CreateTime", 0, 0},
    {"min.cleanable.dirty.ratio", SETTING_DOUBLE, "0.5", 0, 1},
    {"min.compaction.lag.ms", SETTING_LONG, "0", 0, INT64_MAX},
    {"min.insync.replicas", SETTING_INT, NULL, 1, INT32_MAX},
    {"preallocate", SETTING_BOOLEAN, "false", 0, 0},
    {"retention.bytes", SETTING_LONG, "-1", -1, INT64_MAX},
    {"retention.hold.bytes", SETTING_LONG, "-1", -1, INT64_MAX},
    {"retention.hold.groups", SETTING_LIST, "", 0, 0},
    {"retention.ms", SETTING_LONG, "604800000", -1, INT64_MAX},
    {"segment.bytes", SETTING_INT, NULL, 1024, INT32_MAX},
    {"segment.index.bytes", SETTING_INT, "10485760", 4, INT32_MAX},
    {"segment.jitter.ms", SETTING_LONG, "0", 0, INT64_MAX},
    {"segment.ms", SETTING_LONG, NULL, 1, INT64_MAX},
    {"unclean.leader.election.enable", SETTING_BOOLEAN, "false", 0, 0},
};

static const Definition RETENTION_HOURS = {"retention.hours", SETTING_LONG, NULL, -1,
                                           INT64_MAX / MS_PER_HOUR};

static const Definition *definition_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(DEFINITIONS); i++) {
        if (strcmp(DEFINITIONS[i].name, name) == 0) {
            return &DEFINITIONS[i];
        }
    }
    return strcmp(name, RETENTION_HOURS.name) == 0 ? &RETENTION_HOURS : NULL;
}

static bool parse_integer(const Definition *definition, const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0' && *value >= definition->least &&
           *value <= definition->most;
}

static Status unknown_setting(const char *name, Error *error) {
    const char *names[COUNT_OF(DEFINITIONS)];
    for (size_t i = 0; i < COUNT_OF(DEFINITIONS); i++) {
        names[i] = DEFINITIONS[i].name;
    }
    error_set(error, STATUS_USAGE, "unknown topic setting \"%s\"",
              text_excerpt(slice_of_string(name)).text);
    const char *nearest = text_nearest(name, names, COUNT_OF(names));
    return nearest == NULL ? STATUS_USAGE : error_hint(error, "did you mean %s?", nearest);
}

static Status bad_value(Property setting, const char *reason, Error *error) {
    return error_set(error, STATUS_USAGE, "%s cannot be \"%s\": %s", setting.name,
                     text_excerpt(slice_of_string(setting.value)).text, reason);
}

static Status check_words(Property setting, Error *error) {
    Slice name = slice_of_string(setting.name);
    Slice value = slice_of_string(setting.value);
    if (slice_is(name, "cleanup.policy") && !slice_is(value, "delete")) {
        bad_value(setting, "the embedded log only deletes, and has no compacted topics", error);
        return error_hint(error, "for compaction, run Varve on a Kafka cluster");
    }
    if (slice_is(name, "compression.type") && !slice_is(value, "producer")) {
        bad_value(setting, "the embedded log stores batches as they are sent", error);
        return error_hint(error, "set compression.type on the producer");
    }
    if (slice_is(name, "message.timestamp.type") && !slice_is(value, "CreateTime") &&
        !slice_is(value, "LogAppendTime")) {
        return bad_value(setting, "it is CreateTime or LogAppendTime", error);
    }
    if (value.size > VALUE_MAX_BYTES || !utf8_is_valid(value)) {
        return bad_value(setting, "a value is UTF-8 text of at most 4096 bytes", error);
    }
    return STATUS_OK;
}

static Status check_setting(Property setting, Error *error) {
    const Definition *definition = definition_of(setting.name);
    if (definition == NULL) {
        return unknown_setting(setting.name, error);
    }
    if (setting.value == NULL) {
        return STATUS_OK;
    }
    Slice value = slice_of_string(setting.value);
    int64_t number;
    if ((definition->type == SETTING_INT || definition->type == SETTING_LONG) &&
        !parse_integer(definition, setting.value, &number)) {
        char *reason = string_format("it is a whole number from %" PRId64 " to %" PRId64,
                                     definition->least, definition->most);
        bad_value(setting, reason, error);
        free(reason);
        return STATUS_USAGE;
    }
    if (definition->type == SETTING_BOOLEAN &&
        !text_equal_ignoring_case(value, slice_of_string("true")) &&
        !text_equal_ignoring_case(value, slice_of_string("false"))) {
        return bad_value(setting, "it is true or false", error);
    }
    if (definition->type == SETTING_DOUBLE) {
        char *end;
        double ratio = strtod(setting.value, &end);
        if (end == setting.value || *end != '\0' || !(ratio >= 0 && ratio <= 1)) {
            return bad_value(setting, "it is a number from 0 to 1", error);
        }
    }
    return check_words(setting, error);
}

static int64_t number_or(Properties list, const char *name, int64_t otherwise) {
    const char *text = properties_value(list, name);
    return text == NULL ? otherwise : strtoll(text, NULL, 10);
}

static int64_t ms_of_hours(int64_t hours) {
    return hours < 0 ? -1 : hours * MS_PER_HOUR;
}

int64_t topic_segment_bytes_for(int64_t retention_bytes) {
    int64_t share = retention_bytes < 0 ? INT64_MAX : retention_bytes / SEGMENTS_PER_RETENTION;
    return MAX_OF((int64_t)MIB, MIN_OF(share, (int64_t)GIB));
}

int64_t topic_segment_ms_for(int64_t retention_ms) {
    return retention_ms < 0 ? WEEK_MS : MAX_OF(retention_ms / SEGMENTS_PER_RETENTION, 1);
}

Status topic_settings_parse(Properties list, TopicSettings *settings, Error *error) {
    for (size_t i = 0; i < list.count; i++) {
        if (check_setting(list.items[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    if (properties_value(list, "retention.ms") != NULL &&
        properties_value(list, "retention.hours") != NULL) {
        return error_set(error, STATUS_USAGE,
                         "retention.ms and retention.hours cannot both be set");
    }
    int64_t retention_bytes = number_or(list, "retention.bytes", -1);
    int64_t retention_ms =
        number_or(list, "retention.ms",
                  ms_of_hours(number_or(list, "retention.hours", WEEK_MS / MS_PER_HOUR)));
    const char *timestamp_type = properties_value(list, "message.timestamp.type");
    *settings = (TopicSettings){
        .retention_bytes = retention_bytes,
        .retention_ms = retention_ms,
        .segment_bytes = number_or(list, "segment.bytes", topic_segment_bytes_for(retention_bytes)),
        .segment_ms = number_or(list, "segment.ms", topic_segment_ms_for(retention_ms)),
        .hold_bytes = number_or(list, "retention.hold.bytes", -1),
        .max_message_bytes = number_or(list, "max.message.bytes", TOPIC_DEFAULT_MAX_MESSAGE_BYTES),
        .min_insync_replicas = number_or(list, "min.insync.replicas", 0),
        .has_append_time = timestamp_type != NULL && strcmp(timestamp_type, "LogAppendTime") == 0,
    };
    return STATUS_OK;
}

/* A bad number of hours stays as it is, for topic_settings_parse to refuse. */
static Property stored_form(Property setting, Arena *arena) {
    int64_t hours;
    if (strcmp(setting.name, RETENTION_HOURS.name) == 0) {
        if (setting.value == NULL) {
            return (Property){"retention.ms", NULL};
        }
        if (parse_integer(&RETENTION_HOURS, setting.value, &hours)) {
            return (Property){"retention.ms", arena_format(arena, "%" PRId64, ms_of_hours(hours))};
        }
    }
    return (Property){arena_string(arena, setting.name), arena_string(arena, setting.value)};
}

Properties topic_settings_merge(Properties base, Properties changes, Arena *arena) {
    Property *items = arena_zeroed(arena, base.count + changes.count + 1, sizeof *items);
    size_t count = 0;
    for (size_t i = 0; i < base.count + changes.count; i++) {
        Property setting =
            stored_form(i < base.count ? base.items[i] : changes.items[i - base.count], arena);
        size_t kept = 0;
        for (size_t j = 0; j < count; j++) {
            if (strcmp(items[j].name, setting.name) != 0) {
                items[kept++] = items[j];
            }
        }
        count = kept;
        if (setting.value != NULL) {
            items[count++] = setting;
        }
    }
    return (Properties){items, count};
}

SettingDescriptions topic_settings_describe(Properties list, int32_t default_min_insync_replicas,
                                            Arena *arena) {
    list = topic_settings_merge(list, (Properties){0}, arena);
    TopicSettings settings;
    Error error;
    ASSERT(topic_settings_parse(list, &settings, &error) == STATUS_OK);
    const Property derived[] = {
        {"min.insync.replicas", arena_format(arena, "%d", default_min_insync_replicas)},
        {"segment.bytes", arena_format(arena, "%" PRId64, settings.segment_bytes)},
        {"segment.ms", arena_format(arena, "%" PRId64, settings.segment_ms)},
    };
    SettingDescription *items = arena_zeroed(arena, COUNT_OF(DEFINITIONS), sizeof *items);
    for (size_t i = 0; i < COUNT_OF(DEFINITIONS); i++) {
        const Definition *definition = &DEFINITIONS[i];
        const char *set = properties_value(list, definition->name);
        const char *value = set != NULL ? set : definition->default_value;
        if (value == NULL) {
            value = properties_value((Properties){derived, COUNT_OF(derived)}, definition->name);
        }
        items[i] = (SettingDescription){definition->name, value, definition->type, set != NULL};
    }
    return (SettingDescriptions){items, COUNT_OF(DEFINITIONS)};
}
