/* DescribeConfigs and the two ways to alter them. A topic's settings can change; the broker's come
 * from varve.yaml and can only be read. */
#include "base/text.h"
#include "stream/broker/handlers.h"
#include "stream/broker/topics.h"

/* Far more than there are settings, and few enough to compare each with each. */
enum { MAX_EDITS = 1000 };

/* Kafka's numbers for the types. */
static const int8_t setting_types[] = {
    [SETTING_BOOLEAN] = 1, [SETTING_STRING] = 2, [SETTING_INT] = 3,
    [SETTING_LONG] = 5,    [SETTING_DOUBLE] = 6, [SETTING_LIST] = 7};

static SettingDescriptions describe_topic(Request *request, LogTopic *topic) {
    return topic_settings_describe(log_topic_settings(topic, &request->arena),
                                   log_default_min_insync_replicas(request->services->log),
                                   &request->arena);
}

static SettingDescriptions describe_broker(Request *request) {
    const Services *services = request->services;
    Arena *arena = &request->arena;
    const SettingDescription settings[] = {
        {"auto.create.topics.enable", services->options.refuses_auto_create ? "false" : "true",
         SETTING_BOOLEAN, true},
        {"default.replication.factor", "1", SETTING_INT, false},
        {"delete.topic.enable", "true", SETTING_BOOLEAN, false},
        {"log.dirs", log_directory(services->log), SETTING_STRING, true},
        {"message.max.bytes", arena_format(arena, "%d", TOPIC_DEFAULT_MAX_MESSAGE_BYTES),
         SETTING_INT, false},
        {"min.insync.replicas",
         arena_format(arena, "%d", log_default_min_insync_replicas(services->log)), SETTING_INT,
         true},
        {"node.id", arena_format(arena, "%d", BROKER_NODE_ID), SETTING_INT, false},
        {"num.partitions", arena_format(arena, "%d", services->options.default_partitions),
         SETTING_INT, true},
        {"socket.request.max.bytes", arena_format(arena, "%d", REQUEST_MAX_BYTES), SETTING_INT,
         false},
    };
    return (SettingDescriptions){
        memcpy(request_array(request, 1, sizeof settings), settings, sizeof settings),
        COUNT_OF(settings)};
}

static bool is_asked_for(const ConfigQuery *query, const char *name) {
    for (size_t i = 0; i < query->key_count; i++) {
        if (strcmp(query->keys[i], name) == 0) {
            return true;
        }
    }
    return query->key_count == 0;
}

static void list_settings(Request *request, const ConfigQuery *query, SettingDescriptions settings,
                          DescribedResource *result) {
    bool is_topic = query->type == RESOURCE_TOPIC;
    int8_t source_if_set = is_topic ? CONFIG_SOURCE_TOPIC : CONFIG_SOURCE_STATIC_BROKER;
    result->configs = request_array(request, settings.count, sizeof *result->configs);
    for (size_t i = 0; i < settings.count; i++) {
        const SettingDescription *setting = &settings.items[i];
        if (!is_asked_for(query, setting->name)) {
            continue;
        }
        DescribedConfig *config = &result->configs[result->config_count++];
        *config = (DescribedConfig){.name = setting->name,
                                    .value = setting->value,
                                    .is_read_only = !is_topic,
                                    .source = CONFIG_SOURCE_DEFAULT,
                                    .type = setting_types[setting->type]};
        if (setting->is_set) {
            config->source = source_if_set;
        }
        if (((const DescribeConfigsRequest *)request->message)->include_synonyms) {
            config->synonyms = request_array(request, 1, sizeof *config->synonyms);
            config->synonyms[config->synonym_count++] =
                (ConfigSynonym){config->name, config->value, config->source};
        }
    }
}

