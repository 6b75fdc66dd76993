#include "config/settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/text.h"
#include "config/file_shape.h"
#include "config/locations.h"
#include "config/security_yaml.h"
#include "config/table_yaml.h"

#define DEFAULT_FILE "varve.yaml"
enum { MAX_TABLES = 1000 };

static const char *flag_or_variable(const char *flag, const char *variable) {
    const char *value = flag != NULL ? flag : getenv(variable);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static Status add_line(const Settings *settings, const Node *node, Error *error) {
    return error_locate(error, "%s:%zu", settings->file, node->line);
}

static Status choose_environment(Settings *settings, const Node *file, bool may_choose_none,
                                 const Node **chosen, Error *error) {
    const Node *environments = node_get(file, "environments");
    settings->environment_count = environments != NULL ? environments->count : 0;
    const char **all = arena_zeroed(&settings->arena, settings->environment_count + 1, sizeof *all);
    settings->environments = all;
    const char *names = NULL;
    for (size_t i = 0; i < settings->environment_count; i++) {
        const Node *node = &environments->members[i];
        all[i] = node->key;
        if (plain_name_check("environment", node->key, error) != STATUS_OK) {
            return add_line(settings, node, error);
        }
        if (settings->environment != NULL && strcmp(node->key, settings->environment) == 0) {
            *chosen = node;
        }
        if (names == NULL || strlen(names) < ERROR_HINT_BYTES) {
            names = names == NULL ? node->key
                                  : arena_format(&settings->arena, "%s, %s", names, node->key);
        }
    }
    if (*chosen != NULL || ((names == NULL || may_choose_none) && settings->environment == NULL)) {
        return STATUS_OK;
    }
    if (settings->environment == NULL) {
        error_set(error, STATUS_USAGE, "%s has environments, and none was chosen", settings->file);
    } else if (settings->file == NULL) {
        error_set(error, STATUS_USAGE,
                  "environment \"%s\" was chosen, but there is no " DEFAULT_FILE,
                  settings->environment);
    } else {
        error_set(error, STATUS_USAGE, "%s has no environment \"%s\"", settings->file,
                  settings->environment);
    }
    if (names == NULL) {
        return error_hint(
            error, "leave out --env and unset VARVE_ENV, or name another file with --config");
    }
    return error_hint(error, "give --env or set VARVE_ENV to one of: %s", names);
}

static Status read_topic(Settings *settings, const Node *node, TopicDefinition *topic,
                         Error *error) {
    Arena *arena = &settings->arena;
    if (topic_name_check(node->key, error) != STATUS_OK) {
        return add_line(settings, node, error);
    }
    const Node *expect = node_get(node, "expect");
    *topic = (TopicDefinition){
        .name = node->key,
        .partitions = (int32_t)node_number(node, "partitions", 0),
        .replication_factor = (int32_t)node_number(node, "replication.factor", 0),
        .is_managed = node_number(node, "managed", true),
        .producer = node_properties(node_get(node, "producer"), arena),
        .expect = {.bytes_per_second = node_number(expect, "rate", 0),
                   .record_bytes = node_number(expect, "record_bytes", 0),
                   .consumers = (int32_t)node_number(expect, "consumers", 0)},
        .derived_from = node_text(node, "derived_from", NULL),
        .is_loss_tolerant = node_number(node, "loss_tolerant", false),
        .origin = arena_format(arena, "%s:%zu", settings->file, node->line),
    };
    for (size_t i = 0; i < node->count; i++) {
        const Node *member = &node->members[i];
        Property property;
        /* The values have been checked, so this fails only for the keys that are not Kafka's. */
        if (member->kind == NODE_SCALAR &&
            topic_property_translate((Property){member->key, member->text}, arena, &property,
                                     error) == STATUS_OK) {
            properties_set(&topic->kafka, property.name, property.value, arena);
        }
    }
    return STATUS_OK;
}

static Status read_topics(Settings *settings, const Node *mapping, Error *error) {
    TopicDefinition *topics = arena_zeroed(&settings->arena, mapping->count + 1, sizeof *topics);
    settings->topics = topics;
    for (; settings->topic_count < mapping->count; settings->topic_count++) {
        if (read_topic(settings, &mapping->members[settings->topic_count],
                       &topics[settings->topic_count], error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status read_tables(Settings *settings, const Node *mapping, Error *error) {
    if (mapping->count > MAX_TABLES) {
        error_set(error, STATUS_USAGE, "there are more than %d tables", MAX_TABLES);
        return add_line(settings, mapping, error);
    }
    TableDefinition *tables = arena_zeroed(&settings->arena, mapping->count + 1, sizeof *tables);
    settings->tables = tables;
    for (; settings->table_count < mapping->count; settings->table_count++) {
        const Node *node = &mapping->members[settings->table_count];
        const TableDefinition *twin = settings_find_table(settings, node->key);
        if (twin != NULL) {
            error_set(error, STATUS_USAGE, "tables \"%s\" and \"%s\" differ only in letter case",
                      twin->name, node->key);
            return add_line(settings, node, error);
        }
        if (table_yaml_read(node, settings->file, settings->project, &settings->arena,
                            &tables[settings->table_count], error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status read_schedules(Settings *settings, const Node *root, Error *error) {
    static const Schedule defaults[SCHEDULE_COUNT] = {
        [SCHEDULE_PARTITION_VACUUM] = {.job = "partition_vacuum", .text = "0 1 * * *"},
        [SCHEDULE_LOG_VACUUM] = {.job = "log_vacuum", .text = "0 4 * * *"},
        [SCHEDULE_REJECTS_VACUUM] = {.job = "rejects_vacuum", .text = "0 0 * * *"},
    };
    settings->timezone = node_text(root, "timezone", NULL);
    settings->partition_vacuum_grace_us = node_number(root, "partition_vacuum_grace", US_PER_DAY);
    settings->log_vacuum_max_age_us = node_number(root, "log_vacuum_max_age", 7 * US_PER_DAY);
    settings->rejects_vacuum_max_age_us =
        node_number(root, "rejects_vacuum_max_age", 7 * US_PER_DAY);
    for (size_t i = 0; i < SCHEDULE_COUNT; i++) {
        Schedule *schedule = &settings->schedules[i];
        schedule->job = defaults[i].job;
        schedule->text = node_text(
            root, arena_format(&settings->arena, "%s_schedule", schedule->job), defaults[i].text);
        if (cron_parse(schedule->text, &schedule->cron, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status read_values(Settings *settings, const Node *root, Error *error) {
    const Node *broker = node_get(root, "broker");
    const Node *advertise = node_get(root, "advertise");
    const Node *topics = node_get(root, "topics");
    const Node *tables = node_get(root, "tables");
    settings->project = node_text(root, "project", "default");
    settings->archive_memory_bytes = (size_t)node_number(root, "archive_memory", 256 * MIB);
    settings->allotment_bytes = node_number(root, "allotment", 0);
    settings->broker = (BrokerSettings){
        .auto_create_topics = node_number(broker, "auto.create.topics.enable", true),
        .default_partitions = (int32_t)node_number(broker, "num.partitions", 1),
        .min_insync_replicas = (int32_t)node_number(broker, "min.insync.replicas", 1),
    };
    if (address_parse(node_text(root, "listen", "127.0.0.1:9092"), &settings->listen, error) !=
            STATUS_OK ||
        address_parse(node_text(root, "http", "127.0.0.1:8080"), &settings->http, error) !=
            STATUS_OK ||
        (advertise != NULL &&
         address_parse(advertise->text, &settings->advertise, error) != STATUS_OK) ||
        security_yaml_read(settings, node_get(root, "security"), error) != STATUS_OK ||
        read_schedules(settings, root, error) != STATUS_OK ||
        (topics != NULL && read_topics(settings, topics, error) != STATUS_OK)) {
        return error->status;
    }
    return tables != NULL ? read_tables(settings, tables, error) : STATUS_OK;
}

/* The file without its environments, overridden by the chosen one. */
static Node settings_in_effect(const Node *file, const Node *environment, Arena *arena) {
    Node base = {.kind = NODE_MAPPING,
                 .members = arena_zeroed(arena, file->count + 1, sizeof base)};
    for (size_t i = 0; i < file->count; i++) {
        if (strcmp(file->members[i].key, "environments") != 0) {
            base.members[base.count++] = file->members[i];
        }
    }
    return environment != NULL ? yaml_tree_merge(&base, environment, arena) : base;
}

Status settings_load(const SettingsFlags *flags, Settings *settings, Error *error) {
    *settings = (Settings){0};
    Arena *arena = &settings->arena;
    settings->file = arena_string(arena, flag_or_variable(flags->config, "VARVE_CONFIG"));
    settings->environment = arena_string(arena, flag_or_variable(flags->environment, "VARVE_ENV"));
    struct stat facts;
    if (settings->file == NULL && lstat(DEFAULT_FILE, &facts) == 0) {
        settings->file = DEFAULT_FILE;
    }

    Node file = {0};
    const Node *environment = NULL;
    ShapeCheck check = {.file = settings->file, .arena = arena};
    if ((settings->file != NULL &&
         yaml_tree_read(settings->file, arena, &file, error) != STATUS_OK) ||
        shape_check(&check, &file, &file_shape, error) != STATUS_OK ||
        choose_environment(settings, &file, flags->is_survey, &environment, error) != STATUS_OK) {
        return error->status;
    }

    /* What the environments share need not be complete by itself. */
    if (environment == NULL && settings->environment_count > 0) {
        file = (Node){0};
    }
    Node root = settings_in_effect(&file, environment, arena);
    check.is_in_effect = true;
    check.allows_unset = flags->is_survey;
    if (shape_check(&check, &root, &file_shape, error) != STATUS_OK) {
        return error->status;
    }
    settings->unset_variables = check.unset_variables;
    settings->unset_variable_count = check.unset_variable_count;
    const char *given_dir = flag_or_variable(flags->data_dir, "VARVE_DATA_DIR");
    return locations_read(settings, &root, environment, given_dir, error) == STATUS_OK
               ? read_values(settings, &root, error)
               : error->status;
}

void settings_free(Settings *settings) {
    arena_free(&settings->arena);
    *settings = (Settings){0};
}

const TopicDefinition *settings_find_topic(const Settings *settings, const char *name) {
    for (size_t i = 0; i < settings->topic_count; i++) {
        if (strcmp(settings->topics[i].name, name) == 0) {
            return &settings->topics[i];
        }
    }
    return NULL;
}

const TableDefinition *settings_find_table(const Settings *settings, const char *name) {
    for (size_t i = 0; i < settings->table_count; i++) {
        if (strcasecmp(settings->tables[i].name, name) == 0) {
            return &settings->tables[i];
        }
    }
    return NULL;
}
