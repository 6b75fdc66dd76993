#include "config/file_shape.h"

#include <stdlib.h>

#include "base/time_zone.h"
#include "base/units.h"
#include "config/cron.h"
#include "config/security_yaml.h"

static Status read_age(const Shape *shape, const char *text, int64_t *number, Error *error) {
    (void)shape;
    return units_parse_duration(text, US_PER_DAY, number, error);
}

static Status read_seconds(const Shape *shape, const char *text, int64_t *number, Error *error) {
    (void)shape;
    return units_parse_duration(text, US_PER_SECOND, number, error);
}

/* 2MB/s */
static Status read_rate(const Shape *shape, const char *text, int64_t *number, Error *error) {
    char *size = string_copy(text);
    char *slash = strchr(size, '/');
    if (slash != NULL && strcmp(slash, "/s") == 0) {
        *slash = '\0';
    }
    Status status = shape_size(shape, size, number, error);
    free(size);
    return status == STATUS_OK ? STATUS_OK : error_hint(error, "write a rate like 2MB/s");
}

static Status read_start(const Shape *shape, const char *text, int64_t *number, Error *error) {
    static const char *const words[] = {"earliest", "latest"};
    size_t position = 0;
    (void)shape;
    if (units_parse_choice(text, words, COUNT_OF(words), &position, error) == STATUS_OK) {
        *number = position == 0 ? START_NUMBER_EARLIEST : START_NUMBER_LATEST;
        return STATUS_OK;
    }
    if (instant_is_valid(instant_parse(NULL, slice_of_string(text), number))) {
        return STATUS_OK;
    }
    return error_hint(error, "it can also be a time, such as 2025-01-15T10:00:00Z");
}

static Status read_column_type(const Shape *shape, const char *text, int64_t *number,
                               Error *error) {
    static const ColumnType types[] = {COLUMN_BOOL,      COLUMN_LONG,   COLUMN_DOUBLE,
                                       COLUMN_TIMESTAMP, COLUMN_STRING, COLUMN_JSON};
    const char *names[COUNT_OF(types)];
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        names[i] = column_type_name(types[i]);
    }
    size_t position = 0;
    (void)shape;
    Status status = units_parse_choice(text, names, COUNT_OF(names), &position, error);
    *number = types[position];
    return status;
}

static Status read_address(const Shape *shape, const char *text, int64_t *number, Error *error) {
    Address address;
    return address_parse(text, &address, error) != STATUS_OK
               ? error->status
               : shape_text(shape, text, number, error);
}

static Status read_project(const Shape *shape, const char *text, int64_t *number, Error *error) {
    return plain_name_check("project", text, error) != STATUS_OK
               ? error->status
               : shape_text(shape, text, number, error);
}

static Status read_topic(const Shape *shape, const char *text, int64_t *number, Error *error) {
    return topic_name_check(text, error) != STATUS_OK ? error->status
                                                      : shape_text(shape, text, number, error);
}

static Status read_schedule(const Shape *shape, const char *text, int64_t *number, Error *error) {
    Cron cron;
    return cron_parse(text, &cron, error) != STATUS_OK ? error->status
                                                       : shape_text(shape, text, number, error);
}

static Status read_zone(const Shape *shape, const char *text, int64_t *number, Error *error) {
    TimeZone *zone = NULL;
    if (time_zone_load(text, &zone, error) != STATUS_OK) {
        return error->status;
    }
    time_zone_free(zone);
    return shape_text(shape, text, number, error);
}

static const Shape any_text = {.read = shape_text};

static const Shape expect_keys[] = {
    {"rate", .read = read_rate},
    {"record_bytes", .read = shape_size, .min = 1},
    {"consumers", .read = shape_integer, .max = INT32_MAX},
    {0},
};

static const Shape topic_keys[] = {
    {"partitions", .read = shape_integer, .min = 1, .max = INT32_MAX},
    {"replication.factor", .read = shape_integer, .min = 1, .max = INT16_MAX},
    {"managed", .read = shape_bool},
    {"producer", .any_key = &any_text},
    {"expect", .keys = expect_keys},
    {"derived_from", .read = read_topic},
    {"loss_tolerant", .read = shape_bool},
    {0},
};

static const Shape attribute_keys[] = {
    {"name", .read = shape_text, .min = 1},
    {"type", SHAPE_CHOICES(attribute_type_names)},
    {"field", .read = shape_text, .min = 1},
    {"duration", .read = shape_duration},
    {"format", .read = shape_text, .min = 1},
    {"unit", SHAPE_CHOICES(time_unit_names)},
    {"zone", .read = read_zone},
    {"max_past", .read = shape_duration, .min = 1},
    {"max_future", .read = shape_duration, .min = 1},
    {"zoom", .read = shape_integer, .max = HERETILE_MAX_ZOOM},
    {"lat", .read = shape_text, .min = 1},
    {"lon", .read = shape_text, .min = 1},
    {0},
};

