/* The requests that ask who is where. The answer is always this broker, at the address that the
 * client's own listener advertises. */
#include <unistd.h>

#include "base/logging.h"
#include "base/text.h"
#include "stream/broker/handlers.h"
#include "stream/broker/topics.h"

/* For one request. The client is told to ask again for the others. */
enum { MAX_AUTO_CREATIONS = 100 };

/* As Kafka spells an id: URL-safe base64 without padding. */
static const char *cluster_id(Request *request) {
    Uuid identity = log_identity(request->services->log);
    Buffer text = {0};
    text_append_base64(&text, slice_of(identity.bytes, sizeof identity.bytes));
    char *id = arena_copy(&request->arena, slice_of(text.data, strcspn(buffer_string(&text), "=")));
    buffer_free(&text);
    for (char *at = strpbrk(id, "+/"); at != NULL; at = strpbrk(at, "+/")) {
        *at = *at == '+' ? '-' : '_';
    }
    return id;
}

static bool is_valid_name(const char *name) {
    Error error;
    return topic_name_check_writable(name, &error) == STATUS_OK;
}

static bool may_create(const Request *request) {
    return ((const MetadataRequest *)request->message)->allow_auto_creation &&
           !request->services->options.refuses_auto_create;
}

static bool is_to_be_created(const Request *request, const MetadataQuery *query) {
    if (!may_create(request) || query->name == NULL || !is_valid_name(query->name)) {
        return false;
    }
    LogTopic *topic = request_acquire_topic(request, query->name);
    log_topic_release(topic);
    return topic == NULL;
}

static Status create_as_configured(const Services *services, const char *name, Error *error) {
    TopicPresets presets = services->options.presets;
    int32_t partition_count = services->options.default_partitions;
    Properties settings = {0};
    Arena arena = {0};
    if (presets.find != NULL) {
        presets.find(presets.context, name, &arena, &partition_count, &settings);
    }
    Status status = topics_create(services->log, name, partition_count, settings, LOG_APPLY, error);
    arena_free(&arena);
    return status;
}

static void create_missing_topics(Request *request) {
    const MetadataRequest *message = request->message;
    int left = MAX_AUTO_CREATIONS;
    for (size_t i = 0; i < message->topic_count && left > 0; i++) {
        if (!is_to_be_created(request, &message->topics[i])) {
            continue;
        }
        left--;
        Error error;
        Status status = create_as_configured(request->services, message->topics[i].name, &error);
        if (status == STATUS_OK) {
            request_audit(request, "created topic \"%s\" by asking for it",
                          message->topics[i].name);
        }
        if (status != STATUS_OK && status != STATUS_EXISTS) {
            logging_write_error(LOG_LEVEL_WARNING, "broker", &error);
            return;
        }
    }
}

