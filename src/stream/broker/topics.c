/* CreateTopics, DeleteTopics and CreatePartitions, on the log's administration thread. */
#include "stream/broker/topics.h"

#include "base/logging.h"
#include "stream/broker/handlers.h"
#include "stream/log/retention.h"

enum { MAX_PARTITIONS_IN_ALL = 100000, MAX_CREATIONS = 10000 };

int16_t topic_error_code(Status status) {
    switch (status) {
    case STATUS_OK:
        return KAFKA_NONE;
    case STATUS_INVALID:
        return KAFKA_INVALID_TOPIC;
    case STATUS_LIMIT:
        return KAFKA_INVALID_PARTITIONS;
    case STATUS_USAGE:
        return KAFKA_INVALID_CONFIG;
    case STATUS_CONFLICT:
        return KAFKA_POLICY_VIOLATION;
    case STATUS_EXISTS:
        return KAFKA_TOPIC_ALREADY_EXISTS;
    case STATUS_NOT_FOUND:
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    default:
        return KAFKA_STORAGE_ERROR;
    }
}

Properties topic_settings_from_wire(Request *request, const ConfigValue *configs, size_t count) {
    Property *items = request_array(request, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = (Property){configs[i].name, configs[i].value};
    }
    return (Properties){items, count};
}

const char *topic_settings_text(Properties settings, Arena *arena) {
    Buffer text = {0};
    for (size_t i = 0; i < settings.count && text.size < ERROR_MESSAGE_BYTES; i++) {
        const Property *setting = &settings.items[i];
        buffer_append_format(&text, ", %s=%s", setting->name,
                             setting->value != NULL ? setting->value : "(default)");
    }
    const char *copy = arena_string(arena, buffer_string(&text));
    buffer_free(&text);
    return copy;
}

/* Whether the topic `name` may have that many partitions, given those of the others. */
static Status check_room(Log *log, const char *name, int32_t partition_count, Error *error) {
    Arena arena = {0};
    TopicNames topics = log_topic_names(log, &arena);
    int64_t total = partition_count;
    for (size_t i = 0; i < topics.count; i++) {
        LogTopic *topic = log_topic_acquire(log, slice_of_string(topics.names[i]));
        if (topic != NULL && strcmp(topics.names[i], name) != 0) {
            total += log_topic_partition_count(topic);
        }
        log_topic_release(topic);
    }
    arena_free(&arena);
    if (total <= MAX_PARTITIONS_IN_ALL || partition_count > TOPIC_MAX_PARTITIONS) {
        return STATUS_OK;
    }
    return error_set(error, STATUS_LIMIT, "the embedded log holds at most %d partitions in all",
                     MAX_PARTITIONS_IN_ALL);
}

Status topics_create(Log *log, const char *name, int32_t partition_count, Properties settings,
                     LogIntent intent, Error *error) {
    if (check_room(log, name, partition_count, error) != STATUS_OK) {
        return error->status;
    }
    return log_create_topic(log, name, partition_count, settings, intent, error);
}

static bool is_this_broker_alone(const int32_t *brokers, size_t count) {
    return count == 1 && brokers[0] == BROKER_NODE_ID;
}

static int16_t refuse_assignment(Error *error) {
    error_set(error, STATUS_USAGE, "each partition must be assigned, in order, to broker %d alone",
              BROKER_NODE_ID);
    return KAFKA_INVALID_REPLICA_ASSIGNMENT;
}

