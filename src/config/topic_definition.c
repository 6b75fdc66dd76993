#include "config/topic_definition.h"

#include "base/clock.h"
#include "base/units.h"
#include "config/file_shape.h"

static Status read_milliseconds(const Shape *shape, const char *text, int64_t *number,
                                Error *error) {
    if (text[strspn(text, "-0123456789")] == '\0') {
        return shape_integer(shape, text, number, error);
    }
    Status status = shape_duration(shape, text, number, error);
    *number /= US_PER_MS;
    return status;
}

static Status read_hours(const Shape *shape, const char *text, int64_t *number, Error *error) {
    if (text[0] == '-') {
        return shape_integer(shape, text, number, error);
    }
    Status status = units_parse_duration(text, US_PER_HOUR, number, error);
    *number /= US_PER_MS;
    return status;
}

/* Whether a broker can honour a setting is the broker's to say. */
const Shape kafka_topic_keys[] = {
    {"retention.hours", .read = read_hours, .min = -1, .excludes = "retention.ms"},
    {"retention.ms", .read = read_milliseconds, .min = -1},
    {"retention.bytes", .read = shape_size, .min = -1},
    {"retention.hold.bytes", .read = shape_size, .min = -1},
    {"retention.hold.groups", .read = shape_text},
    {"segment.bytes", .read = shape_size, .min = 1},
    {"segment.ms", .read = read_milliseconds, .min = 1},
    {"max.message.bytes", .read = shape_size},
    {"min.insync.replicas", .read = shape_integer, .min = 1},
    {"cleanup.policy", .read = shape_text, .min = 1},
    {"compression.type", .read = shape_text, .min = 1},
    {"message.timestamp.type", .read = shape_text, .min = 1},
    {"delete.retention.ms", .read = read_milliseconds},
    {"file.delete.delay.ms", .read = read_milliseconds},
    {"flush.messages", .read = shape_integer},
    {"flush.ms", .read = read_milliseconds},
    {"index.interval.bytes", .read = shape_size},
    {"local.retention.bytes", .read = shape_size, .min = -2},
    {"local.retention.ms", .read = read_milliseconds, .min = -2},
    {"max.compaction.lag.ms", .read = read_milliseconds},
    {"message.timestamp.after.max.ms", .read = read_milliseconds},
    {"message.timestamp.before.max.ms", .read = read_milliseconds},
    {"message.timestamp.difference.max.ms", .read = read_milliseconds},
    {"min.cleanable.dirty.ratio", .read = shape_text, .min = 1},
    {"min.compaction.lag.ms", .read = read_milliseconds},
    {"preallocate", .read = shape_bool},
    {"remote.storage.enable", .read = shape_bool},
    {"segment.index.bytes", .read = shape_size},
    {"segment.jitter.ms", .read = read_milliseconds},
    {"unclean.leader.election.enable", .read = shape_bool},
    {0},
};

Status topic_property_translate(Property written, Arena *arena, Property *translated,
                                Error *error) {
    const Shape *shape = NULL;
    int64_t number = 0;
    if (shape_find_key(&(Shape){.keys = kafka_topic_keys}, written.name, &shape, error) !=
        STATUS_OK) {
        return error->status;
    }
    if (shape->read(shape, written.value, &number, error) != STATUS_OK) {
        return error_prefix(error, "%s", written.name);
    }
    translated->name = shape->read == read_hours ? "retention.ms" : shape->key;
    if (shape->read == shape_text) {
        translated->value = arena_string(arena, written.value);
    } else if (shape->read == shape_bool) {
        translated->value = number != 0 ? "true" : "false";
    } else {
        translated->value = arena_format(arena, "%lld", (long long)number);
    }
    return STATUS_OK;
}