static DescribedResource describe_resource(Request *request, const ConfigQuery *query) {
    DescribedResource result = {.type = query->type, .name = query->name};
    if (query->type == RESOURCE_TOPIC) {
        LogTopic *topic = request_acquire_topic(request, query->name);
        if (topic == NULL) {
            result.error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
            result.error_message = arena_format(&request->arena, "topic \"%s\" does not exist",
                                                text_excerpt(slice_of_string(query->name)).text);
        } else {
            list_settings(request, query, describe_topic(request, topic), &result);
        }
        log_topic_release(topic);
    } else if (query->type == RESOURCE_BROKER &&
               strcmp(query->name, arena_format(&request->arena, "%d", BROKER_NODE_ID)) == 0) {
        list_settings(request, query, describe_broker(request), &result);
    } else if (query->type != RESOURCE_BROKER || query->name[0] != '\0') {
        /* The empty name asks for the cluster's dynamic defaults, of which there are none. */
        result.error_code = KAFKA_INVALID_REQUEST;
        result.error_message = "only topics and this broker have settings";
    }
    return result;
}

void answer_describe_configs(Request *request) {
    const DescribeConfigsRequest *message = request->message;
    DescribeConfigsResponse *response = request->response;
    response->resources =
        request_array(request, message->resource_count, sizeof *response->resources);
    for (size_t i = 0; i < message->resource_count; i++) {
        const ConfigQuery *query = &message->resources[i];
        if (!request_repeats(request,
                             arena_format(&request->arena, "%d %s", query->type, query->name))) {
            response->resources[response->resource_count++] = describe_resource(request, query);
        }
    }
}

static AlteredResource report(Request *request, int8_t type, const char *name, Status status,
                              const Error *error) {
    if (type != RESOURCE_TOPIC) {
        return (AlteredResource){
            KAFKA_INVALID_REQUEST,
            "only a topic's settings can be altered; the broker's are in varve.yaml", type, name};
    }
    return (AlteredResource){topic_error_code(status),
                             status == STATUS_OK ? NULL : request_error_text(request, error), type,
                             name};
}

void answer_alter_configs(Request *request) {
    const AlterConfigsRequest *message = request->message;
    AlteredResource *results = request_array(request, message->resource_count, sizeof *results);
    for (size_t i = 0; i < message->resource_count; i++) {
        const ConfigReplacement *resource = &message->resources[i];
        Error error;
        Status status = STATUS_OK;
        if (resource->type == RESOURCE_TOPIC) {
            Properties settings =
                topic_settings_from_wire(request, resource->configs, resource->config_count);
            status = log_alter_topic(request->services->log, resource->name, settings,
                                     LOG_RESET_OTHER_SETTINGS,
                                     message->validate_only ? LOG_CHECK_ONLY : LOG_APPLY, &error);
            if (status == STATUS_OK && !message->validate_only) {
                request_audit(request, "replaced the settings of topic \"%s\"%s", resource->name,
                              topic_settings_text(settings, &request->arena));
            }
        }
        results[i] = report(request, resource->type, resource->name, status, &error);
    }
    *(AlterConfigsResponse *)request->response =
        (AlterConfigsResponse){results, message->resource_count};
}

/* Takes the next item, without the spaces around it, off a comma-separated list. */
static bool next_item(const char **list, Slice *item) {
    *list += strspn(*list, ", ");
    *item = slice_of(*list, strcspn(*list, ","));
    *list += item->size;
    while (item->size > 0 && item->data[item->size - 1] == ' ') {
        item->size--;
    }
    return item->size > 0;
}

/* Appends the items of `list` that are not yet in `seen` to `out`, unless that is NULL. */
static void add_new_items(const char *list, Map *seen, Buffer *out) {
    for (Slice item; next_item(&list, &item);) {
        if (map_get(seen, item) != NULL) {
            continue;
        }
        map_put(seen, item, seen);
        if (out != NULL) {
            buffer_append_format(out, "%s%.*s", out->size > 0 ? "," : "", SLICE_PRINTF(item));
        }
    }
}