static int16_t check_replicas(const CreatableTopic *topic, Error *error) {
    if (topic->assignment_count > 0 &&
        (topic->partition_count != -1 || topic->replication_factor != -1)) {
        error_set(error, STATUS_USAGE,
                  "an assignment cannot go with a number of partitions or replicas");
        return KAFKA_INVALID_REQUEST;
    }
    for (size_t i = 0; i < topic->assignment_count; i++) {
        const ReplicaAssignment *assignment = &topic->assignments[i];
        if (assignment->partition != (int32_t)i ||
            !is_this_broker_alone(assignment->brokers, assignment->broker_count)) {
            return refuse_assignment(error);
        }
    }
    if (topic->replication_factor != -1 && topic->replication_factor != 1) {
        error_set(error, STATUS_USAGE,
                  "the replication factor cannot be %d: the embedded log keeps one copy",
                  topic->replication_factor);
        error_hint(error, "for more copies, run Varve on a Kafka cluster (`kafka:` in varve.yaml)");
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    return KAFKA_NONE;
}

static void describe_created(Request *request, Properties settings, CreatedTopic *result) {
    Log *log = request->services->log;
    LogTopic *topic = request_acquire_topic(request, result->name);
    if (topic != NULL) {
        result->id = log_topic_incarnation(topic);
    }
    log_topic_release(topic);
    settings = topic_settings_merge((Properties){0}, settings, &request->arena);
    SettingDescriptions described =
        topic_settings_describe(settings, log_default_min_insync_replicas(log), &request->arena);
    result->configs = request_array(request, described.count, sizeof *result->configs);
    result->config_count = described.count;
    for (size_t i = 0; i < described.count; i++) {
        const SettingDescription *setting = &described.items[i];
        result->configs[i] = (CreatedConfig){.name = setting->name,
                                             .value = setting->value,
                                             .source = setting->is_set ? CONFIG_SOURCE_TOPIC
                                                                       : CONFIG_SOURCE_DEFAULT};
    }
}

static CreatedTopic create_topic(Request *request, const CreatableTopic *topic, LogIntent intent) {
    int32_t partition_count = topic->partition_count;
    if (partition_count == -1) {
        partition_count = topic->assignment_count > 0
                              ? (int32_t)topic->assignment_count
                              : request->services->options.default_partitions;
    }
    Properties settings = topic_settings_from_wire(request, topic->configs, topic->config_count);
    Error error;
    int16_t code = check_replicas(topic, &error);
    if (code == KAFKA_NONE) {
        code = topic_error_code(topics_create(request->services->log, topic->name, partition_count,
                                              settings, intent, &error));
    }
    if (code != KAFKA_NONE) {
        return (CreatedTopic){.name = topic->name,
                              .error_code = code,
                              .error_message = request_error_text(request, &error),
                              .partition_count = -1,
                              .replication_factor = -1};
    }
    if (intent == LOG_APPLY) {
        request_audit(request, "created topic \"%s\", partitions=%d%s", topic->name,
                      partition_count, topic_settings_text(settings, &request->arena));
    }
    CreatedTopic result = {
        .name = topic->name, .partition_count = partition_count, .replication_factor = 1};
    describe_created(request, settings, &result);
    return result;
}

void answer_create_topics(Request *request) {
    const CreateTopicsRequest *message = request->message;
    CreateTopicsResponse *response = request->response;
    response->topics = request_array(request, message->topic_count, sizeof *response->topics);
    for (size_t i = 0; i < message->topic_count; i++) {
        const CreatableTopic *topic = &message->topics[i];
        if (i >= MAX_CREATIONS) {
            response->topics[response->topic_count++] =
                (CreatedTopic){.name = topic->name,
                               .error_code = KAFKA_POLICY_VIOLATION,
                               .error_message = "too many topics in one request"};
        } else if (!request_repeats(request, topic->name)) {
            response->topics[response->topic_count++] =
                create_topic(request, topic, message->validate_only ? LOG_CHECK_ONLY : LOG_APPLY);
        }
    }
}

/* Only Varve's own command may take unarchived records, since it warns and enters them in the
 * ledger. */
static Status delete_topic(const Request *request, const char *name, Error *error) {
    LogTopic *topic = request->peer->is_local ? NULL : request_acquire_topic(request, name);
    Status status = topic != NULL ? log_check_archived(topic, error) : STATUS_OK;
    log_topic_release(topic);
    if (status != STATUS_OK) {
        error_prefix(error, "refused to delete a topic for %s", request->peer->address);
        error_hint(
            error,
            "wait until it is archived, or use `varve topic delete` to give those records up");
        /* Before version 5 the answer has no room for the reason. */
        logging_write_error(LOG_LEVEL_WARNING, "broker", error);
        return status;
    }
    return log_delete_topic(request->services->log, name, error);
}

void answer_delete_topics(Request *request) {
    const DeleteTopicsRequest *message = request->message;
    DeletedTopic *results = request_array(request, message->name_count, sizeof *results);
    for (size_t i = 0; i < message->name_count; i++) {
        Error error;
        Status status = delete_topic(request, message->names[i], &error);
        if (status == STATUS_OK) {
            request_audit(request, "deleted topic \"%s\"", message->names[i]);
        }
        results[i] =
            (DeletedTopic){message->names[i], topic_error_code(status),
                           status == STATUS_OK ? NULL : request_error_text(request, &error)};
    }
    *(DeleteTopicsResponse *)request->response =
        (DeleteTopicsResponse){results, message->name_count};
}

static int16_t grow_topic(Log *log, const TopicGrowth *growth, LogIntent intent, Error *error) {
    for (size_t i = 0; i < growth->assignment_count; i++) {
        if (!is_this_broker_alone(growth->assignments[i].brokers,
                                  growth->assignments[i].broker_count)) {
            return refuse_assignment(error);
        }
    }
    if (check_room(log, growth->name, growth->partition_count, error) != STATUS_OK) {
        return topic_error_code(error->status);
    }
    return topic_error_code(
        log_add_partitions(log, growth->name, growth->partition_count, intent, error));
}

void answer_create_partitions(Request *request) {
    const CreatePartitionsRequest *message = request->message;
    GrownTopic *results = request_array(request, message->topic_count, sizeof *results);
    for (size_t i = 0; i < message->topic_count; i++) {
        Error error;
        int16_t code = grow_topic(request->services->log, &message->topics[i],
                                  message->validate_only ? LOG_CHECK_ONLY : LOG_APPLY, &error);
        if (code == KAFKA_NONE && !message->validate_only) {
            request_audit(request, "altered topic \"%s\", partitions=%d", message->topics[i].name,
                          message->topics[i].partition_count);
        }
        results[i] = (GrownTopic){message->topics[i].name, code,
                                  code == KAFKA_NONE ? NULL : request_error_text(request, &error)};
    }
    *(CreatePartitionsResponse *)request->response =
        (CreatePartitionsResponse){results, message->topic_count};
}