static MetadataTopic describe_missing(const Request *request, const MetadataQuery *query) {
    MetadataTopic result = {.name = query->name, .id = query->id};
    if (query->name == NULL) {
        result.error_code = KAFKA_UNKNOWN_TOPIC_ID;
    } else if (!is_valid_name(query->name)) {
        result.error_code = KAFKA_INVALID_TOPIC;
    } else {
        result.error_code =
            may_create(request) ? KAFKA_LEADER_NOT_AVAILABLE : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    return result;
}

static MetadataTopic describe_present(Request *request, const LogTopic *topic) {
    static int32_t replicas[] = {BROKER_NODE_ID};
    int32_t count = log_topic_partition_count(topic);
    MetadataPartition *partitions = request_array(request, (size_t)count, sizeof *partitions);
    for (int32_t p = 0; p < count; p++) {
        partitions[p] = (MetadataPartition){KAFKA_NONE, p, BROKER_NODE_ID, LEADER_EPOCH,
                                            replicas,   1, replicas,       1};
    }
    return (MetadataTopic){.name = arena_string(&request->arena, log_topic_name(topic)),
                           .id = log_topic_incarnation(topic),
                           .partitions = partitions,
                           .partition_count = (size_t)count};
}

static void add_topic(Request *request, MetadataQuery query) {
    MetadataResponse *response = request->response;
    /* Java asks by id with an empty name. */
    if (!uuid_equal(query.id, (Uuid){0})) {
        query.name = NULL;
    }
    LogTopic *topic = query.name != NULL
                          ? request_acquire_topic(request, query.name)
                          : log_topic_acquire_by_incarnation(request->services->log, query.id);
    if (topic == NULL) {
        response->topics[response->topic_count++] = describe_missing(request, &query);
    } else if (!request_repeats(request, log_topic_name(topic))) {
        response->topics[response->topic_count++] = describe_present(request, topic);
    }
    log_topic_release(topic);
}

static void finish_metadata(Request *request) {
    const MetadataRequest *message = request->message;
    MetadataResponse *response = request->response;
    MetadataBroker *broker = request_array(request, 1, sizeof *broker);
    *broker = (MetadataBroker){BROKER_NODE_ID, request->peer->advertised_host,
                               request->peer->advertised_port};
    *response = (MetadataResponse){.brokers = broker,
                                   .broker_count = 1,
                                   .cluster_id = cluster_id(request),
                                   .controller_id = BROKER_NODE_ID};
    bool wants_all =
        message->topics == NULL || (request->header.version == 0 && message->topic_count == 0);
    TopicNames all =
        wants_all ? log_topic_names(request->services->log, &request->arena) : (TopicNames){0};
    size_t count = wants_all ? all.count : message->topic_count;
    response->topics = request_array(request, count, sizeof *response->topics);
    for (size_t i = 0; i < count; i++) {
        add_topic(request, wants_all ? (MetadataQuery){.name = all.names[i]} : message->topics[i]);
    }
    request_answer(request);
}

void start_metadata(Request *request) {
    const MetadataRequest *message = request->message;
    for (size_t i = 0; i < message->topic_count; i++) {
        if (is_to_be_created(request, &message->topics[i])) {
            request_offload(request, log_submit_admin, create_missing_topics, finish_metadata);
            return;
        }
    }
    finish_metadata(request);
}

void answer_describe_cluster(Request *request) {
    DescribeClusterResponse *response = request->response;
    if (((const DescribeClusterRequest *)request->message)->endpoint_type != ENDPOINT_BROKERS) {
        *response =
            (DescribeClusterResponse){.error_code = KAFKA_INVALID_REQUEST,
                                      .error_message = "Varve has a broker but no controllers",
                                      .controller_id = -1};
        return;
    }
    ClusterBroker *broker = request_array(request, 1, sizeof *broker);
    *broker = (ClusterBroker){BROKER_NODE_ID, request->peer->advertised_host,
                              request->peer->advertised_port};
    *response = (DescribeClusterResponse){.cluster_id = cluster_id(request),
                                          .controller_id = BROKER_NODE_ID,
                                          .brokers = broker,
                                          .broker_count = 1};
}

static FoundCoordinator find_coordinator(const Peer *peer, int8_t key_type, const char *key) {
    switch (key_type) {
    case COORDINATOR_GROUP:
        return (FoundCoordinator){
            key, BROKER_NODE_ID, peer->advertised_host, peer->advertised_port, KAFKA_NONE, NULL};
    case COORDINATOR_TRANSACTION:
        /* The one code on which every client gives up at once instead of retrying. */
        return (FoundCoordinator){key,
                                  -1,
                                  "",
                                  -1,
                                  KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
                                  "Varve's embedded log has no transactions; leave out "
                                  "transactional.id, or run Varve on a Kafka cluster"};
    default:
        return (FoundCoordinator){
            key, -1, "", -1, KAFKA_INVALID_REQUEST, "only consumer groups have a coordinator"};
    }
}

void answer_find_coordinator(Request *request) {
    const FindCoordinatorRequest *message = request->message;
    FoundCoordinator *each = request_array(request, message->key_count, sizeof *each);
    for (size_t i = 0; i < message->key_count; i++) {
        each[i] = find_coordinator(request->peer, message->key_type, message->keys[i]);
    }
    FoundCoordinator one = find_coordinator(request->peer, message->key_type, message->key);
    *(FindCoordinatorResponse *)request->response = (FindCoordinatorResponse){
        one.error_code, one.error_message, one.node_id, one.host, one.port,
        each,           message->key_count};
}

/* There are never any, but `kafka-topics --describe` asks. */
void answer_list_partition_reassignments(Request *request) {
    *(ListPartitionReassignmentsResponse *)request->response =
        (ListPartitionReassignmentsResponse){.error_code = KAFKA_NONE};
}

void answer_yield(Request *request) {
    const BrokerOptions *options = &request->services->options;
    *(YieldResponse *)request->response = (YieldResponse){options->yield != NULL, getpid()};
    if (options->yield != NULL) {
        options->yield(options->yield_context);
    }
}
