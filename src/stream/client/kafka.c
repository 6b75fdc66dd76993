/* Finds the broker for each request, and keeps connections for the next. */
#include "stream/client/kafka.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "stream/client/kafka_relay.h"
#include "stream/client/request.h"

enum { MAX_IDLE_LINKS = 32 };
/* Kafka gives a silent broker 9 seconds before it chooses other leaders. */
#define FAILOVER_US (20 * US_PER_SECOND)
#define SEARCH_US (2 * US_PER_SECOND)
#define SEARCH_PAUSE_US (250 * US_PER_MS)

typedef struct {
    int32_t node_id;
    BrokerAddress address;
} Node;

typedef struct {
    Stream base;
    KafkaSettings settings;
    KafkaRelays *relays; /* NULL without TLS or SASL */
    int64_t patience_us;

    pthread_mutex_t mutex;
    Node *nodes; /* as the latest Metadata gave them */
    size_t node_count;
    BrokerAddress favourite; /* it answered last; keeping to it keeps answers from going back */
    KafkaLink *idle[MAX_IDLE_LINKS];
    size_t idle_count;
} KafkaStream;

const KafkaSettings *kafka_settings_of(Stream *stream) {
    return &((KafkaStream *)stream)->settings;
}

static bool is_same_address(const BrokerAddress *a, const BrokerAddress *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

static KafkaLink *take_idle(KafkaStream *kafka, const BrokerAddress *address) {
    KafkaLink *link = NULL;
    pthread_mutex_lock(&kafka->mutex);
    for (size_t i = kafka->idle_count; i-- > 0 && link == NULL;) {
        if (is_same_address(&kafka->idle[i]->address, address)) {
            link = kafka->idle[i];
            kafka->idle[i] = kafka->idle[--kafka->idle_count];
        }
    }
    pthread_mutex_unlock(&kafka->mutex);
    return link;
}

static void keep_idle(KafkaStream *kafka, KafkaLink *link) {
    pthread_mutex_lock(&kafka->mutex);
    if (kafka->idle_count < MAX_IDLE_LINKS) {
        kafka->idle[kafka->idle_count++] = link;
        link = NULL;
    }
    pthread_mutex_unlock(&kafka->mutex);
    kafka_link_close(link);
}

static void learn_nodes(KafkaStream *kafka, const MetadataResponse *metadata) {
    pthread_mutex_lock(&kafka->mutex);
    free(kafka->nodes);
    kafka->nodes = memory_zeroed(metadata->broker_count + 1, sizeof(Node));
    kafka->node_count = metadata->broker_count;
    for (size_t i = 0; i < metadata->broker_count; i++) {
        const MetadataBroker *broker = &metadata->brokers[i];
        Node *node = &kafka->nodes[i];
        *node = (Node){.node_id = broker->node_id, .address.port = broker->port};
        (void)snprintf(node->address.host, sizeof node->address.host, "%s", broker->host);
    }
    pthread_mutex_unlock(&kafka->mutex);
    kafka->base.failover_us = kafka->patience_us > 0 ? kafka->patience_us : FAILOVER_US;
}

/* A broker closes connections that are idle or old, so a kept one that fails at once says nothing
 * about it. */
static Status call_address(KafkaStream *kafka, const BrokerAddress *address, StreamCall call,
                           Arena *arena, Error *error) {
    int64_t began_us = clock_steady_us();
    for (;;) {
        KafkaLink *link = take_idle(kafka, address);
        bool is_new = link == NULL;
        if (is_new && kafka_link_open(&kafka->settings, address, &link, error) != STATUS_OK) {
            return error->status;
        }
        if (kafka_link_call(link, call, arena, error) == STATUS_OK) {
            keep_idle(kafka, link);
            break;
        }
        kafka_link_close(link);
        if (is_new || error->status != STATUS_UNAVAILABLE ||
            clock_steady_us() - began_us >= kafka->settings.silence_timeout_us) {
            return error->status;
        }
    }
    if (call.key == API_METADATA) {
        learn_nodes(kafka, call.response);
    }
    return STATUS_OK;
}

static void add_candidate(BrokerAddress *candidates, size_t *count, const BrokerAddress *address) {
    for (size_t i = 0; i < *count; i++) {
        if (is_same_address(&candidates[i], address)) {
            return;
        }
    }
    candidates[(*count)++] = *address;
}

/* Every address that is known, once. */
static BrokerAddress *list_candidates(KafkaStream *kafka, size_t *count) {
    pthread_mutex_lock(&kafka->mutex);
    BrokerAddress *candidates =
        memory_zeroed(1 + kafka->settings.seed_count + kafka->node_count, sizeof *candidates);
    *count = 0;
    add_candidate(candidates, count, &kafka->favourite);
    for (size_t i = 0; i < kafka->node_count; i++) {
        add_candidate(candidates, count, &kafka->nodes[i].address);
    }
    for (size_t i = 0; i < kafka->settings.seed_count; i++) {
        add_candidate(candidates, count, &kafka->settings.seeds[i]);
    }
    pthread_mutex_unlock(&kafka->mutex);
    return candidates;
}

static Status call_each(KafkaStream *kafka, StreamCall call, Arena *arena, Error *error) {
    size_t count;
    BrokerAddress *candidates = list_candidates(kafka, &count);
    int64_t began_us = clock_steady_us();
    Status status = STATUS_UNAVAILABLE;
    for (size_t i = 0; i < count && status == STATUS_UNAVAILABLE; i++) {
        status = call_address(kafka, &candidates[i], call, arena, error);
        if (status == STATUS_OK) {
            pthread_mutex_lock(&kafka->mutex);
            kafka->favourite = candidates[i];
            pthread_mutex_unlock(&kafka->mutex);
        } else if (kafka->patience_us > 0 && clock_steady_us() - began_us >= kafka->patience_us) {
            break;
        }
    }
    free(candidates);
    return status == STATUS_UNAVAILABLE && count > 1 ? error_prefix(error, "no broker answers")
                                                     : status;
}

static Status call_any(KafkaStream *kafka, StreamCall call, Arena *arena, Error *error) {
    int64_t began_us = clock_steady_us();
    Status status;
    while ((status = call_each(kafka, call, arena, error)) == STATUS_UNAVAILABLE) {
        if (clock_steady_us() - began_us >= SEARCH_US) {
            return error->hint[0] != '\0'
                       ? status
                       : error_hint(error,
                                    "check bootstrap.servers, and that its listeners use "
                                    "security.protocol %s",
                                    kafka->settings.protocol);
        }
        clock_sleep_us(SEARCH_PAUSE_US);
    }
    return status;
}

static bool look_up_node(KafkaStream *kafka, int32_t node_id, BrokerAddress *address) {
    bool is_known = false;
    pthread_mutex_lock(&kafka->mutex);
    for (size_t i = 0; i < kafka->node_count && !is_known; i++) {
        is_known = kafka->nodes[i].node_id == node_id;
        *address = kafka->nodes[i].address;
    }
    pthread_mutex_unlock(&kafka->mutex);
    return is_known;
}

static Status find_node(KafkaStream *kafka, int32_t node_id, BrokerAddress *address, Error *error) {
    if (look_up_node(kafka, node_id, address)) {
        return STATUS_OK;
    }
    Arena scratch = {0};
    Status status = request_brokers(&kafka->base, &scratch, &(MetadataResponse){0}, error);
    arena_free(&scratch);
    return status != STATUS_OK || look_up_node(kafka, node_id, address)
               ? status
               : error_set(error, STATUS_UNAVAILABLE, "Kafka's broker %d is down", node_id);
}

static Status explain_node_failure(Status status, int32_t node_id, Error *error) {
    return status == STATUS_UNAVAILABLE
               ? error_hint(error,
                            "that is where broker %d says that it is; if it is running, check its "
                            "advertised.listeners",
                            node_id)
               : status;
}

static Status call_node(KafkaStream *kafka, StreamCall call, Arena *arena, Error *error) {
    BrokerAddress address;
    if (find_node(kafka, call.node_id, &address, error) != STATUS_OK) {
        return error->status;
    }
    return explain_node_failure(call_address(kafka, &address, call, arena, error), call.node_id,
                                error);
}

/* Under KRaft any broker passes a change on to the controller; under ZooKeeper none does. */
static Status call_controller(KafkaStream *kafka, StreamCall call, Arena *arena, Error *error) {
    Retry retry = {0};
    Status status;
    do {
        MetadataResponse cluster = {0};
        status = request_brokers(&kafka->base, arena, &cluster, error);
        call.node_id = cluster.controller_id;
        if (status == STATUS_OK) {
            status = call_node(kafka, call, arena, error);
        }
    } while (request_should_retry(&kafka->base, &retry, status));
    return status;
}

static Status call_cluster(Stream *stream, StreamCall call, Arena *arena, Error *error) {
    KafkaStream *kafka = (KafkaStream *)stream;
    if (call.node_id != ANY_NODE) {
        return call_node(kafka, call, arena, error);
    }
    return request_is_for_controller((int)call.key) ? call_controller(kafka, call, arena, error)
                                                    : call_any(kafka, call, arena, error);
}

Status kafka_connect(Stream *stream, int32_t node_id, KafkaLink **link, Error *error) {
    KafkaStream *kafka = (KafkaStream *)stream;
    BrokerAddress address;
    if (find_node(kafka, node_id, &address, error) != STATUS_OK) {
        return error->status;
    }
    return explain_node_failure(kafka_link_open(&kafka->settings, &address, link, error), node_id,
                                error);
}

static void configure_client(Stream *stream, rd_kafka_conf_t *conf) {
    KafkaRelays *relays = ((KafkaStream *)stream)->relays;
    if (relays != NULL) {
        kafka_relays_serve(relays, conf);
    }
}

static void close_stream(Stream *stream) {
    KafkaStream *kafka = (KafkaStream *)stream;
    for (size_t i = 0; i < kafka->idle_count; i++) {
        kafka_link_close(kafka->idle[i]);
    }
    kafka_relays_free(kafka->relays);
    pthread_mutex_destroy(&kafka->mutex);
    kafka_settings_free(&kafka->settings);
    free(kafka->nodes);
    free(kafka);
}

static const StreamDriver kafka_driver = {
    .traits = {.shares_partitions = true, .replicates = true, .has_transactions = true},
    .call = call_cluster,
    .describe_retention = kafka_describe_retention,
    .check_settled = kafka_check_settled,
    .configure_client = configure_client,
    .reader_open = kafka_reader_open,
    .reader_next = kafka_reader_next,
    .reader_should_flush = kafka_reader_should_flush,
    .reader_note_flush = kafka_reader_note_flush,
    .reader_close = kafka_reader_close,
    .close = close_stream,
};

Status kafka_stream_open(const StreamOptions *options, Stream **stream, Error *error) {
    KafkaStream *kafka = memory_zeroed(1, sizeof *kafka);
    KafkaSettings *settings = &kafka->settings;
    pthread_mutex_init(&kafka->mutex, NULL);
    if (kafka_settings_read(options->kafka, settings, error) != STATUS_OK) {
        close_stream(&kafka->base);
        return error->status;
    }
    kafka->base.driver = &kafka_driver;
    kafka->base.client_settings = settings->given;
    if (settings->tls != NULL || settings->mechanism != MECHANISM_NONE) {
        kafka->relays = kafka_relays_new(settings);
    }
    kafka->favourite = settings->seeds[0];
    kafka->patience_us = options->patience_us;
    if (options->patience_us > 0) {
        settings->connect_timeout_us = MIN_OF(settings->connect_timeout_us, options->patience_us);
        settings->silence_timeout_us = MIN_OF(settings->silence_timeout_us, options->patience_us);
    }
    *stream = &kafka->base;
    return STATUS_OK;
}