static const Shape rule_keys[] = {
    {"when", .read = shape_text, .min = 1},
    {"reason", .read = shape_text, .min = 1},
    {0},
};

static const Shape snapshot_keys[] = {
    {"max_age", .read = read_age},
    {"max_count", .read = shape_integer, .min = 1, .max = SNAPSHOTS_MAX_COUNT},
    {0},
};

static const char *const format_names[] = {
    [RECORD_FORMAT_JSON] = "json", [RECORD_FORMAT_RAW] = "raw", [RECORD_FORMAT_AVRO] = "avro"};

static const Shape table_keys[] = {
    {"topic", .read = read_topic},
    {"format", SHAPE_CHOICES(format_names)},
    {"start", .read = read_start},
    {"aggregation.window-seconds", .read = read_seconds},
    {"index", .item = &(const Shape){.keys = attribute_keys}},
    {"columns", .any_key = &(const Shape){.read = read_column_type}},
    {"infer", .read = shape_bool},
    {"keep_raw", .read = shape_bool},
    {"reject", .item = &(const Shape){.keys = rule_keys}},
    {"ttl", .read = shape_duration, .min = 1},
    {"merge_target", .read = shape_size, .min = 1},
    {"snapshots", .keys = snapshot_keys},
    {0},
};

static const Shape broker_keys[] = {
    {"auto.create.topics.enable", .read = shape_bool},
    {"num.partitions", .read = shape_integer, .min = 1, .max = 10000},
    {"min.insync.replicas", .read = shape_integer, .min = 1, .max = INT16_MAX},
    {0},
};

static const char *const addressing_names[] = {[S3_ADDRESSING_AUTO] = "auto",
                                               [S3_ADDRESSING_PATH] = "path",
                                               [S3_ADDRESSING_VIRTUAL] = "virtual"};
static const char *const credential_names[] = {[S3_CREDENTIALS_KEYS] = "keys",
                                               [S3_CREDENTIALS_WEB_IDENTITY] = "web_identity",
                                               [S3_CREDENTIALS_CONTAINER] = "container",
                                               [S3_CREDENTIALS_INSTANCE] = "instance"};

static const Shape s3_keys[] = {
    {"endpoint", .read = shape_text, .min = 1},
    {"region", .read = shape_text, .min = 1},
    {"profile", .read = shape_text, .min = 1},
    {"credentials_endpoint", .read = shape_text, .min = 1},
    {"timeout", .read = shape_duration, .min = 1},
    {"addressing", SHAPE_CHOICES(addressing_names)},
    {"credentials", SHAPE_CHOICES(credential_names)},
    {0},
};

static const Shape topic_shape = {.keys = topic_keys, .more_keys = kafka_topic_keys};
static const Shape table_shape = {.keys = table_keys};

static const Shape environment_keys[] = {
    {"project", .read = read_project},
    {"listen", .read = read_address},
    {"advertise", .read = read_address},
    {"http", .read = read_address},
    {"security", .keys = security_keys},
    {"archive_memory", .read = shape_size, .min = SETTINGS_MIN_ARCHIVE_MEMORY_BYTES},
    {"data_dir", .read = shape_text, .min = 1},
    {"storage", .read = shape_text, .min = 1},
    {"s3", .keys = s3_keys},
    {"catalog", .read = shape_text, .min = 1},
    {"broker", .keys = broker_keys},
    {"topics", .any_key = &topic_shape},
    {"tables", .any_key = &table_shape},
    {"kafka", .any_key = &any_text},
    {"schema_registry", .read = shape_text, .min = 1},
    {"allotment", .read = shape_size, .min = 1},
    {"timezone", .read = read_zone},
    {"partition_vacuum_schedule", .read = read_schedule},
    {"partition_vacuum_grace", .read = shape_duration},
    {"log_vacuum_schedule", .read = read_schedule},
    {"log_vacuum_max_age", .read = read_age},
    {"rejects_vacuum_schedule", .read = read_schedule},
    {"rejects_vacuum_max_age", .read = read_age},
    {0},
};

static const Shape file_only_keys[] = {
    {"environments", .any_key = &(const Shape){.keys = environment_keys}},
    {0},
};

const Shape file_shape = {.keys = environment_keys, .more_keys = file_only_keys};