static const char *edit_list(const char *list, const ConfigEdit *edit, Arena *arena) {
    Map seen = {0};
    Buffer edited = {0};
    if (edit->operation == CONFIG_SUBTRACT) {
        add_new_items(edit->value, &seen, NULL);
    }
    add_new_items(list, &seen, &edited);
    if (edit->operation == CONFIG_APPEND) {
        add_new_items(edit->value, &seen, &edited);
    }
    const char *value = arena_copy(arena, buffer_slice(&edited));
    buffer_free(&edited);
    map_free(&seen);
    return value;
}

static Status resolve_edit(const ConfigEdit *edit, SettingDescriptions present, Arena *arena,
                           Property *change, Error *error) {
    Excerpt name = text_excerpt(slice_of_string(edit->name));
    *change = (Property){edit->name, edit->operation == CONFIG_DELETE ? NULL : edit->value};
    if (edit->operation < CONFIG_SET || edit->operation > CONFIG_SUBTRACT) {
        return error_set(error, STATUS_USAGE, "setting \"%s\" has the unknown operation %d",
                         name.text, edit->operation);
    }
    if (edit->operation != CONFIG_DELETE && edit->value == NULL) {
        return error_set(error, STATUS_USAGE, "setting \"%s\" needs a value", name.text);
    }
    if (edit->operation == CONFIG_SET || edit->operation == CONFIG_DELETE) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < present.count; i++) {
        if (present.items[i].type == SETTING_LIST &&
            strcmp(present.items[i].name, edit->name) == 0) {
            change->value = edit_list(present.items[i].value, edit, arena);
            return STATUS_OK;
        }
    }
    return error_set(error, STATUS_USAGE, "setting \"%s\" is not a list", name.text);
}

static Status edit_topic(const Request *request, const ConfigEdits *resource, LogIntent intent,
                         Arena *arena, Error *error) {
    Log *log = request->services->log;
    if (resource->edit_count > MAX_EDITS) {
        return error_set(error, STATUS_USAGE, "at most %d settings can be altered at once",
                         MAX_EDITS);
    }
    LogTopic *topic = log_topic_acquire(log, slice_of_string(resource->name));
    if (topic == NULL) {
        return error_set(error, STATUS_NOT_FOUND, "topic \"%s\" does not exist",
                         text_excerpt(slice_of_string(resource->name)).text);
    }
    SettingDescriptions present = topic_settings_describe(
        log_topic_settings(topic, arena), log_default_min_insync_replicas(log), arena);
    log_topic_release(topic);
    Property *changes = arena_zeroed(arena, resource->edit_count, sizeof *changes);
    for (size_t i = 0; i < resource->edit_count; i++) {
        if (resolve_edit(&resource->edits[i], present, arena, &changes[i], error) != STATUS_OK) {
            return error->status;
        }
    }
    Properties settings = {changes, resource->edit_count};
    Status status =
        log_alter_topic(log, resource->name, settings, LOG_KEEP_OTHER_SETTINGS, intent, error);
    if (status == STATUS_OK && intent == LOG_APPLY) {
        request_audit(request, "altered topic \"%s\"%s", resource->name,
                      topic_settings_text(settings, arena));
    }
    return status;
}

void answer_incremental_alter_configs(Request *request) {
    const IncrementalAlterConfigsRequest *message = request->message;
    AlteredResource *results = request_array(request, message->resource_count, sizeof *results);
    for (size_t i = 0; i < message->resource_count; i++) {
        const ConfigEdits *resource = &message->resources[i];
        Arena scratch = {0};
        Error error;
        Status status = STATUS_OK;
        if (resource->type == RESOURCE_TOPIC) {
            status =
                edit_topic(request, resource, message->validate_only ? LOG_CHECK_ONLY : LOG_APPLY,
                           &scratch, &error);
        }
        arena_free(&scratch);
        results[i] = report(request, resource->type, resource->name, status, &error);
    }
    *(AlterConfigsResponse *)request->response =
        (AlterConfigsResponse){results, message->resource_count};
}
